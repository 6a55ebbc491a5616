// Package gonumblas sends Gonum's matrix products through flopwise.
//
//	blas64.Use(gonumblas.Implementation{})
//	c.Mul(a, b)
package gonumblas

import (
	"context"

	"flopwise"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
)

// Implementation is Gonum's own BLAS, but for Dgemm and Sgemm. As a BLAS has no errors, it panics
// with flopwise's if a product fails, as on a device that is named and absent.
type Implementation struct {
	gonum.Implementation
	Options []flopwise.Option
}

// Below this many multiply-adds, Gonum is done before a call into C would be.
const leastWork = 12 * 12 * 12

// Dgemm computes c = alpha op(a) op(b) + beta c.
func (impl Implementation) Dgemm(tA, tB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	if !gemm(impl.Options, tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		impl.Implementation.Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Sgemm is Dgemm for float32.
func (impl Implementation) Sgemm(tA, tB blas.Transpose, m, n, k int, alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, c []float32, ldc int) {
	if !gemm(impl.Options, tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		impl.Implementation.Sgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// gemm leaves to Gonum what is empty or malformed, for its own panics, and with no options, what is
// small.
func gemm[T flopwise.Float](options []flopwise.Option, tA, tB blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int) bool {
	if len(options) == 0 && float64(m)*float64(n)*float64(k) < leastWork {
		return false
	}
	left, okA := view(tA, m, k, a, lda)
	right, okB := view(tB, k, n, b, ldb)
	product, okC := view(blas.NoTrans, m, n, c, ldc)
	if !okA || !okB || !okC {
		return false
	}
	if err := flopwise.Gemm(context.Background(), alpha, left, right, beta, product, options...); err != nil {
		panic(err)
	}
	return true
}

// view has that many rows and columns once it is transposed.
func view[T flopwise.Float](t blas.Transpose, rows, columns int, data []T, stride int) (flopwise.View[T], bool) {
	v := flopwise.View[T]{Data: data, Shape: []int{rows, columns}, Strides: []int{stride, 1}}
	if t == blas.Trans || t == blas.ConjTrans {
		v.Strides = []int{1, stride}
		rows, columns = columns, rows
	} else if t != blas.NoTrans {
		return v, false
	}
	return v, rows > 0 && columns > 0 && stride >= columns && len(data) >= (rows-1)*stride+columns
}
