"""Python's syntax, as the tree of include/flopwise/ast.h. Types and meaning are the library's."""

import ast
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._capture import (
    Builtin,
    Helper,
    Input,
    Snapshot,
    Source,
    dotted,
    error_at,
    locals_of,
    parameters_of,
    parsed,
)

Span = tuple[int, int]


class Token(NamedTuple):
    text: str
    span: Span


class Expr(NamedTuple):
    kind: str
    token: Token
    span: Span
    operands: Sequence["Expr | None"] = ()
    operators: Sequence[Token] = ()


class Statement(NamedTuple):
    kind: str
    token: Token
    value: Expr | None = None
    target: Expr | None = None
    body: Sequence["Statement"] = ()


class Parameter(NamedTuple):
    name: Token
    default: Expr | None = None


class Function(NamedTuple):
    name: Token
    parameters: Sequence[Parameter]
    body: Sequence[Statement]
    end: Span


class Module(NamedTuple):
    text: str
    globals: Sequence[Parameter]
    functions: Sequence[Function]
    excerpts: Sequence[tuple[int, str, int]]


# fmt: off
SYMBOLS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**", ast.MatMult: "@",
    ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^",
    ast.UAdd: "+", ast.USub: "-", ast.Invert: "~", ast.Not: "not", ast.And: "and", ast.Or: "or",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
}
# fmt: on
METHODS = {
    "sum",
    "mean",
    "std",
    "var",
    "min",
    "max",
    "argmin",
    "argmax",
    "clip",
    "round",
    "conj",
    "conjugate",
}
#: What a kernel cannot have, and the way out.
REFUSALS: dict[tuple[type, ...], str] = {
    (
        ast.ListComp,
        ast.SetComp,
        ast.DictComp,
        ast.GeneratorExp,
    ): "a comprehension; write a for loop",
    (ast.Dict, ast.Set): "a dict or a set; use a tuple, or pass an array",
    (ast.Lambda, ast.FunctionDef, ast.ClassDef): "a definition inside it; move it outside",
    (ast.Import, ast.ImportFrom): "an import; move it outside",
    (ast.Try, ast.With): "try or with; test with if",
    (ast.Global, ast.Nonlocal): "an assignment outside itself; return the value",
    (ast.Yield, ast.YieldFrom, ast.Await): "yield or await; return the value",
    (ast.Match,): "match; use if and elif",
    (ast.NamedExpr,): "':='; assign in a statement of its own",
    (ast.Starred,): "'*' before a value; name each item",
    (ast.JoinedStr,): "formatted text; return the numbers",
    (ast.Delete,): "del; delete that line",
}


class Converter:
    """Of one function. A method `on_X` takes the nodes of ast's class X."""

    def __init__(self, source: Source, offset: int, function_names: Sequence[str]) -> None:
        self.source, self.function_names = source, function_names
        self.scope = dict(source.scope)
        self.node = parsed(source)
        self.locals = locals_of(self.node)
        lengths = (len(line) + 1 for line in source.text.encode().split(b"\n"))
        self.line_starts = list(itertools.accumulate(lengths, initial=offset))

    def function(self, name: str) -> Function:
        node, defaults = self.node, dict(self.source.defaults)
        if rest := node.args.vararg or node.args.kwarg:
            raise error_at(
                self.source, rest, "a kernel cannot have *args or **kwargs; name each parameter"
            )
        parameters = [
            Parameter(
                self.token(own.arg, own),
                self.literal(defaults[own.arg], own) if own.arg in defaults else None,
            )
            for own in parameters_of(node)
        ]
        if isinstance(node, ast.Lambda):
            body = [Statement("return", self.token("return", node.body), self.convert(node.body))]
        else:
            body = list(self.block(node.body, node).body)
        begin, end = self.span(node)
        return Function(Token(name, (begin, begin + 3)), parameters, body, (end - 1, end))

    def span(self, node: Any) -> Span:
        starts = self.line_starts
        return starts[node.lineno - 1] + node.col_offset, starts[
            node.end_lineno - 1
        ] + node.end_col_offset

    def token(self, text: str, node: Any) -> Token:
        return Token(text, self.span(node))

    def symbol(self, text: str, before: Any, after: Any) -> Token:
        """Python's tree has no places for operators, so this finds one between its operands."""
        begin, end = self.span(before)[1], self.span(after)[0]
        offset = self.line_starts[0]
        begin += max(
            self.source.text.encode()[begin - offset : end - offset].find(text.encode()), 0
        )
        return Token(text, (begin, min(begin + len(text), end)))

    def expr(self, kind: str, text: str, node: Any, *operands: Expr | None) -> Expr:
        return Expr(kind, self.token(text, node), self.span(node), operands)

    def convert(self, node: Any) -> Any:
        if node is None:
            return None
        if method := getattr(self, f"on_{type(node).__name__}", None):
            return method(node)
        what = next((text for kinds, text in REFUSALS.items() if isinstance(node, kinds)), "this")
        raise error_at(self.source, node, f"a kernel cannot have {what}")

    def literal(self, value: Any, node: Any) -> Expr:
        if isinstance(value, Builtin | Helper | str):
            return self.expr(
                "text", f"'{value if isinstance(value, str) else self.callee(value)}'", node
            )
        if isinstance(value, Input):
            return self.expr("name", value.name, node)
        if isinstance(value, tuple):
            return self.expr("list", "(", node, *(self.literal(item, node) for item in value))
        if isinstance(value, np.datetime64 | np.timedelta64):
            kind, _, unit = value.dtype.name.rstrip("]").partition("[")
            parts = self.literal(value.view(np.int64).item(), node), self.literal(unit, node)
            return self.expr("call", f"np.{kind}", node, *parts)
        if isinstance(value, np.generic):
            cast = "bool_" if value.dtype == bool else value.dtype.name
            return self.expr("call", f"np.{cast}", node, self.literal(value.item(), node))
        if isinstance(value, complex):
            parts = self.literal(value.real, node), self.literal(value.imag, node)
            return self.expr("call", "builtins.complex", node, *parts)
        if value is None or isinstance(value, bool):
            return self.expr("name", str(value), node)
        if not isinstance(value, int | float):
            raise error_at(self.source, node, f"a kernel cannot have a {type(value).__name__}")
        if value < 0 or (value == 0 and math.copysign(1, value) < 0):
            return self.expr("prefix", "-", node, self.literal(-value, node))
        if isinstance(value, int):
            return self.expr("number", str(int(value)), node)
        return self.expr(
            *(("number", repr(float(value))) if math.isfinite(value) else ("name", f"np.{value}")),
            node,
        )

    def callee(self, value: Builtin | Helper) -> str:
        return value.name if isinstance(value, Builtin) else self.function_names[value.number]

    def on_Constant(self, node: ast.Constant) -> Expr:
        return self.literal(node.value, node)

    def on_Name(self, node: ast.Name) -> Expr:
        if node.id in self.locals:
            return self.expr("name", node.id, node)
        return self.literal(self.scope[node.id], node)

    def on_Attribute(self, node: ast.Attribute) -> Expr:
        if (name := ".".join(dotted(node))) in self.scope:
            return self.literal(self.scope[name], node)
        end = self.span(node)[1]
        token = Token(node.attr, (end - len(node.attr.encode()), end))
        return Expr("member", token, self.span(node), [self.convert(node.value)])

    def on_Tuple(self, node: ast.Tuple | ast.List) -> Expr:
        return self.expr("list", "(", node, *map(self.convert, node.elts))

    on_List = on_Tuple

    def on_Subscript(self, node: ast.Subscript) -> Expr:
        return self.expr("subscript", "[", node, self.convert(node.value), self.convert(node.slice))

    def on_Slice(self, node: ast.Slice) -> Expr:
        return self.expr(
            "slice", ":", node, *map(self.convert, (node.lower, node.upper, node.step))
        )

    def on_UnaryOp(self, node: ast.UnaryOp) -> Expr:
        return self.expr("prefix", SYMBOLS[type(node.op)], node, self.convert(node.operand))

    def chain(self, kind: str, node: Any, operands: Sequence[Any], symbols: Sequence[str]) -> Expr:
        operators = [
            self.symbol(text, *pair)
            for text, pair in zip(symbols, itertools.pairwise(operands), strict=True)
        ]
        return Expr(kind, operators[0], self.span(node), [*map(self.convert, operands)], operators)

    def on_BinOp(self, node: ast.BinOp) -> Expr:
        # A long sum is one node, and not as deep as it is long.
        first: ast.expr = node
        links: list[ast.BinOp] = []
        while isinstance(first, ast.BinOp) and not (
            links and ast.MatMult in {type(first.op), type(node.op)}
        ):
            links.append(first)
            first = first.left
        links.reverse()
        return self.chain(
            "chain",
            node,
            [first, *(link.right for link in links)],
            [SYMBOLS[type(link.op)] for link in links],
        )

    def on_BoolOp(self, node: ast.BoolOp) -> Expr:
        return self.chain(
            "chain", node, node.values, [SYMBOLS[type(node.op)]] * (len(node.values) - 1)
        )

    def on_Compare(self, node: ast.Compare) -> Expr:
        operands, kinds = [node.left, *node.comparators], [type(op) for op in node.ops]
        if kinds in ([ast.Is], [ast.IsNot]):
            is_same = self.chain("chain", node, operands, ["is"])
            return is_same if kinds == [ast.Is] else self.expr("prefix", "not", node, is_same)
        if not all(kind in SYMBOLS for kind in kinds):
            raise error_at(
                self.source, node, "a kernel cannot have 'in'; compare with == and join with 'or'"
            )
        return self.chain("comparison", node, operands, [SYMBOLS[kind] for kind in kinds])

    def on_IfExp(self, node: ast.IfExp) -> Expr:
        return self.expr(
            "conditional", "if", node, *map(self.convert, (node.test, node.body, node.orelse))
        )

    def on_keyword(self, node: ast.keyword) -> Expr:
        if node.arg is None:
            raise error_at(
                self.source, node, "a kernel cannot have '**' before an argument; name each one"
            )
        return self.expr("keyword", node.arg, node, self.convert(node.value))

    def on_Call(self, node: ast.Call) -> Expr:
        function, args = node.func, [*map(self.convert, [*node.args, *node.keywords])]
        known = self.scope.get(".".join(dotted(function)))
        if isinstance(known, Builtin | Helper):
            name = self.callee(known)
        elif isinstance(function, ast.Name) and function.id in self.locals:
            name = function.id
        elif isinstance(function, ast.Attribute) and function.attr in METHODS:
            name, args = f"np.{function.attr}", [self.convert(function.value), *args]
        elif (
            isinstance(function, ast.Attribute)
            and function.attr == "astype"
            and len(args) == 1
            and args[0].kind == "text"
        ):
            name, args = args[0].token.text[1:-1], [self.convert(function.value)]
        else:
            self.convert(function)
            raise error_at(
                self.source,
                function,
                "a kernel cannot call this; it can call functions by their names",
            )
        return Expr("call", self.token(name, function), self.span(node), args)

    def statement(self, kind: str, node: Any, *parts: Any) -> Statement:
        begin, end = self.span(node)
        return Statement(kind, Token(kind, (begin, min(begin + len(kind), end))), *parts)

    def block(self, body: Sequence[ast.stmt], owner: Any) -> Statement:
        return self.statement("block", owner, None, None, [*map(self.convert, body)])

    def on_Pass(self, node: ast.stmt) -> Statement:
        return self.statement("expression", node)

    def on_Expr(self, node: ast.Expr) -> Statement:
        is_comment = isinstance(node.value, ast.Constant)
        return self.statement("expression", node, None if is_comment else self.convert(node.value))

    def assignment(self, node: Any, symbol: str, targets: Sequence[ast.expr]) -> Statement:
        value = self.convert(node.value)
        for target in reversed(targets):
            value = Expr(
                "assign",
                self.symbol(symbol, target, node.value),
                self.span(node),
                [self.convert(target), value],
            )
        return self.statement("expression", node, value)

    def on_Assign(self, node: ast.Assign) -> Statement:
        return self.assignment(node, "=", node.targets)

    def on_AnnAssign(self, node: ast.AnnAssign) -> Statement:
        return self.assignment(node, "=", [node.target] if node.value else [])

    def on_AugAssign(self, node: ast.AugAssign) -> Statement:
        return self.assignment(node, SYMBOLS[type(node.op)] + "=", [node.target])

    def on_If(self, node: ast.If) -> Statement:
        arms = [self.block(node.body, node), self.block(node.orelse, node)]
        return self.statement("if", node, self.convert(node.test), None, arms)

    def loop_body(self, node: ast.While | ast.For) -> Statement:
        if node.orelse:
            raise error_at(
                self.source,
                node.orelse[0],
                "a kernel's loop cannot have an else; set a flag before the break",
            )
        return self.block(node.body, node)

    def on_While(self, node: ast.While) -> Statement:
        return self.statement(
            "while",
            node,
            self.convert(node.test),
            None,
            [self.block([], node), self.loop_body(node)],
        )

    def on_For(self, node: ast.For) -> Statement:
        return self.statement(
            "for", node, self.convert(node.iter), self.convert(node.target), [self.loop_body(node)]
        )

    def on_Break(self, node: ast.Break) -> Statement:
        return self.statement("break", node)

    def on_Continue(self, node: ast.Continue) -> Statement:
        return self.statement("continue", node)

    def on_Return(self, node: ast.Return) -> Statement:
        return self.statement("return", node, self.convert(node.value))

    def assertion(self, node: ast.stmt, condition: Expr, message: str) -> Statement:
        return self.statement(
            "expression",
            node,
            self.expr("call", "assert", node, condition, self.literal(message, node)),
        )

    def on_Assert(self, node: ast.Assert) -> Statement:
        return self.assertion(node, self.convert(node.test), "the assertion failed")

    def on_Raise(self, node: ast.Raise) -> Statement:
        return self.assertion(node, self.literal(False, node), "an element raised this")


def inputs_in(value: Any) -> list[str]:
    if isinstance(value, Input):
        return [value.name]
    return [name for item in value for name in inputs_in(item)] if isinstance(value, tuple) else []


def module_of(snapshot: Snapshot) -> Module:
    names: list[str] = []
    for source in snapshot:
        names.append(source.name + "'" * sum(name.rstrip("'") == source.name for name in names))
    offsets = list(
        itertools.accumulate((len(source.text.encode()) + 1 for source in snapshot), initial=0)
    )
    functions = [
        Converter(source, offset, names).function(name)
        for name, source, offset in zip(names, snapshot, offsets, strict=False)
    ]
    return Module(
        "".join(source.text + "\n" for source in snapshot),
        [Parameter(Token(name, functions[0].name.span)) for name in inputs_in(snapshot)],
        functions[::-1],
        [
            (offset, source.file, source.first_line)
            for offset, source in zip(offsets, snapshot, strict=False)
        ],
    )
