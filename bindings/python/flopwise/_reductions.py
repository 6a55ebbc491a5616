"""NumPy's reductions, as flopwise records them."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ._native import native
from ._recorded import (
    apply,
    converted,
    operand,
    reduce,
    require,
    settled,
)


def extreme(name: str, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    require(operand(a).dtype.kind != "c" and not (name.startswith("arg") and type(axis) is tuple))
    return settled(reduce(name, operand(a), axis, keepdims))


def truth(name: str, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return settled(reduce(name, converted(operand(a), bool), axis, keepdims))


def total(name: str, a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    terms = operand(a)
    if dtype is None:
        return settled(reduce(name, terms, axis, keepdims))
    require(not name.endswith("mean") or np.dtype(dtype).kind == "f")
    return settled(converted(reduce(name, converted(terms, dtype), axis, keepdims), dtype))


def spread(
    name: str,
    a: Any,
    axis: Any = None,
    *,
    ddof: int = 0,
    keepdims: bool = False,
    correction: int = 0,
) -> Any:
    terms, lost = operand(a), operator.index(ddof or correction)
    require(not (ddof and correction) and terms.dtype.kind != "c")
    result = reduce(name, terms, axis, keepdims, lost)
    require(0 <= lost * result.size < terms.size)
    return settled(result)


FORMS: list[tuple[str, Callable[..., Any], str]] = [
    ("sum", total, "sum"),
    ("prod", total, "prod"),
    ("nansum", total, "nansum"),
    ("mean", total, "mean"),
    ("nanmean", total, "nanmean"),
    ("nanmin", extreme, "nanmin"),
    ("nanmax", extreme, "nanmax"),
    ("median", extreme, "median"),
    ("var", spread, "var"),
    ("std", spread, "std"),
    ("min amin", extreme, "min"),
    ("max amax", extreme, "max"),
    ("argmin", extreme, "argmin"),
    ("argmax", extreme, "argmax"),
    ("all", truth, "min"),
    ("any", truth, "max"),
    ("count_nonzero", truth, "sum"),
]
for names, function, name in FORMS:
    native(names, 2)(functools.partial(function, name))


@native("linalg.norm", 4)
def norm(x: Any, ord: None = None, axis: Any = None, keepdims: bool = False) -> Any:
    require(ord is None and operand(x).dtype.kind == "f" and np.size(axis) <= 2)
    return settled(apply("sqrt", reduce("sum", apply("square", x), axis, keepdims)))
