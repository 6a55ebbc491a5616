"""For each of NumPy's functions, the one that stands for it on flopwise's arrays."""

import contextlib
import contextvars
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core, _histograms, _indexing, _joins, _native, _orders, _products, _reductions  # noqa: F401
from ._core import Array, Function, Work
from ._errors import ArgumentError
from ._native import NATIVE, attempted, words
from ._recorded import compute, require

UFUNCS = words("""
    add subtract multiply divide floor_divide remainder fmod power negative positive absolute
    fabs sign square sqrt cbrt exp exp2 expm1 log log2 log10 log1p logaddexp sin cos tan arcsin
    arccos arctan arctan2 hypot sinh cosh tanh arcsinh arccosh arctanh deg2rad rad2deg degrees
    radians floor ceil trunc rint copysign nextafter minimum maximum fmin fmax isnan isinf
    isfinite signbit conjugate less less_equal greater greater_equal equal not_equal logical_and
    logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor invert left_shift
    right_shift
""")
#: They read no element, as a rule.
VIEWS = words("""
    reshape ravel transpose permute_dims matrix_transpose swapaxes moveaxis rollaxis squeeze
    expand_dims atleast_1d atleast_2d atleast_3d broadcast_to broadcast_arrays flip fliplr
    flipud rot90 real imag diagonal view unstack ascontiguousarray asarray asanyarray
    lib.stride_tricks.sliding_window_view
""")
#: Each element of the result is one of the first argument's.
REARRANGEMENTS = words("reshape ravel ascontiguousarray repeat tile take take_along_axis delete")
#: They ask only for shapes and types.
INQUIRIES = words("shape ndim size result_type can_cast iscomplexobj isrealobj")
REDUCED_AS = {"add": "sum", "multiply": "prod", "minimum": "min", "maximum": "max"}


def named(function: Function, name: str, original: Any) -> Function:
    vars(function).update(__name__=name, __doc__=original.__doc__, __wrapped__=original)
    return function


def rearrangement(original: Callable[..., Any], name: str) -> Callable[..., Any]:
    view = named(_core.function(original, None, inputs=64, views=True), name, original)

    def native(*args: Any, **keywords: Any) -> Any:
        if name in VIEWS and args and _core.is_traced(args[0]):
            with contextlib.suppress(ArgumentError):
                return view(*args, **keywords)
        return _indexing.rearranged(original, *args, **keywords)

    return attempted(native)


def as_builtin(ufunc: np.ufunc, *operands: Any) -> Any:
    """NumPy's and SciPy's own loops would have no derivative."""
    if len(operands) != ufunc.nin or not any(map(_core.is_traced, operands)):
        return NotImplemented
    from ._capture import builtin_name

    require(ufunc.nout == 1 and builtin_name(ufunc))
    names = ", ".join(f"_{letter}" for letter in "abcde"[: ufunc.nin])
    return compute(f"{builtin_name(ufunc)}({names})", *operands)


def of_function(original: Callable[..., Any], name: str) -> Function:
    native, inputs = NATIVE.get(name, (None, 64 if name in VIEWS else -1))
    if native is None and isinstance(original, np.ufunc):
        native = attempted(functools.partial(as_builtin, original))
    if name in REARRANGEMENTS:
        native, inputs = rearrangement(original, name), max(inputs, 2)
    work = Work.outer if name == "outer" else Work.largest
    made = _core.function(original, native, inputs=inputs, work=work, views=name in VIEWS)
    return named(made, name, original)


def of_ufunc(ufunc: np.ufunc) -> Function:
    name = ufunc.__name__
    if getattr(np, name, None) is not ufunc or name not in UFUNCS:
        made, own = of_function(ufunc, name), {}
    else:
        into = attempted(functools.partial(_native.ufunc_into, name, ufunc.nin))
        made = _core.function(ufunc, into, ufunc=name, inputs=ufunc.nin, work=Work.broadcast)
        own = {"outer": attempted(functools.partial(_native.ufunc_outer, name))}
        if name in REDUCED_AS:
            reduce = NATIVE[REDUCED_AS[name]].function
            own["reduce"] = lambda array, axis=0, *rest, **more: reduce(array, axis, *rest, **more)
        if running := NATIVE.get(f"cum{REDUCED_AS.get(name)}"):
            own["accumulate"] = lambda array, axis=0, **more: (
                NotImplemented if axis is None else running.function(array, axis, **more)
            )
        own |= {
            way: NATIVE[f"{name}.{way}"].function for way in ("at", "reduceat") if name == "add"
        }
    for method in ("reduce", "accumulate", "reduceat", "outer", "at"):
        original, inputs = getattr(ufunc, method), 0 if method == "at" else 2
        work = Work.outer if method == "outer" else Work.largest
        function = _core.function(original, own.get(method), inputs=inputs, work=work)
        setattr(made, method, named(function, f"{name}.{method}", original))
    for fact in ("nin", "nout", "nargs", "ntypes", "types", "identity", "signature"):
        setattr(made, fact, getattr(ufunc, fact))
    return named(made, name, ufunc)


def without_elements(value: Any) -> Any:
    if type(value) is not Array:
        return value
    return np.broadcast_to(np.empty((), value.dtype), value.shape)


@functools.lru_cache(maxsize=2048)
def counterpart(original: Any) -> Any:
    if isinstance(original, np.ufunc):
        return of_ufunc(original)
    module = getattr(original, "__module__", None) or ""
    name = f"{module}.{original.__name__}".removeprefix("numpy.")
    if name in INQUIRIES:
        return lambda *args, **keywords: original(*map(without_elements, args), **keywords)
    return of_function(original, name)


def watch_errors() -> None:
    """NumPy keeps `errstate` in a context variable, which is far quicker to ask than `geterr`."""
    context = contextvars.Context()
    context.run(np.seterr, all="warn")
    (variable,) = context
    _core.watch_errors(variable, lambda: not {"ignore", "warn"}.issuperset(np.geterr().values()))


watch_errors()
Function.__repr__ = lambda self: f"<flopwise's {vars(self)['__name__']}>"  # type: ignore[method-assign]
