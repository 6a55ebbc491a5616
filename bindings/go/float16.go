package flopwise

import (
	"math"

	"github.com/x448/float16"
)

// Float16 holds the bits of an IEEE half-precision number. It is only for storage.
type Float16 uint16

// ToFloat16 rounds to the nearest, with ties to even.
func ToFloat16(x float32) Float16 { return Float16(float16.Fromfloat32(x)) }

// Float32 is exact.
func (h Float16) Float32() float32 { return float16.Float16(h).Float32() }

// BFloat16 holds the upper half of a float32's bits. It is only for storage.
type BFloat16 uint16

// ToBFloat16 rounds to the nearest, with ties to even.
func ToBFloat16(x float32) BFloat16 {
	if math.IsNaN(float64(x)) {
		return 0x7fc0
	}
	bits := math.Float32bits(x)
	return BFloat16((bits + 0x7fff + bits>>16&1) >> 16)
}

// Float32 is exact.
func (b BFloat16) Float32() float32 { return math.Float32frombits(uint32(b) << 16) }
