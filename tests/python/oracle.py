"""Random formulas, and what they should give: NumPy's floats, with integers as Python's."""

import operator
import random
from dataclasses import dataclass, replace

import numpy as np

INTEGERS = [np.dtype(f"{kind}{size}") for size in (1, 2, 4, 8) for kind in "iu"]
FLOATS = [np.dtype(f"f{size}") for size in (2, 4, 8)]
BOOL, INT8, INT64, UINT64 = map(np.dtype, ("?", "i1", "i8", "u8"))
FLOAT16, FLOAT32, FLOAT64 = FLOATS
DTYPES = [BOOL, *INTEGERS, *FLOATS]
LENGTH = 37
# Where a compiler's reasoning about ranges goes wrong.
EDGES = [31, 32, 63, 64, 2**31 - 1, 2**31, -(2**31), 2**32, 2**63 - 1, 2**63, -(2**63), 2**64 - 1]


class Undefined(Exception):
    """The formula is no test: it has no meaning, or rounding could decide its result."""


@dataclass(frozen=True)
class Value:
    text: str
    #: NumPy's type for it. An integer's data are Python's, and may be beyond that.
    dtype: np.dtype
    data: np.ndarray
    is_weak: bool = False
    is_literal: bool = False
    #: An input, a cast, or a choice among those, which an output holds in its own type.
    origin: str = "computed"
    #: Where some integer on the way to it was beyond int64, so that the run may fail.
    overflows: np.ndarray | bool = False
    #: How many units in the last place a device may be off by.
    slack: int = 0
    is_product: bool = False

    @property
    def is_float(self):
        return self.dtype.kind == "f"

    def example(self):
        """What NumPy would see, for its type alone."""
        one = np.ones(1, self.dtype)
        return one.item() if self.is_weak else one

    def as_float(self, dtype):
        if self.is_float:
            return self.data.astype(dtype)
        # From Python's integers, NumPy would go by way of float64 and round twice.
        held = (np.uint64 if n >= 2**63 else np.int64 for n in self.data.flat)
        each = [
            np.array(kind(n) if -(2**63) <= n < 2**64 else float(n)).astype(dtype)
            for kind, n in zip(held, self.data.flat, strict=True)
        ]
        return np.array(each, dtype).reshape(self.data.shape)


def exact(values):
    return np.array(np.asarray(values).tolist(), object).reshape(np.shape(values))


def each(function, *arrays):
    return np.array(np.frompyfunc(function, len(arrays), 1)(*arrays), object)


def beyond(data, dtype=INT64):
    limits = np.iinfo(dtype)
    return each(lambda n: not limits.min <= n <= limits.max, data).astype(bool)


def numpy_type(function, operands):
    if all(x.is_weak for x in operands):
        return np.asarray(function(*(np.ones(1, x.dtype) for x in operands))).dtype
    return np.asarray(function(*(x.example() for x in operands))).dtype


def common_type(operands):
    dtype = np.result_type(*(x.example() for x in operands))
    return INT64 if dtype.kind == "f" and not any(x.is_float for x in operands) else dtype


def made(text, operands, dtype, data, overflows=False, **facts):
    if any(x.slack for x in operands):
        raise Undefined
    for x in operands:
        overflows = overflows | x.overflows
    is_weak = facts.pop("is_weak", all(x.is_weak for x in operands))
    is_literal = all(x.is_literal for x in operands)
    return Value(text, dtype, np.asarray(data), is_weak, is_literal, overflows=overflows, **facts)


def on_floats(text, function, operands, dtype, **facts):
    dtype = FLOAT64 if all(x.is_weak for x in operands) else max(dtype, FLOAT32)
    return made(text, operands, dtype, function(*(x.as_float(dtype) for x in operands)), **facts)


def kept_origin(result, operands, most):
    """A choice among values keeps their type, unless a plain number may not fit it."""
    strong = [x for x in operands if not x.is_weak]
    weak = [x for x in operands if x.is_weak and x.dtype != BOOL]
    if not strong or any(x.origin == "computed" for x in strong):
        return result
    if result.dtype == INT64 and any(x.origin == "count" for x in strong):
        return replace(result, origin="count")
    fits = all(x.is_literal and not beyond(x.data, result.dtype).any() for x in weak)
    # Whether a wider number could show through depends on ranges, which the oracle does not keep.
    if not fits or result.dtype == INT64 or any(x.origin == "either" for x in strong):
        return replace(result, origin="either")
    is_cast = most == "cast" and all(x.origin == "cast" for x in strong)
    return replace(result, origin="cast" if is_cast else "given")


def shifted(function):
    def shift(x, count):
        if not 0 <= count < 200:
            return function(x, 200) if count > 0 or function is operator.rshift else 0
        return function(x, count)

    return shift


# Their spellings, and what they do to Python's integers and to NumPy's floats.
ARITHMETIC = {
    "({} + {})": (operator.add, np.add),
    "({} - {})": (operator.sub, np.subtract),
    "({} * {})": (operator.mul, np.multiply),
    "({} // {})": (lambda a, b: a // b if b else 0, np.floor_divide),
    "({} % {})": (lambda a, b: a % b if b else 0, np.remainder),
    "(-{})": (operator.neg, np.negative),
    "abs({})": (abs, np.abs),
    "np.sign({})": (lambda a: (a > 0) - (a < 0), np.sign),
    "({} ** 2)": (lambda a: a**2, np.square),
    "({} ** 5)": (lambda a: a**5, None),
    "({} << {})": (shifted(operator.lshift), None),
    "({} >> {})": (shifted(operator.rshift), None),
    "(~{})": (operator.invert, None),
}
CHOICES = {
    "minimum({}, {})": (min, np.minimum),
    "max({}, {})": (max, np.maximum),
    "clip({}, {}, {})": (
        lambda x, low, high: min(max(x, low), high),
        lambda x, low, high: np.minimum(np.maximum(x, low), high),
    ),
    "floor({})": (lambda a: a, np.floor),
    "({} & {})": (operator.and_, None),
    "({} | {})": (operator.or_, None),
    "bitwise_xor({}, {})": (operator.xor, None),
}
COMPARISONS = {f"({{}} {s} {{}})": f for s, f in
               {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
                "==": operator.eq, "!=": operator.ne}.items()}  # fmt: skip
FUNCTIONS = {
    "({} / {})": np.true_divide,
    "sqrt({})": np.sqrt,
    "rint({})": np.rint,
    "copysign({}, {})": np.copysign,
    "arctan2({}, {})": np.arctan2,
    "log({})": np.log,
}
CORRECTLY_ROUNDED = (np.true_divide, np.sqrt, np.rint, np.copysign)


def has_both_zeros(arrays):
    """Of those, min and max may give either."""
    values = np.stack(np.broadcast_arrays(*arrays))
    zeros, is_negative = values == 0, np.signbit(values)
    return ((zeros & is_negative).any(axis=0) & (zeros & ~is_negative).any(axis=0)).any()


def closed(form, operands):
    on_integers, on_reals = (ARITHMETIC | CHOICES)[form]
    text = form.format(*(x.text for x in operands))
    dtype = common_type(operands)
    is_selection = form in CHOICES and on_reals is not None
    if dtype.kind == "f":
        if on_reals is None:
            raise Undefined
        if is_selection and has_both_zeros([x.as_float(max(dtype, FLOAT32)) for x in operands]):
            raise Undefined
        is_product = on_reals in (np.multiply, np.square)
        return on_floats(text, on_reals, operands, dtype, is_product=is_product)
    if dtype == BOOL and form == "(~{})":
        return made(text, operands, BOOL, each(lambda a: int(not a), operands[0].data))
    data = each(on_integers, *(x.data for x in operands))
    if dtype == BOOL and form in ARITHMETIC:
        dtype = INT64 if all(x.is_weak for x in operands) else INT8
    if dtype == BOOL or (form == "({} ** 5)" and operands[0].dtype == BOOL):
        dtype = BOOL if form in CHOICES else INT64
    if form == "({} ** 2)" and operands[0].dtype == BOOL:
        dtype = INT64
    overflows = False
    if dtype == UINT64:
        for x in operands:
            overflows = overflows | beyond(x.data, UINT64)
        if not is_selection:
            data = each(lambda n: n % 2**64, data)
    else:
        for x in (data, *(x.data for x in operands)):
            overflows = overflows | beyond(x)
        if each(lambda n: abs(n) > 2**120, data).any() and data.ndim == 0:
            raise Undefined
    result = made(text, operands, dtype, data, overflows)
    keeps_type = is_selection or (form in CHOICES and dtype != BOOL)
    return kept_origin(result, operands, "given") if keeps_type else result


def comparison(form, operands):
    dtype = common_type(operands)
    data = [x.as_float(dtype) if dtype.kind == "f" else x.data for x in operands]
    holds = exact(np.asarray(COMPARISONS[form](*data)).astype(int))
    return made(form.format(*(x.text for x in operands)), operands, BOOL, holds)


def function(form, operands):
    compute = FUNCTIONS[form]
    text = form.format(*(x.text for x in operands))
    slack = 0 if compute in CORRECTLY_ROUNDED else 8
    if compute is np.copysign and operands[1].is_float and np.isnan(operands[1].data).any():
        raise Undefined
    return on_floats(text, compute, operands, numpy_type(compute, operands), slack=slack)


def where(condition, a, b):
    text = f"where({condition.text}, {a.text}, {b.text})"
    taken = (condition.data != 0).astype(bool)
    operands, dtype = (condition, a, b), common_type((a, b))
    if dtype.kind == "f":
        real = FLOAT64 if a.is_weak and b.is_weak else max(dtype, FLOAT32)
        if dtype == FLOAT16 and all(x.is_weak or x.origin == "cast" for x in (a, b)):
            raise Undefined
        return made(text, operands, real, np.where(taken, a.as_float(real), b.as_float(real)))
    data = np.where(taken, a.data, b.data)
    result = made(text, operands, dtype, data, beyond(data, UINT64 if dtype == UINT64 else INT64))
    return result if dtype == BOOL else kept_origin(result, (a, b), "cast")


def cast(dtype, x):
    if dtype.kind == "f":
        data = x.as_float(dtype)
    elif dtype == BOOL:
        data = exact((x.data != 0).astype(int))
    else:
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        data = each(lambda n: 0 if n != n else int(min(max(n, low), high)), exact(x.data))
    result = made(f"{dtype.name}({x.text})", [x], dtype, data, is_weak=False, origin="cast")
    return replace(result, is_literal=False)


def reduction(name, x):
    if x.data.shape != (LENGTH,) or (name == "sum" and x.is_float):
        raise Undefined
    text, overflows = f"np.{name}({x.text})", np.any(x.overflows)
    x = replace(x, overflows=False, is_literal=False)
    if not x.is_float and x.dtype != UINT64:
        overflows |= beyond(x.data).any()
    if name.startswith("arg"):
        return made(text, [x], INT64, exact(getattr(np, name)(x.data)), overflows, origin="count")
    if name != "sum":
        dtype = max(x.dtype, FLOAT32) if x.is_float else x.dtype
        data = np.array(getattr(np, name)(x.data), dtype if x.is_float else object)
        result = made(text, [x], dtype, data, overflows)
        return result if x.is_float else kept_origin(result, [x], "given")
    total = sum(x.data.flat)
    if x.dtype == UINT64:
        return made(text, [x], UINT64, exact(total % 2**64), overflows)
    overflows |= beyond(exact(total))
    origin = "count" if x.dtype == BOOL else "computed"
    return made(text, [x], INT64, exact(total), overflows, origin=origin)


def draw(choose, dtype, count):
    """From the type's whole range: every size alike, with its ends and special values."""
    if dtype == BOOL:
        return np.array([choose.random() < 0.5 for _ in range(count)])
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        special = [0.0, -0.0, np.inf, -np.inf, np.nan, limits.max, limits.tiny, 0.1, -9999.9, 1, 3]
        bits = np.array(
            [choose.getrandbits(8 * dtype.itemsize) for _ in range(count)], f"u{dtype.itemsize}"
        )
        kinds = [(x, choose.choice(special), choose.uniform(-300, 300)) for x in bits.view(dtype)]
        return np.array([choose.choice(kind) for kind in kinds], dtype)
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    widest = choose.choice([8 * dtype.itemsize, choose.randint(1, 8 * dtype.itemsize)])

    def one():
        if widest == 8 * dtype.itemsize and choose.random() < 0.2:
            return choose.choice([low, low + 1, high - 1, high])
        size = choose.getrandbits(choose.randint(1, widest))
        return min(max(size * choose.choice([1, -1 if low else 1]), low), high)

    return np.array([one() for _ in range(count)], dtype)


class Formula:
    def __init__(self, seed, dtypes=DTYPES):
        self.choose = random.Random(seed)
        self.dtypes = dtypes
        with np.errstate(all="ignore"):
            while True:
                self.inputs, self.statements = {}, []
                try:
                    self.value = self.expression(self.choose.randint(1, 4))
                except (Undefined, OverflowError):
                    continue
                if self.value.data.shape == (LENGTH,) or "np." in self.value.text:
                    break
        self.text = "; ".join([*self.statements, f"y = {self.value.text}"])

    def plain_number(self):
        dtype = self.choose.choice(
            [BOOL, INT8, INT8, np.dtype("i4"), INT64, UINT64, FLOAT32, FLOAT64]
        )
        number = draw(self.choose, dtype, 1).item()
        if self.choose.random() < 0.1:
            number = self.choose.choice(EDGES)
        dtype = {bool: BOOL, int: INT64, float: FLOAT64}[type(number)]
        return number, dtype, np.array(number) if dtype == FLOAT64 else exact(int(number))

    def leaf(self):
        kind = self.choose.choice(
            ["array"] * 6 + ["literal"] * 2 + ["python", "python", "numpy", "place"]
        )
        name = f"x{len(self.inputs)}"
        if kind == "place":
            text, data = self.choose.choice([("index()", np.arange(LENGTH)), ("size()", LENGTH)])
            return Value(text, INT64, exact(data), is_weak=True)
        if kind in ("literal", "python"):
            number, dtype, data = self.plain_number()
            if kind == "literal":
                return Value(f"({number!r})", dtype, data, is_weak=True, is_literal=True)
            self.inputs[name] = number
            return Value(name, dtype, data, is_weak=True)
        dtype = self.choose.choice(self.dtypes)
        given = draw(self.choose, dtype, LENGTH)
        given = self.inputs[name] = given if kind == "array" else given[0]
        data = np.asarray(given) if dtype.kind == "f" else each(int, exact(given))
        return Value(name, dtype, data, origin="given")

    def operands(self, form, depth):
        return [
            self.expression(depth - self.choose.choice([1, 1, 2])) for _ in range(form.count("{}"))
        ]

    def expression(self, depth):
        if depth <= 0:
            return self.leaf()
        choose = self.choose
        table = choose.choice(
            [ARITHMETIC] * 6 + [CHOICES] * 2 + [COMPARISONS, FUNCTIONS, "where", "cast", "reduce"]
        )
        if table == "where":
            value = where(*self.operands("{}{}{}", depth))
        elif table == "cast":
            value = cast(choose.choice(self.dtypes), self.expression(depth - 1))
        elif table == "reduce":
            value = reduction(
                choose.choice(["sum", "sum", "min", "max", "argmax"]), self.expression(depth - 1)
            )
        else:
            form = choose.choice(list(table))
            apply = (
                comparison if table is COMPARISONS else function if table is FUNCTIONS else closed
            )
            value = apply(form, self.operands(form, depth))
        # NumPy rounds every product, and so does a formula that names it.
        if value.is_product or choose.random() < 0.1:
            name = f"_t{len(self.statements)}"
            self.statements.append(f"{name} = {value.text}")
            return replace(value, text=name, is_product=False)
        return value

    def output_types(self, has_int64=True):
        """Those that are right."""
        value = self.value
        if value.is_float:
            return [value.dtype if value.origin == "cast" else max(value.dtype, FLOAT32)]
        if value.dtype in (BOOL, UINT64) or value.origin in ("given", "cast"):
            return [value.dtype]
        if value.origin == "count" and not has_int64:
            return [np.dtype("i4"), INT64]
        # Only a number of 2^63 or more can make it so, and then only by being in every element.
        unsigned = [UINT64] if each(lambda n: n >= 2**63, value.data).all() else []
        return [INT64, *unsigned, *([value.dtype] if value.origin == "either" else [])]
