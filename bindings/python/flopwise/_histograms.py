"""NumPy's counts and sums by key."""

import operator
from typing import Any

import numpy as np

from . import _core
from ._native import native
from ._orders import small
from ._recorded import compute, converted, operand, reduce, require


@native("bincount", 3)
def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Any:
    require(np.can_cast(operand(x).dtype, np.intp))
    if weights is None:
        return compute("bincount(_a, None, _b)", x, operator.index(minlength))
    require(operand(weights).shape == x.shape and np.can_cast(weights.dtype, np.float64))
    return compute("bincount(_a, _c, _b)", x, operator.index(minlength), weights)


@native("add.reduceat", 3)
def reduceat(array: Any, /, indices: Any, axis: int = 0) -> Any:
    starts = operand(small(indices))
    require(starts.dtype.kind in "iu" and np.can_cast(starts.dtype, np.intp))
    return compute(f"add.reduceat(_a, _b, {operator.index(axis)})", operand(array), starts)


@native("histogram", 5)
def histogram(a: Any, bins: Any = 10, range: Any = None, *, weights: Any = None) -> tuple[Any, Any]:
    values = operand(a)
    require(values.dtype.kind in "iuf" and values.dtype != np.float16 and type(bins) is not str)
    require(weights is None or (operand(weights).shape, weights.dtype.kind) == (values.shape, "f"))
    is_even = np.ndim(bins) == 0
    ends = [reduce("min", values), reduce("max", values)] if range is None and is_even else []
    _core.materialize(ends)
    # The edges are NumPy's own, to the bit.
    sample = np.array([end.item() for end in ends], values.dtype)
    edges = np.histogram_bin_edges(sample, bins if is_even else np.array(bins), range)
    call = f"histogram(_a, _b, None, {None if weights is None else 'float64(_c)'})[0]"
    counts = compute(call, values, edges, *([] if weights is None else [weights]))
    return counts if weights is None else converted(counts, weights.dtype), _core.upload(
        edges, values.device
    )
