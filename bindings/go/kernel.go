package flopwise

// #include <flopwise.h>
import "C"

import (
	"context"
	"encoding/json"
	"slices"
	"unsafe"
)

// Kernel is a function of one element. Its arguments are the inputs in order and then the outputs,
// with each inout once, among the inputs. Each is a number, a struct, a slice, a View, an *Array or a dense
// matrix or vector of Gonum's, and may be Named; an Over may be among them. Slices are used where they are.
type Kernel struct {
	handle                  *handle[*C.fw_kernel]
	inputs, outputs, inouts []string
}

// Compile checks the text, which is a formula or a function. Machine code is made on first use.
func Compile(text string, options ...Option) (*Kernel, error) {
	var s scope
	defer s.end()
	var k *C.fw_kernel
	source, set := s.text(text), s.options(options)
	if err := s.try(func() C.fw_status { return C.fw_kernel_create(source, set, &k) }); err != nil {
		return nil, err
	}
	return &Kernel{
		inputs:  names(func(i C.size_t) *C.char { return C.fw_kernel_input(k, i) }),
		outputs: names(func(i C.size_t) *C.char { return C.fw_kernel_output(k, i) }),
		inouts:  names(func(i C.size_t) *C.char { return C.fw_kernel_inout(k, i) }),
		handle:  own(k, func(p *C.fw_kernel) { C.fw_kernel_free(p) }),
	}, nil
}

func names(at func(C.size_t) *C.char) (all []string) {
	for i := C.size_t(0); at(i) != nil; i++ {
		all = append(all, C.GoString(at(i)))
	}
	return all
}

// Inputs gives their names.
func (k *Kernel) Inputs() []string { return slices.Clone(k.inputs) }

// Outputs gives their names, those of the inouts included.
func (k *Kernel) Outputs() []string { return slices.Clone(k.outputs) }

// Run runs it, and waits. Once ctx is done, a call on the CPU ends soon, and one that streams slices
// through a GPU ends after its current chunk. The outputs are then partly written.
func (k *Kernel) Run(ctx context.Context, args ...any) error {
	var s scope
	defer s.end()
	kernel := k.handle.in(&s)
	return s.call(ctx, args, func(list *C.fw_arg, count C.size_t) C.fw_status {
		return C.fw_run(kernel, list, count, nil)
	})
}

// Launch returns at once if every array is on a GPU. Launches on one device run in order.
func (k *Kernel) Launch(args ...any) (*Event, error) {
	var s scope
	defer s.end()
	kernel := k.handle.in(&s)
	var event *C.fw_event
	err := s.call(context.Background(), args, func(list *C.fw_arg, count C.size_t) C.fw_status {
		return C.fw_run(kernel, list, count, &event)
	})
	return newEvent(event), err
}

// Close frees it.
func (k *Kernel) Close() error { return k.handle.close() }

// Evaluate takes only the inputs, and makes the outputs, which must all be of type T. They are on a
// GPU if the inputs are. It is not for a kernel with an inout.
func Evaluate[T Element](ctx context.Context, k *Kernel, inputs ...any) ([]*Array[T], error) {
	var s scope
	defer s.end()
	kernel := k.handle.in(&s)
	if len(k.inouts) > 0 {
		return nil, wrongCall("the kernel changes '%s' in place, so use Run", k.inouts[0])
	}
	made := make([]*C.fw_array, len(k.outputs)+1)
	err := s.call(ctx, inputs, func(list *C.fw_arg, count C.size_t) C.fw_status {
		return C.fw_evaluate(kernel, list, count, &made[0])
	})
	if err != nil {
		return nil, err
	}
	var outputs []*Array[T]
	for i, name := range k.outputs {
		if !holds[T](&s, made[i]) {
			err = wrongCall("the output '%s' does not hold %T; Run converts it to any type", name, *new(T))
		}
		outputs = append(outputs, adopt[T](made[i]))
	}
	if err != nil {
		return nil, err
	}
	return outputs, nil
}

// Errors are over the elements where both numbers are finite.
type Errors struct{ Avg, Max, Min float64 }

// OutputAccuracy is what Check found of one output.
type OutputAccuracy struct {
	Elements, Checked, Identical int64
	ULP, Relative, Absolute      Errors
	// Cause is the operation that lost the most on the way to the worst element, or nil.
	Cause *struct {
		Operation string
		Line      int
		BitsLost  float64 `json:"bits_lost"`
	}
}

// Accuracy is what Check found.
type Accuracy struct {
	MaxULP  float64
	Device  string
	Outputs map[string]OutputAccuracy
	// Text and JSON are the whole report, as the command prints it.
	Text, JSON string
}

// CheckOptions may be left at zero.
type CheckOptions struct {
	Against string // A device to compare with, in place of the truth.
	Samples int    // How many elements of a large output to compare.
}

// Check runs it on the inputs, and measures each output's error. It changes no array.
func (k *Kernel) Check(ctx context.Context, options CheckOptions, inputs ...any) (Accuracy, error) {
	var s scope
	defer s.end()
	kernel, against := k.handle.in(&s), s.text(options.Against)
	var found *C.fw_accuracy
	err := s.call(ctx, inputs, func(list *C.fw_arg, count C.size_t) C.fw_status {
		return C.fw_check(kernel, list, count, against, C.int64_t(options.Samples), &found)
	})
	if err != nil {
		return Accuracy{}, err
	}
	defer C.fw_accuracy_free(found)
	accuracy := Accuracy{
		MaxULP: float64(C.fw_accuracy_max_ulp(found)),
		Text:   C.GoString(C.fw_accuracy_text(found)),
		JSON:   C.GoString(C.fw_accuracy_json(found)),
	}
	err = json.Unmarshal([]byte(accuracy.JSON), &accuracy)
	return accuracy, err
}

// NativeKernel is one in a GPU's own language. flopwise checks nothing that it does.
type NativeKernel struct{ handle *handle[*C.fw_native] }

// CompileNative finds the kernel of that name in the source, or returns the compiler's log.
func CompileNative(device, source, name string) (*NativeKernel, error) {
	var s scope
	defer s.end()
	var k *C.fw_native
	id, text, entry := s.text(device), s.text(source), s.text(name)
	if err := s.try(func() C.fw_status { return C.fw_native_create(id, text, entry, &k) }); err != nil {
		return nil, err
	}
	return &NativeKernel{own(k, func(p *C.fw_native) { C.fw_native_free(p) })}, nil
}

// Launch queues groups of threads. The kernel takes each *Array in order, and then the block of
// parameters, which encoding/binary can make.
func (k *NativeKernel) Launch(groups, groupSize [3]uint32, block []byte, arrays ...any) (*Event, error) {
	var s scope
	defer s.end()
	kernel := k.handle.in(&s)
	var list []*C.fw_array
	for _, array := range arrays {
		given, ok := array.(operand)
		if !ok {
			return nil, wrongCall("a native kernel takes each array as an *Array, not %T", array)
		}
		list = append(list, given.array(&s))
	}
	var event *C.fw_event
	err := s.try(func() C.fw_status {
		return C.fw_native_run(kernel, (*C.uint32_t)(&groups[0]), (*C.uint32_t)(&groupSize[0]),
			pinned(&s, list), C.size_t(len(list)), unsafe.Pointer(pinned(&s, block)), C.size_t(len(block)), &event)
	})
	return newEvent(event), err
}

// Close frees it.
func (k *NativeKernel) Close() error { return k.handle.close() }
