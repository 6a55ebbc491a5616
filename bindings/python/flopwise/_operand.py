"""What the adapter of each library with labels or nulls provides."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError

Nulls = NDArray[np.bool_] | None


class Axis(NamedTuple):
    """Of a result."""

    #: Its dimension, in a library that names them.
    dim: Hashable = None
    #: An input, and its axis, that has the labels.
    source: tuple[Any, int] | None = None


class Labelled(ABC):
    """One input, taken apart. Aligning changes it, and never the user's object."""

    library: ClassVar[str]

    def __init__(self, name: str, values: Any, nulls: Nulls = None) -> None:
        #: For messages.
        self.name = name
        self.values = values
        #: None if there are none. The values in their places may be anything.
        self.nulls = nulls if nulls is not None and nulls.any() else None

    @property
    def dims(self) -> tuple[Hashable, ...] | None:
        """None if the library broadcasts as NumPy does, from the last axis."""
        return None

    @abstractmethod
    def labels(self, axis: int) -> Any:
        """A pandas Index, or None where it has only positions."""

    @classmethod
    @abstractmethod
    def align(cls, members: Sequence[tuple[Self, int]]) -> None:
        """Gives those axes the same labels, as the library's arithmetic would."""

    @abstractmethod
    def order_like(self, axis: int, model: Self, model_axis: int) -> None:
        """Gives the axis the order of the model's, if they have the same labels."""

    @classmethod
    @abstractmethod
    def wrap(
        cls, values: Any, nulls: Nulls, axes: Sequence[Axis], name: str | None, inputs: list[Self]
    ) -> Any:
        """A result of those inputs. Without a name, it takes theirs by the library's rule."""

    @classmethod
    def arrange_factors(cls, a: Self, b: Self) -> tuple[Any, Any, list[Axis]] | None:
        """Two arrays for NumPy's matmul and the product's axes, or None to take them as given."""
        return None

    def require_no_nulls(self, reason: str) -> None:
        if self.nulls is not None:
            raise ArgumentError(f"{self.name} has nulls, and {reason}; drop or fill them first")

    def filled(self) -> Any:
        """With a value of its own for each null, as any other could be out of a kernel's range."""
        if self.nulls is None:
            return self.values
        first = np.unravel_index(self.nulls.argmin(), self.nulls.shape)
        spare = np.zeros((), self.values.dtype) if self.nulls[first] else self.values[first]
        return np.where(self.nulls, spare, self.values)


def order_of(labels: Any, wanted: Any) -> list[int] | None:
    """Where each wanted label is, if they are the same ones in another order."""
    if labels is None or wanted is None:
        return None
    places = {label: place for place, label in enumerate(labels)}
    is_same = len(places) == len(labels) == len(wanted) and places.keys() == set(wanted)
    order = [places[label] for label in wanted] if is_same else []
    return order if order != sorted(order) else None


def refuse_type(name: str, kind: object) -> ArgumentError:
    return ArgumentError(f"{name} holds {kind}, which flopwise does not compute on; convert it")


def side_by_side(name: str, columns: Sequence[tuple[Any, Nulls]], rows: int) -> tuple[Any, Nulls]:
    """A table's columns as one array, in the type that holds them all."""
    if not columns:
        return np.empty((rows, 0)), None
    if len({column.dtype.kind if column.dtype.kind in "Mm" else "" for column, _ in columns}) > 1:
        raise ArgumentError(
            f"the columns of {name} mix times with other types; pass them one by one"
        )
    values = np.stack([column for column, _ in columns]).T
    for column, nulls in columns:
        if values.dtype.kind in "fc" and column.dtype.kind in "iu" and column.itemsize == 8:
            known = column if nulls is None else column[~nulls]
            if ((known > 2**53) | (known < -(2**53))).any():
                raise ArgumentError(
                    f"the columns of {name} have only float64 in common, which would round its "
                    "integers; pass the columns one by one"
                )
    if all(nulls is None for _, nulls in columns):
        return values, None
    return values, np.stack([np.zeros(rows, bool) if n is None else n for _, n in columns]).T


def require_table_rank(library: str, values: Any) -> None:
    if values.ndim > 2:
        raise ArgumentError(
            f"a result has the shape {values.shape}, and {library} holds at most two axes; "
            "pass the inputs' .to_numpy()"
        )
