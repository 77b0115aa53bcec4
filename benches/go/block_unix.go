//go:build unix

package main

import (
	"syscall"
	"time"
)

// blockThread sleeps in a system call, which time.Sleep does not.
func blockThread(length time.Duration) {
	// A signal may end the call early.
	for end := time.Now().Add(length); length > 0; length = time.Until(end) {
		timeout := syscall.NsecToTimeval(length.Nanoseconds())
		syscall.Select(0, nil, nil, nil, &timeout)
	}
}
