"""What an entrant is given, and what it gives back.

An entrant is a module `with_NAME` that has `VERSION`, and a generator `entries(case)` of the ways
in which it can solve the case. The fastest of them races.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Case:
    name: str
    inputs: Sequence[Any]
    outputs: Sequence[tuple[tuple[int, ...], DTypeLike]]
    #: Of the outer and the inner loop.
    extents: tuple[int, int]
    #: The lengths that no input shows.
    constants: tuple[int, ...] = ()
    device: str = "cpu"

    def zeroed_outputs(self) -> list[Array]:
        return [np.zeros(shape, dtype) for shape, dtype in self.outputs]

    def bytes_moved(self) -> tuple[int, int]:
        """Those read, and those written."""
        read = sum(getattr(array, "nbytes", 0) for array in self.inputs)
        return read, sum(array.nbytes for array in self.zeroed_outputs())


@dataclass(frozen=True)
class Entry:
    #: On a GPU, it need only queue the work.
    run: Callable[[], Any]
    #: Where it writes, unless it returns its outputs.
    outputs: Sequence[Any] | None = None
    #: Waits for the queued work, given what `run` last returned.
    wait: Callable[[Any], object] = lambda _: None
    to_host: Callable[[Any], Array] = np.asarray
