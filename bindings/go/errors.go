package flopwise

// #include <flopwise.h>
import "C"

import (
	"errors"
	"fmt"
	"runtime"
)

// Each error of this package wraps one of these, or is that of a context. Test with errors.Is.
var (
	ErrKernel   = errors.New("a mistake in the kernel's text")
	ErrArgument = errors.New("a wrong call")
	ErrDevice   = errors.New("the device is absent, lacks a feature, or failed")
	ErrRun      = errors.New("the kernel faulted")
	ErrMemory   = errors.New("out of memory")
	ErrInternal = errors.New("a bug in flopwise")
	ErrClosed   = errors.New("flopwise: the handle is closed")
)

type failure struct {
	kind    error
	message string
}

func (f failure) Error() string { return "flopwise: " + f.message }
func (f failure) Unwrap() error { return f.kind }

func wrongCall(format string, values ...any) error {
	return failure{ErrArgument, fmt.Sprintf(format, values...)}
}

func errorOf(status C.fw_status, message *C.char) error {
	kind := ErrInternal
	switch status {
	case C.FW_OK:
		return nil
	case C.FW_ERROR_KERNEL:
		kind = ErrKernel
	case C.FW_ERROR_ARGUMENT:
		kind = ErrArgument
	case C.FW_ERROR_DEVICE:
		kind = ErrDevice
	case C.FW_ERROR_RUN:
		kind = ErrRun
	case C.FW_ERROR_MEMORY:
		kind = ErrMemory
	case C.FW_CANCELLED:
		kind = errCancelled
	}
	return failure{kind, C.GoString(message)}
}

var errCancelled = errors.New("cancelled")

func try(call func() C.fw_status) error {
	// The message belongs to the thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if status := call(); status != C.FW_OK {
		return errorOf(status, C.fw_last_error())
	}
	return nil
}
