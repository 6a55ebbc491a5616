from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

#: NumPy's, flopwise's or JAX's.
Array = Any
Function = TypeVar("Function", bound=Callable[..., Any])
RANDOM = np.random.default_rng(1)


@dataclass(frozen=True)
class Program:
    function: Callable[..., Any]
    #: From a length, which is an axis's.
    inputs: Callable[[int], Sequence[Any]]
    length: int
    #: Loops over scalars and growing slices need only not lose.
    is_of_arrays: bool
    #: It has not been profiled, and so tells how flopwise does on what it was not tuned for.
    is_held_out: bool


@dataclass(frozen=True)
class Entrant:
    function: Callable[..., Any]
    #: To a copy in its own kind of array, and back to NumPy's.
    upload: Callable[[Array], Array] = np.array
    download: Callable[[Array], Array] = np.asarray

    def own(self, inputs: Sequence[Any]) -> list[Any]:
        return [self.upload(x) if isinstance(x, np.ndarray) else x for x in inputs]


CORPUS: dict[str, Program] = {}


def program(
    length: int,
    inputs: Callable[[int], Sequence[Any]],
    *,
    of_arrays: bool = True,
    held_out: bool = False,
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        CORPUS[function.__name__] = Program(function, inputs, length, of_arrays, held_out)
        return function

    return register


def drawn(*shape: int, low: float = 0, high: float = 1, dtype: Any = float) -> Array:
    return RANDOM.uniform(low, high, shape).astype(dtype)


def dominant(n: int) -> Array:
    """Symmetric and positive definite."""
    a = drawn(n, n, low=-1)
    return (a + a.T) / np.sqrt(n) + 3 * np.eye(n)
