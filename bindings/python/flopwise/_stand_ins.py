"""While a program runs, the variables that hold NumPy hold something that stands for it."""

import sys
import threading
import types
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core, _namespace
from ._reach import Variable, set_value, value_of


class ModuleStandIn(threading.local):
    """It is flopwise's module on the threads that are under jit, and NumPy's on any other."""

    def __init__(self, original: types.ModuleType) -> None:
        self._original = original

    def __getattr__(self, name: str) -> Any:
        if not _core.is_in_jit():
            return getattr(self._original, name)
        ours = sys.modules["flopwise.numpy"]
        for part in self._original.__name__.split(".")[1:]:
            ours = getattr(ours, part)
        setattr(self, name, value := getattr(ours, name, None) or getattr(self._original, name))
        return value


MODULES: dict[str, ModuleStandIn] = {}
#: By a holder's id and a name: what it had, what it has, and for how many calls.
SWAPPED: dict[tuple[int, str | None], list[Any]] = {}
LOCK = threading.Lock()


def stand_in_for(value: Any) -> Any:
    """Or the value itself."""
    if type(value) is types.ModuleType and value.__name__.partition(".")[0] == "numpy":
        if value.__name__ not in MODULES:
            MODULES[value.__name__] = ModuleStandIn(value)
        return MODULES[value.__name__]
    is_generator = type(value).__name__ == "Generator" and type(value) is np.random.Generator
    return _namespace.default_rng(value) if is_generator else value


def needs_stand_in(variable: Variable) -> bool:
    value = value_of(variable)
    return (id(variable[0]), variable[1]) in SWAPPED or stand_in_for(value) is not value


def swap(variables: Sequence[Variable]) -> None:
    with LOCK:
        for variable in variables:
            key = id(variable[0]), variable[1]
            if key not in SWAPPED:
                value = value_of(variable)
                SWAPPED[key] = [value, stand_in := stand_in_for(value), 0]
                if stand_in is not value:
                    set_value(variable, stand_in)
            SWAPPED[key][2] += 1


def restore(variables: Sequence[Variable]) -> None:
    with LOCK:
        for variable in variables:
            entry = SWAPPED[key := (id(variable[0]), variable[1])]
            entry[2] -= 1
            if entry[2] == 0:
                value, stand_in, _ = SWAPPED.pop(key)
                if stand_in is not value and value_of(variable) is stand_in:
                    set_value(variable, value)


def forget_names() -> None:
    """This thread is no longer under jit."""
    for stand_in in tuple(MODULES.values()):
        own = vars(stand_in)
        original = own["_original"]
        own.clear()
        own["_original"] = original
