"""NumPy's histograms, as flopwise runs them."""

import math
import operator
from typing import Any

import numpy as np

from . import _core
from ._indexing import run
from ._native import native
from ._recorded import allocate, assign, converted, operand, reduce, require


def tally(totals: Any, edges: Any, x: Any, weight: Any) -> None:
    last = len(totals) - 1
    if edges[0] <= x <= edges[-1]:
        # The estimate may be one out, and the edges decide.
        bin = min(int((x - edges[0]) / (edges[-1] - edges[0]) * len(totals)), last)
        if x < edges[bin]:
            bin -= 1
        elif bin < last and x >= edges[bin + 1]:
            bin += 1
        totals[bin] += weight


@native("histogram", 5)
def histogram(a: Any, bins: int = 10, range: Any = None, *, weights: Any = None) -> tuple[Any, Any]:
    values = operand(a)
    require(values.dtype in (np.float32, np.float64) and operator.index(bins) < 1 << 20)
    require(
        weights is None or (operand(weights).shape, weights.dtype) == (values.shape, np.float64)
    )
    # The weights are added in no fixed order.
    require(weights is None or _core.precision() != "reproducible")
    ends = [reduce("min", values), reduce("max", values)] if range is None else []
    _core.materialize(ends)
    edges = np.histogram_bin_edges(
        np.array([end.item() for end in ends], values.dtype), bins, range
    )
    require(math.isfinite(float(edges[-1] - edges[0])))
    totals = allocate([bins], np.intp if weights is None else np.float64, [values])
    assign(totals, 0)
    run(
        tally,
        totals,
        operand(edges),
        converted(values, edges.dtype),
        1 if weights is None else operand(weights),
    )
    return totals, _core.upload(edges, values.device)
