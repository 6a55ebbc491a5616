"""A Python function's source, and all that it takes from outside itself, as plain data."""

import ast
import builtins
import cmath
import dis
import functools
import inspect
import linecache
import math
import sys
import types
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from . import _core, _markers
from ._errors import KernelError

Definition = ast.FunctionDef | ast.Lambda
#: An owner, a key, and the value that was there unless there was none. See src/guards.h.
Guard = tuple[Any, ...]

PYTHONS_OWN = """abs all any bool complex divmod enumerate float int len max min pow range reversed
    round sum zip"""
#: Their functions and constants are taken not to change, which spares each call the test.
LIBRARIES = {"math", "cmath", "numpy", "scipy", "scipy.special", "flopwise"}


# Pickles name these four classes, so they keep their names and fields.
class Builtin(NamedTuple):
    name: str


class Helper(NamedTuple):
    #: Among the functions of the Snapshot.
    number: int


class Input(NamedTuple):
    """A value from outside that each call passes in."""

    name: str


class Source(NamedTuple):
    name: str
    file: str
    #: Whole lines of the file, and where the function starts in them, in bytes.
    text: str
    first_line: int
    column: int
    #: By dotted names: numbers, texts, None, tuples of those, and the three classes above.
    scope: tuple[tuple[str, Any], ...]
    defaults: tuple[tuple[str, Any], ...]


#: The kernel, and then its helpers.
Snapshot = tuple[Source, ...]


def error_at(source: Source, node: Any, message: str) -> KernelError:
    """As the compiler's own look. The node's lines count from the source's first."""
    line = source.text.split("\n")[node.lineno - 1].replace("\t", " ").encode()
    number, before = source.first_line + node.lineno - 1, len(line[: node.col_offset].decode())
    width = len(
        line[
            node.col_offset : node.end_col_offset if node.end_lineno == node.lineno else None
        ].decode()
    )
    return KernelError(
        f"{source.file}:{number}:{before + 1}: {message}\n"
        f"{number:>5} | {line.decode()}\n      | {' ' * before}^{'~' * (width - 1)}"
    )


def parsed(source: Source) -> Definition:
    """The text ends where the function does, and may start with other code."""
    text = source.text.encode()[source.column :].decode()
    # The first line keeps its columns, and the others need not be indented any less.
    if text.startswith("lambda"):
        statement: Any = ast.parse(f"(\n{' ' * source.column}{text})").body[0]
        node = statement.value
    else:
        opening = "if 1:\n" if source.column else "\n"
        statement = ast.parse(opening + source.text).body[0]
        node = statement.body[0] if source.column else statement
    definition: Definition = ast.increment_lineno(node, -1)
    return definition


@functools.lru_cache(maxsize=16)
def definitions_in(text: str) -> list[Definition]:
    return [node for node in ast.walk(ast.parse(text)) if isinstance(node, Definition)]


def is_source_of(node: Definition, code: types.CodeType) -> bool:
    """Lambdas on one line are told apart by where their instructions came from."""
    first = min(item.lineno for item in [node, *getattr(node, "decorator_list", [])])
    if first != code.co_firstlineno or getattr(node, "name", "<lambda>") != code.co_name:
        return False
    if isinstance(node, ast.FunctionDef):
        return True
    start, end = (
        (node.body.lineno, node.body.col_offset),
        (node.body.end_lineno, node.body.end_col_offset),
    )
    return all(
        start <= (line, column) and (last, stop) <= end
        for line, last, column, stop in code.co_positions()
        if line is not None and column is not None and (column, stop) != (0, 0)
    )


def compiled_alike(text: str, code: types.CodeType) -> bool:
    """Whether the file still has what Python compiled, as far as names and constants tell."""

    def facts(own: types.CodeType) -> tuple[Any, ...]:
        numbers = [repr(x) for x in own.co_consts if isinstance(x, int | float | complex)]
        steps = [step.argrepr for step in dis.get_instructions(own) if step.opname.endswith("_OP")]
        return own.co_name, own.co_firstlineno, own.co_varnames, own.co_names, numbers, steps

    waiting = [
        compile(text, code.co_filename, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    ]
    for own in waiting:
        if own.co_firstlineno == code.co_firstlineno and facts(own) == facts(code):
            return True
        waiting.extend(x for x in own.co_consts if isinstance(x, types.CodeType))
    return False


@functools.lru_cache(maxsize=1024)
def located(code: types.CodeType, file: str) -> Source:
    """It has no scope yet. Code is equal to the same code in another file."""
    linecache.checkcache(file)
    lines = linecache.getlines(file)
    if not lines:
        raise KernelError(
            f"the source of '{code.co_name}' is not to be had from {file}; "
            "define it in a file or a notebook, or give flopwise.kernel a formula"
        )
    text = "".join(lines)
    found = [node for node in definitions_in(text) if is_source_of(node, code)]
    if not found or not ("@py_builtins" in code.co_names or compiled_alike(text, code)):
        raise KernelError(f"{file} has changed since '{code.co_name}' was defined; run it again")
    # The innermost, if one lambda holds another.
    node = found[-1]
    own = [line.encode() for line in lines[node.lineno - 1 : node.end_lineno]]
    own[-1] = own[-1][: node.end_col_offset]
    name = "kernel" if isinstance(node, ast.Lambda) else node.name
    return Source(name, file, b"".join(own).decode(), node.lineno, node.col_offset, (), ())


def parameters_of(node: Definition) -> list[ast.arg]:
    return node.args.posonlyargs + node.args.args + node.args.kwonlyargs


def locals_of(node: Definition) -> set[str]:
    stored = {
        part.id
        for part in ast.walk(node)
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)
    }
    return stored | {parameter.arg for parameter in parameters_of(node)}


def dotted(node: ast.AST) -> list[str]:
    """Of a name and its attributes, or else empty."""
    if isinstance(node, ast.Attribute) and (owner := dotted(node.value)):
        return [*owner, node.attr]
    return [node.id] if isinstance(node, ast.Name) else []


def builtin_name(value: Any) -> str:
    """Empty unless it is one of the functions of a module that flopwise knows."""
    name = getattr(value, "__name__", "")
    if not isinstance(name, str):
        return ""
    if getattr(_markers, name, None) is value:
        return name
    if name in PYTHONS_OWN.split() and getattr(builtins, name) is value:
        return f"builtins.{name}"
    for prefix, module in [("math", math), ("cmath", cmath), ("np", np)]:
        if vars(module).get(name) is value:
            return f"{prefix}.{'bool_' if name == 'bool' else name}"
    if getattr(sys.modules.get("scipy.special"), name, None) is value:
        return f"np.{name}"
    return ""


def is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray | _core.Array) or hasattr(type(value), "__dlpack__")


class Undefined(KernelError):
    """A name that may yet be defined, further down the user's file."""


@dataclass
class Capture:
    """One look at a function, its helpers and their globals."""

    #: Numbers that have changed before, and so are inputs, by their function and name.
    varying: set[tuple[int, str]]
    sources: list[Source] = field(default_factory=list)
    functions: list[Any] = field(default_factory=list)
    inputs: dict[str, Any] = field(default_factory=dict)
    guards: dict[tuple[int, str | None], Guard] = field(default_factory=dict)

    def guard(self, owner: Any, key: str | None, *value: Any) -> None:
        self.guards[id(owner), key] = (owner, key and sys.intern(key), *value)

    def add(self, function: Any) -> Helper:
        if function in self.functions:
            return Helper(self.functions.index(function))
        code = function.__code__
        linecache.lazycache(code.co_filename, function.__globals__)
        number, source = len(self.functions), located(code, code.co_filename)
        self.functions.append(function)
        self.sources.append(source)
        self.guard(function, None, code)
        node = parsed(source)
        scope: dict[str, Any] = {}
        body = node.body if isinstance(node, ast.FunctionDef) else [node.body]
        for part in body:
            self.visit(part, number, locals_of(node), scope)
        # The kernel's own are passed in by each call.
        given = (
            inspect.signature(function, follow_wrapped=False).parameters.values() if number else ()
        )
        defaults = [
            (own.name, self.frozen(own.default, number, own.name, node))
            for own in given
            if own.default is not own.empty
        ]
        self.sources[number] = source._replace(scope=tuple(scope.items()), defaults=tuple(defaults))
        return Helper(number)

    def visit(self, node: ast.AST, number: int, own: set[str], scope: dict[str, Any]) -> None:
        path = dotted(node)
        if path and path[0] not in own:
            name, value = self.look_up(path, number, node)
            if name not in scope:
                scope[name] = self.frozen(value, number, name, node)
            return
        # A message, an exception and an annotation are not computed.
        skipped = [getattr(node, part, None) for part in ("msg", "exc", "annotation")]
        for child in ast.iter_child_nodes(node):
            if child not in skipped and not isinstance(child, Definition | ast.comprehension):
                self.visit(child, number, own, scope)

    def look_up(self, path: list[str], number: int, node: ast.AST) -> tuple[str, Any]:
        """Follows attributes as far as a number, an array or a function."""
        function, name = self.functions[number], path[0]
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        try:
            if name in cells:
                value = cells[name].cell_contents
                self.guard(cells[name], None, value)
            elif name in function.__globals__:
                value = function.__globals__[name]
                self.guard(function.__globals__, name, value)
            else:
                value = getattr(builtins, name)
                self.guard(function.__globals__, name)
            for attribute in path[1:]:
                if isinstance(value, int | float | complex | np.generic) or is_array(value):
                    break
                owner, value, name = value, getattr(value, attribute), f"{name}.{attribute}"
                is_plain = isinstance(owner, types.ModuleType) and attribute in vars(owner)
                if not is_plain or owner.__name__ not in LIBRARIES:
                    self.guard(vars(owner) if is_plain else owner, attribute, value)
        except (AttributeError, ValueError):
            message = str(
                error_at(self.sources[number], node, f"'{'.'.join(path)}' is not defined")
            )
            raise Undefined(message) from None
        return name, value

    def frozen(self, value: Any, number: int, name: str, node: ast.AST) -> Any:
        is_number = isinstance(value, int | float | complex | np.number | np.bool_ | np.datetime64)
        if (is_number and (number, name) in self.varying) or is_array(value):
            # No name of the user's has a prime.
            label = name.replace(".", "_") + "'"
            while label in self.inputs:
                label += "'"
            self.inputs[label] = value
            return Input(label)
        if is_number or value is None or isinstance(value, str):
            return value
        if isinstance(value, list):
            self.guard(value, None, tuple(value))
        if isinstance(value, list | tuple):
            return tuple(
                self.frozen(item, number, f"{name}[{i}]", node) for i, item in enumerate(value)
            )
        if type(value) is _core.Function:
            # Under jit, `np` stands for flopwise's own.
            value = vars(value).get("__wrapped__", value)
        if known := builtin_name(value):
            return Builtin(known)
        if isinstance(value, _core.Kernel) and value._function is not None:
            value = value._function.original
        # Numba's and NumPy's decorators keep the function.
        value = getattr(value, "py_func", getattr(value, "pyfunc", value))
        package = getattr(value, "__module__", "") or ""
        if isinstance(value, types.FunctionType) and package.partition(".")[0] not in (
            "numpy",
            "scipy",
        ):
            return self.add(value)
        raise error_at(
            self.sources[number],
            node,
            f"a kernel cannot use '{name}', which is a {type(value).__name__}; it can use "
            "numbers, tuples, arrays, your own functions, and the arithmetic of math, cmath, "
            "numpy and scipy.special",
        )
