"""NumPy's arrays on their way into a program, and flopwise's on their way out."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core
from ._core import Array
from ._reach import LEAVES, Reach
from ._stand_ins import stand_in_for

#: Up to this, the engine copies what others may change, and loses nothing by it.
SMALL_BYTES = 1 << 14


def rebuilt(old: tuple[Any, ...], items: list[Any]) -> tuple[Any, ...]:
    if all(a is b for a, b in zip(old, items, strict=True)):
        return old
    return tuple(items) if type(old) is tuple else type(old)._make(items)  # type: ignore[attr-defined]


def is_tuple(value: Any) -> bool:
    return type(value) is tuple or (isinstance(value, tuple) and hasattr(value, "_make"))


def leaves_of(value: Any) -> list[Any]:
    return [leaf for item in value for leaf in leaves_of(item)] if is_tuple(value) else [value]


def replaced(value: Any, change: Callable[[Array], Any], seen: set[int], depth: int = 0) -> Any:
    """With each Array changed. Lists, dicts and objects are changed in place."""
    kind = type(value)
    if kind is Array:
        return change(value)
    if kind in LEAVES or kind is np.ndarray or id(value) in seen or depth > 8:
        return value
    if is_tuple(value):
        return rebuilt(value, [replaced(item, change, seen, depth + 1) for item in value])
    seen.add(id(value))
    is_data = not callable(value) and kind.__name__ != "module"
    holder = (
        value if isinstance(value, list | dict) or not is_data else getattr(value, "__dict__", None)
    )
    if isinstance(holder, list | dict):
        items = holder if isinstance(holder, list) else holder.values()
        if not LEAVES.issuperset(map(type, items)):
            for key, item in list(
                enumerate(holder) if isinstance(holder, list) else holder.items()
            ):
                if (new := replaced(item, change, seen, depth + 1)) is not item:
                    holder[key] = new
    return value


class Boundary:
    """Of one call."""

    def __init__(self, function: Any, values: tuple[Any, ...], device: str) -> None:
        leaves = leaves_of(values)
        given = {id(leaf): leaf for leaf in leaves if type(leaf) is np.ndarray}
        self._others = [
            leaf for leaf in leaves if type(leaf) not in LEAVES and id(leaf) not in given
        ]
        #: With any of flopwise's arrays among the arguments, the results stay so.
        self._gives_numpy = Array not in map(type, self._others)
        shared = self._shared(function, list(given.values()), device)
        self._pairs = {
            key: (ndarray, self._admitted(ndarray, device, key in shared))
            for key, ndarray in given.items()
        }
        self.values = self._entering(values)

    def _shared(self, function: Any, given: Sequence[Any], device: str) -> set[int]:
        """Those that the program could also change by another way, behind flopwise's back."""
        if all(device == "cpu" and ndarray.nbytes <= SMALL_BYTES for ndarray in given):
            return set(map(id, given))
        # The search must cost less than it could save.
        most = 200 + sum(ndarray.nbytes for ndarray in given) // 1000 if device == "cpu" else 50_000
        reach = Reach(function, self._others, min(most, 50_000))
        if not reach.is_whole:
            return set(map(id, given))
        pairs = itertools.product(enumerate(given), enumerate([*given, *reach.ndarrays]))
        return {id(a) for (i, a), (j, b) in pairs if i != j and np.may_share_memory(a, b)}

    @staticmethod
    def _admitted(ndarray: Any, device: str, is_shared: bool) -> Any:
        array = _core.adopt(ndarray)
        if array is ndarray:
            return ndarray
        if is_shared:
            _core.share_with_numpy(array)
        elif device != "cpu":
            array = _core.upload(ndarray, device)
            return array if ndarray.flags.writeable else np.broadcast_to(array, array.shape)
        return array

    def _entering(self, value: Any) -> Any:
        if is_tuple(value):
            return rebuilt(value, [self._entering(item) for item in value])
        return self._pairs[id(value)][1] if type(value) is np.ndarray else stand_in_for(value)

    def leave(self, result: Any) -> Any:
        """It is called after an error too."""
        leaving: dict[int, Array] = {}
        everything = (result, *self._others)
        if self._gives_numpy:
            replaced(everything, lambda array: leaving.setdefault(id(array), array), set())
        try:
            _core.materialize(list(leaving.values()))
        finally:
            self._hand_back()
        if not leaving:
            return result
        known = {id(array): ndarray for ndarray, array in self._pairs.values()}
        for key, array in leaving.items():
            if key not in known:
                values = _core.share_with_numpy(array) if array.device == "cpu" else array.numpy()
                known[key] = values[()] if _core.is_scalar(array) else values
        return replaced(everything, lambda array: known.get(id(array), array), set())[0]

    def _hand_back(self) -> None:
        for ndarray, array in self._pairs.values():
            if array is ndarray:
                continue
            if array.device == "cpu":
                _core.share_with_numpy(array)
            elif ndarray.flags.writeable:
                ndarray[...] = array.numpy()
