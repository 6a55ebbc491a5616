"""NumPy's structured dtypes, as flat lists of fields.

A time is a struct too, whose one field has a name such as "datetime64[ns]"."""

import functools
import importlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError

Dtype = np.dtype[Any]


class Field(NamedTuple):
    name: str
    dtype: Dtype
    offset: int
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()


#: So that an array comes back from a device with the dtype that it went with.
SEEN: dict[tuple[tuple[Field, ...], int], Dtype] = {}


def leaves_of(place: Field) -> Iterator[Field]:
    """Those that are not numbers, such as texts, only keep their room."""
    dtype = place.dtype
    if dtype.subdtype:
        model = np.empty(dtype.shape, dtype.base)
        shape, strides = place.shape + model.shape, place.strides + model.strides
        yield from leaves_of(place._replace(dtype=dtype.base, shape=shape, strides=strides))
    elif dtype.names and dtype.fields:
        for name in dtype.names:
            own, offset = dtype.fields[name][:2]
            path = f"{place.name}.{name}" if place.name else name
            yield from leaves_of(place._replace(name=path, dtype=own, offset=place.offset + offset))
    elif dtype.kind in "Mm" and not place.shape:
        ticks = np.dtype(np.int64).newbyteorder(dtype.byteorder)
        yield place._replace(name=f"{place.name}.{dtype.name}".lstrip("."), dtype=ticks)
    elif dtype.name == "bfloat16" or (dtype.kind in "biufc" and dtype.char not in "gG"):
        yield place


def fields_of(dtype: Dtype) -> tuple[Field, ...]:
    fields = tuple(leaf for leaf in leaves_of(Field("", dtype, 0)) if all(leaf.shape))
    if dtype.hasobject or not fields:
        raise ArgumentError(f"flopwise computes on numbers and structs of them, not on {dtype}")
    SEEN[fields, dtype.itemsize] = dtype
    return fields


def alignment_of(dtype: Dtype) -> int:
    """0 if some field is out of place, or has its bytes swapped."""
    fields = fields_of(dtype)
    for field in fields:
        places = (field.offset, dtype.itemsize, *field.strides)
        if not field.dtype.isnative or any(place % field.dtype.alignment for place in places):
            return 0
    return max(field.dtype.alignment for field in fields)


def realigned(dtype: Dtype) -> Dtype:
    if dtype.subdtype:
        return np.dtype((realigned(dtype.base), dtype.shape))
    if dtype.names is None:
        return dtype.newbyteorder("=")
    return np.dtype([(name, realigned(dtype[name])) for name in dtype.names], align=True)


def aligned_copy(array: NDArray[Any]) -> NDArray[Any]:
    return array.astype(array.dtype if alignment_of(array.dtype) else realigned(array.dtype))


def native(dtype: Any) -> Dtype | None:
    """None unless it has fields, or is a time."""
    try:
        own: Dtype = np.dtype(dtype)
    except TypeError:
        return None
    if own.names is None and own.kind not in "Mm":
        return None
    return own if alignment_of(own) else realigned(own)


def nested(fields: list[Field], size: int) -> Dtype:
    if fields[0].name.startswith(("datetime64", "timedelta64")):
        return np.dtype(fields[0].name)
    groups: dict[str, list[Field]] = {}
    for field in fields:
        groups.setdefault(field.name.partition(".")[0], []).append(field)
    formats, offsets = [], [group[0].offset for group in groups.values()]
    for name, group in groups.items():
        first, last = group[0], group[-1]
        if first.name == name:
            formats.append(np.dtype((first.dtype, first.shape)))
            continue
        inner = [
            f._replace(name=f.name[len(name) + 1 :], offset=f.offset - first.offset) for f in group
        ]
        formats.append(
            nested(inner, inner[-1].offset + np.dtype((last.dtype, last.shape)).itemsize)
        )
    return np.dtype(
        {"names": list(groups), "formats": formats, "offsets": offsets, "itemsize": size}
    )


@functools.lru_cache(maxsize=256)
def dtype_of(fields: tuple[Field, ...], size: int) -> Dtype:
    if (fields, size) in SEEN:
        return SEEN[fields, size]
    return nested([Field(*field) for field in fields], size)


def bfloat16() -> Dtype:
    try:
        dtype: Dtype = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
        return dtype
    except ImportError:
        raise ArgumentError(
            "NumPy has bfloat16 only from the package ml_dtypes; install it, or cast to float32"
        ) from None
