"""Polars and Arrow."""

import flopwise as fw
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from polars.testing import assert_frame_equal, assert_series_equal

TABLE = pl.DataFrame({"u": [1.0, 4.0], "v": [2.0, 8.0]})
GAPPED = pl.Series("g", [1.0, None])


def test_polars_own_arithmetic_agrees():
    assert_series_equal(fw.evaluate("a - b", GAPPED, TABLE["v"]), GAPPED - TABLE["v"])
    for other in (TABLE * 3, TABLE["u"], GAPPED, 2.0):
        assert_frame_equal(fw.evaluate("a - b", TABLE, other), TABLE - other)
    assert_frame_equal(fw.evaluate("sum(x, axis=0)", TABLE), TABLE.sum())
    assert_frame_equal(
        fw.evaluate("x - mean(x, axis=0)", TABLE), TABLE.select(pl.all() - pl.all().mean())
    )
    assert_series_equal(fw.evaluate("u = sum(x, axis=1)", TABLE), TABLE.sum_horizontal().alias("u"))
    assert fw.evaluate("sum(x)", TABLE) == 15


def test_a_nan_is_not_a_null():
    y, is_nan = fw.evaluate("y = sqrt(x); is_nan = isnan(y)", pl.Series([-1.0, None, 4.0]))
    assert_series_equal(y, pl.Series("y", [np.nan, None, 2.0]))
    assert_series_equal(is_nan, pl.Series("is_nan", [True, None, False]))


def test_a_kernel_in_a_lazy_query():
    doubled = pl.col("g").map_batches(lambda x: fw.evaluate("2 * x", x), pl.Float64)
    assert_series_equal(GAPPED.to_frame().lazy().select(doubled).collect()["g"], 2 * GAPPED)


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("bool", [True, None, False, True] * 5),
        ("long", [2**62 + 1, None, -3, 4] * 5),
        ("double", [0.5, None, -3.0, 4.0] * 5),
        ("double", [0.5, 1.0, -3.0, 4.0] * 5),
    ],
)
def test_columns_come_back_as_they_went_in(kind, values):
    same = fw.kernel(f"{kind} f({kind} x) {{ return x; }}")
    series, array = pl.Series("x", values), pa.array(values)
    for part in (slice(None), slice(9, 19), slice(1, 2), slice(0)):
        assert_series_equal(same(series[part]), series[part])
        assert same(array[part]).equals(array[part])
    assert same(pa.chunked_array([array[:3], array[3:3], array[3:]])).equals(array)
    assert same(array[1]).equals(array[1])


def test_arrows_tables_and_scalars():
    table = pa.table({"u": [1.0, None], "v": [2.0, 8.0]})
    expected = pa.table({"u": [11.0, None], "v": [12.0, 28.0]})
    for given in (table, table.to_batches()[0]):
        assert fw.evaluate("a + b", given, pa.array([10.0, 20.0])).equals(expected)
    assert fw.evaluate("sum(x)", table["v"]).equals(pa.scalar(10.0))
    dot = fw.kernel("double f(dvec2 a, dvec2 b) { return dot(a, b); }")
    assert dot(table, table.select(["v", "u"])).to_pylist() == [5, None]


def test_check_array_and_matmul():
    assert fw.check(fw.kernel("a + b"), TABLE, TABLE["u"]).max_ulp == 0
    assert_array_equal(fw.array(TABLE, "cpu"), [[1, 2], [4, 8]])
    assert_frame_equal(fw.matmul(TABLE, TABLE), pl.DataFrame({"u": [9.0, 36], "v": [18.0, 72]}))
    assert fw.matmul(TABLE.to_arrow(), pa.array([1.0, 1.0])).to_pylist() == [3, 12]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fw.evaluate("a + b", TABLE, TABLE["v", "u"]), "does not pair by name"),
        (lambda: fw.evaluate("x - mean(x, axis=1)", TABLE), "keepdims"),
        (lambda: fw.evaluate("mean(x)", GAPPED), "'x' has nulls"),
        (lambda: fw.evaluate("mean(x)", GAPPED.to_arrow()), "'x' has nulls"),
        (lambda: fw.array(GAPPED.to_arrow()), "has nulls"),
        (lambda: fw.evaluate("a + b", GAPPED, GAPPED.to_arrow()), "of Polars and 'b' of Arrow"),
        (lambda: fw.evaluate("a", pl.Series(["text"])), "holds String"),
        (lambda: fw.evaluate("a", pl.Series([1], dtype=pl.Datetime)), "holds Datetime"),
        (lambda: fw.evaluate("a", pa.array([1], pa.timestamp("s"))), "holds timestamp"),
        (lambda: fw.evaluate("a", TABLE.lazy()), "LazyFrame"),
        (lambda: fw.evaluate("a", [1.0], out=pa.array([0.0])), "only be an input"),
        (lambda: fw.evaluate("a", [1.0], out=fw.from_dlpack(pa.array([0.0]))), "const"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(fw.ArgumentError, match=cause):
        call()
