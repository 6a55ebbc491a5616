package flopwise

// #include <flopwise.h>
import "C"

import "context"

// MatMul computes c = a b, and waits. The last two axes hold the matrices, and any others
// broadcast. On the CPU, it ends soon after ctx is done, with c partly written.
func MatMul[T Float | Complex](ctx context.Context, a, b, c Operand[T], options ...Option) error {
	return gemm(ctx, 1, a, b, 0, c, options)
}

// Gemm computes c = alpha a b + beta c likewise. A factor of 0 means that its arrays are not read.
func Gemm[T Float](ctx context.Context, alpha T, a, b Operand[T], beta T, c Operand[T], options ...Option) error {
	return gemm(ctx, float64(alpha), a, b, float64(beta), c, options)
}

func gemm(ctx context.Context, alpha float64, a, b operand, beta float64, c operand, options []Option) error {
	var s scope
	defer s.end()
	s.fail(ctx.Err())
	left, right, product, set := s.operand(a), s.operand(b), s.operand(c), s.options(options)
	return s.tryUntil(ctx, func(progress *C.fw_progress) C.fw_status {
		set.progress = progress
		return C.fw_matmul(C.double(alpha), left, right, C.double(beta), product, set, nil)
	})
}
