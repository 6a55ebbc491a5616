package main

/*
#cgo linux LDFLAGS: -ldl
#include <dlfcn.h>

static void* find(int is_double) {
	void* library = dlopen("libopenblas.so.0", RTLD_NOW);
	return library ? dlsym(library, is_double ? "cblas_dgemm" : "cblas_sgemm") : 0;
}

enum { row_major = 101, as_it_is = 111 };
#define GEMM(T) ((void (*)(int, int, int, int, int, int, T, void*, int, void*, int, T, void*, int))gemm)( \
	row_major, as_it_is, as_it_is, n, n, n, 1, a, n, b, n, 0, c, n)

static void multiply(void* gemm, int is_double, int n, void* a, void* b, void* c) {
	is_double ? GEMM(double) : GEMM(float);
}
*/
import "C"

import (
	"unsafe"

	"flopwise"
)

// openBLAS is nil if that is not installed.
func openBLAS[T flopwise.Float]() func(n int, a, b, c []T) {
	isDouble := C.int(unsafe.Sizeof(T(0)) / 8)
	gemm := C.find(isDouble)
	if gemm == nil {
		return nil
	}
	return func(n int, a, b, c []T) {
		C.multiply(gemm, isDouble, C.int(n), unsafe.Pointer(&a[0]), unsafe.Pointer(&b[0]), unsafe.Pointer(&c[0]))
	}
}
