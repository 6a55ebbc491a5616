package flopwise

// #include <flopwise.h>
import "C"

import (
	"runtime"
	"slices"
	"unsafe"
)

// Operand is a View or an *Array.
type Operand[T Element] interface {
	operand
	holds(T)
}

type operand interface{ array(*scope) *C.fw_array }

// View gives a slice a shape. Nothing is copied.
type View[T Element] struct {
	Data  []T
	Shape []int // Nil means one axis.
	// Strides count elements, and may be 0 or negative; nil means row-major order. The element
	// nearest the start of memory is Data[0].
	Strides []int
}

// Matrix is a row-major View.
func Matrix[T Element](rows, columns int, data []T) View[T] {
	return View[T]{Data: data, Shape: []int{rows, columns}}
}

func (View[T]) holds(T) {}

// first finds the element at index 0 on every axis, and whether all the elements are within Data.
func (v View[T]) first(shape []int) (first int, fits bool) {
	if slices.Contains(shape, 0) {
		return 0, true
	}
	if len(v.Data) == 0 {
		return 0, false
	}
	last, packed := 0, 1
	for axis, length := range slices.Backward(shape) {
		stride := packed
		if v.Strides != nil {
			stride = v.Strides[axis]
		}
		step := max(stride, -stride)
		if length < 0 || (length > 1 && (step < 0 || step > (len(v.Data)-1-last)/(length-1))) {
			return 0, false
		}
		last += (length - 1) * step
		first -= (length - 1) * min(stride, 0)
		packed = last + 1
	}
	return first, v.Strides != nil || packed == len(v.Data)
}

func (v View[T]) array(s *scope) (array *C.fw_array) {
	shape := v.Shape
	if shape == nil {
		shape = []int{len(v.Data)}
	}
	if v.Strides != nil && len(v.Strides) != len(shape) {
		s.fail(wrongCall("the strides %v do not match the shape %v", v.Strides, shape))
		return nil
	}
	first, fits := v.first(shape)
	if !fits {
		s.fail(wrongCall("%d elements do not fit the shape %v and the strides %v", len(v.Data), shape, v.Strides))
		return nil
	}
	dtype, shape, strides := inItems[T](s, shape, v.Strides)
	if s.err != nil {
		return nil
	}
	data := unsafe.Pointer(pinned(s, v.Data[first:]))
	s.fail(try(func() C.fw_status {
		return C.fw_array_view(data, 1, dtype, C.size_t(len(shape)), s.lengths(shape), s.lengths(strides), &array)
	}))
	made := array
	s.cleanups = append(s.cleanups, func() { C.fw_array_free(made) })
	return made
}

// inItems gives an array of T as the library sees it, with the axes of T's own rows.
func inItems[T Element](s *scope, shape, strides []int) (C.fw_dtype, []int, []int) {
	row, item := rowOf[T]()
	strides = slices.Clone(strides)
	for _, length := range row {
		for axis := range strides {
			strides[axis] *= length
		}
		if strides != nil {
			strides = append(strides, 1)
		}
	}
	return s.dtype(item), slices.Concat(shape, row), strides
}

// Array holds elements on a device. Its views share them.
type Array[T Element] struct {
	handle *handle[*C.fw_array]
	shape  []int
	device string
}

func (*Array[T]) holds(T) {}

func (a *Array[T]) array(s *scope) *C.fw_array {
	if a == nil {
		s.fail(wrongCall("an array is nil"))
		return nil
	}
	return a.handle.in(s)
}

func shapeOf(array *C.fw_array) []int {
	shape := []int{}
	for _, length := range unsafe.Slice(C.fw_array_shape(array), C.fw_array_rank(array)) {
		shape = append(shape, int(length))
	}
	return shape
}

func holds[T Element](s *scope, array *C.fw_array) bool {
	row, item := rowOf[T]()
	shape := shapeOf(array)
	return C.fw_array_dtype(array) == s.dtype(item) && slices.Equal(shape[max(len(shape)-len(row), 0):], row)
}

// axis leaves out those of the elements' own rows.
func (a *Array[T]) axis(s *scope, axis int) C.int {
	if a == nil {
		return 0
	}
	if rank := len(a.shape); axis < -rank || axis >= rank {
		s.fail(wrongCall("the array has no axis %d: it has %d", axis, rank))
	} else if axis < 0 {
		axis += rank
	}
	return C.int(axis)
}

func adopt[T Element](array *C.fw_array) *Array[T] {
	row, _ := rowOf[T]()
	shape := shapeOf(array)
	shape = shape[:max(len(shape)-len(row), 0)]
	device := C.GoString(C.fw_array_device(array))
	return &Array[T]{own(array, func(p *C.fw_array) { C.fw_array_free(p) }), shape, device}
}

// makeArray gives a failure in gathering the arguments precedence, since C then saw a null.
func makeArray[T Element](call func(*scope, **C.fw_array) C.fw_status) (*Array[T], error) {
	var s scope
	defer s.end()
	var array *C.fw_array
	s.fail(try(func() C.fw_status { return call(&s, &array) }))
	if s.err != nil {
		C.fw_array_free(array)
		return nil, s.err
	}
	return adopt[T](array), nil
}

// Upload copies a slice to a device. With no shape, it has one axis.
func Upload[T Element](device string, data []T, shape ...int) (*Array[T], error) {
	return Copy(device, View[T]{Data: data, Shape: shape})
}

// Copy makes a row-major copy on a device.
func Copy[T Element](device string, from Operand[T]) (*Array[T], error) {
	return makeArray[T](func(s *scope, array **C.fw_array) C.fw_status {
		return C.fw_array_upload(s.text(device), s.operand(from), array)
	})
}

// Empty makes an array whose elements have no value yet.
func Empty[T Element](device string, shape ...int) (*Array[T], error) {
	return makeArray[T](func(s *scope, array **C.fw_array) C.fw_status {
		dtype, shape, _ := inItems[T](s, shape, nil)
		return C.fw_array_empty(s.text(device), dtype, C.size_t(len(shape)), s.lengths(shape), array)
	})
}

// Shared makes an empty host array that the device reaches without the host's help, and returns its
// elements too. They are not Go's memory: they last until Close, which nothing else will call.
func Shared[T Element](device string, shape ...int) (*Array[T], []T, error) {
	a, err := makeArray[T](func(s *scope, array **C.fw_array) C.fw_status {
		dtype, shape, _ := inItems[T](s, shape, nil)
		return C.fw_array_shared(s.text(device), dtype, C.size_t(len(shape)), s.lengths(shape), array)
	})
	if err != nil {
		return nil, nil, err
	}
	var data unsafe.Pointer
	if err := try(func() C.fw_status { return C.fw_array_data(a.handle.pointer, &data) }); err != nil {
		return nil, nil, err
	}
	runtime.SetFinalizer(a.handle, nil)
	return a, unsafe.Slice((*T)(data), a.Len()), nil
}

// Shape is the length of each axis.
func (a *Array[T]) Shape() []int { return slices.Clone(a.shape) }

// Device is the id of the one that it is on.
func (a *Array[T]) Device() string { return a.device }

// Len is the number of elements.
func (a *Array[T]) Len() int {
	count := 1
	for _, length := range a.shape {
		count *= length
	}
	return count
}

// Download waits, and copies the elements in row-major order to a slice of that length. It returns
// the failure of any launch that they come from.
func (a *Array[T]) Download(to []T) error {
	var s scope
	defer s.end()
	from := a.array(&s)
	if s.err != nil {
		return s.err
	}
	view := View[T]{Data: to, Shape: a.shape}.array(&s)
	return s.try(func() C.fw_status { return C.fw_array_download(from, view) })
}

// Values is Download to a new slice.
func (a *Array[T]) Values() ([]T, error) {
	values := make([]T, a.Len())
	if err := a.Download(values); err != nil {
		return nil, err
	}
	return values, nil
}

// Transposed is a view with two axes exchanged.
func (a *Array[T]) Transposed(axis, other int) (*Array[T], error) {
	return makeArray[T](func(s *scope, array **C.fw_array) C.fw_status {
		return C.fw_array_transposed(a.array(s), a.axis(s, axis), a.axis(s, other), array)
	})
}

// Slice is a view of count places on one axis: first, first + step, and so on.
func (a *Array[T]) Slice(axis, first, count, step int) (*Array[T], error) {
	return makeArray[T](func(s *scope, array **C.fw_array) C.fw_status {
		return C.fw_array_slice(a.array(s), a.axis(s, axis), C.int64_t(first), C.int64_t(count), C.int64_t(step), array)
	})
}

// Reshaped is a view with another shape.
func (a *Array[T]) Reshaped(shape ...int) (*Array[T], error) {
	return makeArray[T](func(s *scope, array **C.fw_array) C.fw_status {
		_, shape, _ := inItems[T](s, shape, nil)
		return C.fw_array_reshaped(a.array(s), C.size_t(len(shape)), s.lengths(shape), array)
	})
}

// Close lets go of the elements, which last while any view or queued launch needs them.
func (a *Array[T]) Close() error { return a.handle.close() }

func (s *scope) operand(o operand) *C.fw_array {
	if o == nil {
		s.fail(wrongCall("an array is nil"))
		return nil
	}
	return o.array(s)
}
