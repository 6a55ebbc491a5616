"""Other libraries' objects, for the extension, which brings here all but numbers and bare arrays.

A library is told by its classes' names, so none is imported unless the user has an object of it."""

import datetime
import functools
import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core, _labelled, _tensors
from ._core import Kernel
from ._errors import ArgumentError
from ._operand import Labelled

#: The module here that serves each library.
ADAPTERS = {"pandas": "_pandas", "xarray": "_xarray", "polars": "_polars", "pyarrow": "_arrow"}
#: Those whose arrays must not be written, whatever their DLPack capsules say.
IMMUTABLE = {"jax", "jaxlib", "tensorflow", "pyarrow"}
TIMES = datetime.date | datetime.timedelta
DEEPEST_LIST = 64
#: The extension looks here before it asks about an object.
VIEWERS: dict[type, _tensors.Viewer] = {}


@functools.lru_cache(maxsize=256)
def packages_of(kind: Any) -> tuple[str, ...]:
    """Of the class and its bases."""
    return tuple(base.__module__.partition(".")[0] for base in kind.__mro__)


def library_of(value: Any) -> str:
    """Empty unless calls on it need more than its conversion to an array."""
    if isinstance(value, TIMES):
        return ""
    for package in packages_of(value.__class__):
        if package in ADAPTERS or package == "dask":
            return package
    return ""


def is_special(value: Any) -> bool:
    kind: Any = type(value)
    if not {"torch", "cupy"}.isdisjoint(packages_of(kind)) and (
        viewer := _tensors.viewer_for(kind)
    ):
        VIEWERS[kind] = viewer
    return bool(library_of(value))


def is_immutable(value: Any) -> bool:
    return not IMMUTABLE.isdisjoint(packages_of(value.__class__))


def title_of(value: Any) -> str:
    return f"{packages_of(value.__class__)[0]}.{type(value).__name__}"


def unpacked(name: str, value: Any) -> Labelled | None:
    """None unless its library has labels or nulls."""
    adapter = ADAPTERS.get(library_of(value))
    if adapter is None:
        return None
    operand: Labelled = importlib.import_module(f".{adapter}", __package__).unpack(name, value)
    require_bare(operand.values)
    return operand


def require_bare(value: Any, depth: int = 0) -> None:
    """Refuses what has more to it than the numbers that NumPy would take from it."""
    library = library_of(value)
    if library == "dask":
        if not any(base.__module__.startswith("dask.array") for base in type(value).__mro__):
            raise ArgumentError(
                f"of Dask's collections flopwise takes only arrays, not a {title_of(value)}; "
                "call the kernel in map_partitions, or pass .to_dask_array(lengths=True)"
            )
        require_bare(value._meta)
    elif library:
        raise ArgumentError(
            f"a {title_of(value)} in a list would lose its labels or nulls; "
            "join them in their own library, or pass their .to_numpy()"
        )
    elif isinstance(value, np.ndarray) and hasattr(value, "mask"):
        raise ArgumentError("a masked array would lose its mask; pass its .filled() values")
    elif any(has_unit(value, attribute) for attribute in ("unit", "units")):
        raise ArgumentError(
            f"a {title_of(value)} would lose its units; pass its magnitude in the units you mean"
        )
    elif isinstance(value, Sequence) and not isinstance(value, str) and not is_buffer(value):
        if depth == DEEPEST_LIST:
            raise ArgumentError("the lists are nested more deeply than any array's axes")
        for item in value:
            if not isinstance(item, int | float):
                require_bare(item, depth + 1)


def has_unit(value: Any, attribute: str) -> bool:
    """A string is only a note, as on a variable in a file, and no arithmetic heeds it."""
    return not isinstance(getattr(value, attribute, None), str | None)


def is_buffer(value: Any) -> bool:
    try:
        memoryview(value).release()
    except TypeError:
        return False
    return True


def time_of(value: Any) -> np.datetime64 | np.timedelta64:
    if getattr(value, "tzinfo", None) is not None:
        raise ArgumentError(
            "a time would lose its time zone; convert it to UTC, and remove the zone"
        )
    # That of pandas has nanoseconds.
    own = getattr(value, "asm8", value)
    return np.timedelta64(own) if isinstance(value, datetime.timedelta) else np.datetime64(own)


def plain(value: Any) -> Any:
    """Its numbers, where there is nothing to pair its labels with."""
    if isinstance(value, TIMES):
        return time_of(value)
    operand = unpacked("the array", value)
    if operand is None:
        require_bare(value)
        return value
    operand.require_no_nulls("an Array has none")
    return operand.values


def writable(value: Any) -> Any:
    if library_of(value) or is_immutable(value):
        raise ArgumentError(
            f"a {title_of(value)} can only be an input, so flopwise does not write to it; "
            "use the call's result, or give a NumPy array for out= or an inout"
        )
    require_bare(value)
    return value


def capsule_of(value: Any, stream: int | None) -> Any:
    try:
        return value.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        return value.__dlpack__(stream=stream)


def sorted_out(
    kernel: Kernel, by_place: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """The inputs in the kernel's order, and whichever of out= and shape= are set."""
    by_name = dict(keywords)
    options = {k: by_name.pop(k, None) for k in ("out", "shape") if k not in kernel.inputs}
    unnamed = [name for name in kernel.inputs if name not in by_name]
    if len(unnamed) != len(by_place) or not by_name.keys() <= set(kernel.inputs):
        # The library refuses it, and says why.
        kernel(*[0] * len(by_place), **dict.fromkeys(by_name, 0))
    by_name.update(zip(unnamed, by_place, strict=True))
    out = options.get("out")
    if any(library_of(value) == "dask" for value in by_name.values()) and out is not None:
        raise ArgumentError("a Dask result is lazy, so it takes no out=")
    values = [by_name[name] for name in kernel.inputs]
    return values, {name: value for name, value in options.items() if value is not None}


def paired(kernel: Kernel, values: list[Any], options: dict[str, Any]) -> _labelled.Call:
    out = options.get("out", ())
    inouts = [v for name, v in zip(kernel.inputs, values, strict=True) if name in kernel.inouts]
    for written in (*inouts, *(out if isinstance(out, tuple) else [out])):
        if library_of(written) in ADAPTERS:
            writable(written)
    operands = [operand_of(f"'{name}'", v) for name, v in zip(kernel.inputs, values, strict=True)]
    return _labelled.Call(kernel, operands, options)


def operand_of(name: str, value: Any) -> Any:
    return unpacked(name, value) or plain(value)


def call(kernel: Kernel, by_place: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    values, options = sorted_out(kernel, by_place, keywords)
    libraries = {library_of(value) for value in values}
    if libraries.isdisjoint(ADAPTERS):
        if "dask" not in libraries:
            # Then it was out= or shape= that brought the call here.
            return kernel(*values, **bare_options(options))
        from . import _dask

        return _dask.call(kernel, list(map(plain, values)), bare_options(options).get("shape"))
    labelled = paired(kernel, values, options)
    return labelled.label(kernel(*labelled.arguments, **options))


def bare_options(options: dict[str, Any]) -> dict[str, Any]:
    if "out" in options and not isinstance(options["out"], tuple):
        writable(options["out"])
    if library_of(options.get("shape")):
        return options | {"shape": np.asarray(plain(options["shape"])).tolist()}
    return options


def eager_call(
    kernel: Kernel, by_place: tuple[Any, ...], keywords: dict[str, Any], purpose: str
) -> tuple[list[Any], dict[str, Any]]:
    """Arguments that are paired already, for a call that has no results to label."""
    values, options = sorted_out(kernel, by_place, keywords)
    if any(library_of(value) in ADAPTERS for value in values):
        labelled = paired(kernel, values, options)
        labelled.require_no_nulls(f"{purpose} has no use for them")
        values = labelled.arguments
    for name, value in zip(kernel.inputs, values, strict=True):
        if name in kernel.inouts and library_of(value):
            writable(value)
    return list(map(computed, values)), bare_options(options)


def computed(value: Any) -> Any:
    return np.asarray(plain(value)) if library_of(value) == "dask" else value


def launch(kernel: Kernel, by_place: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    values, options = eager_call(kernel, by_place, keywords, "launch")
    return kernel.launch(*values, **options)


def matmul(a: Any, b: Any, out: Any, options: tuple[Any, ...], variant: str) -> Any:
    def multiply(left: Any, right: Any) -> Any:
        return _core.matmul(
            computed(left), computed(right), *options, **{"out": out, "variant": variant}
        )

    return _labelled.matmul(operand_of("'a'", a), operand_of("'b'", b), multiply, out is not None)
