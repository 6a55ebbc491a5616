"""pandas' own arithmetic gives the expected results."""

import flopwise as fw
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

S = pd.Series({"p": 1.0, "q": 2.0})
TURNED = pd.Series({"q": 20.0, "p": 10.0})
OTHER = pd.Series({"r": 30.0, "q": 20.0})
TABLE = pd.DataFrame([[1.0, 2.0], [4.0, 8.0]], ["p", "q"], ["u", "v"])
GAPPED = pd.Series({"p": 1.5, "q": None}, dtype="Float64")
LOOKUP = "double f(int i, const double t[]) { return t[i]; }"
DOT = "double f(dvec2 a, dvec2 b) { return dot(a, b); }"
PAIRS = pd.MultiIndex.from_product([["q", "p"], [0, 1]], names=["letter", "number"])


def assert_same(got, expected):
    (assert_frame_equal if expected.ndim == 2 else assert_series_equal)(got, expected)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (S, TURNED),
        (S, OTHER),
        (S.rename("same"), OTHER.rename("same")),
        (S.astype("f4"), OTHER.astype("f4")),
        (S.astype(int), OTHER),
        (S[:0], S),
        (pd.Series([1.0, 2.0, 3.0], list("ppq")), pd.Series([10.0, 20.0, 30.0], list("qpp"))),
        (pd.Series([1.0, 2.0, 3.0, 4.0], PAIRS), S.rename_axis("letter")),
        (TABLE, TABLE[["v", "u"]]),
        (TABLE, TABLE.T),
        (TABLE, TABLE.iloc[::-1, :1]),
        (TABLE, pd.Series({"v": 10.0, "u": 20.0})),
        (TABLE.astype({"u": "i4"}), TABLE),
        (S, np.array([10.0, 20.0])),
        (S, pd.Index([10.0, 20.0])),
        (S, 2.0),
        (GAPPED, OTHER),
        (GAPPED.astype("double[pyarrow]"), TURNED),
        (TABLE.astype("Float64"), TABLE.iloc[:1]),
    ],
)
def test_inputs_are_paired_as_pandas_pairs_them(a, b):
    before = a.copy()
    got, expected = fw.evaluate("a - b", a, b=b), a - b
    assert_same(got.astype(float), expected.astype(float))
    assert np.all(got.dtypes == expected.dtypes)
    assert_same(a, before)


def test_three_inputs_and_named_outputs():
    total, is_big = fw.evaluate("total = a + b + c; is_big = b > 15", S, TURNED, OTHER)
    assert_same(total, (S + TURNED + OTHER).rename("total"))
    assert_same(is_big, pd.Series([False, True, False], list("pqr"), name="is_big"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sum(x, axis=0)", TABLE.sum()),
        ("max(x, axis=-1)", TABLE.max(axis=1)),
        ("x - mean(x, axis=0)", TABLE - TABLE.mean()),
        ("x / sum(x, axis=1, keepdims=True)", TABLE.div(TABLE.sum(axis=1), axis=0)),
        ("sum(x, axis=1, keepdims=True)", TABLE.sum(axis=1).to_frame()),
    ],
)
def test_reductions_keep_the_labels_that_are_left(text, expected):
    assert_same(fw.evaluate(text, TABLE), expected)


def test_only_inputs_that_meet_are_aligned():
    assert fw.evaluate("sum(a * b)", S, TURNED) == 50
    assert fw.evaluate("x = sum(a); y = sum(b)", S, OTHER) == (3, 50)
    assert_same(fw.evaluate("a - mean(b)", S, OTHER), S - 25)
    assert_same(fw.evaluate("a * b / sum(b)", S, TURNED), S * TURNED / 30)
    assert_same(fw.evaluate("sum(t, axis=1) + s", TABLE, TURNED), TABLE.sum(axis=1) + TURNED)


def test_a_null_spoils_only_what_is_computed_from_it():
    x, y = fw.evaluate("x = a + b; y = b > 15", GAPPED, TURNED)
    assert_same(x, pd.Series({"p": 11.5, "q": None}, dtype="Float64", name="x"))
    assert_same(y, pd.Series({"p": False, "q": True}, dtype="boolean", name="y"))


def test_nullable_integers_stay_whole():
    big = pd.Series([2**62 + 1, None], dtype="Int64")
    assert_same(fw.evaluate("long f(long x) { return x + 1; }", big), big + 1)
    # Nothing out of range stands in for the null.
    shifted = fw.evaluate(
        LOOKUP.replace("[i]", "[i - 7]"), pd.Series([None, 8], dtype="Int32"), [1.0, 2.0]
    )
    assert shifted.tolist() == [pd.NA, 2]


def test_a_tables_columns_are_components():
    assert_same(fw.evaluate(DOT, TABLE, TABLE.iloc[::-1, ::-1]), (TABLE * TABLE).sum(axis=1))
    assert_same(fw.evaluate(DOT, TABLE, [1.0, 0.0]), TABLE["u"].rename(None))
    swapped = fw.evaluate("dvec2 f(dvec2 a) { return a.yx; }", TABLE)
    assert_same(swapped, pd.DataFrame([[2.0, 1.0], [8.0, 4.0]], TABLE.index))


def test_whole_arrays_inouts_and_out():
    places = pd.Series({"a": 1, "b": 0})
    assert_same(fw.evaluate(LOOKUP, places, pd.Series([5.0, 6.0])), pd.Series({"a": 6.0, "b": 5.0}))
    assert_array_equal(fw.evaluate(LOOKUP, [1], S), [2.0], strict=True)
    bins = np.zeros(1)
    weigh = "void f(double a, double b, inout double bins[]) { atomicAdd(bins[0], a * b); }"
    assert fw.evaluate(weigh, S, TURNED, bins) is bins
    assert bins == 50
    out = np.zeros(2)
    assert fw.evaluate("a + b", S, S, out=out) is out
    fw.kernel("a * b").launch(S, out, out=out).wait()
    assert_array_equal(out, [2, 8])


def test_check_array_and_matmul(device):
    assert fw.check(fw.kernel("y = a + b"), S, OTHER).outputs["y"]["elements"] == 3
    assert_array_equal(fw.array(TABLE.astype("Float32"), device).numpy(), TABLE)
    resident = fw.array(np.float32([1, 2]), device)
    assert_same(fw.evaluate("a + b", S.astype("f4"), resident), 2 * S.astype("f4"))
    for a, b in [(TABLE.T, TABLE[::-1]), (TABLE.T, TURNED), (TURNED, TABLE), (TABLE, np.eye(2))]:
        assert_same(fw.matmul(a, b), a @ b)
    assert fw.matmul(S, TURNED) == 50


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fw.evaluate("a + b", S), "'b' is missing"),
        (lambda: fw.evaluate("a", S, S), "too many"),
        (lambda: fw.evaluate("a", b=S), "no input 'b'"),
        (lambda: fw.evaluate("x - mean(x, axis=1)", TABLE), "keepdims"),
        (lambda: fw.evaluate("sum(x, axis=2)", TABLE), "axis 2"),
        (lambda: fw.evaluate("a + b - mean(b)", S, OTHER), "needs the labels that 'b' has"),
        (lambda: fw.evaluate("a + b + argmax(b)", S, TURNED), "needs the labels that 'b' has"),
        (lambda: fw.evaluate("a + b + c", S, TURNED, [1, 2]), "'c' has no labels"),
        (lambda: fw.evaluate("a + b + c", S, TURNED, pd.Index([1, 2])), "'c' has no labels"),
        (lambda: fw.evaluate("a + b", S, TURNED, out=np.zeros(2)), "out= has no labels"),
        (lambda: fw.evaluate("a + b", S[:1], [1, 2]), "'a' has one label"),
        (lambda: fw.evaluate("a + b", S, np.ones((2, 2, 2))), "at most two axes"),
        (lambda: fw.evaluate("a", S, shape=2), "drop shape="),
        (lambda: fw.evaluate("a", S, out=S), "pandas.Series can only be an input"),
        (lambda: fw.evaluate("a", [1, 2], out=S), "pandas.Series can only be an input"),
        (lambda: fw.evaluate("x = a; y = a", 1, out=(S, S)), "pandas.Series can only be an input"),
        (lambda: fw.evaluate("void f(inout double x) { x += 1; }", S), "only be an input"),
        (lambda: fw.evaluate("sum(a)", GAPPED), r"'a' has nulls, and 'sum\(a\)'"),
        (lambda: fw.evaluate("a", GAPPED, out=np.zeros(2)), "'a' has nulls"),
        (lambda: fw.evaluate(LOOKUP, [0], GAPPED), "'t' has nulls"),
        (
            lambda: fw.evaluate(LOOKUP, pd.Series([0, 1]), pd.Series([5.0, 6], [1, 0])),
            "indexes 't'",
        ),
        (lambda: fw.evaluate(DOT, pd.Series(np.ones(4)), 1.0), "last axis"),
        (lambda: fw.evaluate("a", [S, TURNED]), "Series in a list"),
        (lambda: fw.evaluate("a", TABLE.assign(w="text")), "column 'w' of 'a' holds"),
        (lambda: fw.evaluate("a", S.astype("category")), "holds category"),
        (lambda: fw.evaluate("a", pd.Series([pd.Period("2020")])), "holds period"),
        (lambda: fw.evaluate("a", TABLE.assign(w=2**53 + 1)), "would round"),
        (lambda: fw.evaluate("a", pd.NA), "NAType"),
        (lambda: fw.check(fw.kernel("a"), GAPPED), "'a' has nulls"),
        (lambda: fw.array(GAPPED), "has nulls"),
        (lambda: fw.matmul(TABLE, TABLE), "same labels"),
        (lambda: fw.matmul(GAPPED, S), "'a' has nulls"),
        (lambda: fw.matmul(np.eye(2), np.eye(2), out=TABLE), "only be an input"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(fw.ArgumentError, match=cause):
        call()
