// Spends CPU time in a goroutine, under a call chain that is known. The leaf has no frame.
package main

import (
	"os"
	"runtime"
)

//go:noinline
func leaf(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum += i * i
	}
	return
}

//go:noinline
func middle(done chan int) {
	sum := 0
	for i := 0; i < 4000; i++ {
		sum += leaf(100000)
	}
	done <- sum
}

// Reading the statistics runs on the thread's system stack.
//
//go:noinline
func survey() {
	var statistics runtime.MemStats
	for i := 0; i < 30000; i++ {
		runtime.ReadMemStats(&statistics)
	}
}

func main() {
	if len(os.Args) > 1 {
		survey()
		return
	}
	done := make(chan int)
	go func() { middle(done) }()
	<-done
}
