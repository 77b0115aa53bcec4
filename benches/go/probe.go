// The twin of src/probe.rs.

package main

import (
	"slices"
	"sync/atomic"
	"time"
)

const (
	probePeriod = time.Millisecond
	probeLeadIn = 20 * time.Millisecond
)

// alarm sets up for a schedule that begins at first, and returns a function
// that waits for the time due. That may return early, and is then called again.
type alarm func(first time.Time) (wait func(due time.Time))

func timerAlarm(time.Time) func(time.Time) {
	return func(due time.Time) { time.Sleep(time.Until(due)) }
}

func milliseconds(d time.Duration) float64 {
	return d.Seconds() * 1e3
}

// probeBeside runs load, and reports how late the probe was meanwhile.
func probeBeside(start alarm, load func() uint64) outcome {
	var ended atomic.Pointer[time.Time]
	recorded := make(chan []time.Duration)
	first := time.Now()
	go func() {
		wait := start(first)
		lateness := make([]time.Duration, 0, 4096)
		for due := first; ; due = due.Add(probePeriod) {
			for time.Now().Before(due) {
				wait(due)
			}
			lateness = append(lateness, time.Since(due))
			if end := ended.Load(); end != nil && !due.Before(*end) {
				recorded <- lateness
				return
			}
		}
	}()
	time.Sleep(probeLeadIn)

	ticksBefore := (time.Since(first) + probePeriod - 1) / probePeriod
	result := load()
	end := time.Now()
	ended.Store(&end)

	lateness := (<-recorded)[ticksBefore:]
	slices.Sort(lateness)
	percentile := func(percent int) float64 {
		return milliseconds(lateness[(len(lateness)*percent+99)/100-1])
	}
	return newOutcome(result).with("p50", percentile(50)).with("p99", percentile(99)).with("max", percentile(100))
}
