package main

import "fmt"

// The same as in src/workloads/channels/mod.rs.
const (
	circuitTurns = 500
	fanMessages  = 100_000
)

func init() {
	register("round-trip", roundTrip)
	register("ring", ring)
	for _, capacity := range []int{0, 1, 1024} {
		register(fmt.Sprint("fan-in-", capacity), func(p params) outcome { return fanIn(p, capacity) })
		register(fmt.Sprint("fan-out-", capacity), func(p params) outcome { return fanOut(p, capacity) })
	}
}

// circuit sends a number through relays goroutines and back, and counts its hops through them.
func circuit(relays int) (number uint64) {
	first := make(chan uint64, 1)
	last := first
	for range relays {
		in, out := last, make(chan uint64, 1)
		go func() {
			for number := range in {
				out <- number + 1
			}
			close(out)
		}()
		last = out
	}
	for range circuitTurns {
		first <- number
		number = <-last
	}
	close(first)
	<-last
	return number
}

func roundTrip(p params) outcome {
	return laps(p.size*circuitTurns, func() uint64 {
		return inParallel(p.size, func(int) uint64 { return circuit(1) })
	})
}

func ring(p params) outcome {
	return laps(p.size*circuitTurns, func() uint64 { return circuit(p.size-1) + circuitTurns })
}

func messagesEach(tasks int) int {
	return (fanMessages + tasks - 1) / tasks
}

func produce(numbers chan<- uint64, from, count int) {
	for offset := range count {
		numbers <- uint64(from + offset)
	}
}

func consume(numbers <-chan uint64) (sum uint64) {
	for number := range numbers {
		sum += number
	}
	return sum
}

func fanIn(p params, capacity int) outcome {
	each := messagesEach(p.size)
	return laps(p.size*each, func() uint64 {
		numbers := make(chan uint64, capacity)
		go func() {
			inParallel(p.size, func(sender int) uint64 {
				produce(numbers, sender*each, each)
				return 0
			})
			close(numbers)
		}()
		return consume(numbers)
	})
}

func fanOut(p params, capacity int) outcome {
	count := p.size * messagesEach(p.size)
	return laps(count, func() uint64 {
		numbers := make(chan uint64, capacity)
		go func() {
			produce(numbers, 0, count)
			close(numbers)
		}()
		return inParallel(p.size, func(int) uint64 { return consume(numbers) })
	})
}
