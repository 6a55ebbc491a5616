"""pandas' Series and DataFrames."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from ._errors import ArgumentError
from ._operand import Axis, Labelled, Nulls, order_of, refuse_type, require_table_rank, side_by_side

MASKED = {
    "b": pd.arrays.BooleanArray,
    "i": pd.arrays.IntegerArray,
    "u": pd.arrays.IntegerArray,
    "f": pd.arrays.FloatingArray,
}


class Frame(Labelled):
    library = "pandas"

    def __init__(self, name: str, given: Any) -> None:
        if isinstance(given, pd.DataFrame):
            self.dtypes = set(given.dtypes)
            super().__init__(name, *table_of(name, given))
        else:
            self.dtypes = {given.dtype}
            super().__init__(name, *column_of(name, given))
        #: An Index or a bare array has none, and pandas pairs it by position.
        self.indexes = list(getattr(given, "axes", [None]))
        self.title: Hashable = getattr(given, "name", None) if given.ndim == 1 else None

    def labels(self, axis: int) -> Any:
        return self.indexes[axis]

    @property
    def is_nullable(self) -> bool:
        return any(getattr(dtype, "na_value", None) is pd.NA for dtype in self.dtypes)

    @classmethod
    def align(cls, members: Sequence[tuple[Self, int]]) -> None:
        labelled = [(given, axis) for given, axis in members if given.indexes[axis] is not None]
        if not labelled:
            return
        index = labelled[0][0].indexes[labelled[0][1]]
        for count, (given, axis) in enumerate(labelled[1:], 1):
            if index.equals(given.indexes[axis]):
                continue
            try:
                index, left, right = index.join(
                    given.indexes[axis], how="outer", return_indexers=True
                )
            except (ValueError, TypeError, NotImplementedError) as error:
                raise ArgumentError(f"pandas cannot align {given.name}: {error}") from error
            for earlier, earlier_axis in labelled[:count]:
                earlier.take(earlier_axis, left)
            given.take(axis, right)
        for given, axis in members:
            if given.indexes[axis] is None and given.values.shape[axis] != len(index):
                raise ArgumentError(
                    f"{given.name} must have an element for each of {len(index)} labels"
                )
            given.indexes[axis] = index

    def take(self, axis: int, places: Any) -> None:
        """A place of -1 is a label that it lacks. As in pandas, that gives NA or else NaN."""
        if places is None:
            return
        values, nulls = self.values, self.nulls
        if (np.asarray(places) < 0).any():
            # The last place then holds the missing value.
            widths = [(0, int(a == axis)) for a in range(values.ndim)]
            if self.is_nullable or values.dtype.kind == "b":
                known = np.zeros(values.shape, bool) if nulls is None else nulls
                values, nulls = np.pad(values, widths), np.pad(known, widths, constant_values=True)
            else:
                values = values if values.dtype.kind == "f" else values.astype(np.float64)
                values = np.pad(values, widths, constant_values=np.nan)
        self.values = values.take(places, axis)
        self.nulls = None if nulls is None else nulls.take(places, axis)

    def order_like(self, axis: int, model: Self, model_axis: int) -> None:
        if order := order_of(self.indexes[axis], model.indexes[model_axis]):
            self.take(axis, order)
            self.indexes[axis] = model.indexes[model_axis]

    @classmethod
    def arrange_factors(cls, a: Self, b: Self) -> None:
        columns, rows = a.indexes[-1], b.indexes[0]
        if columns is None or rows is None or columns.equals(rows):
            return
        b.order_like(0, a, -1)
        if b.indexes[0] is not columns:
            raise ArgumentError(
                "the columns of 'a' and the rows of 'b' must have the same labels, each once; "
                "align them, or pass their .to_numpy()"
            )

    @classmethod
    def wrap(
        cls, values: Any, nulls: Nulls, axes: Sequence[Axis], name: str | None, inputs: list[Self]
    ) -> Any:
        require_table_rank("pandas", values)
        if values.ndim == 0:
            return pd.NA if nulls else values[()]
        indexes = [axis.source and axis.source[0].labels(axis.source[1]) for axis in axes]
        is_nullable = nulls is not None or any(given.is_nullable for given in inputs)
        is_arrow = any(isinstance(d, pd.ArrowDtype) for given in inputs for d in given.dtypes)

        def column(key: Any) -> Any:
            own = None if nulls is None else nulls[key]
            return nullable(values[key], own, is_arrow) if is_nullable else values[key]

        if values.ndim == 1:
            titles = {given.title for given in inputs}
            title = name or (titles.pop() if len(titles) == 1 else None)
            return pd.Series(column(...), indexes[0], name=title, copy=False)
        if not is_nullable:
            return pd.DataFrame(values, indexes[0], indexes[1], copy=False)
        table = pd.DataFrame({j: column((..., j)) for j in range(values.shape[1])}, indexes[0])
        return table if indexes[1] is None else table.set_axis(indexes[1], axis=1)


def nullable(values: Any, nulls: Nulls, is_arrow: bool) -> Any:
    if is_arrow:
        from . import _arrow

        return pd.arrays.ArrowExtensionArray(_arrow.array_of(values, nulls))
    if values.dtype.kind in "cMm":
        blank = np.nan if values.dtype.kind == "c" else values.dtype.type("NaT")
        return values if nulls is None else np.where(nulls, blank, values)
    # pandas has no nullable float16.
    values = values.astype(np.float32) if values.dtype == np.float16 else values
    return MASKED[values.dtype.kind](
        values, np.zeros(len(values), bool) if nulls is None else nulls
    )


def column_of(name: str, column: Any) -> tuple[Any, Nulls]:
    dtype = column.dtype
    if isinstance(dtype, np.dtype | pd.SparseDtype) and dtype.kind in "biufcMm":
        return np.asarray(column), None
    if isinstance(dtype, pd.DatetimeTZDtype):
        raise ArgumentError(
            f"{name} would lose its time zone; pass its tz_convert(None), which is in UTC"
        )
    if getattr(dtype, "na_value", None) is not pd.NA or dtype.kind not in "biuf":
        raise refuse_type(name, dtype)
    if getattr(dtype, "numpy_dtype", np.dtype(object)).kind not in "biuf":
        raise refuse_type(name, dtype)
    zero = dtype.numpy_dtype.type(0)
    return column.to_numpy(dtype.numpy_dtype, na_value=zero), np.asarray(column.isna())


def table_of(name: str, table: Any) -> tuple[Any, Nulls]:
    dtypes = set(table.dtypes)
    if len(dtypes) == 1 and all(isinstance(d, np.dtype) and d.kind in "biuf" for d in dtypes):
        return table.to_numpy(), None
    columns = [column_of(f"the column {label!r} of {name}", one) for label, one in table.items()]
    return side_by_side(name, columns, len(table))


def unpack(name: str, given: Any) -> Labelled:
    if not isinstance(
        given, pd.Series | pd.DataFrame | pd.Index | pd.api.extensions.ExtensionArray
    ):
        raise ArgumentError(
            f"{name} is pandas' {type(given).__name__}; pass a Series, a DataFrame or a number"
        )
    if isinstance(given, pd.arrays.NumpyExtensionArray):
        given = pd.Index(given.to_numpy())
    return Frame(name, given)
