"""NumPy's products, as flopwise records them."""

import functools
from typing import Any

import numpy as np

from . import _core
from ._core import Array
from ._native import native, ufunc_outer
from ._recorded import (
    apply,
    converted,
    operand,
    reduce,
    require,
    run_now,
    settled,
)


def inner_sum(a: Array, b: Array, axis: Any) -> Array:
    """It fuses with its neighbours, as a matrix product cannot."""
    terms = apply("multiply", a, b)
    require(terms.dtype != bool and terms.dtype != np.float16)
    return converted(reduce("sum", terms, axis), terms.dtype)


@native("matmul", 2)
def matmul(a: Any, b: Any, /) -> Any:
    a, b = operand(a), operand(b)
    require(a.shape[-1] == b.shape[-min(b.ndim, 2)])
    if b.ndim == 1:
        return settled(inner_sum(a, b, -1))
    if a.ndim == 1:
        return inner_sum(a[:, None], b, -2)
    dtype = np.result_type(a.dtype, b.dtype)
    require(dtype in (np.float32, np.float64))
    product = functools.partial(_core.matmul, precision=_core.precision())
    return run_now("matmul", product, converted(a, dtype), converted(b, dtype))


@native("dot", 2)
def dot(a: Any, b: Any) -> Any:
    require(operand(b).ndim <= 2)
    return matmul(a, b)


@native("outer", 2)
def outer(a: Any, b: Any) -> Array:
    return ufunc_outer("multiply", operand(a).reshape(-1), operand(b).reshape(-1))


def arranged(array: Array, letters: str, order: str) -> Any:
    """With an axis for each letter of `order`."""
    present = array.transpose([letters.index(letter) for letter in order if letter in letters])
    return present[tuple(slice(None) if letter in letters else None for letter in order)]


@native("einsum", 64)
def einsum(subscripts: str, *given: Any, optimize: Any = False) -> Any:
    require(type(subscripts) is str and (len(given) <= 2 or not optimize))
    left, arrow, kept = subscripts.replace(" ", "").partition("->")
    terms, letters = left.split(","), left.replace(",", "")
    if not arrow:
        kept = "".join(sorted(letter for letter in letters if letters.count(letter) == 1))
    summed = "".join(sorted(set(letters) - set(kept)))
    require(letters.isascii() and letters.isalpha() and set(kept) <= set(letters))
    require(
        all(len(set(term)) == len(term) for term in (*terms, kept)) and (summed or len(given) > 1)
    )
    dtype = np.result_type(*(operand(one).dtype for one in given))
    require(dtype not in (bool, np.float16))
    arrays = [converted(operand(one), dtype) for one in given]
    require([one.ndim for one in arrays] == [len(term) for term in terms])
    if len(terms) == 2 and all(letters.count(letter) == 2 for letter in summed):
        rows, columns = (
            "".join(c for c in kept if c in terms[i] and c not in terms[1 - i]) for i in (0, 1)
        )
        if len(rows) == len(columns) == len(summed) == 1 and dtype.kind == "f":
            batch = "".join(letter for letter in kept if letter not in rows + columns)
            a = arranged(arrays[0], terms[0], batch + rows + summed)
            b = arranged(arrays[1], terms[1], batch + summed + columns)
            return arranged(matmul(a, b), batch + rows + columns, kept)
    factors = [arranged(one, term, kept + summed) for one, term in zip(arrays, terms, strict=True)]
    result = functools.reduce(functools.partial(apply, "multiply"), factors)
    if summed:
        result = reduce("sum", result, tuple(range(len(kept), len(kept + summed))))
    return settled(converted(result, dtype))
