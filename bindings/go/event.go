package flopwise

/*
#include <stdlib.h>
#include <flopwise.h>

void flopwiseEnded(void* user, fw_status status, char* message);
*/
import "C"

import (
	"context"
	"runtime/cgo"
	"sync"
	"unsafe"
)

// Event is the end of a launch. It needs no closing.
type Event struct {
	handle *handle[*C.fw_event]
	once   sync.Once
	done   chan struct{}
	err    error
}

func newEvent(event *C.fw_event) *Event {
	if event == nil {
		return nil
	}
	return &Event{handle: own(event, func(p *C.fw_event) { C.fw_event_free(p) })}
}

// Done is closed when the launch ends, well or not. Waiting on it keeps no core busy.
func (e *Event) Done() <-chan struct{} {
	e.once.Do(func() {
		e.done = make(chan struct{})
		var s scope
		defer s.end()
		event, user := e.handle.in(&s), C.calloc(1, C.sizeof_uintptr_t)
		*(*cgo.Handle)(user) = cgo.NewHandle(e)
		if err := s.try(func() C.fw_status { return C.fw_event_then(event, (*[0]byte)(C.flopwiseEnded), user) }); err != nil {
			end(user, err)
		}
	})
	return e.done
}

//export flopwiseEnded
func flopwiseEnded(user unsafe.Pointer, status C.fw_status, message *C.char) {
	end(user, errorOf(status, message))
}

func end(user unsafe.Pointer, err error) {
	held := *(*cgo.Handle)(user)
	C.free(user)
	e := held.Value().(*Event)
	held.Delete()
	e.err = err
	close(e.done)
}

// Wait returns the launch's failure, or that of ctx if it is done first. The launch goes on then.
func (e *Event) Wait(ctx context.Context) error {
	if ctx.Done() == nil {
		var s scope
		defer s.end()
		event := e.handle.in(&s)
		return s.try(func() C.fw_status { return C.fw_event_wait(event) })
	}
	select {
	case <-e.Done():
		return e.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Poll tells whether the launch has ended, well or not.
func (e *Event) Poll() bool {
	var s scope
	defer s.end()
	var hasEnded C.int
	event := e.handle.in(&s)
	return s.try(func() C.fw_status { return C.fw_event_poll(event, &hasEnded) }) != nil || hasEnded != 0
}
