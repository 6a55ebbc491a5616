package flopwise_test

import (
	"context"
	"math"
	"testing"

	fw "flopwise"
)

func TestHalvesRoundAsKernelsDo(t *testing.T) {
	xs := []float32{0, -1.5, 1 + 1.0/2048, 1 + 3.0/2048, 1 + 1.0/256, 1 + 3.0/256, 65520, 3e-8, math.MaxFloat32}
	k, err := fw.Compile("h = float32(float16(x)); b = float32(bfloat16(x))")
	if err != nil {
		t.Fatal(err)
	}
	defer k.Close()
	hs, bs := make([]float32, len(xs)), make([]float32, len(xs))
	if err := k.Run(context.Background(), xs, hs, bs); err != nil {
		t.Fatal(err)
	}
	for i, x := range xs {
		if h, b := fw.ToFloat16(x).Float32(), fw.ToBFloat16(x).Float32(); h != hs[i] || b != bs[i] {
			t.Errorf("%v became %v and %v, and not %v and %v", x, h, b, hs[i], bs[i])
		}
	}
	if nan := fw.ToBFloat16(math.Float32frombits(0x7fffffff)).Float32(); !math.IsNaN(float64(nan)) {
		t.Errorf("a NaN became %v", nan)
	}
}
