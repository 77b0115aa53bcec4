package main

import (
	"sync"
	"time"
)

// computation is a fixed number of steps of arithmetic, as in src/compute.rs.
type computation int

var stepsPerSecond = sync.OnceValue(func() (best float64) {
	const steps = 50_000
	for range 50 {
		start := time.Now()
		computation(steps).run()
		best = max(best, steps/time.Since(start).Seconds())
	}
	return best
})

// lasting is as much as an undisturbed core does in the given time.
func lasting(length time.Duration) computation {
	return computation(length.Seconds() * stepsPerSecond())
}

//go:noinline
func (steps computation) run() uint64 {
	x := uint64(1)
	for range steps {
		x = (x ^ x>>29) * 0x9E3779B97F4A7C15
	}
	return x
}
