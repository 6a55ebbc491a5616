package flopwise

/*
#include <flopwise.h>

static int is_cancelled(void* flag, double share) {
	return __atomic_load_n((int32_t*)flag, __ATOMIC_RELAXED);
}
fw_progress progress_until(int32_t* flag) { return (fw_progress){is_cancelled, flag}; }
*/
import "C"

import (
	"context"
	"reflect"
	"sync/atomic"
	"unsafe"
)

// Over is an argument that sets the launch's shape, where no array does.
type Over []int

type named struct {
	name  string
	value any
}

// Named passes an argument to the parameter of that name, instead of by position.
func Named(name string, value any) any { return named{name, value} }

func (s *scope) argument(value any) C.fw_arg {
	switch value := value.(type) {
	case named:
		arg := s.argument(value.value)
		arg.name = s.text(value.name)
		return arg
	case Over:
		return C.fw_arg{kind: C.FW_SHAPE, data: unsafe.Pointer(s.lengths(value)), length: C.int64_t(len(value))}
	case operand:
		return C.fw_arg{kind: C.FW_ARRAY, data: unsafe.Pointer(value.array(s))}
	}
	given, kind := reflect.ValueOf(value), C.fw_kind(C.FW_OUT)
	if matrix := gonumView(given); matrix != nil {
		return s.argument(matrix)
	}
	if !given.IsValid() || (given.Kind() > reflect.Array && given.Kind() != reflect.Slice && given.Kind() != reflect.Struct) {
		s.fail(wrongCall("an argument must be a number, a struct, a slice of them, a View, an *Array or a dense matrix, not %T", value))
		return C.fw_arg{}
	}
	if given.Kind() != reflect.Slice {
		given, kind = reflect.Append(reflect.Zero(reflect.SliceOf(given.Type())), given), C.FW_NUMBER
	}
	arg := C.fw_arg{kind: kind, dtype: s.dtype(given.Type().Elem()), length: C.int64_t(given.Len())}
	if given.Len() > 0 {
		arg.data = given.UnsafePointer()
		s.pinner.Pin(arg.data)
	}
	return arg
}

// call gives C the arguments, and ends the call once ctx is done.
func (s *scope) call(ctx context.Context, values []any, call func(*C.fw_arg, C.size_t) C.fw_status) error {
	s.fail(ctx.Err())
	args := make([]C.fw_arg, 0, len(values)+1)
	for _, value := range values {
		args = append(args, s.argument(value))
	}
	return s.tryUntil(ctx, func(progress *C.fw_progress) C.fw_status {
		if progress != nil {
			args = append(args, C.fw_arg{kind: C.FW_PROGRESS, data: unsafe.Pointer(progress)})
		}
		return call(pinned(s, args), C.size_t(len(args)))
	})
}

// tryUntil gives the call a callback that ends it once ctx is done, or nil if it never will be.
func (s *scope) tryUntil(ctx context.Context, call func(*C.fw_progress) C.fw_status) error {
	var progress *C.fw_progress
	if ctx.Done() != nil {
		flag := pinned(s, []int32{0})
		defer context.AfterFunc(ctx, func() { atomic.StoreInt32(flag, 1) })()
		progress = pinned(s, []C.fw_progress{C.progress_until((*C.int32_t)(flag))})
	}
	err := s.try(func() C.fw_status { return call(progress) })
	if f, ok := err.(failure); ok && f.kind == errCancelled {
		return ctx.Err()
	}
	return err
}
