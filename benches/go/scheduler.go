// The twins of src/workloads/scheduler.rs. A goroutine has no handle, so each
// writes its output to a slot and a WaitGroup joins them.

package main

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const turns = 1000

func init() {
	warm := func(p params) outcome { return laps(p.size, spawnAndJoin(p.size)) }
	register("spawn-burst", warm)
	register("spawn-batch", warm)
	register("spawn-cold", func(p params) outcome { return lapsFor(0, p.size, spawnAndJoin(p.size)) })
	register("spawn-chain", spawnChain)
	register("spawn-block-on", spawnOneAtATime)
	register("yield", yielding)
	register("fib", fib)
	register("skynet", skynet)
	register("wake-pairs", wakePairs)
	register("parked", parked)
	register("unequal", unequal)
}

func sum(outputs []uint64) (total uint64) {
	for _, output := range outputs {
		total += output
	}
	return total
}

// inParallel runs count goroutines and adds up their outputs.
func inParallel(count int, task func(index int) uint64) uint64 {
	outputs := make([]uint64, count)
	var group sync.WaitGroup
	group.Add(count)
	for index := range count {
		go func() {
			outputs[index] = task(index)
			group.Done()
		}()
	}
	group.Wait()
	return sum(outputs)
}

// spawnAndJoin returns a lap that allocates nothing but its goroutines.
func spawnAndJoin(size int) func() uint64 {
	outputs := make([]uint64, size)
	var group sync.WaitGroup
	return func() uint64 {
		clear(outputs)
		group.Add(size)
		for index := range outputs {
			output := &outputs[index]
			go func() {
				*output = uint64(index)
				group.Done()
			}()
		}
		group.Wait()
		return sum(outputs)
	}
}

func link(index, total uint64, end chan<- uint64) {
	if index == 0 {
		end <- total
	} else {
		go link(index-1, total+index, end)
	}
}

func spawnChain(p params) outcome {
	end := make(chan uint64, 1)
	return laps(p.size, func() uint64 {
		go link(uint64(p.size-1), 0, end)
		return <-end
	})
}

func spawnOneAtATime(p params) outcome {
	output := make(chan uint64, 1)
	return laps(p.size, func() (total uint64) {
		for index := range p.size {
			go func() { output <- uint64(index) }()
			total += <-output
		}
		return total
	})
}

func yielding(p params) outcome {
	return laps(p.size*turns, func() uint64 {
		return inParallel(p.size, func(int) (yields uint64) {
			for ; yields < turns; yields++ {
				runtime.Gosched()
			}
			return yields
		})
	})
}

// join collects the outputs of a node's children, in one allocation.
type join struct {
	sync.WaitGroup
	total atomic.Uint64
}

func (j *join) finish(output uint64) {
	j.total.Add(output)
	j.Done()
}

func (j *join) sum() uint64 {
	j.Wait()
	return j.total.Load()
}

func fibCall(n int, parent *join) {
	if n < 2 {
		parent.finish(uint64(n))
		return
	}
	var children join
	children.Add(2)
	go fibCall(n-1, &children)
	go fibCall(n-2, &children)
	parent.finish(children.sum())
}

func fib(p params) outcome {
	a, b := 0, 1
	for range p.size {
		a, b = b, a+b
	}
	return laps(2*b-1, func() uint64 {
		var root join
		root.Add(1)
		go fibCall(p.size, &root)
		return root.sum()
	})
}

func skynetNode(first, leaves int, parent *join) {
	if leaves == 1 {
		parent.finish(uint64(first))
		return
	}
	var children join
	each := (leaves + 9) / 10
	children.Add((leaves + each - 1) / each)
	for done := 0; done < leaves; done += each {
		go skynetNode(first+done, min(each, leaves-done), &children)
	}
	parent.finish(children.sum())
}

func skynetNodes(leaves int) int {
	nodes := 1
	for each, done := (leaves+9)/10, 0; leaves > 1 && done < leaves; done += each {
		nodes += skynetNodes(min(each, leaves-done))
	}
	return nodes
}

func skynet(p params) outcome {
	o := laps(skynetNodes(p.size), func() uint64 {
		var root join
		root.Add(1)
		go skynetNode(0, p.size, &root)
		return root.sum()
	})
	if peak, ok := statusBytes("VmHWM:"); ok {
		o.with("peak", peak/(1<<20))
	}
	return o
}

func wakePairs(p params) outcome {
	return laps(2*p.size*turns, func() uint64 {
		signals := make([]chan struct{}, 2*p.size)
		for index := range signals {
			signals[index] = make(chan struct{}, 1)
			if index%2 == 0 {
				signals[index] <- struct{}{}
			}
		}
		return inParallel(len(signals), func(index int) (wakes uint64) {
			mine, theirs := signals[index], signals[index^1]
			for ; wakes < turns; wakes++ {
				<-mine
				theirs <- struct{}{}
			}
			return wakes
		})
	})
}

func parked(p params) outcome {
	var started sync.WaitGroup
	var woken join
	release := make(chan struct{})
	started.Add(p.size)
	woken.Add(p.size)
	before, _ := statusBytes("VmRSS:")
	for range p.size {
		go func() {
			started.Done()
			<-release
			woken.finish(1)
		}()
	}
	started.Wait()
	after, ok := statusBytes("VmRSS:")
	close(release)
	o := newOutcome(woken.sum())
	if ok {
		o.with("memory", (after-before)/float64(p.size))
	}
	return o
}

func unequal(p params) outcome {
	jobs := make([]computation, p.size)
	for index := range jobs {
		jobs[index] = lasting(time.Duration(10e3 * math.Pow(100, float64(index*61%100)/99)))
	}
	timeOn := func(procs int) outcome {
		runtime.GOMAXPROCS(procs)
		return laps(p.size, func() uint64 {
			return inParallel(p.size, func(index int) uint64 {
				jobs[index].run()
				return uint64(index)
			})
		})
	}
	alone, together := timeOn(1), timeOn(p.procs)
	mustAgree(alone.result, together.result)
	return newOutcome(together.result).with("speed-up", alone.figures["time"]/together.figures["time"])
}
