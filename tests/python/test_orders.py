"""Scans, sorts, selections and sums by key in formulas, beside NumPy."""

import itertools
import os
import re
import runpy
from pathlib import Path

import flopwise as fw
import numpy as np
import pytest

RANDOM = np.random.default_rng(27)
SPECIAL = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1e-42, -1e-42, 1, -1], np.float32)
NAMES = {name: getattr(np, name) for name in dir(np) if not name.startswith("_")} | {"np": np}


def whole(*shape, low=-9, high=10, dtype=np.float32):
    return RANDOM.integers(low, high, shape).astype(dtype)


def agrees(text, device="cpu", expected=None, rtol=0, **inputs):
    got = fw.evaluate(text, device=device, **inputs)
    if expected is None:
        with np.errstate(all="ignore"):
            expected = eval(text, NAMES, inputs)
    np.testing.assert_allclose(got, expected, rtol=rtol, atol=0, strict=True, err_msg=text)
    return got


@pytest.fixture
def scatters(device):
    if device.startswith("gles"):
        pytest.skip("the device cannot scatter")


@pytest.mark.parametrize("length", [0, 1, 5, 33, 257, 4099, 70001])
def test_cumsum_of_any_length(device, length):
    agrees("cumsum(x*x) - x", device, x=whole(length))


@pytest.mark.parametrize("shape", [(700, 3), (3, 700), (300, 40), (5, 7, 130), (0, 3), (3, 0)])
@pytest.mark.parametrize("axis", [0, -1, None])
def test_cumsum_along_any_axis(shape, axis):
    x = whole(*shape)
    for view in (x, x.T, x[::-1, ::2]):
        agrees(f"cumsum(x, axis={axis})", x=view)


def test_scans_of_views_and_of_each_other(device):
    x = whole(37, 150, low=0, high=3)
    agrees("cumsum(cumsum(x, axis=0), axis=1)", device, x=x)
    agrees("cumsum(x[::-1, 1:].T) + y", device, x=x, y=whole(37 * 149))
    agrees("x.cumsum(axis=1)[:, 9:] - x.cumsum(axis=1)[:, :-9]", device, x=x)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_scans_are_no_less_accurate_than_numpys(dtype):
    for name, x in {
        "cumsum": RANDOM.normal(1, 3, 300_000),
        "cumprod": RANDOM.normal(1, 1e-3, 300_000),
    }.items():
        x = x.astype(dtype)
        truth = getattr(np, name)(x.astype(np.longdouble))
        error = np.abs(fw.evaluate(f"{name}(x)", x) / truth - 1).max()
        assert error <= min(4 * np.finfo(dtype).eps, np.abs(getattr(np, name)(x) / truth - 1).max())


def test_scans_keep_nan_infinity_and_the_sign_of_zero():
    assert np.signbit(fw.evaluate("cumsum(x)", np.full(600, -0.0))).all()
    for special in (np.inf, np.nan):
        x = np.ones(5000)
        x[2000] = special
        agrees("cumsum(x)", x=x)
        agrees("cumprod(-x)", x=x)


def test_a_product_does_not_overflow_for_being_regrouped(device):
    assert agrees("prod(x)", device, x=np.arange(3000, dtype=np.float32)) == 0
    x = np.float32([2.0**-100] + [1] * 700 + [2.0**100] * 2)
    agrees("cumprod(x)", device, x=x)
    agrees("prod(x, axis=1)", device, x=np.ones((3, 0), np.float32))


def test_integers_are_exact_or_fail():
    agrees("cumsum(x)", x=np.full(1000, 255, np.uint8), expected=np.arange(1, 1001) * 255)
    agrees("cumsum(x)", x=np.array([2**62, 1, -(2**62), 7]))
    agrees("prod(x, axis=(0, 2), keepdims=True)", x=whole(3, 4, 5, low=1, high=4, dtype=np.int32))
    for text in ("cumsum(x)", "prod(x)", "cumprod(x)"):
        with pytest.raises(fw.RunError, match="overflows int64"):
            fw.evaluate(text, np.array([2**62, 2**62, 3]))


@pytest.mark.parametrize(
    "name", ["any", "all", "count_nonzero", "nansum", "nanmean", "nanmin", "nanmax", "median"]
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_further_reductions(name):
    x = whole(4, 5, 6, low=0, high=3)
    x[0, 0], x[1, 1, 1], x[2, 2] = np.nan, np.nan, 0
    for options in ("", ", axis=-1", ", axis=(0, 2), keepdims=True"):
        agrees(f"{name}(x{options})", x=x, rtol=1e-6)
    agrees(f"{name}(x, axis=0)", x=whole(6, 5, dtype=np.int64))


@pytest.mark.parametrize("shape", [(1,), (8,), (300, 5), (7, 100), (2, 4000)])
def test_sorts_are_stable_to_the_bit(device, shape):
    x = np.where(RANDOM.random(shape) < 0.5, RANDOM.choice(SPECIAL, shape), whole(*shape))
    got = fw.evaluate("sort(x)", x, device=device)
    assert got.tobytes() == np.sort(x, kind="stable").tobytes()
    agrees("argsort(x)", device, x=x, expected=np.argsort(x, kind="stable"))


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"])
def test_sorts_of_every_type(dtype):
    for length in (100, 150_000):
        x = np.frombuffer(RANDOM.bytes(length * np.dtype(dtype).itemsize), dtype).copy()
        x = x.view("u1") > 100 if dtype == "?" else x
        x[::3] = x[1]
        np.testing.assert_array_equal(fw.evaluate("sort(x)", x), np.sort(x))
        agrees("argsort(x)", x=x, expected=np.argsort(x, kind="stable"))


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "u8"])
def test_many_short_rows_sort_together(dtype):
    for length in (*range(1, 35), 100, 255, 256, 257, 511, 512, 513):
        x = whole(length, 37, low=-99, high=99, dtype=np.int64).astype(dtype).T
        if dtype[0] == "f":
            x[::2] = RANDOM.choice(SPECIAL, x[::2].shape)
        assert fw.evaluate("sort(x)", x).tobytes() == np.sort(x, kind="stable").tobytes()
        agrees("argsort(x)", x=x, expected=np.argsort(x, kind="stable"))


def test_a_long_sort_keeps_the_order_of_zeros_and_nans():
    x = RANDOM.choice(SPECIAL, 200_000)
    assert fw.evaluate("sort(x)", x).tobytes() == np.sort(x, kind="stable").tobytes()


@pytest.mark.parametrize("axis", [0, 1, -1, None])
def test_sorts_along_any_axis(device, axis):
    x = whole(6, 40, 9)[::-1, ::2]
    agrees(f"sort(2*x, axis={axis})", device, x=x)
    agrees(f"argsort(x, axis={axis}, kind='stable')", device, x=x)


def test_times_sort_with_nat_last():
    t = np.array(["2020-01-02", "NaT", "1960-05-05", "2020-01-02"], "M8[D]")
    np.testing.assert_array_equal(fw.evaluate("sort(t)", t), np.sort(t))
    np.testing.assert_array_equal(fw.evaluate("t[~isnat(t)]", t), t[~np.isnat(t)])


def test_quantiles(device):
    x = whole(9, 50, high=100)
    agrees("quantile(x, 0.3)", device, x=x, rtol=1e-6)
    agrees("percentile(x, q, axis=1, keepdims=True)", device, x=x, q=100, rtol=1e-6)
    agrees("median(x, axis=0)", device, x=x)


def test_quantiles_by_an_array_come_first():
    x, q = RANDOM.normal(size=(4, 50, 3)), np.array([0, 0.25, 0.9, 1])
    for options in ("", ", axis=1", ", axis=(0, 2), keepdims=True"):
        agrees(f"quantile(x, q{options})", x=x, q=q, rtol=1e-14)


@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(device, side):
    a = np.sort(np.append(whole(50), np.float32([np.nan] * 2)))
    v = np.append(whole(99, low=-12, high=12), np.float32([np.nan]))
    for table in (a, a[:1], a[:0]):
        agrees(f"searchsorted(a, v, side={side!r})", device, a=table, v=v.reshape(4, 25))


@pytest.mark.parametrize("length", [0, 1, 100, 4099, 70001])
def test_selections_keep_their_order(device, scatters, length):
    x = whole(length)
    for bound in (-100, 0, 8, 100):
        agrees("x[x > bound]", device, x=x, bound=bound)


def test_selections_of_rows_and_of_views(device, scatters):
    x = whole(90, 3)
    agrees("x[x[:, 0] > 0]", device, x=x)
    agrees("x.T[m]", device, x=x, m=x.T > 0)
    agrees("x[m]", device, x=x[:, :0], m=x[:, 0] > 0)
    agrees("sum(x[x > 0][1:] * y[x > 0][:-1])", device, x=x, y=x + 1)
    agrees("x[x > 0][x[x > 0] < mean(x[x > 0])] + 1", device, x=x)
    agrees("x[exp(sin(x)) * cos(x) > 0.5]", device, x=x)


def launches_with(text, name, device="cpu", **inputs):
    launches = fw.kernel(text, device).explain(**inputs).split("launch:")
    return sum(f" {name}: " in launch for launch in launches)


@pytest.mark.parametrize(
    "text", ["cumsum(x*x)", "cumsum(x, axis=1) - x", "cumprod(x)", "x[exp(sin(x)) * cos(x) > 0.5]"]
)
def test_the_cpu_reads_its_input_once(text):
    x = RANDOM.choice(np.float32([-1, 1, 1]), (3, 70001))
    for view in (x, x[::-1, ::-3], x[:, 1:]):
        agrees(text, x=view)
        assert launches_with(text, "x", x=view) == 1


@pytest.mark.parametrize("dtype", ["u1", "i4", "f4", "f8"])
def test_scans_across_the_ends_of_runs_tiles_and_stretches(dtype):
    x = whole(50_000, low=0, dtype=dtype)
    for length in (257, 319, 320, 321, 2560, 16319, 16320, 16321, 16384, 32641, 50_000):
        expected = np.cumsum(x[:length], dtype=dtype if dtype[0] == "f" else np.int64)
        agrees("cumsum(x)", x=x[:length], expected=expected)


def test_a_costly_mask_is_stored_rather_than_repeated():
    def stores_mask(text, x):
        agrees(text, x=x)
        first = fw.kernel(text, "cpu").explain(x).split("launch:")[1]
        return "indexed" not in first

    x = whole(60, 3000)
    assert stores_mask("x[exp(sin(x[:, 0])) > 1.5]", x)
    assert stores_mask("x[exp(sin(x)) > 1.5]", x[:, :100])
    assert not stores_mask("x[x > 0]", x[:, :100])
    assert not stores_mask("x[exp(sin(x)) > 1.5]", x)


def test_scans_and_selections_of_the_most_axes():
    x = whole(*[3] * 7, 300)[*[slice(2)] * 7]
    agrees("cumsum(x)", x=x)
    agrees("x[x > 0]", x=x)


def test_a_scan_may_write_over_its_input():
    x = whole(200_000)
    expected = np.cumsum(x * x) - x
    fw.kernel("cumsum(x*x) - x", "cpu")(x[:150_000], out=x[:150_000])
    np.testing.assert_array_equal(x[:150_000], expected[:150_000])


@pytest.mark.parametrize("text", ["cumsum(x*x)", "x[x*x > 0]", "x[x > 0] * x[x > 0]"])
def test_a_fault_in_one_stretch_ends_the_others(device, scatters, text):
    x = np.ones(3000 if device == "reference" else 300_000, np.int64)
    x[len(x) // 3] = 2**40
    with pytest.raises(fw.RunError, match="overflows"):
        fw.evaluate(text, x, device=device)


@pytest.mark.parametrize(
    "text",
    [
        "2 * x[x > 0] + 1",
        "sqrt(x[x > 0]) - max(x)",
        "x[x > 0] * y[x > 0]",
        "x[x[:, 0] > 0] * w",
        "x[x > 0] > 4",
        "float16(x[x > 0])",
        "x[x > 0][x[x > 0] > 1] / 4",
    ],
)
def test_a_selection_stores_the_map_that_follows_it(text):
    every = {"x": whole(900, 3), "y": whole(900, 3), "w": whole(3)}
    inputs = {name: every[name] for name in fw.kernel(text).inputs}
    agrees(text, expected=eval(text, NAMES | {"max": np.max}, every), **inputs)
    # All that follows the selection's own launch is its count.
    last = fw.kernel(text, "cpu").explain(**inputs).split("launch:")[-1]
    assert re.findall(r"output: .*: (\w+),", last) == ["int32"]


def test_a_map_after_a_selection_sees_only_what_is_kept(device, scatters):
    x = whole(5000, dtype=np.int64)
    x[::7] = 2**62
    agrees("x[x < 99] * 4", device, x=x)
    np.testing.assert_array_equal(
        fw.evaluate("_k = x[x < 99]; a = _k + 1; b = _k - x[1]; c = _k", x, device=device),
        x[x < 99] + np.array([[1], [-x[1]], [0]]),
    )


def test_a_map_after_a_selection_broadcasts_with_what_is_kept():
    x, m = whole(3, 3), np.array([True, False, True])
    agrees("x[m] + y[m][:, None]", x=x, m=m, y=whole(3))
    agrees("y[m] + z[m]", y=whole(3), m=m, z=whole(3, 1))
    agrees("y[m] * z", y=whole(3), m=m, z=whole(2))
    agrees("y[m] * z", y=whole(3), m=m, z=whole(4, 1))
    agrees("z[m] * y", z=whole(3, 1), m=m, y=whole(3))
    agrees("y[m] + y[~m]", y=whole(3), m=m)
    with pytest.raises(fw.ArgumentError, match="broadcast"):
        fw.evaluate("x[m] + y[m]", x, m, whole(3))


def test_selections_of_other_types():
    m = RANDOM.random(500) < 0.4
    for dtype in ["?", "u1", "i2", "i8", "f8", "c8", "c16"]:
        agrees("x[m]", x=whole(500, low=0, dtype=dtype), m=m)


@pytest.mark.parametrize("dtype", ["i1", "f4", "f8"])
def test_selections_across_the_ends_of_registers_rows_and_stretches(dtype):
    for length in (7, 8, 9, 15, 16, 17, 33, 2047, 2048, 16383, 16384, 16385, 32801):
        x = whole(3, length + 2, dtype=dtype)
        for view in (x[0, :length], x[1, ::-1], x[2, ::3], x[:, 1:-1]):
            agrees("x[x > 0]", x=view)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_a_selection_writes_nothing_past_its_output(dtype):
    x = np.arange(1000, dtype=dtype)
    room = np.full(40, -1, dtype)
    fw.kernel("x[x % 50 == 0]", "cpu")(x, out=room[:20])
    np.testing.assert_array_equal(room, [*x[::50], *[-1] * 20])


def test_index_and_shape_are_those_of_the_inputs():
    x = whole(50)
    kept, every = fw.evaluate("a = index()[x > 0]; b = index() + size() + sum(a)", x)
    np.testing.assert_array_equal(kept, np.flatnonzero(x > 0))
    np.testing.assert_array_equal(every, np.arange(50) + 50 + kept.sum())
    r = fw.evaluate("random_uniform(1, 0)", shape=999)
    np.testing.assert_array_equal(
        fw.evaluate("_r = random_uniform(1, 0); _r[_r > 0.5]", shape=999), r[r > 0.5]
    )


def test_a_selection_fills_an_output_of_its_own_length():
    kernel, x = fw.kernel("x[x > 0]"), np.array([1.0, -1, 2])
    np.testing.assert_array_equal(kernel(x, out=np.empty(2)), [1, 2])
    with pytest.raises(fw.ArgumentError, match=r"all \(2,\) elements"):
        kernel(x, out=np.empty(3))


def test_nonzero_and_unique(device, scatters):
    x = whole(20, 30, low=0, high=5)
    x[3, :2] = np.nan
    np.testing.assert_array_equal(fw.evaluate("i, j = nonzero(x)", x, device=device), np.nonzero(x))
    agrees("flatnonzero(x > 2)", device, x=x)
    agrees("unique(x)", device, x=x)
    agrees("unique(x)", device, x=x[:0])


def test_sums_by_key(device, scatters):
    k, w = whole(3000, low=0, high=40, dtype=np.int32), whole(3000)
    agrees("bincount(k)", device, k=k)
    agrees("bincount(k, weights=w, minlength=50) / 2", device, k=k, w=w)
    agrees("bincount(k, minlength=n)", device, k=k[:0], n=2)
    a = whole(40)
    expected = a.copy()
    np.add.at(expected, k - 20, w)
    agrees("np.add.at(a, k - 20, w)", device, expected, a=a, k=k, w=w)


def test_reproducible_sums_by_key_have_one_order(device):
    k, w = whole(500, low=0, high=9, dtype=np.int32), RANDOM.normal(size=500).astype(np.float32)

    def run(where):
        a = np.zeros(10, np.float32)
        return fw.evaluate("add.at(a, k, w)", a, k, w, device=where, precision="reproducible")

    assert run(device).tobytes() == run("reference").tobytes()
    np.testing.assert_allclose(run(device), np.bincount(k, w, 10), rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_reduceat(device, dtype):
    x, starts = whole(30, 20, dtype=dtype), np.int32([0, 4, 4, 19, 2, 11])
    for axis in (0, -1):
        agrees(f"np.add.reduceat(x, i, axis={axis})", device, x=x, i=starts)


@pytest.mark.parametrize(
    "options", ["", ", 7", ", bins=30, range=(-1, 2)", ", e", ", 4, weights=w"]
)
def test_histograms(options):
    x = np.round(RANDOM.normal(size=(40, 50)), 1)
    inputs = {"e": np.array([-3, -0.5, -0.5, 0, 0.1, 2]), "w": whole(40, 50, dtype=float)}
    inputs = {"x": x} | {name: value for name, value in inputs.items() if options.endswith(name)}
    got = fw.evaluate(f"counts, edges = histogram(x{options})", **inputs)
    for own, expected in zip(got, eval(f"histogram(x{options})", NAMES, inputs), strict=True):
        np.testing.assert_array_equal(own, expected, strict=True)


def test_a_histogram_alone_is_its_counts(device, scatters):
    for x in (whole(999), np.ones(5, np.float32)):
        agrees("histogram(x, 6)", device, np.histogram(x, 6)[0], x=x)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x[m[1:]]", r"a mask of shape \(3,\) does not fit an array of shape \(4, 2\)"),
        ("x[m, 0]", "use flatnonzero"),
        ("cumsum(x, axis=2)", "takes axis 2"),
        ("cumsum(x, axis=(0, 1))", "one axis"),
        ("sort(x, axis=(0, 1))", "one axis"),
        ("sort(x, order=1)", "has no 'order'"),
        ("median(x[:0])", "no median of nothing"),
        ("quantile(x, 1.5)", "from 0 to 1"),
        ("quantile(x)", "needs 'q'"),
        ("searchsorted(x, 1)", "one axis"),
        ("searchsorted(x[0], 1, side='up')", "'left' or 'right'"),
        ("bincount(int32(x[0]) - 9)", "each key must be from 0"),
        ("bincount(x[0] / 2)", "needs integers"),
        ("add.at(x[0], int32(x) + 2, 1)", "index out of range"),
        ("add.reduceat(x, int32(x[0]) + 4)", "index out of range"),
        ("histogram(x, 0)", "at least one bin"),
        ("histogram(x / 0)", "must be finite"),
        ("histogram(x, -x[0])", "must rise"),
        ("h = histogram(x); h[0]", "name each"),
        ("nonzero(x)", "one axis"),
        ("_sort(x, 0)", "unknown function"),
    ],
)
def test_mistakes_are_named(text, message):
    inputs = {"x": np.arange(8.0).reshape(4, 2), "m": np.ones(4, bool)}
    with pytest.raises(fw.Error, match=message):
        kernel = fw.kernel(text)
        kernel(*(inputs[name] for name in kernel.inputs))


def test_opengl_es_refuses_the_rest_by_name():
    if not any(device.backend == "gles" for device in fw.devices()):
        pytest.skip("there is no OpenGL ES")
    for text in ("x[x > 0]", "bincount(int32(x))"):
        with pytest.raises(fw.DeviceError, match="cannot scatter") as caught:
            fw.evaluate(text, np.ones(3, np.float32), device="gles")
        assert text in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        "cumsum(x, axis=0)",
        "prod(x)",
        "sort(x) / 3",
        "sqrt(x[x > 1])",
        "x[x > 1] - (2*x)[x > 1]",
        "histogram(x, 5, weights=x)",
        "median(x, axis=1)",
    ],
)
def test_they_can_be_checked_explained_and_emitted(text):
    kernel, x = fw.kernel(text), RANDOM.uniform(0.9, 1.1, (5, 300)).astype(np.float32)
    assert fw.check(kernel, x).max_ulp <= 1
    assert "launch:" in kernel.explain(x)
    assert "flopwise_kernel" in kernel.emit("cuda")


def affine(a1, b1, a2, b2):
    return a1 * a2, b1 * a2 + b2


def test_a_scan_need_not_commute(device):
    a, b = RANDOM.choice(np.float32([-1, 1]), (3, 5000)), whole(3, 5000)
    expected = list(
        zip(
            *itertools.accumulate(zip(a.T, b.T, strict=True), lambda p, q: affine(*p, *q)),
            strict=True,
        )
    )
    kernel = fw.kernel(affine, device)
    np.testing.assert_array_equal(fw.scan(kernel, (a, b), axis=1), np.swapaxes(expected, 1, 2))
    np.testing.assert_array_equal(fw.reduce(kernel, (a.T, b.T)), np.array(expected)[:, -1])


def test_a_reduction_starts_from_initial():
    x = np.array([[4, 6], [10, 9], [8, 3]])
    later = fw.kernel("f(a, b) = 0*a + b")
    np.testing.assert_array_equal(fw.reduce(later, x, initial=7), [8, 3])
    np.testing.assert_array_equal(fw.reduce(later, x[:0], initial=7), [7, 7])
    assert fw.reduce(lambda a, b: a + b, x, axis=None, initial=100) == 140
    with pytest.raises(fw.ArgumentError, match="without initial="):
        fw.reduce(later, x[:0])


def test_a_combiner_may_loop_fail_and_capture():
    def gcd(a, b):
        while b:
            a, b = b, a % b
        return a

    x = 6 * whole(900, low=1, high=99, dtype=np.int64)
    np.testing.assert_array_equal(fw.scan(gcd, x), np.gcd.accumulate(x))
    with pytest.raises(fw.RunError, match="overflows"):
        fw.reduce("a * b", x)
    for modulus in (7, 11):
        got = fw.scan(lambda a, b: (a + b) % modulus, x % modulus)  # noqa: B023
        np.testing.assert_array_equal(got, np.cumsum(x) % modulus)
    np.testing.assert_array_equal(fw.scan("a + b", np.full(3, 200, np.uint8)), [200, 400, 600])
    with pytest.raises(fw.ArgumentError, match="must take 4 values and give 2"):
        fw.scan(gcd, (x, x))


def test_scans_and_selections_run_on_dask():
    da = pytest.importorskip("dask.array")
    x = whole(40, 6, low=1, high=4)
    for text in (
        "cumsum(x*x, axis=0) - x",
        "cumsum(x)",
        "prod(x, axis=1)",
        "2*x[x > 1]",
        "mean(x[x[:, 0] > 1], axis=0)",
    ):
        lazy = fw.evaluate(text, da.from_array(x, (7, 4)))
        assert isinstance(lazy, da.Array)
        np.testing.assert_allclose(
            lazy.compute(), eval(text, NAMES, {"x": x}), rtol=1e-6, strict=True
        )
    with pytest.raises(fw.ArgumentError, match=r"'sort\(x\)' cannot run block by block"):
        fw.evaluate("sort(x)", da.from_array(x))


def test_the_example():
    example = runpy.run_path(Path(__file__).parents[2] / "examples/series.py")
    x, key = RANDOM.normal(size=3000), whole(3000, low=0, dtype=int)
    expected = list(itertools.accumulate(x, lambda y, new: 0.9 * y + 0.1 * new, initial=0))[1:]
    np.testing.assert_allclose(example["moving_average"](x, 0.1), expected, atol=1e-14)
    for window in (1, 500):
        expected = np.convolve(x, np.full(window, 1 / window), "valid")
        np.testing.assert_allclose(example["rolling_mean"](x, window), expected, atol=1e-13)
    np.testing.assert_allclose(
        example["means_by_key"](key, x), [x[key == k].mean() for k in range(10)]
    )


@pytest.mark.parametrize(
    ("dtype", "shape"), [("i4", (2, 131_101)), ("u1", (131_072,)), ("f8", (1_050_001,))]
)
def test_long_rows_sort_on_a_gpu(device, scatters, dtype, shape):
    if device == "reference" or (dtype == "f8" and not os.environ.get("FLOPWISE_THOROUGH")):
        pytest.skip("it takes long")
    x = np.frombuffer(RANDOM.bytes(np.prod(shape) * np.dtype(dtype).itemsize), dtype).copy()
    x[::3] = x[1]
    x = x.reshape(shape[::-1]).T
    assert fw.evaluate("sort(x)", x, device=device).tobytes() == np.sort(x, kind="stable").tobytes()
    agrees("argsort(x)", device, x=x, expected=np.argsort(x, kind="stable"))
