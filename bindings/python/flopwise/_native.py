"""The table of NumPy's functions that flopwise records, and those that act on each element.

Each takes its usual forms, and any other is left to NumPy."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import _core
from ._core import Array
from ._recorded import (
    allocate,
    apply,
    assign,
    compute,
    converted,
    copied,
    number,
    operand,
    require,
)

Definition = TypeVar("Definition", bound=Callable[..., Any])


class Native(NamedTuple):
    function: Callable[..., Any]
    #: With no more positional arguments than this, NumPy's own writes to none.
    inputs: int


#: By NumPy's name.
NATIVE: dict[str, Native] = {}


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def attempted(function: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy then computes what it refuses, or raises its own error."""

    def attempt(*args: Any, **keywords: Any) -> Any:
        try:
            return function(*args, **keywords)
        except (TypeError, ValueError, IndexError):
            return NotImplemented

    return attempt


def native(names: str, inputs: int) -> Callable[[Definition], Definition]:
    def register(function: Definition) -> Definition:
        NATIVE.update(dict.fromkeys(names.split(), Native(attempted(function), inputs)))
        return function

    return register


def store(target: Any, result: Array) -> Any:
    """As a ufunc does with `out=`."""
    require(result.dtype == target.dtype or np.can_cast(result.dtype, target.dtype, "same_kind"))
    assign(operand(target), result)
    return target


def ufunc_into(name: str, inputs: int, *operands: Any, out: Any = None) -> Any:
    targets = (*operands[inputs:], *(out if type(out) is tuple else () if out is None else (out,)))
    (target,) = targets
    require(not _core.is_scalar(operand(target)))
    return store(target, apply(name, *operands[:inputs]))


def update(name: str, target: Array, value: Any) -> Any:
    # NumPy would have a temporary then too, so putting off the write takes no more memory.
    may_wait = _core.is_pending(target) or _core.is_pending(value)
    result = apply(name, target, value)
    if _core.is_scalar(target):
        return result
    return target if may_wait and _core.become(target, result) else store(target, result)


def ufunc_outer(name: str, a: Any, b: Any) -> Array:
    a, b = operand(a), operand(b)
    return apply(name, a[(..., *(None,) * b.ndim)], b)


@native("copyto", 0)
def copy_to(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    target = operand(dst)
    if bool(np.isscalar(src)):
        if casting != "unsafe":
            np.copyto(np.empty((), target.dtype), src, casting)
        src = number(src, target.dtype)
    else:
        require(np.can_cast(operand(src).dtype, target.dtype, casting))
        src = converted(operand(src), target.dtype)
    require(where is True or operand(where).dtype == bool)
    assign(target, src if where is True else apply("where", where, src, target))


@native("fill", 0)
def fill(a: Array, value: Any) -> None:
    require(np.isscalar(value))
    assign(a, value)


@native("copy", 2)
def copy(a: Any, order: str = "C") -> Array:
    require(order in ("C", "K"))
    return copied(operand(a), a.dtype)


@native("astype", 2)
def astype(x: Any, dtype: Any, /, *, copy: bool = True) -> Array:
    return copied(operand(x), dtype) if copy or x.dtype != dtype else operand(x)


def is_any_traced(value: Any) -> bool:
    return (
        any(map(is_any_traced, value)) if type(value) in (list, tuple) else _core.is_traced(value)
    )


@native("asarray asanyarray", 3)
def asarray(a: Any, dtype: Any = None, *, copy: bool | None = None) -> Array:
    if type(a) in (list, tuple) and is_any_traced(a):
        a = NATIVE["stack"].function(
            [asarray(item) if is_any_traced(item) else np.asarray(item) for item in a]
        )
    require(type(a) is Array and (a.ndim > 0 or _core.is_traced(a)) and copy is not False)
    return astype(a, a.dtype if dtype is None else dtype, copy=bool(copy))


@native("array", 2)
def array(object: Any, dtype: Any = None, *, copy: bool | None = True) -> Array:
    return asarray(object, dtype, copy=copy)


@native("flatten", 2)
def flatten(a: Array) -> Any:
    return copy(a).reshape(-1)


@native("empty_like", 2)
def empty_like(a: Any, dtype: Any = None) -> Array:
    return allocate(operand(a).shape, a.dtype if dtype is None else dtype, [operand(a)])


@native("full_like", 3)
def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Array:
    made = empty_like(a, dtype)
    assign(made, fill_value)
    return made


native("zeros_like", 2)(lambda a, dtype=None: full_like(a, 0, dtype))
native("ones_like", 2)(lambda a, dtype=None: full_like(a, 1, dtype))


@native("where", 3)
def where(condition: Any, /, *sides: Any) -> Any:
    if not sides:
        return nonzero(condition)
    x, y = sides
    result = apply("where", converted(operand(condition), bool), x, y)
    require(result.ndim > 0 or _core.is_traced(result))
    return result


@native("nonzero", 1)
def nonzero(a: Any) -> tuple[Array, ...]:
    require(operand(a).ndim > 0)
    return tuple(compute([f"nonzero(_a)[{axis}]" for axis in range(a.ndim)], a))


native("flatnonzero", 1)(lambda a: compute("flatnonzero(_a)", operand(a)))


@native("clip", 3)
def clip(a: Any, /, min: Any = None, max: Any = None) -> Array:
    require(min is not None or max is not None)
    dtype = np.result_type(*(getattr(x, "dtype", x) for x in (a, min, max) if x is not None))
    result = converted(operand(a), dtype)
    result = result if min is None else apply("maximum", result, min)
    return result if max is None else apply("minimum", result, max)


@native("round around", 2)
def round_(a: Any, decimals: int = 0) -> Array:
    require(decimals == 0 and operand(a).dtype.kind == "f")
    return apply("rint", a)


@native("diff", 5)
def diff(a: Any, n: int = 1, axis: int = -1) -> Array:
    result = operand(a)
    before = (slice(None),) * normalize_axis_index(axis, result.ndim)
    require(0 < n < result.shape[axis])
    for _ in range(n):
        later, earlier = result[(*before, slice(1, None))], result[(*before, slice(-1))]
        result = apply("not_equal" if result.dtype == bool else "subtract", later, earlier)
    return result
