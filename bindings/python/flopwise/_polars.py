"""Polars' Series and DataFrames."""

from typing import Any

import numpy as np
import polars as pl

from ._columnar import Columnar
from ._errors import ArgumentError
from ._operand import Labelled, Nulls, refuse_type, side_by_side


class Polars(Columnar):
    library = "Polars"

    @staticmethod
    def scalar_of(value: Any, is_null: Nulls) -> Any:
        return None if is_null else value[()]

    @staticmethod
    def column_of(name: str, values: Any, nulls: Nulls) -> Any:
        series = pl.Series(name, np.ascontiguousarray(values))
        return series if nulls is None else series.scatter(np.flatnonzero(nulls), None)

    @staticmethod
    def table_of(names: list[str], columns: list[Any]) -> Any:
        return pl.DataFrame(columns)


def parts_of(name: str, series: Any) -> tuple[Any, Nulls]:
    dtype = series.dtype
    is_number = dtype.is_float() or (dtype.is_integer() and "128" not in str(dtype))
    if not is_number and dtype != pl.Boolean:
        raise refuse_type(name, dtype)
    if series.null_count() == 0:
        return series.to_numpy(), None
    # Otherwise integers would come as floats.
    return series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy()


def unpack(name: str, given: Any) -> Labelled:
    if isinstance(given, pl.Series):
        return Polars(name, *parts_of(name, given), [given.name])
    if not isinstance(given, pl.DataFrame):
        raise ArgumentError(
            f"{name} is Polars' {type(given).__name__}; pass a Series or a DataFrame, by way of "
            "collect() or map_batches"
        )
    columns = [parts_of(f"the column {one.name!r} of {name}", one) for one in given.get_columns()]
    return Polars(name, *side_by_side(name, columns, given.height), given.columns)
