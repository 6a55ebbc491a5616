"""NumPy's functions that flopwise records, in their usual forms. Any other form is NumPy's."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import _core
from ._core import Array
from ._recorded import (
    allocate,
    apply,
    assign,
    converted,
    copied,
    number,
    operand,
    reduce,
    require,
    run_now,
    settled,
)

Definition = TypeVar("Definition", bound=Callable[..., Any])


class Native(NamedTuple):
    function: Callable[..., Any]
    #: With no more positional arguments than this, NumPy's own writes to none.
    inputs: int


#: By NumPy's name.
NATIVE: dict[str, Native] = {}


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
    result = apply(name, target, value)
    return result if _core.is_scalar(target) else store(target, result)


def ufunc_outer(name: str, a: Any, b: Any) -> Array:
    a, b = operand(a), operand(b)
    return apply(name, a[(..., *(None,) * b.ndim)], b)


@native("copyto", 0)
def copy_to(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    target = operand(dst)
    if np.isscalar(src):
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


@native("asarray asanyarray", 3)
def asarray(a: Any, dtype: Any = None, *, copy: bool | None = None) -> Array:
    require(type(a) is Array and a.ndim > 0 and copy is not False)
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
def where(condition: Any, x: Any, y: Any, /) -> Array:
    result = apply("where", converted(operand(condition), bool), x, y)
    require(result.ndim > 0)
    return result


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


# Reductions


def extreme(name: str, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    require(operand(a).dtype.kind != "c" and not (name.startswith("arg") and type(axis) is tuple))
    return settled(reduce(name, operand(a), axis, keepdims))


def truth(name: str, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return settled(reduce(name, converted(operand(a), bool), axis, keepdims))


def total(name: str, a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    terms = operand(a)
    if dtype is None:
        return settled(reduce(name, terms, axis, keepdims))
    require(name == "sum" or np.dtype(dtype).kind == "f")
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


for names, function, name in [
    ("sum", total, "sum"),
    ("mean", total, "mean"),
    ("var", spread, "var"),
    ("std", spread, "std"),
    ("min amin", extreme, "min"),
    ("max amax", extreme, "max"),
    ("argmin", extreme, "argmin"),
    ("argmax", extreme, "argmax"),
    ("all", truth, "min"),
    ("any", truth, "max"),
    ("count_nonzero", truth, "sum"),
]:
    native(names, 2)(functools.partial(function, name))  # type: ignore[arg-type]


@native("linalg.norm", 4)
def norm(x: Any, ord: None = None, axis: Any = None, keepdims: bool = False) -> Any:
    require(ord is None and operand(x).dtype.kind == "f" and np.size(axis) <= 2)
    return settled(apply("sqrt", reduce("sum", apply("square", x), axis, keepdims)))


# Products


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


# Arrays made of parts. Each part is computed straight into its place.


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
    if axis is None:
        return roll(result.reshape(-1), shift, 0).reshape(result.shape)
    steps = zip(shift, axis, strict=True) if type(axis) is tuple else [(shift, axis)]
    require(axis != ())
    for places, given in steps:
        own = normalize_axis_index(given, result.ndim)
        cut = -operator.index(places) % result.shape[own]
        result = concatenate([along(result, own, cut, None), along(result, own, cut)], own)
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
