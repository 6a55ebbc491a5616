"""xarray's DataArrays, in memory or backed by Dask."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import xarray as xr

from ._errors import ArgumentError
from ._operand import Axis, Labelled, Nulls, order_of


class Field(Labelled):
    library = "xarray"

    def __init__(self, name: str, given: Any) -> None:
        if len(set(given.dims)) < given.ndim:
            raise ArgumentError(f"{name} has a dimension twice, in {given.dims}; rename one")
        super().__init__(name, given.data)
        self.is_variable = isinstance(given, xr.Variable)
        self.array: Any = xr.DataArray(given) if self.is_variable else given

    def become(self, array: Any) -> None:
        self.array, self.values = array, array.data

    @property
    def dims(self) -> tuple[Hashable, ...]:
        return tuple(self.array.dims)

    def labels(self, axis: int) -> Any:
        dim = self.dims[axis]
        index = self.array.xindexes.get(dim)
        if index is None:
            return None
        is_pandas = isinstance(index, xr.indexes.PandasIndex)
        return (index if is_pandas else xr.indexes.PandasIndex(self.array[dim].values, dim)).index

    @classmethod
    def align(cls, members: Sequence[tuple[Self, int]]) -> None:
        dim = members[0][0].dims[members[0][1]]
        inputs = [given for given, _ in members]
        others = {other for given in inputs for other in given.dims} - {dim}
        join = xr.get_options()["arithmetic_join"]
        try:
            aligned = xr.align(*(x.array for x in inputs), join=join, copy=False, exclude=others)
        except ValueError as error:
            names = " and ".join(given.name for given in inputs)
            raise ArgumentError(f"xarray cannot align {names}: {error}") from error
        for given, array in zip(inputs, aligned, strict=True):
            given.become(array)

    def order_like(self, axis: int, model: Self, model_axis: int) -> None:
        if order := order_of(self.labels(axis), model.labels(model_axis)):
            self.become(self.array.isel({self.dims[axis]: order}))

    @classmethod
    def arrange_factors(cls, a: Self, b: Self) -> tuple[Any, Any, list[Axis]] | None:
        """The sum is over a's last dimension, wherever b has it. Others in both are batches."""
        if not a.dims or not b.dims:
            return None
        *outer, inner = a.dims
        rows = outer[-1:] if outer and outer[-1] not in b.dims else []
        own = [dim for dim in b.dims if dim not in a.dims]
        if inner not in b.dims or (len(a.dims) == 2 and not rows):
            raise ArgumentError(
                f"of the dimensions {a.dims} of 'a', 'b' must have the last and not that of its "
                f"rows, but it has {b.dims}; rename or transpose them"
            )
        for dim in (dim for dim in a.dims if dim in b.dims):
            cls.align([(a, a.dims.index(dim)), (b, b.dims.index(dim))])
        batches, columns = [dim for dim in outer if dim not in rows] + own[:-1], own[-1:]

        def laid_out(factor: Self, matrix: list[Hashable]) -> Any:
            order = [*batches, *matrix]
            turned = factor.array.transpose(*(dim for dim in order if dim in factor.dims))
            return turned.data[tuple(slice(None) if dim in factor.dims else None for dim in order)]

        def axis_of(dim: Hashable) -> Axis:
            factor = a if dim in a.dims else b
            return Axis(dim, (factor, factor.dims.index(dim)))

        # In a batch, a vector is a matrix with an axis of no name, which `wrap` drops.
        pad: list[Hashable] = [VECTOR] if batches else []
        axes = [
            Axis(dim) if dim is VECTOR else axis_of(dim)
            for dim in (*batches, *(rows or pad), *(columns or pad))
        ]
        return laid_out(a, [*(rows or pad), inner]), laid_out(b, [inner, *(columns or pad)]), axes

    @classmethod
    def wrap(
        cls, values: Any, nulls: Nulls, axes: Sequence[Axis], name: str | None, inputs: list[Self]
    ) -> Any:
        values = values[(*(0 if axis.dim is VECTOR else slice(None) for axis in axes), ...)]
        dims = [axis.dim for axis in axes if axis.dim is not VECTOR]
        if None in dims:
            raise ArgumentError(
                "an array without dimensions gives the result an axis that has no name; make it "
                "a DataArray"
            )
        if inputs and all(given.is_variable for given in inputs):
            return xr.Variable(dims, values)
        names = {given.array.name for given in inputs}
        result = xr.DataArray(values, coords_of(axes, inputs), dims)
        # The constructor would take a name of None from the Dask array.
        result.name = name or (names.pop() if len(names) == 1 else None)
        return result


VECTOR = object()


def coords_of(axes: Sequence[Axis], inputs: Sequence[Field]) -> Any:
    """Those along the axes that are left, less any that conflict, as in xarray's arithmetic."""
    sources = {axis.dim: axis.source for axis in axes if axis.source}
    merged = xr.Coordinates()
    for given in inputs:

        def is_left(dim: Hashable, given: Field = given) -> bool:
            """An input may have been reduced along a dimension that another brings back."""
            if dim not in sources or given.array.sizes[dim] != sources[dim][0].array.sizes[dim]:
                return False
            own, kept = given.labels(given.dims.index(dim)), sources[dim][0].labels(sources[dim][1])
            return own is kept or (own is not None and kept is not None and own.equals(kept))

        gone = [dim for dim in given.dims if not is_left(dim)]
        coords = given.array.coords.to_dataset()
        merged = merged.merge(coords.drop_dims(gone, errors="ignore").coords).coords
    return merged


def unpack(name: str, given: Any) -> Labelled:
    if not isinstance(given, xr.DataArray | xr.Variable):
        raise ArgumentError(
            f"{name} is xarray's {type(given).__name__}; pass its variables one by one"
        )
    return Field(name, given)
