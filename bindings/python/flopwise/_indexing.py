"""Reading and assigning through masks and arrays of integers."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._core import Array
from ._native import asarray, attempted, copy_to, is_any_traced, native
from ._recorded import (
    allocate,
    apply,
    assign,
    compute,
    converted,
    copied,
    number,
    operand,
    reduce,
    require,
    run_now,
    settled,
)

#: Checking the indices takes launches of its own, so on the CPU NumPy is quicker up to this.
LEAST_INDICES = 1 << 16


def leaves_nothing_to_numpy(array: Array) -> bool:
    return array.device != "cpu" or _core.compiles_at_once() or _core.is_traced(array)


def take(table: Any, place: Any) -> Any:
    return table[place]


def put(table: Any, place: Any, value: Any) -> None:
    table[place] = value


def count(table: Any, place: Any) -> None:
    table[place] += 1


def add(table: Any, place: Any, value: Any) -> None:
    table[place] += value


@functools.cache
def kernel_of(function: Callable[..., Any]) -> Any:
    from . import kernel

    return kernel(function)


def run(function: Callable[..., Any], table: Array, *others: Any) -> Any:
    own = [x.to_device(table.device) if type(x) is Array else x for x in others]
    return run_now(function.__name__, kernel_of(function), table, *own)


def places_in(array: Array, key: Any) -> Array:
    """Where each element of `array[key]` is in the flattened array."""
    keys = key if type(key) is tuple else [key]
    is_traced = _core.is_traced(array)
    indices = [operand(np.asarray(own) if is_traced and type(own) is list else own) for own in keys]
    require(0 < len(indices) <= array.ndim and array.flags.c_contiguous and array.size)
    require(leaves_nothing_to_numpy(array) or max(index.size for index in indices) >= LEAST_INDICES)
    dtype = np.int32 if array.size < 1 << 31 else np.int64
    flat = None
    for index, length in zip(indices, array.shape, strict=False):
        require(index.dtype.kind in "iu" and index.size)
        ends = [reduce("min", index), reduce("max", index)]
        _core.materialize(ends)
        require(-length <= int(ends[0]) and int(ends[1]) < length)
        own = converted(index, dtype)
        if int(ends[0]) < 0:
            own = apply("where", apply("less", own, 0), apply("add", own, length), own)
        flat = own if flat is None else apply("add", apply("multiply", flat, length), own)
    assert flat is not None
    if rest := array.shape[len(indices) :]:
        within = np.arange(math.prod(rest), dtype=dtype).reshape(rest)
        flat = apply(
            "add", apply("multiply", flat[(..., *(None,) * len(rest))], within.size), within
        )
    return flat


def on_host(key: Any) -> Any:
    if type(key) is tuple:
        return tuple(map(on_host, key))
    return key.numpy() if type(key) is Array else key


def positions_in(array: Any) -> Any:
    return np.arange(array.size).reshape(array.shape)


def flattened(array: Array) -> Any:
    return (array if array.flags.c_contiguous else copied(array, array.dtype)).reshape(-1)


def rearranged(original: Callable[..., Any], a: Any, /, *args: Any, **keywords: Any) -> Any:
    """For an array that is being differentiated, NumPy says only where each element comes from."""
    if not _core.is_traced(a):
        return NotImplemented
    require(
        "out" not in keywords
        and not any(x in ("A", "K") for x in (*args, *keywords.values()) if type(x) is str)
    )
    places = original(
        positions_in(a), *on_host(args), **{k: on_host(v) for k, v in keywords.items()}
    )
    return converted(run(take, flattened(a), _core.upload(np.asarray(places), a.device)), a.dtype)


def gather(array: Array, key: Any) -> Any:
    found = gather_on_device(array, key)
    return rearranged(operator.getitem, array, key) if found is NotImplemented else found


@attempted
def gather_on_device(array: Array, key: Any) -> Any:
    if type(key) is not tuple and operand(key).dtype == bool:
        require(key.ndim > 0)
        if type(key) is Array and (later := _core.select_later(array, key)) is not None:
            return later
        return converted(compute("_a[_b]", array, key), array.dtype)
    require(array.dtype.kind in "biuf")
    places = places_in(array, key)
    return settled(converted(run(take, array.reshape(-1), places), array.dtype))


def scatter(array: Array, key: Any, value: Any) -> None:
    require(array.dtype.kind in "biuf" and array.flags.writeable)
    require(np.isscalar(value) or leaves_nothing_to_numpy(array))
    places = places_in(array, key)
    if np.isscalar(value):
        run(put, array.reshape(-1), places, number(value, array.dtype))
        return
    values = allocate(places.shape, array.dtype, [array])
    assign(values, value)
    # Of several values for one place, NumPy keeps the last.
    visits = allocate([array.size], np.int32, [array])
    assign(visits, 0)
    run(count, visits, places)
    require(int(reduce("max", visits)) == 1)
    run(put, array.reshape(-1), places, values)


def fill_in_order(array: Array, mask: Array, value: Any) -> None:
    require(array.dtype.kind in "biufc" and array.flags.writeable and array.flags.c_contiguous)
    require(mask.ndim == array.ndim or value.ndim <= array.ndim - mask.ndim + 1)
    require(mask.ndim < array.ndim or value.ndim == 1)
    rest = array.shape[mask.ndim :]
    rows = compute("flatnonzero(_a)", mask)
    require(rows.size and array.size)
    values = allocate((rows.size, *rest), array.dtype, [array])
    assign(values, value)
    places = (
        apply("add", apply("multiply", rows[:, None], math.prod(rest)), np.arange(math.prod(rest)))
        if rest
        else rows
    )
    for part in ("real", "imag") if array.dtype.kind == "c" else ("real",):
        table, own = getattr(array.reshape(-1), part), getattr(values.reshape(places.shape), part)
        run(put, table, places, own)


@native("add.at", 0)
def add_at(a: Any, indices: Any, b: Any) -> None:
    array = operand(a)
    require(array.dtype.kind in "iuf" and array.itemsize >= 4 and array.flags.writeable)
    require(np.result_type(array.dtype, getattr(b, "dtype", b)) == array.dtype)
    places = places_in(array, indices)
    values = number(b, array.dtype) if np.isscalar(b) else copied(operand(b), array.dtype)
    require(np.broadcast_shapes(places.shape, values.shape) == places.shape)
    if _core.precision() == "reproducible":
        assign(array.reshape(-1), compute("add.at(_a, _b, _c)", array.reshape(-1), places, values))
    else:
        run(add, array.reshape(-1), places, values)


def set_items(array: Array, key: Any, value: Any) -> Any:
    outcome = set_on_device(array, key, value)
    if outcome is not NotImplemented or not is_any_traced([array, value]):
        return outcome
    # As in `rearranged`.
    values = asarray(value) if is_any_traced(value) else np.asarray(on_host(value))
    sources = np.full(array.shape, -1)
    sources[on_host(key)] = positions_in(values)
    if values.size:
        assign(array, apply("where", sources >= 0, np.take(values, sources.clip(0)), array))
    return None


@attempted
def set_on_device(array: Array, key: Any, value: Any) -> None:
    if (view := _core.view_at(array, key)) is not None:
        assign(view, value)
    elif type(key) in (tuple, list) or (mask := operand(key)).dtype != bool:
        scatter(array, key, value)
    else:
        require(mask.ndim > 0 and mask.shape == array.shape[: mask.ndim])
        if _core.is_pending(value) and _core.assign_selected(array, mask, value):
            return None
        if not np.isscalar(value) and operand(value).ndim > 0:
            return fill_in_order(array, mask, value)
        wide = mask[(..., *(None,) * (array.ndim - mask.ndim))] if mask.ndim < array.ndim else mask
        copy_to(array, value, "unsafe", wide)
