//go:build !cgo

package flopwise

// The compiler's error quotes this. The file sorts first, so that undefined names come after it.
var _ int = "flopwise needs cgo: install a C compiler, and set CGO_ENABLED=1"
