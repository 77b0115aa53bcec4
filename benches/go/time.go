// The twins of src/workloads/time.rs. A timeout reuses one timer, and a pending
// timer is an AfterFunc, which needs no goroutine until it fires.

package main

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	timeoutsPerLap = 1000
	naps           = 300
	heartbeatEvery = 5 * time.Millisecond
	trickleWindow  = 500 * time.Millisecond
)

func init() {
	register("timeout", armAndCancel)
	register("timers", pendingThenFiring)
	register("lateness", sleepLateness)
	register("heartbeat", heartbeat)
	register("trickle", trickle)
	register("timer-probe-blocked", probeBlocked(timerAlarm))
	register("timer-probe-computing", probeComputing(timerAlarm))
	register("timer-probe-backlog", probeBacklog(timerAlarm))
}

func armAndCancel(p params) outcome {
	return laps(p.size*timeoutsPerLap, func() uint64 {
		return inParallel(p.size, func(int) (finished uint64) {
			timer := time.NewTimer(30 * time.Second)
			for range timeoutsPerLap {
				timer.Reset(30 * time.Second)
				runtime.Gosched()
				if timer.Stop() {
					finished++
				}
			}
			return finished
		})
	})
}

// armScattered arms count timers, whose deadlines cover window from first in no
// order. It returns a function that waits for them and counts them.
func armScattered(count int, first time.Time, window time.Duration) func() uint64 {
	var fired atomic.Uint64
	var group sync.WaitGroup
	group.Add(count)
	fire := func() {
		fired.Add(1)
		group.Done()
	}
	for index := range uint64(count) {
		scattered := time.Duration(index * 0x9E3779B97F4A7C15 % uint64(window))
		time.AfterFunc(time.Until(first.Add(scattered)), fire)
	}
	return func() uint64 {
		group.Wait()
		return fired.Load()
	}
}

func pendingThenFiring(p params) outcome {
	start := time.Now()
	first := start.Add(time.Duration(p.size * 1200))
	wait := armScattered(p.size, first, time.Duration(p.size*10))
	idle := max(time.Until(first), 0)
	o := newOutcome(wait()).with("time", float64(time.Since(start)-idle)/float64(p.size))
	if peak, ok := statusBytes("VmHWM:"); ok {
		o.with("memory", peak/(1<<20))
	}
	return o
}

func sleepLateness(p params) outcome {
	var late []float64
	for range naps {
		due := time.Now().Add(time.Duration(p.size) * time.Microsecond)
		time.Sleep(time.Until(due))
		if since := time.Since(due); since >= 0 {
			late = append(late, since.Seconds()*1e6)
		}
	}
	slices.Sort(late)
	return newOutcome(uint64(len(late))).with("p50", late[len(late)/2]).with("p99", late[(len(late)*99+99)/100-1])
}

// threadsCPU adds up the CPU time of the live threads, where /proc tells it.
func threadsCPU() (total time.Duration, ok bool) {
	files, _ := filepath.Glob("/proc/self/task/*/schedstat")
	for _, file := range files {
		if text, err := os.ReadFile(file); err == nil {
			total += time.Duration(must(strconv.ParseInt(strings.Fields(string(text))[0], 10, 64)))
			ok = true
		}
	}
	return total, ok
}

// withCPU reports the whole process's share of a core during work.
func withCPU(work func() uint64) outcome {
	start := time.Now()
	before, _ := threadsCPU()
	o := newOutcome(work())
	if after, ok := threadsCPU(); ok {
		o.with("cpu", 100*float64(after-before)/float64(time.Since(start)))
	}
	return o
}

func heartbeat(p params) outcome {
	return withCPU(func() (beats uint64) {
		start := time.Now()
		for beats < uint64(p.size) {
			beats++
			time.Sleep(time.Until(start.Add(heartbeatEvery * time.Duration(beats))))
		}
		return beats
	})
}

func trickle(p params) outcome {
	first := time.Now().Add(trickleWindow)
	wait := armScattered(p.size, first, trickleWindow)
	time.Sleep(time.Until(first))
	return withCPU(wait)
}
