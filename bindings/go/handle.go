package flopwise

import (
	"runtime"
	"sync"
)

// A handle owns something of C's, and frees it once it is closed and no call is using it.
type handle[P comparable] struct {
	mutex    sync.Mutex
	pointer  P
	free     func(P)
	users    int
	isClosed bool
}

func own[P comparable](pointer P, free func(P)) *handle[P] {
	h := &handle[P]{pointer: pointer, free: free}
	runtime.SetFinalizer(h, (*handle[P]).close)
	return h
}

// in lends the pointer until the scope ends, or fails the scope.
func (h *handle[P]) in(s *scope) (pointer P) {
	h.update(func() {
		if !h.isClosed {
			h.users++
			pointer = h.pointer
			s.cleanups = append(s.cleanups, func() { h.update(func() { h.users-- }) })
		}
	})
	if pointer == *new(P) {
		s.fail(ErrClosed)
	}
	return pointer
}

func (h *handle[P]) close() error {
	h.update(func() { h.isClosed = true })
	return nil
}

func (h *handle[P]) update(change func()) {
	if h == nil {
		return
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	change()
	var none P
	if h.isClosed && h.users == 0 && h.pointer != none {
		h.free(h.pointer)
		h.pointer = none
	}
}
