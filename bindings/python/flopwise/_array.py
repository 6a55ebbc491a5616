"""The methods of Array, which are those of an ndarray."""

import functools
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from . import _core, _indexing, _native
from ._core import Array
from ._counterparts import counterpart, named, of_function
from ._errors import ArgumentError
from ._native import NATIVE, attempted

Method = TypeVar("Method", bound=Callable[..., Any])

ARITHMETIC = {
    "add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "mod": "remainder",
    "floordiv": "floor_divide", "pow": "power", "and": "bitwise_and", "or": "bitwise_or",
    "xor": "bitwise_xor", "lshift": "left_shift", "rshift": "right_shift",
}  # fmt: skip
COMPARISONS = {
    "lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal", "eq": "equal",
    "ne": "not_equal",
}  # fmt: skip
UNARY = {"neg": "negative", "pos": "positive", "abs": "absolute", "invert": "invert"}
METHODS = """
    all any argmax argmin argpartition argsort astype byteswap choose clip compress conj
    conjugate copy cumprod cumsum diagonal dot dump dumps fill flatten max mean min nonzero
    partition prod put ravel repeat reshape round searchsorted sort squeeze std sum swapaxes
    take tobytes tofile tolist trace transpose var view
"""


def method(function: Method) -> Method:
    setattr(Array, function.__name__, function)
    return function


def reading(original: Callable[..., Any], name: str, inputs: int = 64, **how: Any) -> Any:
    return named(_core.function(original, inputs=inputs, **how), name, original)


def by_name(name: str) -> Callable[..., Any]:
    """An Array may stand for an ndarray or a scalar, whose methods are not the same objects."""

    def call(self: Any, /, *args: Any, **keywords: Any) -> Any:
        return getattr(self, name)(*args, **keywords)

    call.__doc__ = getattr(np.ndarray, name).__doc__
    return call


def add_operators() -> None:
    for word, ufunc in (ARITHMETIC | COMPARISONS | UNARY).items():
        own = getattr(operator, f"__{word}__")
        how: dict[str, Any] = {
            "ufunc": ufunc,
            "inputs": 1 if word in UNARY else 2,
            "work": _core.Work.broadcast,
        }
        setattr(Array, f"__{word}__", reading(own, ufunc, **how))
        if word in ARITHMETIC:
            setattr(Array, f"__r{word}__", reading(own, ufunc, is_reflected=True, **how))
            update = attempted(functools.partial(_native.update, ufunc))
            in_place = reading(getattr(operator, f"__i{word}__"), ufunc, native=update, inputs=0)
            setattr(Array, f"__i{word}__", in_place)
    for word, own, native in (
        ("matmul", operator.matmul, NATIVE["matmul"].function),
        ("divmod", divmod, None),
    ):
        setattr(Array, f"__{word}__", reading(own, word, native=native))
        setattr(Array, f"__r{word}__", reading(own, word, native=native, is_reflected=True))
    Array.__imatmul__ = reading(operator.imatmul, "matmul", inputs=0)  # type: ignore[attr-defined]


def add_subscripts() -> None:
    by_key = _core.Work.all_but_first
    _core.subscript_by(
        reading(operator.getitem, "field", views=True),
        reading(operator.getitem, "indexing by arrays", native=_indexing.gather, work=by_key),
        reading(
            operator.setitem,
            "assignment by arrays",
            native=_indexing.set_items,
            inputs=0,
            work=by_key,
        ),
    )


def add_methods() -> None:
    for name in METHODS.split():
        setattr(Array, name, of_function(by_name(name), "ndarray.sort" if name == "sort" else name))
    conversions = {
        "__bool__": bool, "__int__": int, "__complex__": complex, "__index__": operator.index,
        "__round__": round, "__str__": str, "__format__": format, "__contains__": operator.contains,
        "__hash__": hash, "item": by_name("item"),
    }  # fmt: skip
    for name, own in conversions.items():
        setattr(Array, name, reading(own, name))  # type: ignore[arg-type]


def add_attributes() -> None:
    asked: dict[str, Callable[[Array], Any]] = {
        "shape": _core.shape_of,
        "ndim": _core.rank_of,
        "size": _core.size_of,
        "dtype": _core.dtype_of,
        "device": _core.device_of,
        "itemsize": lambda self: self.dtype.itemsize,
        "nbytes": lambda self: self.size * self.itemsize,
    }
    for name in ("T", "mT", "base", "strides", "flags"):
        asked[name] = reading(operator.attrgetter(name), name, views=True)
    for name in ("data", "ctypes"):
        asked[name] = functools.partial(of_memory, name)
    for name, getter in asked.items():
        setattr(Array, name, property(getter))
    for name in ("real", "imag", "flat"):
        part = reading(operator.attrgetter(name), name, views=True)
        setter = reading(lambda self, value, name=name: setattr(self, name, value), name, inputs=0)
        setattr(
            Array,
            name,
            property(functools.partial(of_memory, name) if name == "flat" else part, setter),
        )


def of_memory(name: str, array: Array) -> Any:
    shared = _core.share_with_numpy(array)
    if shared is None:
        raise AttributeError(f"an array on a GPU has no .{name}; use .reshape(-1) or .numpy()")
    return getattr(shared, name)


NUMPY_REPR = reading(repr, "__repr__")


@method
def numpy(self: Array) -> Any:
    """Waits, and copies it to the host. Raises the failure of any launch that it comes from."""
    return _core.copy_to_numpy(self)


@method
def to_device(self: Array, device: str, /, *, stream: None = None) -> Array:
    if stream is not None:
        raise ArgumentError("to_device takes no stream")
    return self if device == self.device else _core.upload(self, device)


@method
def __array__(self: Array, dtype: Any = None, copy: bool | None = None) -> Any:
    shared = None if copy else _core.share_with_numpy(self)
    if shared is not None:
        return np.asarray(shared, dtype, copy=copy)
    if copy is False:
        raise ArgumentError("an array on a GPU reaches NumPy only as a copy")
    return np.asarray(self.numpy(), dtype)


@method
def __array_ufunc__(self: Array, ufunc: np.ufunc, way: str, /, *args: Any, **keywords: Any) -> Any:
    own = counterpart(ufunc)
    return (own if way == "__call__" else getattr(own, way))(*args, **keywords)


def shows_array(value: Any, depth: int = 0) -> bool:
    if type(value) in (list, tuple) and depth <= 8:
        return any(shows_array(item, depth + 1) for item in value)
    return type(value) is Array


@method
def __array_function__(self: Array, function: Any, _types: Any, args: Any, keywords: Any) -> Any:
    # In any other container, NumPy finds it by __array__.
    if not shows_array((*args, *keywords.values())) and hasattr(function, "_implementation"):
        return function._implementation(*args, **keywords)
    return counterpart(function)(*args, **keywords)


@method
def __array_namespace__(self: Array, /, *, api_version: str | None = None) -> Any:
    np.empty(0).__array_namespace__(api_version=api_version)  # type: ignore[arg-type]
    return sys.modules["flopwise.numpy"]


@method
def __dlpack__(self: Array, /, **keywords: Any) -> Any:
    return _core.to_dlpack(self, **keywords)


@method
def __dlpack_device__(self: Array) -> tuple[int, int]:
    return _core.dlpack_device_of(self)


@method
def __len__(self: Array) -> int:
    if not (shape := self.shape):
        raise TypeError("len() of unsized object")
    return shape[0]


@method
def __iter__(self: Array) -> Iterator[Any]:
    return map(self.__getitem__, range(len(self)))


@method
def __reversed__(self: Array) -> Iterator[Any]:
    return map(self.__getitem__, reversed(range(len(self))))


@method
def __float__(self: Array) -> float:
    return float(self.item())


@method
def __copy__(self: Array) -> Any:
    return self.copy()


@method
def __deepcopy__(self: Array, _memo: Any) -> Any:
    return self.copy()


@method
def __reduce__(self: Array) -> tuple[Any, ...]:
    if _core.is_in_jit():
        return np.array, (self.numpy(),)
    return sys.modules["flopwise"].array, (self.numpy(), self.device)


@method
def __repr__(self: Array) -> Any:
    if _core.is_in_jit():
        return NUMPY_REPR(self)
    name = self.dtype.name if self.dtype.names is None else "struct"
    return f"flopwise.Array(shape={self.shape}, dtype={name}, device='{self.device}')"


add_operators()
add_methods()
add_attributes()
add_subscripts()
_core.hide_frames_of(globals())
