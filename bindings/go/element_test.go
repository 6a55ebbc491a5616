package flopwise_test

import (
	"testing"

	"gonum.org/v1/gonum/mat"

	fw "flopwise"
)

type body struct {
	Flag  bool
	VX    float32
	Heavy float32 `flopwise:"M"`
	Pair  struct{ First, Second int16 }
}

func TestStructsAreChangedInPlaceAndLiveOnDevices(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device string) {
		k := must(fw.Compile(`struct P { int second; }; struct B { float vx, M; P pair; };
			void f(inout B b, B other) { b.vx += b.M * other.vx; b.pair.second++; }`, fw.OnDevice(device)))
		bodies, want := []body{{Flag: true, VX: 1, Heavy: 2}}, body{Flag: true, VX: 7, Heavy: 2}
		want.Pair.Second = 1
		resident := must(fw.Upload(device, bodies))
		expect(t, k.Run(ctx, bodies, body{VX: 3}), bodies, want)
		err := k.Run(ctx, resident, body{VX: 3})
		expect(t, err, must(resident.Values()), want)
	})
}

func TestResultsMayBeStructsOrRows(t *testing.T) {
	type point struct{ X, Y float32 }
	rows := [][4]float32{{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}}
	points := must(fw.Evaluate[point](ctx, must(fw.Compile("struct P { float x, y; }; P f(vec4 v) { return P(v.w, v.x); }")), rows))
	expect(t, nil, must(points[0].Values()), point{4, 1}, point{8, 5}, point{12, 9})

	k := must(fw.Compile("vec2 f(vec4 v) { return v.zy; }"))
	pairs := must(fw.Evaluate[[2]float32](ctx, k, fw.View[[4]float32]{Data: rows, Shape: []int{2}, Strides: []int{2}}))[0]
	expect(t, nil, pairs.Shape(), 2)
	expect(t, nil, must(must(pairs.Slice(-1, 1, 1, 1)).Values()), [2]float32{11, 10})
	_, err := fw.Evaluate[[3]float32](ctx, k, rows)
	expectError(t, err, fw.ErrArgument, "does not hold")
	expectError(t, k.Run(ctx, []struct{ Name string }{{"a"}}, rows), fw.ErrArgument, "but no string")
}

func TestComplexNumbers(t *testing.T) {
	z, out := []complex64{3 + 4i, -2i}, make([]complex64, 2)
	expect(t, must(fw.Compile("t = z * w; y = t + 1", fw.WithOutputs("y"))).Run(ctx, z, 2i, out), out, -7+6i, 5)
	expect(t, fw.MatMul(ctx, fw.Matrix(1, 2, z), fw.Matrix(2, 1, z), fw.Matrix(1, 1, out[:1])), out[:1], -11+24i)
}

func TestGonumsMatricesAreUsedWhereTheyLie(t *testing.T) {
	whole, out := mat.NewDense(3, 3, []float64{1, 2, 3, 4, 5, 6, 7, 8, 9}), mat.NewDense(2, 2, nil)
	err := must(fw.Compile("a + 10 * v")).Run(ctx, whole.Slice(0, 2, 1, 3).T(), whole.ColView(0).(*mat.VecDense).SliceVec(1, 3), out)
	expect(t, err, out.RawMatrix().Data, 42, 75, 43, 76)
	sums := make([]complex128, 2)
	expect(t, must(fw.Compile("sum(z, axis=0)")).Run(ctx, mat.NewCDense(2, 2, []complex128{1, 2i, 3, 4}), sums), sums, 4, 4+2i)
	expectError(t, must(fw.Compile("a")).Run(ctx, mat.NewSymDense(1, nil), out), fw.ErrArgument, "SymDense")
}
