package gonumblas_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"flopwise"
	"flopwise/gonumblas"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/blas/testblas"
	"gonum.org/v1/gonum/mat"
)

// With an option, even the smallest products go through flopwise.
var onCPU = gonumblas.Implementation{Options: []flopwise.Option{flopwise.OnDevice("cpu")}}

var (
	_ blas.Float64 = onCPU
	_ blas.Float32 = onCPU
)

func TestGonumsOwnDgemmTests(t *testing.T) {
	testblas.TestDgemm(t, onCPU)
	testblas.TestDgemm(t, gonumblas.Implementation{})
}

// Gonum has no such tests of Sgemm.
func TestSgemmAgreesWithGonum(t *testing.T) {
	const m, n, k, stride = 37, 23, 41, 50
	random := func() []float32 {
		values := make([]float32, stride*stride)
		for i := range values {
			values[i] = rand.Float32()
		}
		return values
	}
	blas32.Use(onCPU)
	defer blas32.Use(gonum.Implementation{})
	for _, tA := range []blas.Transpose{blas.NoTrans, blas.Trans} {
		for _, tB := range []blas.Transpose{blas.NoTrans, blas.ConjTrans} {
			a, b, got := random(), random(), random()
			want := append([]float32{}, got...)
			blas32.Implementation().Sgemm(tA, tB, m, n, k, 2, a, stride, b, stride, 3, got, stride)
			gonum.Implementation{}.Sgemm(tA, tB, m, n, k, 2, a, stride, b, stride, 3, want, stride)
			for i := range got {
				if !(math.Abs(float64(got[i]-want[i])) <= 2e-6*float64(want[i])) {
					t.Fatalf("%c%c: element %d is %v, not %v", tA, tB, i, got[i], want[i])
				}
			}
		}
	}
}

func panicOf(action func()) (reason any) {
	defer func() { reason = recover() }()
	action()
	return nil
}

func TestDenseMulGoesThroughFlopwise(t *testing.T) {
	defer blas64.Use(gonum.Implementation{})
	a := mat.NewDense(2, 2, []float64{1, 2, 3, 4})
	var c mat.Dense
	blas64.Use(onCPU)
	c.Mul(a, mat.DenseCopyOf(a).T())
	if !mat.Equal(&c, mat.NewDense(2, 2, []float64{5, 11, 11, 25})) {
		t.Errorf("the product is %v", c.RawMatrix().Data)
	}
	blas64.Use(gonumblas.Implementation{Options: []flopwise.Option{flopwise.OnDevice("abacus")}})
	if err, _ := panicOf(func() { c.Mul(a, a) }).(error); !errors.Is(err, flopwise.ErrArgument) {
		t.Errorf("an unknown device gave %v", err)
	}
}

func TestAWrongCallPanicsAsInGonum(t *testing.T) {
	short := func(impl blas.Float64) any {
		return panicOf(func() {
			impl.Dgemm(blas.NoTrans, blas.NoTrans, 2, 2, 2, 1, make([]float64, 3), 2, make([]float64, 4), 2, 0, make([]float64, 4), 2)
		})
	}
	if got, want := short(onCPU), short(gonum.Implementation{}); got != want || got == nil {
		t.Errorf("it panicked with %v, not %v", got, want)
	}
}
