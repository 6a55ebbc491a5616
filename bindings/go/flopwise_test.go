package flopwise_test

import (
	"context"
	_ "embed"
	"encoding/binary"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	fw "flopwise"
)

//go:embed testdata/spin.fw
var spin string

var ctx = context.Background()

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect[T comparable](t *testing.T, err error, got []T, want ...T) {
	t.Helper()
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and the error %v, not %v", got, err, want)
	}
}

func expectError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, not %q of the kind %q", err, text, kind)
	}
}

func onEachDevice(t *testing.T, test func(*testing.T, string)) {
	for _, device := range must(fw.Devices()) {
		t.Run(device.ID, func(t *testing.T) { test(t, device.ID) })
	}
}

func TestSlicesNumbersAndNames(t *testing.T) {
	type metres float32
	onEachDevice(t, func(t *testing.T, device string) {
		k := must(fw.Compile("s = a*k + b; big = s > 12", fw.OnDevice(device)))
		defer k.Close()
		s, big := make([]metres, 2), make([]bool, 2)
		err := k.Run(ctx, []float32{1, 2}, []uint8{10, 20}, s, big, fw.Named("k", 2))
		expect(t, err, s, 12, 24)
		expect(t, nil, big, false, true)
		expect(t, nil, k.Inputs(), "a", "k", "b")
	})
}

func TestEachTypeKeepsItsValues(t *testing.T) {
	longs := []int{math.MinInt64}
	expect(t, must(fw.Compile("void f(inout long x, long k) { x += k; }")).Run(ctx, longs, math.MaxInt64), longs, -1)
	halves := []fw.Float16{0x3c00}
	twice := must(fw.Compile("2 * x"))
	expect(t, twice.Run(ctx, halves, halves), halves, 0x4000)
	expect(t, twice.Run(ctx, []float32{}, []float32(nil)), []float32{})
}

func TestViews(t *testing.T) {
	k := must(fw.Compile("y = x + 100*index(0)"))
	x := fw.View[float64]{Data: []float64{1, 2, 3, 4, 5, 6}, Shape: []int{3, 2}, Strides: []int{-1, 3}}
	y := make([]float64, 6)
	expect(t, k.Run(ctx, x, fw.Matrix(3, 2, y)), y, 3, 6, 102, 105, 201, 204)
	for _, bad := range []fw.View[float64]{
		fw.Matrix(2, 2, y), fw.Matrix(7, 1, y), fw.Matrix(-2, -3, y), fw.Matrix(1, 1, y[:0]),
		{Data: y, Shape: []int{2}, Strides: []int{6}}, {Data: y, Shape: []int{3}, Strides: []int{math.MinInt}},
		{Data: y, Shape: []int{math.MaxInt, math.MaxInt}},
	} {
		expectError(t, k.Run(ctx, bad, y), fw.ErrArgument, "do not fit")
	}
	ramp := must(fw.Evaluate[float32](ctx, must(fw.Compile("float f() { return index(1); }")), fw.Over{2, 2}))[0]
	expect(t, nil, must(ramp.Values()), 0, 1, 0, 1)
}

func TestSlicesAndProductsInAFormula(t *testing.T) {
	y := make([]float32, 2)
	smooth := must(fw.Compile("y = 0.5*(x[2:] + x[:-2])"))
	expect(t, smooth.Run(ctx, []float32{1, 2, 5, 10}, y), y, 3, 6)
	layer := must(fw.Compile("h = maximum(x @ w + b, 0)"))
	w := fw.Matrix(2, 2, []float32{1, -2, 3, -4})
	expect(t, layer.Run(ctx, []float32{1, 2}, w, 1, y), y, 8, 0)
}

func TestArraysAndEvents(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device string) {
		a := must(fw.Upload(device, []int32{0, 1, 2, 9}, 2, 2))
		k := must(fw.Compile("float f(int i) { float t[3] = float[](5, 6, 7); return t[i]; }"))
		column, out := must(a.Slice(1, 0, 1, 1)), must(fw.Empty[float32](device, 2, 1))
		good := must(k.Launch(column, out))
		<-good.Done()
		expect(t, good.Wait(ctx), must(must(out.Reshaped(2)).Values()), 5, 7)
		expect(t, nil, []any{good.Poll(), out.Device()}, true, any(device))
		expect(t, nil, must(must(a.Transposed(0, 1)).Values()), 0, 2, 1, 9)

		bad := must(k.Launch(must(a.Slice(1, 1, 1, 1)), out))
		expectError(t, bad.Wait(t.Context()), fw.ErrRun, "'t'")
		expectError(t, out.Download(make([]float32, 2)), fw.ErrRun, "'t'")

		shared, values, err := fw.Shared[float32](device, 2)
		copy(values, []float32{1, 2})
		expect(t, errors.Join(err, must(fw.Compile("x + 1", fw.OnDevice(device))).Run(ctx, shared, shared)), values, 2, 3)
		shared.Close()
	})
}

func TestProducts(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device string) {
		c := []float32{1, 1, 1, 1}
		a := must(fw.Upload(device, []float32{1, 2, 3, 4}, 2, 2))
		err := fw.Gemm(ctx, 2, a, fw.Matrix(2, 2, []float32{0, 1, 1, 0}), 10, fw.Matrix(2, 2, c), fw.WithMethod(fw.Naive))
		expect(t, err, c, 14, 12, 18, 16)
		expectError(t, fw.MatMul(ctx, a, fw.Matrix(1, 4, c), a), fw.ErrArgument, "(1, 4)")
	})
}

func TestCheck(t *testing.T) {
	found := must(must(fw.Compile("y = sqrt(x + 1) - sqrt(x)")).Check(ctx, fw.CheckOptions{}, []float32{3e6, 5e6}))
	y := found.Outputs["y"]
	if y.ULP.Max < 1000 || y.ULP.Max != found.MaxULP || y.Cause.BitsLost < 10 || !strings.Contains(found.Text, "ULP") {
		t.Errorf("it found %+v", found)
	}
}

func TestNativeKernel(t *testing.T) {
	k, err := fw.CompileNative("opencl", "kernel void f(global int* x, int k) { x[get_global_id(0)] *= k; }", "f")
	if errors.Is(err, fw.ErrDevice) {
		t.Skip(err)
	}
	a := must(fw.Upload("opencl", []int32{1, 2}))
	event := must(k.Launch([3]uint32{1, 1, 1}, [3]uint32{2, 1, 1}, binary.LittleEndian.AppendUint32(nil, 7), a))
	expect(t, event.Wait(ctx), must(a.Values()), 7, 14)
}

func TestErrors(t *testing.T) {
	_, err := fw.Compile("y = x +")
	expectError(t, err, fw.ErrKernel, "^")
	_, err = fw.Compile("y = x\x00 + 1")
	expectError(t, err, fw.ErrArgument, "NUL")
	k := must(fw.Compile("y = x"))
	expectError(t, k.Run(ctx, 1), fw.ErrArgument, "'y' is missing")
	for _, bad := range []any{nil, "text", []string{""}, [][]int{}, &struct{}{}} {
		expectError(t, k.Run(ctx, bad, []int{0}), fw.ErrArgument, "number")
	}
	expectError(t, k.Run(ctx, (*fw.Array[int])(nil), []int{0}), fw.ErrArgument, "nil")
	_, err = fw.Evaluate[int](ctx, k, 1.5)
	expectError(t, err, fw.ErrArgument, "does not hold int")

	a := must(fw.Empty[int]("cpu", 1))
	a.Close()
	a.Close()
	expectError(t, k.Run(ctx, a, []int{0}), fw.ErrClosed, "")
	k.Close()
	expectError(t, k.Run(ctx, 1, []int{0}), fw.ErrClosed, "")
}

func TestAContextEndsALongCall(t *testing.T) {
	k := must(fw.Compile(spin, fw.OnDevice("cpu")))
	y := make([]float32, 1<<26)
	brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	expectError(t, k.Run(brief, y, 20000, y), context.DeadlineExceeded, "")
	expect(t, k.Run(ctx, y[:1], 0, y[:1]), y[len(y)-1:], 0)
}

func TestAContextEndsAFewLongElements(t *testing.T) {
	k := must(fw.Compile(spin, fw.OnDevice("cpu")))
	y := make([]float32, 4096)
	expect(t, k.Run(ctx, y, 0, y), y[:1], 0)
	for _, count := range []int{1, len(y)} {
		brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
		expectError(t, k.Run(brief, y[:count], math.MaxInt32, y[:count]), context.DeadlineExceeded, "")
		cancel()
	}
	expect(t, k.Run(ctx, y[:1], 1, y[:1]), y[:1], 1)
}

func TestAContextEndsAProduct(t *testing.T) {
	const side, depth = 512, 1 << 29
	ones := slices.Repeat([]float32{1}, side*side)
	// A long sum from little memory.
	a := fw.View[float32]{Data: ones, Shape: []int{side, depth}, Strides: []int{1, 0}}
	b := fw.View[float32]{Data: ones, Shape: []int{depth, side}, Strides: []int{0, 1}}
	c := make([]float32, side*side)
	brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	tiled := []fw.Option{fw.OnDevice("cpu"), fw.WithMethod(fw.Tiled)}
	expectError(t, fw.MatMul(brief, a, b, fw.Matrix(side, side, c), tiled...), context.DeadlineExceeded, "")
	square := fw.Matrix(side, side, ones)
	expect(t, fw.MatMul(t.Context(), square, square, fw.Matrix(side, side, c), tiled...), c[:1], side)
}

func TestManyGoroutinesThatLockNoThread(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device string) {
		k := must(fw.Compile("y = x * k", fw.OnDevice(device)))
		var group sync.WaitGroup
		for g := range float32s(32) {
			group.Add(1)
			go func() {
				defer group.Done()
				for range 10 {
					y := make([]float32, 2)
					expect(t, k.Run(t.Context(), []float32{1, 2}, g, y), y, g, 2*g)
					expectError(t, k.Run(ctx, fw.Named("z"+strings.Repeat("z", int(g)), 1)), fw.ErrArgument, "'z"+strings.Repeat("z", int(g))+"'")
					runtime.Gosched()
				}
			}()
		}
		runtime.GC()
		group.Wait()
	})
}

func float32s(count int) func(func(float32) bool) {
	return func(yield func(float32) bool) {
		for i := 0; i < count && yield(float32(i)); i++ {
		}
	}
}

func TestTheCollectorFreesWhatIsNotClosed(t *testing.T) {
	devices := must(fw.Devices())
	gpu := slices.IndexFunc(devices, func(d fw.Device) bool { return strings.Contains(d.ID, ":") })
	if gpu < 0 {
		t.Skip("there is no GPU")
	}
	id := devices[gpu].ID
	expect(t, fw.SetMemoryLimit(id, 3<<20), []int{})
	defer fw.SetMemoryLimit(id, math.MaxUint64)
	must(fw.Empty[uint8](id, 2<<20))
	for range 1000 {
		runtime.GC()
		if second, err := fw.Empty[uint8](id, 2<<20); err == nil {
			second.Close()
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Error("the first array was never freed")
}
