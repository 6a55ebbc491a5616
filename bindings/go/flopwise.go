// Package flopwise compiles a numeric function for the CPU's vector units or a GPU, and runs it on
// slices or on arrays that stay on the device. It multiplies matrices too.
//
//	k, err := flopwise.Compile("y = 3.4*x + 10.2")
//	defer k.Close()
//	err = k.Run(ctx, xs, ys)
//
// Everything is safe for use from any goroutine. Close frees a handle at once, or after the calls
// that are using it; the garbage collector frees those that are never closed.
package flopwise

// #cgo pkg-config: flopwise
// #cgo linux LDFLAGS: -Wl,-rpath,$ORIGIN
// #include <flopwise.h>
import "C"

import (
	"reflect"
	"runtime"
	"strings"
	"unsafe"
)

// Version is that of the library, such as "0.2.0".
func Version() string { return C.GoString(C.fw_version()) }

// Device is somewhere that kernels run and arrays live.
type Device struct {
	ID   string // Such as "cpu" or "cuda:0".
	Name string
}

// Devices lists the usable ones.
func Devices() ([]Device, error) {
	var all []Device
	for {
		var id, name *C.char
		err := try(func() C.fw_status { return C.fw_device(C.size_t(len(all)), &id, &name) })
		if err != nil || id == nil {
			return all, err
		}
		all = append(all, Device{C.GoString(id), C.GoString(name)})
	}
}

// SetMemoryLimit sets the most of a GPU's memory that flopwise may take. math.MaxUint64 lifts it.
func SetMemoryLimit(device string, bytes uint64) error {
	var s scope
	defer s.end()
	id := s.text(device)
	return s.try(func() C.fw_status { return C.fw_set_memory_limit(id, C.size_t(bytes)) })
}

// Precision is what a kernel or a product promises of its numbers.
type Precision int

const (
	Precise      Precision = C.FW_PRECISE      // No reassociation, and every function within 4 ULP.
	Fast         Precision = C.FW_FAST         // Hardware approximations, within stated bounds.
	Reproducible Precision = C.FW_REPRODUCIBLE // The same bits on every device.
)

// Method is a way to multiply matrices.
type Method int

const (
	Auto       Method = C.FW_AUTO
	Naive      Method = C.FW_NAIVE
	Transposed Method = C.FW_TRANSPOSED
	Tiled      Method = C.FW_TILED
	Vendor     Method = C.FW_VENDOR
	Split      Method = C.FW_SPLIT
)

// An Option adjusts Compile or MatMul.
type Option func(*scope, *C.fw_options)

// OnDevice names the device, which is otherwise chosen for each call.
func OnDevice(id string) Option {
	return func(s *scope, o *C.fw_options) { o.device = s.text(id) }
}

// WithPrecision replaces Precise.
func WithPrecision(precision Precision) Option {
	return func(_ *scope, o *C.fw_options) { o.precision = C.fw_precision(precision) }
}

// WithVariant pins one way to run it, or with "tune", races them all on the first call.
func WithVariant(name string) Option {
	return func(s *scope, o *C.fw_options) { o.variant = s.text(name) }
}

// WithEntry names the function that is the kernel, which is otherwise the last.
func WithEntry(name string) Option {
	return func(s *scope, o *C.fw_options) { o.entry = s.text(name) }
}

// WithArithmetic sets a formula's type, which its inputs otherwise decide.
func WithArithmetic[T Float]() Option {
	return func(s *scope, o *C.fw_options) { o.dtype = s.dtype(reflect.TypeFor[T]()) }
}

// WithOutputs chooses among the names that a formula assigns.
func WithOutputs(names ...string) Option {
	return func(s *scope, o *C.fw_options) { o.outputs = s.text(strings.Join(names, ",")) }
}

// WithMethod replaces Auto in a product.
func WithMethod(method Method) Option {
	return func(_ *scope, o *C.fw_options) { o.method = C.fw_method(method) }
}

// A scope holds what one call into C needs, and the first mistake made in gathering it.
type scope struct {
	pinner   runtime.Pinner
	cleanups []func()
	err      error
}

func (s *scope) end() {
	for _, cleanup := range s.cleanups {
		cleanup()
	}
	s.pinner.Unpin()
}

func (s *scope) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *scope) try(call func() C.fw_status) error {
	if s.err != nil {
		return s.err
	}
	return try(call)
}

// pinned returns the first element, which C may then hold until the scope ends.
func pinned[T any](s *scope, values []T) *T {
	if len(values) == 0 {
		return nil
	}
	s.pinner.Pin(&values[0])
	return &values[0]
}

func (s *scope) text(text string) *C.char {
	if strings.ContainsRune(text, 0) {
		s.fail(wrongCall("the text %.40q holds a NUL byte", text))
	}
	return (*C.char)(unsafe.Pointer(pinned(s, append([]byte(text), 0))))
}

func (s *scope) lengths(values []int) *C.int64_t {
	wide := make([]C.int64_t, len(values))
	for i, value := range values {
		wide[i] = C.int64_t(value)
	}
	return pinned(s, wide)
}

func (s *scope) options(options []Option) *C.fw_options {
	var all C.fw_options
	for _, option := range options {
		option(s, &all)
	}
	return &all
}
