"""Scans and reductions by a kernel of the user's."""

import operator
from typing import Any

import numpy as np

from . import _kernel
from ._core import Kernel
from ._errors import ArgumentError


def combine(given: Any, x: Any, axis: Any, initial: Any, is_scan: bool) -> Any:
    from . import kernel

    purpose = "scan" if is_scan else "reduce"
    arrays = [
        np.asarray(one) if isinstance(one, list | int | float | np.generic) else one
        for one in (x if type(x) is tuple else (x,))
    ]
    first = () if initial is None else initial if type(initial) is tuple else (initial,)
    if first and len(first) != len(arrays):
        raise ArgumentError(f"initial= has {len(first)} values, for {len(arrays)} arrays")
    try:
        axis = None if axis is None else operator.index(axis)
    except TypeError:
        raise ArgumentError(f"{purpose} takes one axis, or None for all in C order") from None
    own = given if isinstance(given, Kernel) else kernel(given)
    if len(own.outputs) != len(arrays) or len(own.inputs) < 2 * len(arrays):
        raise ArgumentError(
            f"the kernel must take {2 * len(arrays)} values and give {len(arrays)}, but it takes "
            f"{len(own.inputs)} and gives {len(own.outputs)}"
        )
    own, values, keywords = _kernel.trial(purpose, own, (*arrays, *arrays), {}, {})
    whole = own._combining(len(arrays), is_scan, axis, bool(first), *values, **keywords)
    results = whole(*values[: len(arrays)], *first)
    return (results,) if type(x) is tuple and len(arrays) == 1 else results


def scan(kernel: Any, x: Any, /, axis: int | None = 0) -> Any:
    """The result so far at each place along the axis, or with None, in C order.

    The kernel takes an earlier value and a later one. It must be associative, and need not commute.
    With a tuple of n arrays, it takes 2n values and returns n."""
    return combine(kernel, x, axis, None, True)


def reduce(kernel: Any, x: Any, /, axis: int | None = 0, initial: Any = None) -> Any:
    """The last value of `scan`, starting from `initial` if there is one."""
    return combine(kernel, x, axis, initial, False)
