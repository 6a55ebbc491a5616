"""What each of NumPy's names means in flopwise.numpy."""

import functools
import types
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._core import Array
from ._counterparts import counterpart, of_function
from ._native import words

#: Their functions take or give arrays.
SUBMODULES = frozenset(("linalg", "fft", "random", "lib", "stride_tricks"))
#: The standard gives them `device=`.
CREATORS = words("""
    arange array asarray astype empty empty_like eye full full_like linspace ones ones_like
    zeros zeros_like fftfreq rfftfreq
""")
OWN: dict[str, Any] = {}


def own(definition: Any) -> Any:
    OWN[definition.__name__] = definition
    return definition


class Submodule(types.ModuleType):
    def __init__(self, original: types.ModuleType) -> None:
        super().__init__(f"flopwise.{original.__name__}")
        self._original = original

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, _ := member_of(self._original, name))
        return _


def with_device(function: Any) -> Callable[..., Any]:
    @functools.wraps(function, updated=())
    def create(*args: Any, device: str | None = None, **keywords: Any) -> Any:
        made = function(*args, **keywords)
        return made.to_device(device) if device is not None and type(made) is Array else made

    return create


def member_of(module: types.ModuleType, name: str) -> Any:
    if name in OWN and hasattr(module, name):
        return OWN[name]
    if name.startswith("_") and name not in ("__array_api_version__", "__version__"):
        raise AttributeError(f"module 'flopwise.{module.__name__}' has no attribute '{name}'")
    value = getattr(module, name)
    if isinstance(value, types.ModuleType):
        return Submodule(value) if name in SUBMODULES else value
    if isinstance(value, type) or not callable(value) or not hasattr(value, "__name__"):
        return value
    return with_device(counterpart(value)) if name in CREATORS else counterpart(value)


class EitherArray(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, np.ndarray) or (
            type(value) is Array and not _core.is_scalar(value)
        )

    def __subclasscheck__(cls, other: type) -> bool:
        return issubclass(other, np.ndarray | Array)


@own
class ndarray(np.ndarray, metaclass=EitherArray):
    """For isinstance, which takes flopwise's arrays too."""


@own
def isscalar(element: Any) -> bool:
    return _core.is_scalar(element) if type(element) is Array else np.isscalar(element)


@own
def unique_values(x: Any, /) -> Any:
    """In the order of `unique_inverse`, which scikit-learn counts on and NumPy's own has not."""
    return counterpart(np.unique)(x, equal_nan=False)


@own
def from_dlpack(x: Any, /, *, device: str | None = None, copy: bool | None = None) -> Any:
    shared = _core.from_dlpack(x)
    moved = shared.to_device(device or shared.device)
    if copy is False and moved is not shared:
        raise BufferError(f"an array on {shared.device} reaches {device} only as a copy")
    return shared.copy() if copy and moved is shared else moved


@own
class __array_namespace_info__(np.__array_namespace_info__().__class__):  # type: ignore[misc]
    def devices(self) -> list[str]:
        return [id for id, _ in _core.devices()]

    def default_dtypes(self, *, device: str | None = None) -> Any:
        return super().default_dtypes()

    def dtypes(self, *, device: str | None = None, kind: Any = None) -> Any:
        return super().dtypes(kind=kind)


@functools.cache
def generator_class() -> type:
    """Under jit, its methods take and give flopwise's arrays."""

    def method(name: str) -> Callable[..., Any]:
        original = getattr(np.random.Generator, name)
        ours = of_function(original, f"random.{name}")
        return lambda *args, **keywords: (ours if _core.is_in_jit() else original)(
            *args, **keywords
        )

    names = [name for name in dir(np.random.Generator) if not name.startswith(("_", "bit_"))]
    return type("Generator", (np.random.Generator,), {name: method(name) for name in names})


# Any other generator would swap rows through views, and so repeat them.
warnings.filterwarnings("error", "you are shuffling a 'Array' object")


@own
def default_rng(seed: Any = None) -> Any:
    return generator_class()(np.random.default_rng(seed).bit_generator)
