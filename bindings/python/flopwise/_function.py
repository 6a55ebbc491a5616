"""A Python function as a kernel, which is compiled again whenever what it uses has changed."""

import contextlib
import functools
import inspect
import pickle
import sys
from collections.abc import Callable
from typing import Any

from . import _core
from ._capture import Capture, Snapshot, Undefined
from ._core import Kernel
from ._errors import ArgumentError

Keywords = dict[str, Any]


class Function:
    """Numbers from outside are compiled in. One that is seen to change becomes an input."""

    def __init__(self, original: Any, options: tuple[Any, ...]) -> None:
        self.original, self.options = original, options
        self.varying: set[tuple[int, str]] = set()
        self.snapshot: Snapshot = ()
        self.defaults: Keywords = {}
        #: The compiled kernel, and the inputs that the caller does not give it.
        self.current: tuple[Kernel, Keywords] | None = None

    def compile(self, snapshot: Snapshot) -> Kernel:
        compiled: Kernel = sys.modules["flopwise"]._compile(snapshot, *self.options)
        return compiled

    def refresh(self, face: Kernel) -> tuple[Kernel, Keywords]:
        if self.current and (self.original is None or _core.is_current(face)):
            return self.current
        capture = Capture(self.varying)
        capture.add(self.original)
        changed = {
            (number, name)
            for number, (old, new) in enumerate(zip(self.snapshot, capture.sources, strict=False))
            for name, value in new.scope
            if pickle.dumps(dict(old.scope).get(name, value)) != pickle.dumps(value)
            and not isinstance(value, tuple)
        }
        if changed - self.varying:
            self.varying |= changed
            return self.refresh(face)
        snapshot = tuple(capture.sources)
        # 1, 1.0 and True are equal, but are not the same to a kernel.
        is_same = self.current and repr(snapshot) == repr(self.snapshot)
        kernel = self.current[0] if self.current and is_same else self.compile(snapshot)
        self.snapshot, self.current = snapshot, (kernel, capture.inputs)
        parameters = inspect.signature(self.original, follow_wrapped=False).parameters.values()
        self.defaults = {
            own.name: own.default for own in parameters if own.default is not own.empty
        }
        _core.remember(face, kernel, capture.guards.values(), bool(self.defaults or capture.inputs))
        return kernel, capture.inputs

    def resolve(
        self, face: Kernel, inputs: tuple[Any, ...], keywords: Keywords
    ) -> tuple[Kernel, Keywords]:
        """The kernel to call, and the keywords with all that the caller has left out."""
        kernel, hidden = self.refresh(face)
        names = [name for name in kernel.inputs if name not in hidden]
        if len(inputs) > len(names):
            raise ArgumentError(
                f"{len(inputs)} arguments are too many: the kernel takes {', '.join(names)}"
            )
        left = [name for name in names if name not in keywords][len(inputs) :]
        return kernel, {
            name: self.defaults[name] for name in left if name in self.defaults
        } | keywords | hidden

    def call(self, face: Kernel, inputs: tuple[Any, ...], keywords: Keywords) -> Any:
        kernel, keywords = self.resolve(face, inputs, keywords)
        return kernel(*inputs, **keywords)

    def launch(self, face: Kernel, inputs: tuple[Any, ...], keywords: Keywords) -> Any:
        kernel, keywords = self.resolve(face, inputs, keywords)
        return kernel.launch(*inputs, **keywords)


def kernel_of(original: Callable[..., Any], options: tuple[Any, ...]) -> Kernel:
    face = _core.wrap_function(Function(original, options))
    functools.update_wrapper(face, original)
    # Without one, help() would show the class.
    face.__doc__ = face.__doc__ or f"{original.__name__}{inspect.signature(original)}"
    # Its helpers may come further down the file.
    with contextlib.suppress(Undefined):
        face._function.refresh(face)
    return face


def restored(kernel: Kernel, hidden: Keywords, defaults: Keywords) -> Kernel:
    """Pickles name this function. What the original took from outside stays as it was."""
    function = Function(None, ())
    function.current, function.defaults = (kernel, hidden), defaults
    face = _core.wrap_function(function)
    _core.remember(face, kernel, (), bool(defaults or hidden))
    return face
