"""GPU computing without the ceremony.

>>> import flopwise as fw
>>> fw.evaluate("3.4*x + 10.2", x=[0, 1])
array([10.2, 13.6])
"""

import functools
import os
import types
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, SupportsIndex, overload

import numpy as np

from . import _array, _core, _kernel, numpy  # noqa: F401
from ._combining import reduce, scan
from ._core import (
    Array,
    Event,
    Kernel,
    NativeKernel,
    empty,
    from_dlpack,
    matmul,
    set_memory_limit,
    shared,
)
from ._errors import ArgumentError, DeviceError, Error, KernelError, RunError
from ._gradients import grad, jvp, stop_gradient, value_and_grad, vjp
from ._jit import Program
from ._markers import index, random_normal, random_uniform, size
from ._reports import Accuracy, Benchmark

__version__: str = _core.version
__all__ = [
    "Accuracy",
    "ArgumentError",
    "Array",
    "Benchmark",
    "Device",
    "DeviceError",
    "Error",
    "Event",
    "Kernel",
    "KernelError",
    "NativeKernel",
    "Program",
    "RunError",
    "array",
    "bench",
    "check",
    "devices",
    "empty",
    "evaluate",
    "from_dlpack",
    "grad",
    "index",
    "jit",
    "jvp",
    "kernel",
    "matmul",
    "random_normal",
    "random_uniform",
    "reduce",
    "scan",
    "set_memory_limit",
    "shared",
    "size",
    "stop_gradient",
    "value_and_grad",
    "vjp",
]


class Device(NamedTuple):
    id: str
    backend: str
    name: str


def devices() -> list[Device]:
    """The usable ones."""
    return [Device(id, id.partition(":")[0], name) for id, name in _core.devices()]


@overload
def kernel(
    text: str | os.PathLike[str] | Callable[..., Any],
    device: str = ...,
    precision: str = ...,
    dtype: Any = ...,
    *,
    entry: str = ...,
    variant: str = ...,
    outputs: Sequence[str] = ...,
) -> Kernel: ...


@overload
def kernel(
    *, device: str = ..., precision: str = ..., dtype: Any = ..., variant: str = ...
) -> Callable[[Callable[..., Any]], Kernel]: ...


def kernel(
    text: Any = None,
    device: str = "auto",
    precision: str = "precise",
    dtype: Any = None,
    *,
    entry: str = "",
    variant: str = "auto",
    outputs: Sequence[str] = (),
) -> Any:
    """A formula or a function from its text or a Path to it, or a Python function.

    With only options, it is a decorator."""
    chosen = (outputs,) if isinstance(outputs, str) else tuple(outputs)
    options = (device, precision, dtype, entry, variant)
    if text is None:
        return functools.partial(
            kernel,
            device=device,
            precision=precision,
            dtype=dtype,
            entry=entry,
            variant=variant,
            outputs=outputs,
        )
    if isinstance(text, str):
        return _compile(text, *options, "kernel", chosen)
    if isinstance(text, os.PathLike):
        with open(text, encoding="utf-8", errors="replace") as file:
            return _compile(file.read(), *options, os.fspath(text), chosen)
    function = (
        getattr(text, "__wrapped__", None)
        if isinstance(text, Kernel)
        else getattr(text, "py_func", text)
    )
    if not isinstance(function, types.FunctionType):
        raise ArgumentError(
            f"a kernel is made of a text, a Path or a plain function, not a {type(text).__name__}"
        )
    if chosen or entry:
        raise ArgumentError(
            "outputs= and entry= are for texts; a Python function returns its outputs"
        )
    from . import _function

    return _function.kernel_of(function, (*options, function.__name__))


@overload
def jit(function: Callable[..., Any], /, *, device: str = ..., precision: str = ...) -> Program: ...


@overload
def jit(*, device: str = ..., precision: str = ...) -> Callable[[Callable[..., Any]], Program]: ...


def jit(function: Any = None, /, *, device: str = "auto", precision: str = "precise") -> Any:
    """Runs a function of NumPy's arrays as it is written, with its operations fused.

    With only options, it is a decorator."""
    if function is None:
        return functools.partial(jit, device=device, precision=precision)
    return Program(
        function.function if isinstance(function, Program) else function, device, precision
    )


def evaluate(
    text: str,
    /,
    *inputs: Any,
    device: str = "auto",
    precision: str = "precise",
    dtype: Any = None,
    **keywords: Any,
) -> Any:
    """Calls `kernel(text)`, and keeps it for the next time."""
    try:
        compiled = _compiled(text, device, precision, dtype, "", "auto", "kernel")
    except TypeError as error:
        raise _options_error(text, error, device, precision, dtype) from None
    return compiled(*inputs, **keywords)


def array(values: Any, device: str = "auto") -> Array:
    """A copy on that device. With "auto", one that is on a GPU stays there."""
    return _core.upload(values, device)


def check(
    kernel: Kernel | Program,
    /,
    *inputs: Any,
    against: str = "",
    samples: int | None = None,
    **keywords: Any,
) -> Accuracy:
    """Measures each output against the truth, or against that device. It changes no array."""
    import json

    if isinstance(kernel, Program):
        from . import _trials

        if samples is not None:
            raise ArgumentError("a program is checked whole, so samples= is only for kernels")
        return _trials.check(kernel, inputs, keywords, against)
    given = {"against": not isinstance(against, str), "samples": samples is not None}
    kernel, values, options = _kernel.trial("check", kernel, inputs, keywords, given)
    if not isinstance(against, str) or not isinstance(samples, SupportsIndex | None):
        raise ArgumentError("against= takes a device's id, and samples= a whole number")
    max_ulp, text, figures = kernel._check(against, samples, *values, **options)
    found = json.loads(figures)
    return Accuracy(max_ulp, text, found["device"], found["outputs"])


def bench(
    kernel: Kernel | Program,
    /,
    *inputs: Any,
    devices: str | Sequence[str] = (),
    sizes: Sequence[int] | None = None,
    quick: bool = True,
    **keywords: Any,
) -> Benchmark:
    """Times it at growing sizes, on the CPU and each GPU or those named. It changes no array."""
    import json

    names = [devices] if isinstance(devices, str) else list(np.ravel(devices))
    if isinstance(kernel, Program):
        from . import _trials

        if sizes is not None:
            raise ArgumentError("a program is timed as it is called, so sizes= is only for kernels")
        return _trials.bench(kernel, inputs, keywords, names, quick)
    are_ids = all(isinstance(name, str) for name in names)
    given = {
        "devices": not are_ids,
        "sizes": sizes is not None,
        "quick": not isinstance(quick, bool),
    }
    kernel, values, options = _kernel.trial("bench", kernel, inputs, keywords, given)
    if given["devices"] or given["quick"]:
        raise ArgumentError("devices= takes a list of ids, and quick= True or False")
    text, page, figures = kernel._bench(
        ",".join(names), () if sizes is None else sizes, quick, *values, **options
    )
    return Benchmark(text, page, json.loads(figures))


def _options_error(text: str, error: TypeError, device: Any, precision: Any, dtype: Any) -> Error:
    """Why `evaluate` could not make its kernel."""
    options = {"device": device, "precision": precision, "dtype": dtype}
    for name in kernel(text).inputs:
        if not isinstance(options.get(name), str | None):
            return ArgumentError(
                f"{name}= is an option of evaluate, so pass the input '{name}' by position, or "
                f"call flopwise.kernel(text)({name}=...)"
            )
    # It may be only the cache that failed, on an option that has no hash.
    kernel(text, device, precision, dtype)
    return error if isinstance(error, Error) else ArgumentError(f"an option is wrong: {error}")


def _compile(
    text: Any,
    device: str,
    precision: str,
    dtype: Any,
    entry: str,
    variant: str,
    name: str,
    outputs: tuple[str, ...] = (),
) -> Kernel:
    """The text may be a _capture.Snapshot."""
    options = {"device": device, "precision": precision, "entry": entry, "variant": variant}
    for option, value in options.items():
        if not isinstance(value, str):
            raise ArgumentError(f"{option}= takes a string, not {type(value).__name__}")
    if isinstance(dtype, np.generic):
        raise ArgumentError("dtype= takes a type, not a number")
    if not all(isinstance(output, str) for output in outputs):
        raise ArgumentError("outputs= takes a list of names")
    recipe = (text, device, precision, dtype, entry, variant, name, outputs)
    if isinstance(text, str):
        made = _core.compile(*recipe, recipe)
        made.__doc__ = f"{_kernel.summary(made)}\n\n{text}"
        return made
    from . import _syntax

    return _core.compile(_syntax.module_of(text), *recipe[1:], recipe)


def _compiled(*recipe: Any) -> Kernel:
    """Pickles name this function, so it keeps its name and its arguments."""
    # A snapshot that has 1 is equal to one that has 1.0, but its repr is not.
    return _cached(recipe, "" if isinstance(recipe[0], str) else repr(recipe[0]))


@functools.lru_cache(maxsize=256)
def _cached(recipe: tuple[Any, ...], _key: str) -> Kernel:
    return _compile(*recipe)
