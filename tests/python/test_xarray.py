"""xarray's own arithmetic gives the expected results."""

import dask
import dask.array as da
import flopwise as fw
import numpy as np
import pytest
import xarray as xr
from xarray.testing import assert_identical

GRID = xr.DataArray(
    [[1.0, 2.0], [4.0, 8.0]], {"t": [10, 20], "s": ["u", "v"], "height": ("s", [5, 6])}, ("t", "s")
)
BY_T = xr.DataArray([3.0, 5.0], {"t": [20, 10]})
BY_S = xr.DataArray([3.0, 5.0], {"s": ["v", "w"]})
BARE = xr.DataArray([[1.0, 2.0], [4.0, 8.0]], dims=("t", "s"))
DOT = "double f(dvec2 a, dvec2 b) { return dot(a, b); }"
SHIFT = "double f(double x, const double t[][]) { return x + clamped(t, index(0) + 1, index(1)); }"


@pytest.fixture(params=["in memory", "lazy"])
def backed(request):
    return (lambda x: x.chunk(1)) if request.param == "lazy" else (lambda x: x)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (GRID, GRID.T),
        (BARE, BARE.T),
        (GRID, BY_T),
        (BY_S, GRID),
        (BY_T, BY_S),
        (GRID.rename("same"), GRID[::-1].rename("same")),
        (GRID[0], GRID[1]),
        (GRID, GRID[0, 0]),
        (GRID, GRID.assign_coords(height=("s", [7, 8]))),
        (GRID.stack(n=("t", "s")), GRID.stack(n=("t", "s"))[::-1]),
        (GRID, np.array([1.0, 2.0])),
        (GRID.variable, GRID.variable.T),
    ],
)
def test_inputs_are_paired_as_xarray_pairs_them(a, b, backed):
    got = fw.evaluate("a - b", backed(a), b)
    assert (got.chunks is None) == (backed(a).chunks is None)
    assert_identical(got.compute(), a - b)


def test_xarrays_option_sets_the_join():
    with xr.set_options(arithmetic_join="outer"):
        assert_identical(fw.evaluate("a + b", GRID, BY_S), GRID + BY_S)
    with xr.set_options(arithmetic_join="exact"), pytest.raises(fw.ArgumentError, match="align"):
        fw.evaluate("a + b", GRID, BY_S)


@pytest.mark.parametrize(
    ("text", "others", "expected"),
    [
        ("sum(x)", [], GRID.sum()),
        ("sum(x, axis=0)", [], GRID.sum("t")),
        ("sum(x, axis=1, keepdims=True)", [], GRID.sum("s", keepdims=True)),
        ("x - mean(x, axis=0)", [], GRID - GRID.mean("t")),
        ("x - max(x, axis=1, keepdims=True)", [], GRID - GRID.max("s")),
        ("sum(x * w, axis=0) / sum(w)", [BY_T], (GRID * BY_T).sum("t") / 8),
        ("sum(x, axis=1) + w", [BY_T], GRID.sum("s") + BY_T),
        ("x - mean(w)", [BY_S], GRID - 4),
        ("sum(x, axis=0) + sum(w, axis=1)", [GRID.T], 2 * GRID.sum("t")),
    ],
)
def test_reductions(text, others, expected, backed):
    assert_identical(fw.evaluate(text, backed(GRID), *others).compute(), expected)


def test_each_output_has_its_own_dimensions(backed):
    y, twice, total = fw.evaluate("y = x * w; twice = 2 * w; total = sum(x)", backed(GRID), BY_T)
    assert_identical(y.compute(), (GRID * BY_T).rename("y"))
    assert_identical(twice.compute(), (2 * BY_T.sel(t=GRID.t)).rename("twice"))
    assert_identical(total.compute(), GRID.sum().rename("total"))


def test_nothing_is_computed_until_it_is_asked_for():
    def fail():
        raise AssertionError

    x = xr.DataArray(
        da.from_delayed(dask.delayed(fail)(), (1 << 20, 1 << 20), "f4"), dims=("t", "s")
    )
    assert fw.evaluate("a - b + mean(a)", x, x.T).dims == x.dims


def test_components_and_whole_arrays():
    assert_identical(fw.evaluate(DOT, GRID, GRID[::-1, ::-1].T), (GRID * GRID).sum("s"))
    swapped = fw.evaluate("void f(dvec2 a, out dvec2 y) { y = a.yx; }", GRID)
    assert swapped.dims == ("t", "y_component")
    assert swapped.sel(t=20).values.tolist() == [8, 4]
    assert_identical(fw.evaluate(SHIFT, GRID, GRID), GRID + GRID.values[1])


def test_matmul():
    other = GRID.rename(t="k")[:, ::-1]
    batch = xr.concat([GRID, 2 * GRID], "n")
    for a, b in [
        (GRID, other),
        (GRID, other.T),
        (GRID, BY_S),
        (BY_T, GRID),
        (batch, other),
        (batch, batch.rename(t="k").T),
        (batch, BY_S),
    ]:
        assert_identical(fw.matmul(a, b), xr.dot(a, b, dim=a.dims[-1]))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fw.evaluate("x - mean(x, axis=1)", GRID), "'s' and 't' would be paired"),
        (lambda: fw.evaluate("y = a + b; z = sum(b, axis=0)", GRID, GRID.T), "reduces axis 0"),
        (lambda: fw.evaluate("y = a + b; z = argmax(b)", GRID, GRID.T), "counts along"),
        (lambda: fw.evaluate("a + b - mean(b)", GRID, BY_S), "needs the labels that 'b' has"),
        (lambda: fw.evaluate("a + b", BARE, BARE[:1]), "cannot align 'a' and 'b'"),
        (lambda: fw.evaluate("a + b + c", GRID, GRID.T, np.eye(2)), "'c' has no labels"),
        (lambda: fw.evaluate("a + b + c", GRID, BY_T, BARE), "'c' has no labels"),
        (lambda: fw.evaluate("a + b", BY_T, np.eye(2)), "has no name"),
        (lambda: fw.evaluate(SHIFT, BARE, BARE.T), "indexes 't'"),
        (lambda: fw.evaluate(SHIFT, GRID, GRID[::-1]), "indexes 't'"),
        (lambda: fw.evaluate("double f(dvec2 a, double b) { return b; }", GRID, GRID[0]), "'s'"),
        (lambda: fw.evaluate("a", GRID, out=GRID), "only be an input"),
        (lambda: fw.evaluate("a", GRID.chunk(), out=np.eye(2)), "lazy"),
        (lambda: fw.evaluate("a", GRID.to_dataset(name="v")), "Dataset"),
        (
            lambda: fw.evaluate("a + b", BY_T, BY_T.to_series()),
            "'a' is of xarray and 'b' of pandas",
        ),
        (lambda: fw.evaluate("a + b", BY_T.to_series(), da.ones(2)), "lazy"),
        (lambda: fw.matmul(GRID, GRID.T), "rename"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(fw.ArgumentError, match=cause):
        call()
