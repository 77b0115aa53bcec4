// The twins of src/workloads/handoff.rs. Without cgo no thread is outside Go's
// runtime, so a timer wakes the probe.

package main

import (
	"runtime"
	"time"
)

const (
	callsPerTask = 5
	jobLength    = 20 * time.Millisecond
)

func init() {
	register("probe-blocked", probeBlocked(timerAlarm))
	register("probe-computing", probeComputing(timerAlarm))
	register("probe-backlog", probeBacklog(timerAlarm))
	register("sleepers", func(p params) outcome {
		start := time.Now()
		result := makeCalls(p.size, 1, func() { blockThread(jobLength) })()
		return newOutcome(result).with("elapsed", milliseconds(time.Since(start)))
	})
}

// makeCalls returns a load of goroutines that each make some calls.
func makeCalls(tasks int, calls uint64, call func()) func() uint64 {
	return func() uint64 {
		return inParallel(tasks, func(int) uint64 {
			for made := uint64(1); ; made++ {
				call()
				if made == calls {
					return made
				}
				runtime.Gosched()
			}
		})
	}
}

func probeBlocked(start alarm) func(params) outcome {
	return func(p params) outcome {
		length := time.Duration(p.size) * time.Millisecond
		return probeBeside(start, makeCalls(p.procs, callsPerTask, func() { blockThread(length) }))
	}
}

func probeComputing(start alarm) func(params) outcome {
	return func(p params) outcome {
		job := lasting(time.Duration(p.size) * time.Millisecond)
		return probeBeside(start, makeCalls(p.procs, callsPerTask, func() { job.run() }))
	}
}

func probeBacklog(start alarm) func(params) outcome {
	return func(p params) outcome {
		job := lasting(jobLength)
		return probeBeside(start, makeCalls(p.procs*p.size, 1, func() { job.run() }))
	}
}
