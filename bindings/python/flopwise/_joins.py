"""Arrays that are made of parts, each of which is computed straight into its place."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import _core
from ._core import Array
from ._native import native
from ._recorded import (
    accepted,
    allocate,
    assign,
    operand,
    require,
)


def along(array: Array, axis: int, *span: Any) -> Any:
    return array[(*(slice(None),) * axis, slice(*span))]


def parts_of(arrays: Sequence[Any], dtype: Any) -> tuple[list[Array], np.dtype[Any]]:
    # A launch for each of many small parts would cost more than NumPy's copies.
    require(type(arrays) in (list, tuple) and 0 < len(arrays) <= 64 and dtype is None)
    parts = [operand(part) for part in arrays]
    return parts, np.result_type(*(part.dtype for part in parts))


@native("concatenate concat", 2)
def concatenate(arrays: Sequence[Any], axis: int = 0, *, dtype: Any = None) -> Array:
    parts, dtype = parts_of(arrays, dtype)
    axis = normalize_axis_index(axis, parts[0].ndim)
    ((before, after),) = {(part.shape[:axis], part.shape[axis + 1 :]) for part in parts}
    made = allocate((*before, sum(part.shape[axis] for part in parts), *after), dtype, parts)
    start = 0
    for part in parts:
        assign(along(made, axis, start, start := start + part.shape[axis]), part)
    return made


@native("stack", 2)
def stack(arrays: Sequence[Any], axis: int = 0, *, dtype: Any = None) -> Array:
    parts, dtype = parts_of(arrays, dtype)
    (shape,) = {part.shape for part in parts}
    axis = normalize_axis_index(axis, len(shape) + 1)
    made = allocate((*shape[:axis], len(parts), *shape[axis:]), dtype, parts)
    for i, part in enumerate(parts):
        assign(made[(*(slice(None),) * axis, i, ...)], part)
    return made


@native("hstack", 1)
def hstack(tup: Sequence[Any]) -> Array:
    return concatenate(tup, min(operand(tup[0]).ndim - 1, 1))


@native("vstack", 1)
def vstack(tup: Sequence[Any]) -> Array:
    return stack(tup) if operand(tup[0]).ndim == 1 else concatenate(tup)


@native("roll", 3)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    result = operand(a)
    if axis is None and result.ndim == 1:
        axis = 0
    if axis is None:
        return roll(result.reshape(-1), shift, 0).reshape(result.shape)
    steps = zip(shift, axis, strict=True) if type(axis) is tuple else [(shift, axis)]
    require(axis != ())
    for places, given in steps:
        result = accepted(_core.roll(result, operator.index(places), operator.index(given)))
    return result


@native("pad", 3)
def pad(
    array: Any, pad_width: Any, mode: str = "constant", *, constant_values: Any = None
) -> Array:
    inner = operand(array)
    require(
        np.asarray(pad_width).dtype.kind == "i" and (mode == "constant" or constant_values is None)
    )
    widths = np.broadcast_to(pad_width, (inner.ndim, 2)).tolist()
    # How far inside an edge each mode starts to read.
    skip = {"constant": 0, "edge": 0, "wrap": 0, "symmetric": 0, "reflect": 1}.get(mode, math.inf)
    for length, both in zip(inner.shape, widths, strict=True):
        require(min(both) >= 0 and (mode in ("constant", "edge") or max(both) + skip <= length))
    lengths = [n + sum(both) for n, both in zip(inner.shape, widths, strict=True)]
    made = allocate(lengths, inner.dtype, [inner])
    middle = [slice(before, before + n) for n, (before, _) in zip(inner.shape, widths, strict=True)]
    assign(made[tuple(middle)], inner)
    for axis, (before, after) in enumerate(widths):
        slab = made[(*(slice(None),) * (axis + 1), *middle[axis + 1 :])]
        # Each edge is the start of the slab, read one way or the other.
        for side, width, other in (
            (slab, before, after),
            (along(slab, axis, None, None, -1), after, before),
        ):
            values = along(side, axis, width, lengths[axis] - other)
            if mode == "constant":
                values = 0 if constant_values is None else constant_values
                require(np.isscalar(values))
            elif mode in ("edge", "wrap"):
                values = (
                    along(values, axis, 1) if mode == "edge" else along(values, axis, -width, None)
                )
            else:
                values = along(along(values, axis, skip, skip + width), axis, None, None, -1)
            if width:
                assign(along(side, axis, width), values)
    return made
