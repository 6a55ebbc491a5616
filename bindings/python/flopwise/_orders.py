"""NumPy's scans and sorts, and what is made of them."""

import functools
from typing import Any

import numpy as np

from . import _core
from ._core import Array
from ._native import native
from ._recorded import along, apply, assign, compute, converted, copied, operand, require, settled

SORTS = (None, "quicksort", "mergesort", "heapsort", "stable")


def running(name: str, a: Any, axis: Any = None, dtype: Any = None) -> Array:
    if dtype is None:
        return along(name, operand(a), axis)
    require(np.dtype(dtype).kind != "b")
    return converted(along(name, converted(operand(a), dtype), axis), dtype)


def cumulative(name: str, x: Any, /, *, axis: Any = None, dtype: Any = None) -> Array:
    require(axis is not None or operand(x).ndim == 1)
    return running(name, x, axis, dtype)


def ordered(name: str, a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Array:
    require(kind in SORTS and (kind is None or stable is None))
    result = along(name, operand(a), axis)
    return converted(result, a.dtype) if name == "sort" else result


for name in ("sum", "prod"):
    native(f"cum{name}", 3)(functools.partial(running, f"cum{name}"))
    native(f"cumulative_{name}", 1)(functools.partial(cumulative, f"cum{name}"))
for name in ("sort", "argsort"):
    native(name, 4)(functools.partial(ordered, name))


@native("ndarray.sort", 0)
def sort_in_place(a: Array, axis: int = -1, *rest: Any, **keywords: Any) -> None:
    require(axis is not None)
    assign(a, ordered("sort", a, axis, *rest, **keywords))


def small(value: Any) -> Any:
    """A list of numbers is an operand too."""
    return np.asarray(value) if type(value) in (list, tuple) else value


def quantile(
    name: str, a: Any, q: Any, axis: Any = None, *, method: str = "linear", keepdims: bool = False
) -> Any:
    values, shares = operand(a), small(q)
    require(
        method == "linear" and values.dtype.kind in "iuf" and np.ndim(shares) <= 1 and axis != ()
    )
    axes = None if axis is None else np.lib.array_utils.normalize_axis_tuple(axis, values.ndim)
    result = compute(f"{name}(_a, _b, {axes}, {bool(keepdims)})", values, shares)
    # NumPy's type depends on its version.
    example = np.zeros(np.shape(shares), shares.dtype)[()] if hasattr(shares, "dtype") else shares
    return settled(converted(result, getattr(np, name)(np.zeros(1, values.dtype), example).dtype))


for name in ("quantile", "percentile"):
    native(name, 3)(functools.partial(quantile, name))


@native("searchsorted", 4)
def searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    require(side in ("left", "right"))
    # NumPy compares a Python number in its own type.
    values = v if type(v) is Array else np.asarray(v)
    dtype = np.result_type(operand(a).dtype, values.dtype)
    both = (converted(operand(one), dtype) for one in (a, values))
    return settled(compute(f"searchsorted(_a, _b, {side!r})", *both))


@native("unique", 5)
def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    given = operand(ar)
    values = given.reshape(-1)
    order = along("argsort", values, 0) if return_index or return_inverse else None
    ranked = ordered("sort", values) if order is None else compute("_a[_b]", values, order)
    _core.materialize([ranked])
    require(values.size > 1)
    differs = apply("not_equal", ranked[1:], ranked[:-1])
    if equal_nan and values.dtype.kind == "f":
        differs = apply("logical_and", differs, apply("equal", ranked[:-1], ranked[:-1]))
    is_first = _core.empty(values.shape, bool, values.device)
    assign(is_first[:1], True)
    assign(is_first[1:], differs)

    results = [converted(compute("_a[_b]", ranked, is_first), values.dtype)]
    if return_index:
        results.append(compute("_a[_b]", order, is_first))
    if return_inverse:
        inverse = compute("(cumsum(_a) - 1)[argsort(_b)]", is_first, order)
        results.append(inverse.reshape(given.shape))
    if return_counts:
        starts = compute("flatnonzero(_a)", is_first)
        counts = copied(apply("subtract", values.size, starts), np.intp)
        if starts.size > 1:
            assign(counts[:-1], apply("subtract", starts[1:], starts[:-1]))
        results.append(counts)
    return results[0] if len(results) == 1 else tuple(results)


def unique_with(name: str, flags: tuple[bool, bool, bool], x: Any, /) -> Any:
    return type(getattr(np, name)(0))(*unique(x, *flags, equal_nan=False))


for name, flags in {
    "unique_counts": (False, False, True),
    "unique_inverse": (False, True, False),
    "unique_all": (True, True, True),
}.items():
    native(name, 1)(functools.partial(unique_with, name, flags))
