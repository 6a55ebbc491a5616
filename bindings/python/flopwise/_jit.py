"""Whole programs."""

import functools
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core, _stand_ins
from ._boundary import Boundary, leaves_of
from ._core import Array
from ._errors import ArgumentError, Error
from ._reach import Reach, Variable
from ._recorded import OBSERVER

#: NumPy is quicker on fewer elements, on the CPU.
LEAST_SIZE = 4096
#: After so many calls of one size that left all to NumPy, the function is called as it is.
IDLE_CALLS = 3


@functools.cache
def best_gpu() -> str:
    """Or "cpu". Any NumPy program may come to need float64."""
    try:
        probe = _core.upload(np.ones(1), "auto")
        _core.materialize([_core.ufunc("sqrt", probe)])
    except Error:
        return "cpu"
    return probe.device


def sizes_of(values: tuple[Any, ...]) -> list[Any]:
    """Roughly, since a whole number may be a length or else only count the steps."""
    return [
        value.shape
        if type(value) is np.ndarray
        else value.bit_length()
        if type(value) is int
        else type(value)
        for value in values
    ]


class Placement:
    """Where `auto` runs a program on arguments of some shapes. No cost of a program is known
    before it has run, so each place is timed, on the calls that are made anyway."""

    #: About what a driver takes to start.
    WORTH_A_GPU = 0.3
    MOST_BYTES_TO_START_ON_CPU = 1 << 27

    def __init__(self, size: int) -> None:
        self._starts_on_gpu = size > self.MOST_BYTES_TO_START_ON_CPU
        self._seconds: dict[str, list[float]] = {"cpu": []}
        self._spent = 0.0

    def choose(self) -> str:
        if not self._starts_on_gpu and self._spent < self.WORTH_A_GPU:
            return "cpu"
        self._seconds.setdefault(best_gpu(), [])
        # A first call includes compiling.
        untried = [place for place in reversed(self._seconds) if len(self._seconds[place]) < 2]
        return (
            untried[0]
            if untried
            else min(self._seconds, key=lambda place: min(self._seconds[place]))
        )

    def note(self, place: str, seconds: float) -> None:
        self._spent += seconds
        self._seconds[place] = [*self._seconds[place][-2:], seconds]


class Program:
    """What `jit` makes of a function."""

    is_eager = False

    def __init__(self, function: Callable[..., Any], device: str, precision: str) -> None:
        if not callable(function):
            raise ArgumentError(f"jit takes a function, not a {type(function).__name__}")
        if not isinstance(device, str) or precision not in ("precise", "fast", "reproducible"):
            raise ArgumentError(
                "jit's device= is an id such as 'cuda', and its precision= is 'precise', 'fast' "
                "or 'reproducible'"
            )
        functools.update_wrapper(self, function, updated=())
        self.function, self.device, self.precision = function, device, precision
        self._variables: list[Variable] | None = None
        self._last_sizes: list[Any] = []
        self._idle_calls, self._longest_idle_call = 0, 0.0
        self._placement = functools.lru_cache(maxsize=64)(lambda _shapes, size: Placement(size))

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        if _core.is_in_jit():
            return self._call_as_written(args, keywords)
        began = time.perf_counter()
        values = (*args, *keywords.values()) if keywords else args
        sizes = sizes_of(values)
        if sizes != self._last_sizes or Array in sizes:
            self._last_sizes, self._idle_calls = sizes, 0
        elif self._idle_calls >= IDLE_CALLS:
            result = self.function(*args, **keywords)
            # It may have come to make large arrays of its own.
            if time.perf_counter() - began > self._longest_idle_call:
                self._idle_calls = 0
            return result
        device, placement = self.place(values)
        result = self.run(args, keywords, device, is_eager=False)
        seconds = time.perf_counter() - began
        self._longest_idle_call = 2 * seconds + 1e-3
        if placement is not None and not self._idle_calls:
            placement.note(device, seconds)
        return result

    def place(self, values: tuple[Any, ...]) -> tuple[str, Placement | None]:
        leaves = leaves_of(values)
        resident = next((leaf.device for leaf in leaves if type(leaf) is Array), None)
        device = (
            self.device if self.device != "auto" else resident or os.environ.get("FLOPWISE_DEVICE")
        )
        if device and device != "auto":
            return device, None
        arrays = [leaf for leaf in leaves if type(leaf) is np.ndarray]
        placement = self._placement(tuple(a.shape for a in arrays), sum(a.nbytes for a in arrays))
        return placement.choose(), placement

    def run(
        self, args: tuple[Any, ...], keywords: dict[str, Any], device: str, is_eager: bool
    ) -> Any:
        """`is_eager` leaves nothing to NumPy for being small or rare."""
        is_eager = is_eager or self.is_eager or self.precision == "reproducible"
        before = _core.enter(
            True, device, self.precision, 1 if is_eager else LEAST_SIZE, is_eager, OBSERVER.get()
        )
        try:
            boundary = Boundary(self.function, (*args, *keywords.values()), _core.current_device())
            result = None
            try:
                named = dict(zip(keywords, boundary.values[len(args) :], strict=True))
                result = self._call_as_written(boundary.values[: len(args)], named)
            finally:
                result = boundary.leave(result)
            return result
        finally:
            is_idle = device == "cpu" and not is_eager and not _core.has_met_large()
            self._idle_calls = self._idle_calls + 1 if is_idle else 0
            _core.enter(*before)
            _stand_ins.forget_names()

    def _call_as_written(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if self._variables is None:
            # A helper that is missed still works, through NumPy's protocols.
            found = Reach(self.function, (*args, *keywords.values()), 50_000).variables
            self._variables = list(
                {(id(v[0]), v[1]): v for v in found if _stand_ins.needs_stand_in(v)}.values()
            )
        variables = self._variables
        _stand_ins.swap(variables)
        try:
            return self.function(*args, **keywords)
        finally:
            _stand_ins.restore(variables)

    def explain(self, /, *args: Any, **keywords: Any) -> Any:
        """Runs it on copies, and tells its `launches` and `fallbacks`."""
        from ._trials import explain

        return explain(self, args, keywords)

    def __get__(self, owner: Any, _kind: Any = None) -> Any:
        return self if owner is None else Program.Bound(self, owner)

    class Bound(functools.partial):  # type: ignore[type-arg]
        def explain(self, /, *args: Any, **keywords: Any) -> Any:
            return self.func.explain(*self.args, *args, **keywords)  # type: ignore[attr-defined]

    def __reduce__(self) -> Any:
        name: str = getattr(self, "__qualname__", "")
        found: Any = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        return name if found is self else (Program, (self.function, self.device, self.precision))

    def __repr__(self) -> str:
        name = getattr(self, "__name__", self.function)
        return f"<flopwise.jit {name}, on {self.device}, {self.precision}>"
