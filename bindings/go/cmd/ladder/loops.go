package main

import (
	"runtime"
	"sync"

	"flopwise"
)

func naive[T flopwise.Float](n int, a, b, c []T) {
	for i := range n {
		for j := range n {
			var sum T
			for k := range n {
				sum += a[i*n+k] * b[k*n+j]
			}
			c[i*n+j] = sum
		}
	}
}

// transposedOn shares the rows among that many goroutines.
func transposedOn[T flopwise.Float](goroutines, n int, a, b, c []T) {
	turned := make([]T, n*n)
	for i, value := range b {
		turned[i%n*n+i/n] = value
	}
	var group sync.WaitGroup
	for g := range goroutines {
		group.Add(1)
		go func() {
			defer group.Done()
			for i := g; i < n; i += goroutines {
				for j := range n {
					var sum T
					column := turned[j*n : j*n+n]
					for k, value := range a[i*n : i*n+n] {
						sum += value * column[k]
					}
					c[i*n+j] = sum
				}
			}
		}()
	}
	group.Wait()
}

func transposed[T flopwise.Float](n int, a, b, c []T) { transposedOn(1, n, a, b, c) }

func parallel[T flopwise.Float](n int, a, b, c []T) { transposedOn(runtime.GOMAXPROCS(0), n, a, b, c) }
