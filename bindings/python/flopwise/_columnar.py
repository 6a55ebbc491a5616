"""What Polars and Arrow have in common: rows without labels, named columns, and nulls."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, Self

from ._errors import ArgumentError
from ._operand import Axis, Labelled, Nulls, order_of, require_table_rank


class Columnar(Labelled):
    def __init__(self, name: str, values: Any, nulls: Nulls, columns: list[str]) -> None:
        super().__init__(name, values, nulls)
        #: A single column has its own name here.
        self.columns = columns

    @property
    def dims(self) -> tuple[Hashable, ...]:
        """So a column goes down each of a table's, and not along its rows."""
        return ("row", "column")[: self.values.ndim]

    def labels(self, axis: int) -> None:
        return None

    @classmethod
    def align(cls, members: Sequence[tuple[Self, int]]) -> None:
        (first, axis), *others = members
        for other, _ in others if axis == 1 else ():
            if other.columns != first.columns:
                raise ArgumentError(
                    f"{first.name} has the columns {first.columns} and {other.name} has "
                    f"{other.columns}, which {cls.library} does not pair by name; select the same"
                )

    def order_like(self, axis: int, model: Self, model_axis: int) -> None:
        if axis == model_axis == 1 and (order := order_of(self.columns, model.columns)):
            self.values, self.columns = self.values[:, order], model.columns
            self.nulls = None if self.nulls is None else self.nulls[:, order]

    @classmethod
    def wrap(
        cls, values: Any, nulls: Nulls, axes: Sequence[Axis], name: str | None, inputs: list[Self]
    ) -> Any:
        require_table_rank(cls.library, values)
        if values.ndim == 0:
            return cls.scalar_of(values, nulls)
        if values.ndim == 1 and axes[0].dim != "column":
            titles = [given.columns[0] for given in inputs if given.values.ndim == 1]
            return cls.column_of(name or next(iter(titles), ""), values, nulls)
        # What is left of each column makes a table of one row.
        if values.ndim == 1:
            values, nulls = values[None], None if nulls is None else nulls[None]
        source = axes[-1].source
        names = [f"{name or 'column'}_{j}" for j in range(values.shape[1])]
        if source and source[1] == 1 and len(source[0].columns) == len(names):
            names = source[0].columns
        columns = [
            cls.column_of(title, values[:, j], None if nulls is None else nulls[:, j])
            for j, title in enumerate(names)
        ]
        return cls.table_of(names, columns)

    @staticmethod
    @abstractmethod
    def scalar_of(value: Any, is_null: Nulls) -> Any: ...

    @staticmethod
    @abstractmethod
    def column_of(name: str, values: Any, nulls: Nulls) -> Any: ...

    @staticmethod
    @abstractmethod
    def table_of(names: list[str], columns: list[Any]) -> Any: ...
