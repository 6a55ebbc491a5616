"""PyArrow's arrays, tables and scalars. They go by way of their buffers, since PyArrow's own
conversions import pandas."""

from typing import Any

import numpy as np
import pyarrow as pa

from ._columnar import Columnar
from ._errors import ArgumentError
from ._operand import Labelled, Nulls, refuse_type, side_by_side

DTYPES = {pa.from_numpy_dtype(np.dtype(code)): np.dtype(code) for code in "?bBhHiIqQefd"}


class Arrow(Columnar):
    library = "Arrow"

    @staticmethod
    def scalar_of(value: Any, is_null: Nulls) -> Any:
        return array_of(value[None], None if is_null is None else is_null[None])[0]

    @staticmethod
    def column_of(name: str, values: Any, nulls: Nulls) -> Any:
        return array_of(values, nulls)

    @staticmethod
    def table_of(names: list[str], columns: list[Any]) -> Any:
        return pa.Table.from_arrays(columns, names)


def packed(flags: Any) -> Any:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def array_of(values: Any, nulls: Nulls) -> Any:
    data = packed(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    validity = None if nulls is None else packed(~nulls)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def flags_in(buffer: Any, chunk: Any) -> Any:
    first = chunk.offset % 8
    octets = np.frombuffer(buffer, np.uint8)[chunk.offset // 8 :]
    return np.unpackbits(octets, count=first + len(chunk), bitorder="little")[first:].view(bool)


def values_in(chunk: Any, dtype: Any) -> Any:
    data = chunk.buffers()[1]
    if dtype.kind == "b":
        return flags_in(data, chunk)
    return np.frombuffer(data, dtype, len(chunk), chunk.offset * dtype.itemsize)


def nulls_in(chunk: Any) -> Any:
    return ~flags_in(chunk.buffers()[0], chunk) if chunk.null_count else np.zeros(len(chunk), bool)


def parts_of(name: str, column: Any) -> tuple[Any, Nulls]:
    if column.type not in DTYPES:
        raise refuse_type(name, column.type)
    dtype = DTYPES[column.type]
    chunks = [chunk for chunk in getattr(column, "chunks", [column]) if len(chunk)]
    parts = [values_in(chunk, dtype) for chunk in chunks] or [np.empty(0, dtype)]
    nulls = np.concatenate(list(map(nulls_in, chunks))) if column.null_count else None
    return parts[0] if len(parts) == 1 else np.concatenate(parts), nulls


def unpack(name: str, given: Any) -> Labelled:
    if isinstance(given, pa.Array | pa.ChunkedArray):
        return Arrow(name, *parts_of(name, given), [""])
    if isinstance(given, pa.Scalar):
        values, nulls = parts_of(name, pa.repeat(given, 1))
        return Arrow(name, values.reshape(()), None if nulls is None else nulls.reshape(()), [""])
    if not isinstance(given, pa.Table | pa.RecordBatch):
        raise ArgumentError(
            f"{name} is Arrow's {type(given).__name__}; pass an array, a table or a scalar"
        )
    names = given.schema.names
    columns = [
        parts_of(f"the column {n!r} of {name}", given.column(j)) for j, n in enumerate(names)
    ]
    return Arrow(name, *side_by_side(name, columns, given.num_rows), names)
