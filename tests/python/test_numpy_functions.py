import itertools
import operator
import os

import flopwise as fw
import numpy as np
import pytest
from beside_numpy import assert_agrees, assert_same, recorded
from flopwise._counterparts import UFUNCS
from flopwise._native import words

TYPES = [np.dtype(code) for code in "?bhiqBHIQefdFD"]
EXACT = words("""
    add subtract multiply divide sqrt square negative floor_divide remainder fmod minimum
    maximum copysign nextafter
""")
#: One in this many pairs of types is tried.
SAMPLE = int(os.environ.get("FLOPWISE_SAMPLE", "23"))


def values(dtype, seed=0):
    if dtype.kind == "b":
        edges = [False, True]
    elif dtype.kind in "iu":
        edges = [np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1, 2, 3, 7, 100]
        edges += [-1, -7] if dtype.kind == "i" else []
    elif dtype.kind == "f":
        edges = [0, -0.0, 0.5, -1, 1, 2.5, -3.5, 7, np.inf, -np.inf, np.nan]
    else:
        edges = [1, 0.5j, -2 + 1j, 0.25 - 3j, 1 + 1j]
    return np.random.default_rng(seed).permutation(np.resize(np.array(edges, dtype), 60))


@pytest.mark.parametrize("name", sorted(UFUNCS))
def test_ufuncs_have_numpys_types_and_values(name):
    ufunc = getattr(np, name)
    cases = [[values(a)] for a in TYPES]
    if ufunc.nin == 2:
        numbers = [True, 2, -3, 300, 2**63, 0.5, 1e300, 1j, np.float32(3), np.uint8(2)]
        cases = [[values(a), values(b, 1)] for a, b in itertools.product(TYPES, TYPES)]
        cases += [[values(a), b][::order] for a in TYPES for b in numbers for order in (1, -1)]
    step = SAMPLE if ufunc.nin == 2 else min(SAMPLE, 3)
    for case in cases[len(name) % step :: step]:
        is_complex = any(np.iscomplexobj(x) for x in case)
        if is_complex:
            # Complex infinities are not C99's.
            case = [
                np.where(np.isfinite(x) & (x != 0) & (abs(x + 0j) < 9), x, np.ones_like(x))
                if np.ndim(x)
                else x
                for x in case
            ]
            if any(np.ndim(x) == 0 and abs(x) > 9 for x in case):
                continue
        try:
            assert_agrees(ufunc, *case, ulps=32 if is_complex else 0 if name in EXACT else 8)
        except AssertionError as error:
            pytest.fail(f"{[getattr(x, 'dtype', x) for x in case]}: {error}")


@pytest.mark.parametrize("source", TYPES, ids=str)
def test_conversions_are_numpys(source):
    given = values(source)
    if source.kind == "f":
        given = np.array([0, -0.5, 1.9, -1, -129.5, 300, 60000], source)
    # A negative float has no defined uint64.
    for target in TYPES:
        x = abs(given) if target == np.uint64 and source.kind in "fc" else given
        assert_agrees(lambda x, target=target: x.astype(target), x)


def in_place(change):
    def program(a, b):
        change(a, b)

    return program


ROWS = np.int32([3, -1, 0])
NATIVE = {
    "sum": lambda a, b: (
        a.sum(),
        np.sum(a, 0),
        a.sum(axis=(0, -1), keepdims=True),
        a.sum(dtype="f"),
    ),
    "mean": lambda a, b: (a.mean(), np.mean(a, axis=1), a.var(0, ddof=1), np.std(a)),
    "extremes": lambda a, b: (
        a.min(),
        np.amax(a, 1),
        a.argmax(),
        np.argmin(a, axis=0, keepdims=True),
    ),
    "truth": lambda a, b: ((a > 3).any(), np.all(a, axis=0), np.count_nonzero(a > 2, axis=1)),
    "ufunc methods": lambda a, b: (
        np.add.reduce(a),
        np.maximum.reduce(a, None),
        np.subtract.outer(a, b[0]),
    ),
    "where": lambda a, b: (
        np.where(a > b, a, 0),
        np.where(a, 1, 2.5),
        np.clip(a, 2, b),
        a.clip(max=3),
    ),
    "copies": lambda a, b: (
        a.copy(),
        np.array(a),
        a.T.flatten(),
        np.zeros_like(a),
        np.full_like(a, 2.5),
    ),
    "diff": lambda a, b: (np.diff(a), np.diff(a, 2, axis=0), np.diff(a > 2)),
    "vectors": lambda a, b: (
        a @ b[0],
        a[:, 0] @ b,
        a[0] @ b[1],
        np.dot(a[0], b[1]),
        np.outer(a, b[0]),
    ),
    "matrices": lambda a, b: (
        a.astype("f") @ b.T.astype("f"),
        np.linalg.norm(a.astype("f"), axis=1),
    ),
    "einsum": lambda a, b: [
        np.einsum(text, a, b) for text in ("ij,ij", "ij,ij->i", "ij,kj->ki", "ij,ik", "ij,kl->il")
    ],
    "joins": lambda a, b: (
        np.concatenate([a, b + 1], 1),
        np.stack([a * 2, b], -1),
        np.vstack([a, b]),
        np.hstack([a[0], b[1]]),
    ),
    "roll": lambda a, b: (
        np.roll(a, 2),
        np.roll(a, -1, 0),
        np.roll(a, (1, 9), (0, 1)),
        np.roll(a, 0, 1),
    ),
    "rolls": lambda a, b: (
        sum(np.roll(np.roll(a, i, 0), j, 1) for i in (-1, 0, 1) for j in (-1, 0, 1))
        + np.roll(b[0], 2),
        sum(np.roll(a, (i, i), (0, 1)) for i in range(7)),
        (np.roll(a, 1, 1) * b).sum(axis=0),
        operator.setitem(a, ..., np.roll(a, 1, 0) + a),
    ),
    "histogram": lambda a, b: (
        np.histogram(a, 7),
        np.histogram(a.real / 10, 5, (0.1, 0.6)),
        np.histogram(a, 3, (2, 5), weights=b.astype("d")),
    ),
    "pad": lambda a, b: (
        [np.pad(a, 1, constant_values=3), np.pad(a, ((0, 2), (1, 0)))]
        + [np.pad(a, ((1, 3), (2, 0)), mode) for mode in ("edge", "wrap", "reflect", "symmetric")]
    ),
    "out": in_place(lambda a, b: (np.add(a, b, out=a), np.multiply(a, 2, b))),
    "overlap": in_place(
        lambda a, b: (operator.iadd(a[1:], a[:-1]), operator.setitem(b, ..., b[::-1] * 2))
    ),
    "masks": in_place(
        lambda a, b: (operator.setitem(a, a > 3, 1), operator.setitem(b, a[:, 0] > 1, 2.5))
    ),
    "gather": lambda a, b: (a[ROWS], a[ROWS[:, None], ROWS - 2], b[0][(a > 3).astype("i")]),
    "scatter": in_place(
        lambda a, b: (
            operator.setitem(a, ROWS, b[:3] * 2),
            operator.setitem(b, (ROWS, ROWS // 9), 9),
        )
    ),
    "a row into all": in_place(lambda a, b: operator.setitem(a, ..., a - a[1])),
    "fill": in_place(lambda a, b: (a.fill(2), np.copyto(b, a, where=b > 3))),
    "scans": lambda a, b: (
        a.cumsum(),
        np.cumprod(b % 3, axis=0),
        np.add.accumulate(a, axis=1),
        np.cumulative_sum(b, axis=1),
        (a % 3).prod(axis=0),
    ),
    "nan": lambda a, b: [
        f(np.where(a > 5, np.nan, b), axis=1) for f in (np.nansum, np.nanmean, np.nanmin, np.nanmax)
    ],
    "sorts": lambda a, b: (
        np.sort(a),
        np.sort(b, None),
        a.argsort(0, kind="stable"),
        np.searchsorted(np.sort(a[0]), b, "right"),
    ),
    "sort in place": in_place(lambda a, b: a.sort(axis=0)),
    "quantiles": lambda a, b: (
        np.median(a, axis=0),
        np.quantile(b, 0.25),
        np.percentile(a, [0, 50], axis=1, keepdims=True),
    ),
    "selections": lambda a, b: (
        a[a > 3],
        a[b[:, 0] > 3],
        np.nonzero(a),
        np.where(b > 6),
        np.flatnonzero(b),
    ),
    "into a mask": in_place(
        lambda a, b: (operator.setitem(a, b > 3, b[b > 3]), operator.setitem(b, a[:, 0] > 3, a[0]))
    ),
    "unique": lambda a, b: (np.unique(a), np.unique(b, True, True, True), np.unique_counts(a)),
    "by key": lambda a, b: (
        np.bincount(a[0].astype("i"), b[0], 9),
        np.add.reduceat(a, ROWS % 5),
        np.histogram(b, [0, 1, 5]),
    ),
    "add.at": in_place(lambda a, b: np.add.at(a, ROWS // 9, b[:3])),
}
OTHERS = {
    "eigh": lambda a, b: np.linalg.eigh(a[:, :5] + a[:, :5].T).eigenvalues,
    "sort": in_place(lambda a, b: (a.sort(axis=0), np.add.at(b, ([0, 0], [1, 1]), 1))),
    "gather": lambda a, b: (
        a[[0, 2]],
        a[a > 3],
        a[:, b[0].astype("i") % 7],
        a[1, 2],
        a[::-2, None, 1],
    ),
    "scatter": in_place(
        lambda a, b: (operator.setitem(a, [1, 1, 0], b[:3]), operator.setitem(b, 0, range(7)))
    ),
    "last wins": in_place(lambda a, b: operator.setitem(a, ROWS // 9, b[:3])),
    "outside": in_place(lambda a, b: operator.setitem(a, ROWS + 2, 1)),
    "views": in_place(lambda a, b: (a.reshape(-1)[::3].fill(9), np.flip(b.T, 0)[1].fill(4))),
    "python": lambda a, b: (
        len(a),
        [row.sum() for row in a],
        a.tolist(),
        str(a + 1),
        repr(b),
        f"{a.max():.1f}",
        3 in a,
    ),
    "shapes": lambda a, b: a + b.T,
    "axis": lambda a, b: a.sum(axis=2),
    "index": lambda a, b: (a + 1)[5],
    "casting": lambda a, b: operator.iadd(a, 1j),
    "assignment": lambda a, b: operator.setitem(a, 0, b + 1),
    "truth": lambda a, b: bool(a + b),
    "empty": lambda a, b: a[:0].max(),
    "product": lambda a, b: a @ b,
}


def pair(dtype):
    return list(np.random.default_rng(2).integers(0, 8, (2, 5, 7)).astype(dtype))


@pytest.mark.parametrize("name", NATIVE)
def test_functions_are_recorded_on_every_device(name, device):
    wide = ("extremes", "truth", "where", "histogram", "nan", "sorts", "quantiles", "by key")
    if device.startswith(("gles", "metal")) and name in wide:
        pytest.skip("it has no 64-bit numbers")
    if device.startswith("gles") and name in ("selections", "into a mask", "unique", "add.at"):
        pytest.skip("it cannot scatter")
    assert_agrees(NATIVE[name], *pair("f"), device=device, ulps=4)
    assert fw.jit(NATIVE[name], device=device).explain(*pair("f")).fallbacks == []


@pytest.mark.parametrize("dtype", "?BiedD")
@pytest.mark.parametrize("name", NATIVE)
def test_functions_have_numpys_types(name, dtype):
    assert_agrees(NATIVE[name], *pair(dtype), ulps=4)


@pytest.mark.parametrize("name", OTHERS)
def test_the_rest_is_numpys_with_its_errors(name, device):
    assert_agrees(OTHERS[name], *pair("f"), device=device)


def test_a_multiply_is_not_fused_with_an_add():
    x, y = np.random.default_rng(3).random((2, 1000))
    assert_agrees(lambda x, y: np.sqrt(x * y + x) / y - x * x, x, y)


def test_errstate_raises_as_in_numpy():
    def program(x):
        with np.errstate(divide="raise"):
            return 1 / x

    with pytest.raises(FloatingPointError):
        recorded(program)(np.zeros(10))
    assert_same(recorded(lambda x: 1 / x)(np.zeros(3)), np.full(3, np.inf))
