#!/usr/bin/env python3
"""Writes src/math/constants_*.fw: the math library's polynomials, split constants and tables.

Each polynomial is a weighted minimax fit, found by Lawson's reweighted least squares. Its
coefficients are rounded one at a time, lowest first, and the rest are fitted again to make up for
the rounding. Needs mpmath.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import mpmath as mp

mp.mp.prec = 400
Real = Any  # An mpmath number; mpmath has no type annotations.
GRID_POINTS = 300
LAWSON_ROUNDS = 40


@dataclass(frozen=True)
class Format:
    name: str
    precision: int
    word_bits: int
    exponent_bits: int

    def choose(self, for_float: int, for_double: int) -> int:
        return for_float if self.name == "float" else for_double


@dataclass(frozen=True)
class Fit:
    """P(x) approximates `target`, and an error in P costs `weight` times as much in the result."""

    name: str
    meaning: str
    terms: int
    low: Real
    high: Real
    target: Callable[[Real], Real]
    weight: Callable[[Real], Real]


def rounded(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


def literal(value: Real) -> str:
    mantissa, exponent = float(value).hex().split("p")
    return f"{mantissa.rstrip('0').rstrip('.')}p{exponent}"


class Problem:
    """A fit on a grid, with each column and the target scaled by the weights."""

    def __init__(self, fit: Fit) -> None:
        middle, radius = mp.mpf(fit.high + fit.low) / 2, mp.mpf(fit.high - fit.low) / 2
        xs = [middle - radius * mp.cospi(mp.mpf(i + 0.5) / GRID_POINTS) for i in range(GRID_POINTS)]
        weights = [fit.weight(x) for x in xs]
        self.columns = [
            [w * x**power for x, w in zip(xs, weights, strict=True)] for power in range(fit.terms)
        ]
        self.target = [w * fit.target(x) for x, w in zip(xs, weights, strict=True)]
        self.emphasis = [mp.mpf(1)] * GRID_POINTS

    def solve(self) -> Real:
        """One round of Lawson's method. Returns the lowest coefficient."""
        stressed = [[e * v for e, v in zip(self.emphasis, c, strict=True)] for c in self.columns]
        # The columns are powers of x, so an entry depends only on the sum of its indices.
        sums = [mp.fdot(stressed[0], column) for column in self.columns]
        sums += [mp.fdot(stressed[-1], column) for column in self.columns[1:]]
        size = len(stressed)
        normal = [sums[row : row + size] for row in range(size)]
        coefficients = list(mp.lu_solve(normal, [mp.fdot(s, self.target) for s in stressed]))
        errors = [
            abs(mp.fdot(coefficients, row) - t)
            for row, t in zip(zip(*self.columns, strict=True), self.target, strict=True)
        ]
        largest = max(errors)
        self.emphasis = [
            e * (0.01 + error / largest) for e, error in zip(self.emphasis, errors, strict=True)
        ]
        return coefficients[0]

    def fix_lowest(self, coefficient: Real) -> None:
        column = self.columns.pop(0)
        self.target = [t - coefficient * v for t, v in zip(self.target, column, strict=True)]


def polynomial(fit: Fit, fmt: Format) -> str:
    problem = Problem(fit)
    for _ in range(LAWSON_ROUNDS):
        problem.solve()
    coefficients: list[Real] = []
    for _ in range(fit.terms):
        for _ in range(LAWSON_ROUNDS // fit.terms):
            problem.solve()
        coefficients.append(rounded(problem.solve(), fmt.precision))
        problem.fix_lowest(coefficients[-1])
    error = float(mp.log(max(map(abs, problem.target)), 2))
    steps = "".join(f"    p = mad(p, x, {literal(c)});\n" for c in coefficients[-2::-1])
    return (
        f"// {fit.meaning}, within 2^{error:.1f}.\n"
        f"real {fit.name}(real x) {{\n"
        f"    real p = {literal(coefficients[-1])};\n{steps}    return p;\n}}\n"
    )


def odd(name: str, function: Callable[[Real], Real], terms: int, limit: Real) -> Fit:
    """f(r) = r + r^3 P(r^2), for |r| up to the limit."""
    return Fit(
        f"{name}_series",
        f"{name}(r) = r + r^3 P(r^2) for |r| <= {float(limit):.3f}",
        terms,
        0,
        limit**2,
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
    )


def exponential_fits(fmt: Format) -> Iterator[Fit]:
    half_ln2 = mp.ln2 / 2 * 1.005
    yield Fit(
        "exp_series",
        "expm1(r) = r + r^2 P(r) for |r| <= ln(2)/2",
        fmt.choose(5, 11),
        -half_ln2,
        half_ln2,
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.expm1(r),
    )
    yield Fit(
        "fast_exp2_series",
        "2^(r + 1) = 2 + r P(r) for |r| <= 1/2",
        fmt.choose(5, 11),
        -0.5,
        0.5,
        lambda r: (2 ** (r + 1) - 2) / r,
        lambda r: r / 2 ** (r + 1),
    )
    yield odd("sinh", mp.sinh, fmt.choose(3, 7), 1)
    yield odd("tanh", mp.tanh, fmt.choose(5, 12), 0.625)


def logarithm_fits(fmt: Format) -> Iterator[Fit]:
    largest_s = 3 - 2 * mp.sqrt(2)
    if fmt.name == "float":
        yield Fit(
            "log_series",
            "log1p(f) = f + f^2 P(f) for 1 + f between sqrt(1/2) and sqrt(2)",
            9,
            mp.sqrt(0.5) - 1,
            mp.sqrt(2) - 1,
            lambda f: (mp.log1p(f) - f) / f**2,
            lambda f: f**2 / mp.log1p(f),
        )
    else:
        yield odd("atanh", mp.atanh, 7, largest_s)
    yield Fit(
        "extended_log_series",
        "2 atanh(s) = 2s + 2/3 s^3 + s^5 P(s^2) for |s| <= 0.172",
        fmt.choose(3, 8),
        0,
        largest_s**2,
        lambda z: 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1 - z / 3) / z**2,
        lambda z: z**2 / 2,
    )
    yield Fit(
        "inverse_cbrt_guess",
        "x^(-1/3) for x between 2^-1.5 and 2^1.5",
        6,
        2**-1.5,
        2**1.5,
        lambda x: 1 / mp.cbrt(x),
        mp.cbrt,
    )


def angle_fits(fmt: Format) -> Iterator[Fit]:
    # The limits leave room for the rounding of the quotient in the range reduction.
    limit = mp.pi / 2 * (1 + 2.0 ** -fmt.choose(6, 16))
    sine = odd("sin", mp.sin, fmt.choose(5, 8), limit)
    yield replace(
        sine,
        meaning=sine.meaning.replace("P(r^2)", "(P(r^2) - 1/8)"),
        target=lambda z: sine.target(z) + 0.125,
    )
    yield odd("tan", mp.tan, fmt.choose(7, 15), mp.pi / 4 * (1 + 2.0 ** -fmt.choose(5, 16)))
    yield odd("asin", mp.asin, fmt.choose(5, 12), 0.5)
    yield odd("atan", mp.atan, fmt.choose(8, 20), 1)


def error_function_fits(fmt: Format) -> Iterator[Fit]:
    yield Fit(
        "erf_series",
        "erf(r) = r + r P(r^2) for |r| <= 1",
        fmt.choose(7, 13),
        0,
        1,
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
        lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
    )
    yield Fit(
        "erf_tail_series",
        "erf(1 + x) = 1 - exp(P(x)), up to where that rounds to 1",
        fmt.choose(7, 17),
        0,
        fmt.choose(3, 5),
        lambda x: mp.log(mp.erfc(1 + x)),
        lambda x: mp.erfc(1 + x),
    )

    def erfc_exponent(u: Real) -> Real:
        a = 1 / (u + 0.25) - 2
        return mp.log((a + 2) * mp.erfc(a)) + a * a

    yield Fit(
        "erfc_series",
        "erfc(a) = t exp(P(t - 1/4) - a^2) for t = 1 / (a + 2) and a >= 0",
        fmt.choose(11, 25),
        1 / (fmt.choose(102, 273) / 10 + 2) - 0.25,
        0.25,
        erfc_exponent,
        lambda _: 1,
    )


def erf_inverse_at(w: Real) -> Real:
    """erfinv(x), where 1 - x^2 = exp(-w)."""
    x = mp.sqrt(-mp.expm1(-w))
    return mp.findroot(lambda y: mp.log(mp.erfc(y) * (1 + x)) + w, mp.sqrt(w))


def erf_inverse_over_root(middle: int, u: Real) -> Real:
    w = middle * mp.exp(u)
    return erf_inverse_at(w) / mp.sqrt(w)


def relative(
    name: str, meaning: str, terms: int, ends: tuple[Real, Real], target: Callable[[Real], Real]
) -> Fit:
    return Fit(name, meaning, terms, *ends, target, lambda x: 1 / abs(target(x)))


def absolute(
    name: str, meaning: str, terms: int, ends: tuple[Real, Real], target: Callable[[Real], Real]
) -> Fit:
    return Fit(name, meaning, terms, *ends, target, lambda _: 1)


def inverse_error_function_fits(fmt: Format) -> Iterator[Fit]:
    yield relative(
        "erfinv_series",
        "erfinv(x) = x P(w - 5/2) for w = -log(1 - x^2) <= 5",
        fmt.choose(10, 22),
        (-2.5, 2.5),
        lambda u: erf_inverse_at(u + 2.5) / mp.sqrt(-mp.expm1(-u - 2.5)),
    )
    for name, low, middle, high, terms in (
        ("tail", 4.99, 16, 32, fmt.choose(8, 25)),
        ("far", 31.9, 128, fmt.choose(104, 745), fmt.choose(7, 18)),
    ):
        yield relative(
            f"erfinv_{name}_series",
            f"erfinv(x) = sqrt(w) P(log(w / {middle})) for the larger w up to {high}",
            terms,
            (mp.log(low / middle), mp.log(high / middle)),
            partial(erf_inverse_over_root, middle),
        )


def gamma_fits(fmt: Format) -> Iterator[Fit]:
    near_two, beyond_four, half_turn = (-0.5, 0.5), (0, 1 / 16), (0, 0.25)
    yield relative(
        "lgamma_series",
        "lgamma(2 + t) = t P(t) for |t| <= 1/2",
        fmt.choose(9, 18),
        near_two,
        lambda t: mp.loggamma(2 + t) / t,
    )
    yield absolute(
        "digamma_series",
        "digamma(2 + t) = P(t) for |t| <= 1/2",
        fmt.choose(9, 19),
        near_two,
        lambda t: mp.digamma(2 + t),
    )

    def stirling(z: Real) -> Real:
        x = 1 / mp.sqrt(z)
        return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)

    yield Fit(
        "stirling_series",
        "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x for x >= 4",
        fmt.choose(3, 9),
        *beyond_four,
        stirling,
        mp.sqrt,
    )
    yield Fit(
        "digamma_tail_series",
        "digamma(x) = log(x) - 1 / 2x - P(1 / x^2) / x^2 for x >= 4",
        fmt.choose(3, 9),
        *beyond_four,
        lambda z: -(mp.digamma(1 / mp.sqrt(z)) + mp.log(z) / 2 + mp.sqrt(z) / 2) / z,
        lambda z: z,
    )
    sinc = odd("sinc", lambda t: mp.sinpi(t) / mp.pi, fmt.choose(5, 8), 0.5)
    yield replace(sinc, meaning=sinc.meaning.replace("sinc(r)", "sin(pi r) / pi"))
    yield Fit(
        "cotangent_series",
        "pi cot(pi r) = 1 / r + r P(r^2) for |r| <= 1/2",
        fmt.choose(7, 15),
        *half_turn,
        lambda z: mp.pi * mp.cot(mp.pi * mp.sqrt(z)) / mp.sqrt(z) - 1 / z,
        mp.sqrt,
    )


def bessel_fits(fmt: Format, order: int) -> Iterator[Fit]:
    start = ("1 + x^2 P({})", "x (1/2 + x^2 P({}))")[order]

    def near_zero(function: Callable[[int, Real], Real], z: Real) -> Real:
        return (function(order, mp.sqrt(z)) / mp.sqrt(z) ** order - 0.5**order) / z

    def growth(u: Real) -> Real:
        x = 8 / (u + 0.5)
        return mp.besseli(order, x) * mp.sqrt(x) * mp.exp(-x)

    def waves(u: Real) -> Real:
        x = 4 / (u + 0.5)
        return mp.hankel1(order, x) * mp.sqrt(x) * mp.expj(-x)

    i, j, far = f"i{order}", f"j{order}", (-0.5, 0.5)
    yield relative(
        f"{i}_series",
        f"{i}(x) = {start.format('x^2')} for x <= 8",
        fmt.choose(9, 15),
        (0, 64),
        lambda z: near_zero(mp.besseli, z),
    )
    yield relative(
        f"{i}_tail_series",
        f"{i}(x) = exp(x) P(8 / x - 1/2) / sqrt(x) for x >= 8",
        fmt.choose(6, 25),
        far,
        growth,
    )
    yield relative(
        f"{j}_series",
        f"{j}(x) = {start.format('x^2 - 8')} for x <= 4",
        fmt.choose(7, 11),
        (-8, 8),
        lambda z: near_zero(mp.besselj, z + 8),
    )
    meaning = f"{j}(x) sqrt(x) has the term P(4 / x - 1/2) {{}}(x) for x >= 4"
    yield relative(
        f"{j}_cosine_series", meaning.format("cos"), fmt.choose(7, 19), far, lambda u: waves(u).real
    )
    yield relative(
        f"{j}_sine_series", meaning.format("sin"), fmt.choose(7, 19), far, lambda u: -waves(u).imag
    )


def split(value: Real, widths: list[int]) -> list[str]:
    """Parts of the given numbers of bits that add up to the value."""
    parts = []
    for bits in widths:
        part = rounded(value, bits)
        parts.append(literal(part))
        value -= part
    return parts


def constants(fmt: Format) -> Iterator[str]:
    full = fmt.precision
    yield "// X_HI + X_LO is X to twice the precision.\n"
    whole = {"PI": mp.pi, "LOG2_E": 1 / mp.ln2, "LOG10_E": 1 / mp.ln10, "TWO_THIRDS": mp.mpf(2) / 3}
    whole |= {"ROOT_HALF": mp.sqrt(0.5), "STIRLING_CONSTANT": (mp.log(2 * mp.pi) - 1) / 2}
    for name, value in whole.items():
        high, low = split(value, [full, full])
        yield f"const real {name}_HI = {high}, {name}_LO = {low};\n"
    yield "// These high parts are short, so that any exponent times one is exact.\n"
    for name, value in {"LN2": mp.ln2, "LOG10_2": mp.log10(2)}.items():
        high, low = split(value, [full - fmt.exponent_bits, full])
        yield f"const real {name}_HI = {high}, {name}_LO = {low};\n"

    yield "\n// Parts of pi whose multiples, up to the limit, can be subtracted without loss.\n"
    for directive, limit, widths in (
        ("#if HAS_FMA", fmt.choose(17, 32), [full] * 3),
        ("#else", fmt.choose(12, 25), [(full + 1) // 2] * 2 + [full]),
    ):
        parts = "".join(f"    {part},\n" for part in split(mp.pi, widths))
        yield f"{directive}\nconst real PI_PARTS_LIMIT = 0x1p{limit};\n"
        yield f"const real PI_PARTS[] = {{\n{parts}}};\n"
    yield "#endif\n"

    count = 2 ** (fmt.exponent_bits - 1) // fmt.word_bits + 4
    words = (int(mp.ldexp(1 / mp.pi, i * fmt.word_bits)) % 2**fmt.word_bits for i in range(count))
    table = "".join(f"    0x{word:0{fmt.word_bits // 4}x}u,\n" for word in words)
    yield "\n// The bits of 1/pi, starting with a word for its whole part.\n"
    yield f"const word INVERSE_PI_BITS[] = {{\n{table}}};\n"


def main() -> None:
    folder = Path(__file__).resolve().parent.parent / "src" / "math"
    for fmt in (Format("float", 24, 32, 8), Format("double", 53, 64, 11)):
        text = "// Written by scripts/derive_coefficients.py. Do not edit.\n\n"
        with mp.workprec(1400):
            text += "".join(constants(fmt))
        fits = [*exponential_fits(fmt), *logarithm_fits(fmt), *angle_fits(fmt)]
        fits += [*error_function_fits(fmt), *inverse_error_function_fits(fmt), *gamma_fits(fmt)]
        fits += [*bessel_fits(fmt, 0), *bessel_fits(fmt, 1)]
        text += "".join("\n" + polynomial(fit, fmt) for fit in fits)
        (folder / f"constants_{fmt.name}.fw").write_text(text)


if __name__ == "__main__":
    main()
