package flopwise

// #include <flopwise.h>
import "C"

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Float is a type that formulas and products compute in.
type Float interface{ ~float32 | ~float64 }

// Complex is the other kind that they compute in.
type Complex interface{ ~complex64 | ~complex128 }

// Element is a type that an array can hold: a bool or a number, or an array or a struct of those.
// A kernel knows a field by its tag `flopwise:"name"`, or else by its name with the leading
// capitals in lower case.
type Element interface{ comparable }

var numberTypes = [reflect.Complex128 + 1]C.fw_dtype{
	reflect.Bool: C.FW_BOOL, reflect.Float32: C.FW_FLOAT32, reflect.Float64: C.FW_FLOAT64,
	reflect.Int: C.FW_INT64, reflect.Int8: C.FW_INT8, reflect.Int16: C.FW_INT16,
	reflect.Int32: C.FW_INT32, reflect.Int64: C.FW_INT64,
	reflect.Uint: C.FW_UINT64, reflect.Uint8: C.FW_UINT8, reflect.Uint16: C.FW_UINT16,
	reflect.Uint32: C.FW_UINT32, reflect.Uint64: C.FW_UINT64,
	reflect.Complex64: C.FW_COMPLEX64, reflect.Complex128: C.FW_COMPLEX128,
}

// numberType gives FW_ANY_TYPE for what is no number.
func numberType(t reflect.Type) C.fw_dtype {
	switch {
	case t == reflect.TypeFor[Float16]():
		return C.FW_FLOAT16
	case t == reflect.TypeFor[BFloat16]():
		return C.FW_BFLOAT16
	case int(t.Kind()) < len(numberTypes):
		return numberTypes[t.Kind()]
	}
	return C.FW_ANY_TYPE
}

// A field is a number within an element, or an array of them. Its offset and strides count bytes.
type field struct {
	name           string
	offset         int
	shape, strides []int
}

func nameOf(member reflect.StructField) string {
	if tag := member.Tag.Get("flopwise"); tag != "" {
		return tag
	}
	rest := strings.TrimLeftFunc(member.Name, unicode.IsUpper)
	return strings.ToLower(strings.TrimSuffix(member.Name, rest)) + rest
}

func (s *scope) fields(t reflect.Type, place field) (all []C.fw_field) {
	switch t.Kind() {
	case reflect.Array:
		place.shape = append(slices.Clone(place.shape), t.Len())
		place.strides = append(slices.Clone(place.strides), int(t.Elem().Size()))
		return s.fields(t.Elem(), place)
	case reflect.Struct:
		for i := range t.NumField() {
			if member, inner := t.Field(i), place; member.Name != "_" {
				inner.name = strings.TrimPrefix(place.name+"."+nameOf(member), ".")
				inner.offset += int(member.Offset)
				all = append(all, s.fields(member.Type, inner)...)
			}
		}
		return all
	}
	if numberType(t) == C.FW_ANY_TYPE {
		s.fail(wrongCall("an element can hold bools, numbers, arrays and structs, but no %v", t))
	}
	return []C.fw_field{{
		name: s.text(place.name), dtype: numberType(t), offset: C.int64_t(place.offset),
		rank: C.size_t(len(place.shape)), shape: s.lengths(place.shape), strides: s.lengths(place.strides),
	}}
}

// structTypes holds a C.fw_dtype for each reflect.Type that has been described.
var structTypes sync.Map

func (s *scope) dtype(t reflect.Type) (dtype C.fw_dtype) {
	if dtype = numberType(t); dtype != C.FW_ANY_TYPE {
		return dtype
	}
	if known, ok := structTypes.Load(t); ok {
		return known.(C.fw_dtype)
	}
	fields := s.fields(t, field{})
	s.fail(s.try(func() C.fw_status {
		return C.fw_struct_dtype(pinned(s, fields), C.size_t(len(fields)), C.size_t(t.Size()), &dtype)
	}))
	if s.err == nil {
		structTypes.Store(t, dtype)
	}
	return dtype
}

// rowOf gives the lengths of an element that is an array, which to the library are the last axes of
// an array of its items.
func rowOf[T Element]() (lengths []int, item reflect.Type) {
	for item = reflect.TypeFor[T](); item.Kind() == reflect.Array; item = item.Elem() {
		lengths = append(lengths, item.Len())
	}
	return lengths, item
}
