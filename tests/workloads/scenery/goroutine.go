// Spends CPU time in a goroutine, under a call chain that is known. The leaf has no frame.
package main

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

func main() {
	done := make(chan int)
	go func() { middle(done) }()
	<-done
}
