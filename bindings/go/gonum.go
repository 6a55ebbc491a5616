package flopwise

import (
	"reflect"
	"slices"
)

// gonumView gives a View of a mat.Dense, VecDense or CDense, or of the transpose of one, or else nil.
// It knows them by their methods, so that a program without Gonum does not link it.
func gonumView(matrix reflect.Value) operand {
	raw, isTransposed := result(matrix, "RawMatrix", "RawCMatrix", "RawVector"), false
	if inner := result(matrix, "Untranspose"); !raw.IsValid() && inner.IsValid() {
		raw, isTransposed = result(inner.Elem(), "RawMatrix", "RawCMatrix", "RawVector"), true
	}
	if raw.Kind() != reflect.Struct || !raw.FieldByName("Data").IsValid() {
		return nil
	}
	var shape, strides []int
	for _, names := range [][2]string{{"Rows", "Stride"}, {"N", "Inc"}} {
		if length, stride := raw.FieldByName(names[0]), raw.FieldByName(names[1]); length.IsValid() && stride.IsValid() {
			shape, strides = []int{int(length.Int())}, []int{int(stride.Int())}
		}
	}
	if columns := raw.FieldByName("Cols"); columns.IsValid() {
		shape, strides = append(shape, int(columns.Int())), append(strides, 1)
	}
	if isTransposed {
		slices.Reverse(shape)
		slices.Reverse(strides)
	}
	switch data := raw.FieldByName("Data").Interface().(type) {
	case []float64:
		return View[float64]{data, shape, strides}
	case []complex128:
		return View[complex128]{data, shape, strides}
	}
	return nil
}

// result calls the first of those methods that the value has.
func result(value reflect.Value, names ...string) reflect.Value {
	if !value.IsValid() || (value.Kind() == reflect.Pointer && value.IsNil()) {
		return reflect.Value{}
	}
	for _, name := range names {
		if method := value.MethodByName(name); method.IsValid() && method.Type().NumIn() == 0 && method.Type().NumOut() == 1 {
			return method.Call(nil)[0]
		}
	}
	return reflect.Value{}
}
