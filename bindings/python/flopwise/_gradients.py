"""Derivatives of kernels and programs, with JAX's meanings."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from . import _core
from ._boundary import is_tuple, rebuilt
from ._core import Array, Kernel
from ._errors import ArgumentError
from ._jit import Program
from ._kernel import compiled
from ._recorded import operand

Function = Callable[..., Any]
Argnums = int | Sequence[int]


class Derivative(Program):
    """NumPy must be left nothing, since what it computes has no derivative."""

    is_eager = True

    def __reduce__(self) -> Any:
        return getattr(self, "recipe", None) or super().__reduce__()


def mapped(change: Callable[[Any], Any], tree: Any) -> Any:
    """With each leaf of its tuples, lists and dicts changed."""
    if is_tuple(tree):
        return rebuilt(tree, [mapped(change, item) for item in tree])
    if type(tree) is dict:
        return {key: mapped(change, item) for key, item in tree.items()}
    if type(tree) is list:
        return [mapped(change, item) for item in tree]
    return None if tree is None else change(tree)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    mapped(found.append, tree)
    return found


def filled(tree: Any, items: Iterator[Any]) -> Any:
    return mapped(lambda _: next(items), tree)


def as_array(value: Any, dtype: Any = None) -> Array:
    """On the program's device."""
    if type(value) is Array:
        return value
    host = np.asarray(value, dtype)
    if host.dtype.kind not in "biufc":
        raise ArgumentError(f"a derivative is of numbers and arrays, not a {type(value).__name__}")
    device = _core.current_device()
    return operand(host) if device == "cpu" and host.ndim else _core.upload(host, device)


def like(values: Any, models: Any, what: str) -> list[Array]:
    """The leaves, with the types of those of the models."""
    if len(leaves(values)) != len(leaves(models)):
        raise ArgumentError(
            f"there are {len(leaves(values))} {what}, and not {len(leaves(models))}"
        )
    return [
        as_array(v, np.result_type(m)) for v, m in zip(leaves(values), leaves(models), strict=True)
    ]


def program_like(model: Function, function: Function) -> Derivative:
    """It runs where the model would."""
    if isinstance(model, Program):
        return Derivative(function, model.device, model.precision)
    if not callable(model):
        raise ArgumentError(f"a derivative is of a function, not of a {type(model).__name__}")
    recipe = _core.recipe_of(compiled(model)[0]) if isinstance(model, Kernel) else None
    return Derivative(function, *(recipe[1:3] if recipe else ("auto", "precise")))


def traced(function: Function, primals: Any, has_aux: bool = False) -> tuple[Any, Function, Any]:
    """Its outputs, their pullback, and any further result."""
    tape, outputs = _core.Tape(), []
    try:
        variables = mapped(lambda leaf: tape.watch(as_array(leaf)), primals)
        result = function(*variables)
        if has_aux and (type(result) is not tuple or len(result) != 2):
            raise ArgumentError("with has_aux, the function must return a pair")
        result, aux = result if has_aux else (result, None)
        result = mapped(as_array, result)
        outputs = leaves(result)
    finally:
        tape.stop(outputs)
    forms = mapped(lambda leaf: leaf.dtype, result), mapped(lambda _: 0, primals)

    def pull_back(cotangents: Any) -> Any:
        return filled(forms[1], iter(tape.pull_back(like(cotangents, forms[0], "cotangents"))))

    return result, pull_back, aux


def places_of(argnums: Argnums, count: int) -> list[int]:
    chosen = [argnums] if isinstance(argnums, int) else list(argnums)
    for place in chosen:
        if not isinstance(place, int) or not -count <= place < count:
            raise ArgumentError(f"argnums has {place!r}, but there are {count} arguments")
    places = [place % count for place in chosen]
    if not places or len(set(places)) < len(places):
        raise ArgumentError("argnums must name some arguments, each once")
    return places


def of_each_element(kernel: Kernel, argnums: Argnums, keeps_value: bool) -> Kernel | None:
    """None unless it gives one float for each element, and those inputs are each element's own."""
    own, hidden = compiled(kernel)
    names = [kernel.inputs[place] for place in places_of(argnums, len(kernel.inputs))]
    try:
        return None if hidden else _core.gradient_of(own, names, keeps_value)
    except ArgumentError:
        return None


def gradient(function: Function, argnums: Argnums, has_aux: bool, keeps_value: bool) -> Any:
    def differentiated(*args: Any, **keywords: Any) -> Any:
        places = places_of(argnums, len(args))

        def of_variables(*variables: Any) -> Any:
            given = dict(zip(places, variables, strict=True))
            return function(*(given.get(i, arg) for i, arg in enumerate(args)), **keywords)

        value, pull_back, aux = traced(of_variables, tuple(args[i] for i in places), has_aux)
        if type(value) is not Array or value.shape != () or value.dtype.kind != "f":
            what = (
                f"{value.dtype} of shape {value.shape}"
                if type(value) is Array
                else type(value).__name__
            )
            raise ArgumentError(
                f"a gradient is of one float, and not of {what}; sum it, or use vjp"
            )
        slopes = pull_back(1)
        slopes = slopes[0] if isinstance(argnums, int) else slopes
        if keeps_value:
            return ((value, aux) if has_aux else value), slopes
        return (slopes, aux) if has_aux else slopes

    is_kernel = isinstance(function, Kernel) and not has_aux
    made: Any = of_each_element(function, argnums, keeps_value) if is_kernel else None  # type: ignore[arg-type]
    if made is None:
        made = program_like(function, functools.wraps(function, updated=())(differentiated))
    made.recipe = gradient, (function, argnums, has_aux, keeps_value)
    return made


def grad(function: Function, argnums: Argnums = 0, has_aux: bool = False) -> Any:
    """The gradient of a function that returns one float, by those of its arguments.

    That of a kernel of one float for each element is a kernel, for each element's derivative."""
    return gradient(function, argnums, has_aux, False)


def value_and_grad(function: Function, argnums: Argnums = 0, has_aux: bool = False) -> Any:
    """As `grad`, but it returns the function's value first."""
    return gradient(function, argnums, has_aux, True)


def vjp(function: Function, /, *primals: Any) -> tuple[Any, Function]:
    """Its outputs, and a function from their cotangents to a tuple of the arguments' gradients."""
    outputs, pull_back, _ = program_like(function, lambda *own: traced(function, own))(*primals)
    return outputs, program_like(function, pull_back)


def jvp(function: Function, primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
    """Its outputs, and their derivatives along the tangents."""

    def push_forward(primals: Any, tangents: Any) -> Any:
        outputs, pull_back, _ = traced(function, primals)
        ones = mapped(
            lambda leaf: np.ones(leaf.shape, leaf.dtype if leaf.dtype.kind == "f" else float),
            outputs,
        )
        # A pullback is linear, so its own is its transpose.
        return outputs, traced(pull_back, (ones,))[1](tangents)[0]

    if type(primals) not in (tuple, list) or type(tangents) not in (tuple, list):
        raise ArgumentError("jvp takes a tuple of arguments, and a tuple of their tangents")
    return program_like(function, push_forward)(tuple(primals), tuple(tangents))  # type: ignore[no-any-return]


def stop_gradient(value: Any) -> Any:
    """The same values, as constants."""
    return mapped(lambda leaf: _core.stop_gradient(leaf) if _core.is_traced(leaf) else leaf, value)
