"""The few operations of the engine, which NumPy's functions are made of.

Each raises TypeError or ValueError for what it cannot do, and has then changed nothing."""

import contextvars
import time
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from . import _core
from ._core import Array
from ._errors import DeviceError, RunError


class Observer(Protocol):
    def site(self, site: int) -> None: ...
    def fallback(self, function: Any) -> None: ...
    def run(self, run: tuple[str, Sequence[int], int, int, float]) -> None: ...


OBSERVER: contextvars.ContextVar[Observer | None] = contextvars.ContextVar("observer", default=None)
#: NumPy converts a float to these by way of a wider type, and so wraps round.
NARROW = {"int8": "int32", "uint8": "int32", "int16": "int32", "uint16": "int32", "uint32": "int64"}
NAMES = {np.dtype(code): np.dtype(code).name for code in "?bhiqBHIQefdFD"}


def require(condition: object) -> None:
    if not condition:
        raise ValueError("this is left to NumPy")


def accepted(result: Any) -> Array:
    require(result is not NotImplemented)
    return result  # type: ignore[no-any-return]


def operand(value: Any) -> Array:
    """Without a copy."""
    if type(value) is Array:
        return value
    shared = _core.adopt(value)
    require(type(shared) is Array)
    _core.share_with_numpy(shared)
    return accepted(shared)


def apply(name: str, *operands: Any) -> Array:
    return accepted(_core.ufunc(name, *operands))


def copied(values: Array, dtype: Any) -> Array:
    name = NAMES.get(np.dtype(dtype), "")
    kind = values.dtype.kind
    require(name and (kind != "c" or name.startswith("complex")))
    if kind == "f" and name in NARROW:
        values = apply(NARROW[name], values)
    result = apply(name, values)
    require(result.ndim > 0 or _core.is_traced(values))
    return result


def converted(values: Array, dtype: Any) -> Array:
    if values.dtype == dtype:
        return values
    is_whole = values.ndim or _core.is_traced(values)
    return copied(values, dtype) if is_whole else copied(values[None], dtype)[0]


def reduce(
    name: str, terms: Array, axis: Any = None, keepdims: bool = False, ddof: int = 0
) -> Array:
    axes = [] if axis is None else list(axis) if type(axis) is tuple else [axis]
    require(
        (terms.ndim > 0 or _core.is_traced(terms)) and axis != () and bool not in map(type, axes)
    )
    return accepted(_core.reduction(name, terms, axes, keepdims, ddof))


def along(name: str, values: Array, axis: Any) -> Array:
    require(values.ndim > 0 and type(axis) is not bool)
    return accepted(_core.along_axis(name, values, axis))


def compute(formulas: str | Sequence[str], *operands: Any) -> Any:
    """Of `_a`, `_b` and so on, now. What fails, or is beyond the device, is left to NumPy too."""
    try:
        results = accepted(
            _core.compute([formulas] if type(formulas) is str else formulas, *operands)
        )
    except (RunError, DeviceError):
        results = accepted(NotImplemented)
    return results[0] if type(formulas) is str else results


def settled(result: Array) -> Any:
    """Under jit on the CPU, a scalar is NumPy's own, as it was without."""
    is_due = result.ndim == 0 and _core.is_in_jit() and result.device == "cpu"
    return result[()] if is_due and not _core.is_traced(result) else result


def number(value: Any, dtype: Any) -> Any:
    """As an array of that type would hold it."""
    require(np.isscalar(value))
    held = np.empty((), dtype)
    held[...] = value
    return held[()]


def assign(target: Array, value: Any) -> None:
    is_array = type(value) in (Array, np.ndarray)
    given = converted(operand(value), target.dtype) if is_array else number(value, target.dtype)
    accepted(_core.assign(target, given))


def allocate(shape: Sequence[int], dtype: Any, beside: Sequence[Array]) -> Array:
    require(np.dtype(dtype) in NAMES and len(shape) > 0)
    device = next((array.device for array in beside if array.device != "cpu"), "cpu")
    return _core.empty(shape, dtype, device)


def run_now(name: str, function: Callable[..., Any], *args: Any) -> Any:
    """For a launch that does not fuse with its neighbours."""
    arrays = [one for one in args if type(one) is Array]
    _core.materialize(arrays)
    began = time.perf_counter()
    result = function(*args)
    if observer := OBSERVER.get():
        size = sum(getattr(one, "nbytes", 0) for one in (*arrays, result))
        observer.run((name, (), 1, size, time.perf_counter() - began))
    return result
