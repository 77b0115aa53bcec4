// The Go twins of the harness's workloads.
//
// Usage: gmp-benches-go WORKLOAD PROCS SIZE
package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
)

// params is the point at which a workload is measured. GOMAXPROCS is set to
// procs before the workload starts.
type params struct{ procs, size int }

// outcome is a workload's result, which the harness checks, and its figures.
type outcome struct {
	result  uint64
	figures map[string]float64
}

func newOutcome(result uint64) outcome {
	return outcome{result, map[string]float64{}}
}

func (o outcome) with(metric string, value float64) outcome {
	o.figures[metric] = value
	return o
}

var workloads = map[string]func(params) outcome{}

// register adds the twin of the named workload. Call it from an init function.
func register(name string, run func(params) outcome) {
	workloads[name] = run
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// statusBytes reads a size such as "VmRSS:" from /proc, where there is one.
func statusBytes(field string) (bytes float64, ok bool) {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, ok := strings.Cut(string(status), field)
	if !ok {
		return 0, false
	}
	return 1024 * must(strconv.ParseFloat(strings.Fields(rest)[0], 64)), true
}

func main() {
	if len(os.Args) != 4 || workloads[os.Args[1]] == nil {
		fmt.Fprintf(os.Stderr, "expected a registered WORKLOAD, PROCS and SIZE, got %q\n", os.Args[1:])
		os.Exit(2)
	}
	p := params{must(strconv.Atoi(os.Args[2])), must(strconv.Atoi(os.Args[3]))}
	runtime.GOMAXPROCS(p.procs)
	o := workloads[os.Args[1]](p)
	fmt.Println("result", o.result)
	for metric, value := range o.figures {
		fmt.Println(metric, value)
	}
}
