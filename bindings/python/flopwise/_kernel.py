"""The methods of Kernel that are not on the path of a call."""

import inspect
import sys
from collections.abc import Callable
from keyword import iskeyword
from typing import Any, TypeVar

from . import _core
from ._core import Kernel

Method = TypeVar("Method", bound=Callable[..., Any])
Keywords = dict[str, Any]


def method(function: Method) -> Method:
    setattr(Kernel, function.__name__, function)
    return function


def attribute(function: Method) -> Method:
    setattr(Kernel, function.__name__, property(function))
    return function


def compiled(kernel: Kernel) -> tuple[Kernel, Keywords]:
    """What a Python function stands for now, and the inputs that its caller does not give."""
    if kernel._function is None:
        return kernel, {}
    current: tuple[Kernel, Keywords] = kernel._function.refresh(kernel)
    return current


def resolved(kernel: Kernel, inputs: tuple[Any, ...], keywords: Keywords) -> tuple[Kernel, Keywords]:
    if not isinstance(kernel, Kernel) or kernel._function is None:
        return kernel, keywords
    call: tuple[Kernel, Keywords] = kernel._function.resolve(kernel, inputs, keywords)
    return call


@attribute
def inputs(self: Kernel) -> list[str]:
    kernel, hidden = compiled(self)
    return [name for name in _core.names_of(kernel)[0] if name not in hidden]


@attribute
def outputs(self: Kernel) -> list[str]:
    """In the order that a call returns them, each inout included."""
    return _core.names_of(compiled(self)[0])[1]


@attribute
def inouts(self: Kernel) -> list[str]:
    """The inputs that are changed in place."""
    return _core.names_of(compiled(self)[0])[2]


class Signature:
    """A kernel's `__signature__`. The class itself has none."""

    def __get__(self, kernel: Kernel | None, _owner: Any) -> inspect.Signature | None:
        if kernel is None:
            return None
        names, kinds = kernel.inputs, inspect.Parameter
        defaults = kernel._function.defaults if kernel._function else {}
        if hasattr(kernel, "__wrapped__"):
            own = list(inspect.signature(kernel.__wrapped__).parameters.values())
        else:
            own = [kinds(name, kinds.POSITIONAL_ONLY if iskeyword(name) else kinds.POSITIONAL_OR_KEYWORD, default=defaults.get(name, kinds.empty)) for name in names]
        options = [kinds(name, kinds.KEYWORD_ONLY, default=None) for name in ("out", "shape") if name not in names]
        return inspect.Signature(own + options, __validate_parameters__=False)


Kernel.__signature__ = Signature()  # type: ignore[attr-defined]


@method
def __repr__(self: Kernel) -> str:
    _, device, precision, *_ = _core.recipe_of(compiled(self)[0]) or ("", "auto", "precise")
    name = getattr(self, "__name__", "")
    return f"<flopwise.Kernel {name}({', '.join(self.inputs)}) -> {', '.join(self.outputs)}, on {device}, {precision}>"


@method
def __reduce__(self: Kernel) -> tuple[Any, ...]:
    if self._function is None:
        return sys.modules["flopwise"]._compiled, _core.recipe_of(self)
    from ._function import restored

    return restored, (*compiled(self), self._function.defaults)
