"""Reductions beside NumPy's."""

import os
import random
import re
from pathlib import Path

import numpy as np
import pytest

NAMES = ["sum", "mean", "std", "var", "min", "max", "argmin", "argmax"]


def random_formula(choose, depth, arrays):
    """Text that means the same to NumPy and to flopwise."""
    if depth == 0:
        return choose.choice(list(arrays))
    inner = random_formula(choose, depth - 1, arrays)
    if choose.random() < 0.4:
        return f"({inner} {choose.choice('+-*')} {random_formula(choose, depth - 1, arrays)})"
    rank = np.ndim(eval(inner, {"np": np}, arrays))
    axis = choose.choice([None, *range(-rank, rank)])
    # A place among values that were rounded could go either way.
    name = choose.choice(
        NAMES if "mean" not in inner and "std" not in inner and "var" not in inner else NAMES[:6]
    )
    return f"np.{name}({inner}, axis={axis}, keepdims={choose.random() < 0.5})"


@pytest.mark.parametrize("seed", range(int(os.environ.get("FLOPWISE_FORMULAS", 25))))
def test_random_formulas(flopwise, seed):
    choose = random.Random(seed)
    a, b, c = (choose.choice([1, 2, 7, 7, 70, 300]) for _ in range(3))
    shapes = {"x": (min(a, 7), b, c), "y": (b, 1), "z": (c,)}
    numbers = np.random.default_rng(seed)
    arrays = {
        name: numbers.integers(-9, 9, shape).astype(float, order=choose.choice("CF"))
        for name, shape in shapes.items()
    }
    expected = {}
    while len(expected) < 3:
        try:
            text = random_formula(choose, choose.randint(1, 3), arrays)
            expected[text] = np.ravel(eval(text, {"np": np}, arrays))
        except ValueError:  # The shapes do not broadcast.
            continue
    for name, array in arrays.items():
        np.save(name, array)
    formula = "_ = x + y + z; " + "; ".join(f"r{i} = {text}" for i, text in enumerate(expected))
    rows = flopwise("run", formula, "x.npy", "y.npy", "z.npy").splitlines()[1:]
    for (text, values), column in zip(
        expected.items(), zip(*(row.split(",") for row in rows), strict=True), strict=True
    ):
        np.testing.assert_allclose(
            [float(cell) for cell in column if cell], values, rtol=1e-9, atol=1e-7, err_msg=text
        )


def test_a_billion_elements_need_no_memory(flopwise):
    assert flopwise("run", "sum(index() < 999_999_999)", "--shape", "1e9") == "result\n999999999\n"


def test_outputs_of_different_lengths_share_a_table(flopwise):
    assert flopwise("run", "m = mean(x); d = x - m", "x=[1,2,6]") == "m,d\n3,-2\n,-1\n,3\n"


def test_explain_counts_the_launches(flopwise):
    flopwise("run", "m = mean(x); s = std(x)", "x=[1,2,6]", "--explain")
    assert "launch:  1 of 1" in flopwise.errors


def nist_files():
    """NIST's Statistical Reference Datasets for univariate statistics, if they are at hand."""
    folder = os.environ.get("FLOPWISE_NIST_DIR")
    return sorted(Path(folder).glob("*.txt")) if folder else []


@pytest.mark.parametrize("path", nist_files(), ids=lambda path: path.stem)
def test_nist_is_matched_as_closely_as_numpy_does(flopwise, device, path):
    if device.startswith("gles"):
        pytest.skip("the device has no float64")
    text = path.read_text()
    certified = np.array(
        re.findall(r"(?m)(?:ybar:|  s:|^mean +=|^standardDeviation +=) +(\S+)", text), float
    )
    x = np.array(re.findall(r"(?m)^\s*(-?[\d.]+)\s*$", text), float)
    np.save("x", x)
    row = flopwise(
        "run", "m = mean(x); s = std(x, ddof=1)", "x.npy", "--device", device
    ).splitlines()[1]
    ours = abs(np.array(row.split(","), float) - certified)
    numpys = abs(np.array([x.mean(), x.std(ddof=1)]) - certified)
    # Either may be the luckier in its last bit.
    assert np.all(ours <= numpys + np.spacing(abs(certified))), (ours, numpys)


def test_a_selection_keeps_columns_beside_their_rows(flopwise):
    Path("t.csv").write_text("name,kind,x\nann,a,3\nbo,b,-1\ncy,a,5\ndi,a,-2\n")

    def kept(formula, run=flopwise):
        return run("run", formula, "t.csv", "--keep", "name")

    assert kept("y = 2*x[x > 0]") == "name,y\nann,6\ncy,10\n"
    assert kept("_a = x[kind == 'a']; y = cumsum(_a[_a < 4])") == "name,y\nann,3\ndi,1\n"
    assert kept("y = x[x > 9]") == "name,y\n"
    assert kept("y = x - mean(x[x > 0])").splitlines()[2] == "bo,-5"
    assert "'sort(x)' moves them" in kept("sort(x)", flopwise.refuses)
    assert "moves them" in kept("x[1:][x[1:] > 0]", flopwise.refuses)
    assert "another mask" in kept("a = x[x > 0]; b = x[x < 0]", flopwise.refuses)
