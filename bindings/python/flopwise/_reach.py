"""What a function can get at, other than by its arguments."""

import gc
import sys
import types
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

#: A global's namespace and name, or a cell and None.
Variable = tuple[Any, str | None]
LEAVES = frozenset((int, float, complex, str, bytes, bool, type(None), types.BuiltinFunctionType))


@cache
def library_folders() -> tuple[str, ...]:
    import sysconfig

    return (*{sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")}, "<frozen")


@lru_cache(maxsize=1024)
def names_in(code: types.CodeType) -> frozenset[str]:
    inner = (names_in(one) for one in code.co_consts if isinstance(one, types.CodeType))
    return frozenset(code.co_names).union(*inner)


def value_of(variable: Variable) -> Any:
    holder, name = variable
    try:
        return holder.cell_contents if name is None else holder.get(name)
    except ValueError:
        return None


def set_value(variable: Variable, value: Any) -> None:
    holder, name = variable
    if name is None:
        holder.cell_contents = value
    else:
        holder[name] = value


class Reach:
    """It follows the user's own code by the names that it has, and data by its references."""

    def __init__(self, function: Any, others: Iterable[Any], most_objects: int) -> None:
        self._most = most_objects
        self.variables: list[Variable] = []
        self.ndarrays: list[np.ndarray[Any, Any]] = []
        self._package = str(getattr(function, "__module__", "")).partition(".")[0]
        seen: set[int] = set()
        waiting = [function, *others]
        for item in waiting:
            if type(item) not in LEAVES and id(item) not in seen:
                seen.add(id(item))
                waiting += self._referents(item)
            if len(waiting) > self._most:
                break
        self.is_whole = len(waiting) <= self._most

    def _is_users(self, namespace: Any) -> bool:
        package = str(namespace.get("__name__")).partition(".")[0]
        if package in ("flopwise", "numpy"):
            return False
        is_library = str(namespace.get("__file__") or "<frozen").startswith(library_folders())
        return not is_library or package in (self._package, "__main__")

    def _referents(self, item: Any) -> Iterable[Any]:
        if isinstance(item, np.ndarray):
            self.ndarrays.append(item)
            return item.flat[: self._most] if item.dtype == object else ()
        if isinstance(item, types.FunctionType):
            return self._of_function(item)
        if isinstance(item, type):
            module = sys.modules.get(item.__module__)
            is_users = module is not None and self._is_users(vars(module))
            return (*vars(item).values(), *item.__bases__) if is_users else ()
        if type(item).__module__.startswith("flopwise") and not isinstance(item, partial):
            return (getattr(item, "__wrapped__", None),)
        if isinstance(item, types.ModuleType | types.CodeType | types.FrameType):
            return ()
        return gc.get_referents(item)[: self._most + 1]

    def _of_function(self, function: types.FunctionType) -> Iterator[Any]:
        variables: list[Variable] = [(cell, None) for cell in function.__closure__ or ()]
        if not self._is_users(function.__globals__):
            yield from map(value_of, variables)
            return
        names = names_in(function.__code__)
        variables += [(function.__globals__, name) for name in function.__globals__.keys() & names]
        modules: set[int] = set()
        for variable in variables:
            yield (value := value_of(variable))
            if (
                isinstance(value, types.ModuleType)
                and id(value) not in modules
                and self._is_users(vars(value))
            ):
                modules.add(id(value))
                variables += [(vars(value), name) for name in vars(value).keys() & names]
        self.variables += variables
        yield from (function.__defaults__, function.__kwdefaults__)
