"""SciPy's and NumPy's meanings. The conformance suite measures their accuracy."""

import math

import flopwise as fw
import ml_dtypes
import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

NAMES = "gamma gammaln digamma erfinv erfcinv ndtr ndtri log_ndtr expit logit i0 i1 j0 j1"
X = np.array(
    [-30.5, -3, -2.25, -1, -0.3, -0.0, 0, 1e-9, 0.25, 0.5, 0.999, 1, 1.5, 2, 3.7, 9, 30, np.nan]
)


@pytest.mark.parametrize("name", NAMES.split())
def test_they_agree_with_scipy(name):
    function = getattr(scipy.special, name)
    assert_allclose(fw.evaluate(f"{name}(x)", X), function(X), 1e-12)
    assert_array_equal(fw.kernel(lambda x: function(x))(X), fw.evaluate(f"{name}(x)", X))


def test_factorials_are_exact_and_xlogy_of_zero_is_zero():
    assert fw.evaluate("gamma(n + 1)", np.arange(18)).tolist() == list(
        map(math.factorial, range(18))
    )
    assert_allclose(
        fw.evaluate("xlogy(x, y)", X[:, None], X), scipy.special.xlogy(X[:, None], X), 1e-15
    )


def awkward(dtype):
    limits = np.finfo(dtype)
    sizes = [
        0,
        limits.smallest_subnormal,
        3 * limits.smallest_subnormal,
        limits.tiny,
        0.1,
        1,
        6,
        limits.max,
        np.inf,
    ]
    return np.array([*sizes, *(-size for size in sizes), np.nan], dtype)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_floats_are_taken_apart_and_put_together_exactly(device, dtype):
    if dtype == "f8" and device.startswith(("gles", "metal")):
        pytest.skip("it has no float64")
    x, n = (
        awkward(dtype),
        np.int32([-(2**31), -2000, -1074, -150, -149, -1, 0, 1, 127, 276, 2097, 2**31 - 1]),
    )
    kernel = fw.kernel(
        "m, e = frexp(x); up = ldexp(x, n); after = nextafter(x, y)", device, "reproducible"
    )
    with np.errstate(all="ignore"):
        expected = [*np.frexp(x), np.ldexp(x, n[:, None, None]), np.nextafter(x, x[:, None])]
    for got, wanted in zip(kernel(x, n[:, None, None], x[:, None]), expected, strict=True):
        assert_array_equal(got, np.broadcast_to(wanted, got.shape))
        assert got.dtype.kind == "i" or got.dtype == dtype


def test_frexp_has_each_languages_own_form():
    assert fw.evaluate("float f(float x) { int e; return frexp(x, e) + e; }", [6.0]) == 3.75
    assert (
        fw.kernel(lambda x: sum(math.frexp(x)))([6.0])
        == fw.evaluate("frexp(x)[0] + frexp(x)[1]", [6.0])
        == 3.75
    )


@pytest.mark.parametrize(
    "text",
    [
        "interp(x, xp, fp, -7)",
        "interp(x, xp[:], fp * 1, left=-7)",
        "float f(float x, const float xp[], const float fp[]) { return interp(x, xp, fp, -7); }",
        lambda x, xp, fp: np.interp(x, xp, fp, left=-7),
    ],
)
def test_interp_is_numpys(device, text):
    kernel = fw.kernel(text, device)
    x = np.float32([*np.arange(-2, 12, 0.25), np.inf, -np.inf])
    xp, fp = np.float32([0, 1, 2, 2, 6, 7, 8, 10]), np.float32([5, 3, 3, -1, 7, np.inf, 2, 4])
    for count in (1, 2, 5, 8):
        assert_array_equal(
            kernel(x, xp[:count], fp[:count]), np.interp(x, xp[:count], fp[:count], -7)
        )
    assert np.isnan(kernel(np.float32([np.nan]), xp, fp))
    for first, second in ((xp, fp[1:]), (xp[:0], fp[:0])):
        with pytest.raises(fw.RunError, match=r"one length|out of range"):
            kernel(x, first, second)


def test_bfloat16_is_stored_as_ml_dtypes_does(device):
    every = np.arange(2**16, dtype=np.uint16).view(ml_dtypes.bfloat16)
    between = (
        (np.arange(0, 2**32, 2**15 // 3, dtype=np.uint64) // 2**14 * 2**14)
        .astype(np.uint32)
        .view(np.float32)
    )
    with np.errstate(all="ignore"):
        assert_array_equal(
            fw.evaluate("float32(x)", every, device=device), every.astype("f4"), strict=True
        )
        rounded = fw.evaluate("bfloat16(x)", between, device=device)
        assert rounded.dtype == every.dtype
        assert_array_equal(rounded.astype("f4"), between.astype(every.dtype).astype("f4"))


def test_bfloat16_rounds_once_and_meets_float16_in_float32():
    one = ml_dtypes.bfloat16(1)
    assert (
        fw.evaluate("bfloat16(x)", [1 + 2**-8 + 2**-40])
        == fw.evaluate("bfloat16(1 + 2**-8 + 2**-40)")
        == 1 + 2**-7
    )
    assert fw.evaluate("x != y", np.array([one]), np.float16([1 + 2**-10]))
    assert fw.evaluate("x + y", one, np.float32([2])).tolist() == [3]
    square = np.full((3, 3), one)
    assert_array_equal(fw.matmul(square, square), np.full((3, 3), 3))
    assert_array_equal(np.asarray(fw.from_dlpack(fw.array(square, "cpu"))), square, strict=True)
