package main

import (
	"syscall"
	"time"
)

// blockThread sleeps in a system call, which time.Sleep does not.
func blockThread(length time.Duration) {
	syscall.WaitForSingleObject(must(syscall.GetCurrentProcess()), uint32(length.Milliseconds()))
}
