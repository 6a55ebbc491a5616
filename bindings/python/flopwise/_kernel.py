"""The methods of Kernel that are not on the path of a call."""

import inspect
import os
import sys
from collections.abc import Callable, Iterable
from keyword import iskeyword
from pathlib import Path
from typing import Any, TypeVar

from . import _core
from ._core import Kernel
from ._errors import ArgumentError
from ._reports import Text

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


def trial(
    purpose: str,
    kernel: Kernel,
    inputs: tuple[Any, ...],
    keywords: Keywords,
    given: dict[str, bool],
) -> tuple[Kernel, list[Any], Keywords]:
    """The kernel and the arguments for a call that has no results. `given` says of each option
    whether it has a value that could have been meant for an input."""
    from . import _inputs

    if not isinstance(kernel, Kernel):
        raise ArgumentError(
            f"{purpose} takes what flopwise.kernel gives, not a {type(kernel).__name__}"
        )
    if kernel._function is not None:
        kernel, keywords = kernel._function.resolve(kernel, inputs, keywords)
    is_short = len(inputs) + len(keywords.keys() & set(kernel.inputs)) < len(kernel.inputs)
    for name, is_set in given.items():
        if is_set and is_short and name in kernel.inputs:
            raise ArgumentError(f"{name}= is an option of {purpose}, so pass '{name}' by position")
    return kernel, *_inputs.eager_call(kernel, inputs, keywords, purpose)


@method
def emit(self: Kernel, target: str) -> str:
    """Its code for llvm, asm, cuda, vulkan, opencl, metal, gles or wgsl, which need not be here."""
    if not isinstance(target, str):
        raise ArgumentError(f"a target is a string such as 'cuda', not a {type(target).__name__}")
    return Text(_core.source_for(compiled(self)[0], target))


@method
def export(
    self: Kernel,
    target: str,
    dir: str | os.PathLike[str] = ".",
    *,
    name: str | None = None,
    uniform: str | Iterable[str] = (),
    shape: str | Iterable[str] = (),
    fma: bool = False,
) -> list[Path]:
    """Writes it as source for c, gles, metal or web, which needs no flopwise, and returns the
    files. The options are those of the command `flopwise export`."""
    kernel, hidden = compiled(self)
    if hidden:
        raise ArgumentError(
            f"to be exported, the function must take {', '.join(hidden)} as arguments"
        )
    name = getattr(self, "__name__", "kernel") if name is None else name
    uniforms = uniform.replace(",", " ").split() if isinstance(uniform, str) else list(uniform)
    shapes = [shape] if isinstance(shape, str) else list(shape)
    for text in (target, name, *uniforms, *shapes):
        if not isinstance(text, str):
            raise ArgumentError(f"export takes names as strings, not {text!r}")
    paths = _core.export_kernel(kernel, target, name, os.fspath(dir), uniforms, shapes, bool(fma))
    return [Path(path) for path in paths]


@method
def explain(self: Kernel, /, *inputs: Any, **keywords: Any) -> str:
    """Runs it, and tells where, how and how long. It changes no array."""
    kernel, values, options = trial("explain", self, inputs, keywords, {})
    return Text(kernel._explain(*values, **options))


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
            own = [
                kinds(
                    name,
                    kinds.POSITIONAL_ONLY if iskeyword(name) else kinds.POSITIONAL_OR_KEYWORD,
                    default=defaults.get(name, kinds.empty),
                )
                for name in names
            ]
        options = [
            kinds(name, kinds.KEYWORD_ONLY, default=None)
            for name in ("out", "shape")
            if name not in names
        ]
        return inspect.Signature(own + options, __validate_parameters__=False)


Kernel.__signature__ = Signature()  # type: ignore[attr-defined]


def summary(kernel: Kernel) -> str:
    name = getattr(kernel, "__name__", "")
    return f"{name}({', '.join(kernel.inputs)}) -> {', '.join(kernel.outputs)}"


@method
def __repr__(self: Kernel) -> str:
    _, device, precision, *_ = _core.recipe_of(compiled(self)[0]) or ("", "auto", "precise")
    return f"<flopwise.Kernel {summary(self)}, on {device}, {precision}>"


@method
def __reduce__(self: Kernel) -> tuple[Any, ...]:
    if hasattr(self, "recipe"):
        return self.recipe  # type: ignore[no-any-return]
    if self._function is None:
        return sys.modules["flopwise"]._compiled, _core.recipe_of(self)
    from ._function import restored

    return restored, (*compiled(self), self._function.defaults)
