"""Complex numbers, beside NumPy."""

import itertools
import os
import random

import flopwise as fw
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

FUNCTIONS = """sqrt exp exp2 log log2 log10 sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh
    arccosh arctanh square reciprocal abs angle conj"""
PARTS = [-30, -2, -1, -0.5, -1e-20, -0.0, 0.0, 1e-6, 0.6, 0.8, 1, 1.001, 7]
GRID = np.array([complex(*parts) for parts in itertools.product(PARTS, PARTS)])


def drawn(seed, *shape):
    generator = np.random.default_rng(seed)
    return (generator.normal(size=shape) + 1j * generator.normal(size=shape)).astype(np.complex64)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("name", FUNCTIONS.split())
def test_functions_agree_with_numpy_on_both_sides_of_their_cuts(name, dtype):
    z = GRID.astype(dtype)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(z.astype(np.clongdouble))
        got = fw.evaluate(f"np.{name}(z)", z)
        assert got.dtype == getattr(np, name)(z).dtype
    is_finite = np.isfinite(expected)
    assert_array_equal(np.isfinite(got), is_finite)
    # That of exp2 grows with its argument.
    ulps = 32 if name == "exp2" else 6
    assert_allclose(
        got[is_finite], expected[is_finite], ulps * np.finfo(dtype).eps, np.finfo(dtype).tiny
    )


@pytest.mark.parametrize("name", [name for name in FUNCTIONS.split() if name != "reciprocal"])
def test_infinities_and_nans_give_c99s_values(name):
    parts = [-np.inf, -2, -0.0, 0.0, 0.5, 4, np.inf, np.nan]
    z = np.array([complex(*pair) for pair in itertools.product(parts, parts)])
    z = z[~np.isfinite(z)]
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(z) + 0j if name in ("abs", "angle") else getattr(np, name)(z)
    got = fw.evaluate(f"np.{name}(z)", z)
    # C99 leaves open the sign of a part beside a NaN.
    is_open = np.isnan(z) | np.isnan(expected)
    for part in (np.real, np.imag):
        pair = (np.where(is_open, np.abs(part(one)), part(one)) for one in (got, expected))
        assert_allclose(*pair, 1e-15)


def test_nothing_overflows_before_its_result():
    z = np.complex64([3e38 + 1e38j, 1e-38 - 3e-38j, -2e38 + 2e38j])
    for text in ("z / (z / 2)", "abs(z)", "sqrt(z)", "log(z)", "exp(89 + 0.8j + 0 * z)"):
        assert_allclose(
            fw.evaluate(text, z=z / 2), eval(text, vars(np) | {"z": z.astype(complex) / 2}), 1e-6
        )


@pytest.mark.parametrize(
    "other", ["f2", "f4", "f8", "i2", "i4", "?", "c16", 2.5, 1j, np.complex128(1)]
)
def test_types_are_numpys(other):
    z, y = drawn(0, 4), np.ones(4, other) if isinstance(other, str) else other
    assert_allclose(fw.evaluate("z * y", z, y), z * y, 1e-6, strict=True)
    if isinstance(other, str) and other != "?":
        assert fw.evaluate("y + 1j", y).dtype == (y + 1j).dtype


def random_formula(choose, depth):
    if depth == 0:
        return choose.choice(["z", "w", "x", "k", "2j", "(0.5 - 1j)", "3"])
    forms = [
        "({} + {})",
        "({} * {})",
        "({} / (2 + abs({}) + 1j))",
        "conj({})",
        "({} ** 2)",
        "exp(1j * real({}))",
        "(-{})",
    ]
    form = choose.choice(
        [*forms, "where(x > 0, {}, {})", "sqrt(1 + abs({}) + 1j * imag({}))", "({} - mean(z * {}))"]
    )
    return form.format(*(random_formula(choose, depth - 1) for _ in range(form.count("{}"))))


def test_random_formulas_agree_with_numpy_and_are_reproducible(device):
    inputs = {"z": drawn(1, 40), "w": drawn(2, 40), "x": drawn(3, 40).real, "k": 0.5 + 2j}
    for seed in range(int(os.environ.get("FLOPWISE_FORMULAS", 20 if device == "cpu" else 4))):
        text = f"f(z, w, x, k) = z + {random_formula(random.Random(seed), 3)}"
        expected = eval(text.partition("=")[2], vars(np) | inputs)
        got = fw.evaluate(text, device=device, dtype="float32", **inputs)
        assert_allclose(got, expected, 0, 1e-5 * abs(expected).max(), err_msg=text)
        exact = [
            fw.evaluate(text, device=on, precision="reproducible", dtype="float32", **inputs)
            for on in (device, "reference")
        ]
        assert exact[0].tobytes() == exact[1].tobytes(), text


@pytest.mark.parametrize(
    "text",
    [
        "z[1:] - z[:-1]",
        "z.T * 2",
        "z[i]",
        "sum(z, axis=0)",
        "var(z)",
        "std(z, axis=1)",
        "z @ z.T",
        "z.real @ z.T",
        "z ** z",
        "z == z[0]",
    ],
)
def test_whole_arrays(text):
    inputs = {"z": drawn(4, 5, 7), "i": np.array([4, 0, -1])}
    kernel = fw.kernel(text)
    assert_allclose(
        kernel(*map(inputs.get, kernel.inputs)), eval(text, vars(np) | inputs), 2e-5, strict=True
    )


def test_products(device):
    a, b = drawn(5, 2, 30, 17), drawn(6, 9, 17).T
    for left, right in (
        (a, b),
        (a.real, b),
        (a, b.imag),
        (a[0, 0], b),
        (fw.array(a, device), fw.array(b, device)),
    ):
        assert_allclose(
            np.asarray(fw.matmul(left, right, device)),
            np.asarray(left) @ np.asarray(right),
            0,
            1e-5,
            strict=True,
        )
    c = drawn(7, 2, 30, 9)
    expected = 2 * a @ b - c
    assert_allclose(fw.matmul(a, b, device, alpha=2, beta=-1, out=c), expected, 0, 2e-5)


def test_arrays_keep_their_type_on_a_device(device):
    z = drawn(8, 3, 4)
    resident = fw.array(z.astype(">c8"), device)
    assert (resident.dtype, resident.shape) == (z.dtype, z.shape)
    assert_array_equal(fw.evaluate("z.conj()", resident.T[1:]).numpy(), z.T[1:].conj(), strict=True)
    assert_array_equal(resident.imag.numpy(), z.imag)
    assert_array_equal(np.from_dlpack(resident, device="cpu"), z, strict=True)


def test_they_are_labelled_checked_and_changed_in_place():
    import pandas

    z = drawn(9, 5)
    assert_array_equal(fw.evaluate("2 * z", pandas.Series(z)).to_numpy(), 2 * z)
    assert 0 < fw.check(fw.kernel("exp(z)"), z).max_ulp < 4
    expected = z * 1j
    fw.evaluate("z * 1j", z, out=z)
    assert_array_equal(z, expected)


@pytest.mark.parametrize(
    "text",
    [
        "z < 1",
        "floor(z)",
        "max(z)",
        "float32(z)",
        "math.sin(z)",
        "z % 2",
        "float f(float z) { return z; }",
    ],
)
def test_what_would_drop_the_imaginary_part_is_refused(text):
    with pytest.raises(fw.Error, match="complex"):
        fw.evaluate(text, drawn(0, 2))
