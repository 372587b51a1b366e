// The native half of Neighbours.Go. Loading it makes the Go runtime take SIGSEGV, SIGBUS and SIGURG.
package main

import "C"

import "sync"

var sink []byte

func descend(depth int) int {
	if depth == 0 {
		sink = make([]byte, 64)
		return 0
	}
	return descend(depth-1) + 1
}

func work() {
	for i := 0; i < 300; i++ {
		descend(200)
	}
}

//go:noinline
func recoversFromFault(pointer *int) (recovered bool) {
	defer func() { recovered = recover() != nil }()
	return *pointer < 0
}

// Returns 1 if the runtime got its own fault.
//
//export Java_Neighbours_callGo
func Java_Neighbours_callGo(env, class uintptr) C.int {
	var group sync.WaitGroup
	group.Add(2)
	for i := 0; i < 2; i++ {
		go func() {
			defer group.Done()
			work()
		}()
	}
	work()
	group.Wait()
	if recoversFromFault(nil) {
		return 1
	}
	return 0
}

func main() {}
