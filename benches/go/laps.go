package main

import "time"

// The same as in src/laps.rs.
const (
	warmUp = 50 * time.Millisecond
	timed  = 150 * time.Millisecond
)

// laps warms up, then reports the "time" of each of a lap's ops operations.
func laps(ops int, lap func() uint64) outcome {
	warm := lapsFor(warmUp, ops, lap)
	o := lapsFor(timed, ops, lap)
	mustAgree(warm.result, o.result)
	return o
}

// lapsFor times laps until period has passed, and at least one.
func lapsFor(period time.Duration, ops int, lap func() uint64) outcome {
	start := time.Now()
	result := lap()
	for count := 1; ; count++ {
		if elapsed := time.Since(start); elapsed >= period {
			return newOutcome(result).with("time", float64(elapsed)/float64(count*ops))
		}
		mustAgree(result, lap())
	}
}

func mustAgree(a, b uint64) {
	if a != b {
		panic("two laps gave different results")
	}
}
