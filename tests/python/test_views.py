"""Subscripts, transposes, products and methods in formulas, beside NumPy."""

import os
import random

import flopwise as fw
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

SEEDS = int(os.environ.get("FLOPWISE_FORMULAS", 0))


class Program:
    """Statements that mean the same to NumPy, on small whole numbers, whose sums are exact."""

    def __init__(self, seed):
        self.choose = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.inputs, self.values, self.lines = {}, {}, []
        names = [self.new_input(self.shape())]
        makers = [self.subscript] * 3 + [self.shifted, self.transpose, self.arithmetic] * 2
        makers += [self.reduction, self.product, self.gather, self.costly]
        while len(self.lines) < 2 + seed % 6:
            text = self.choose.choice(makers)(self.choose.choice(names[-2:]))
            try:
                value = eval(text, {"np": np}, self.values)
            except (ValueError, IndexError, TypeError):
                continue
            if value.ndim <= 4 and value.size < 30000 and np.all(np.abs(value) < 1e5):
                names.append(f"_v{len(self.lines)}")
                self.values[names[-1]] = value
                self.lines.append(f"{names[-1]} = {text}")
        outputs = [names[-1], self.choose.choice(names)][: self.choose.randint(1, 2)]
        self.expected = [self.values[name] for name in outputs]
        self.text = "\n".join(self.lines + [f"y{i} = {name}" for i, name in enumerate(outputs)])

    def length(self):
        return self.choose.choice([1, 2, 3, 4, 7, 7, 20, 33])

    def shape(self, rank=None):
        return [self.length() for _ in range(rank or self.choose.randint(1, 3))]

    def add_input(self, value):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = self.values[name] = value
        return name

    def new_input(self, shape):
        whole = self.numbers.integers(-3, 4, shape)
        return self.add_input(whole.astype(np.float32, order=self.choose.choice("CCF")))

    def bound(self):
        value = self.choose.randint(-5, 5)
        return self.choose.choice(["", "", str(value), str(value), self.add_input(value)])

    def item(self):
        step = self.choose.choice(["", "", "", ":2", ":-1", ":-3"])
        cut = f"{self.bound()}:{self.bound()}{step}"
        return self.choose.choice([cut, cut, ":", "1:", ":-1", "None", "...", "0", "-1"])

    def subscript(self, a):
        return f"{a}[{', '.join(self.item() for _ in range(self.choose.randint(1, 3)))}]"

    def shifted(self, a):
        front = self.choose.choice(["", "..., "])
        return f"{a}[{front}1:] {self.choose.choice('+-*')} {a}[{front}:-1]"

    def transpose(self, a):
        return self.choose.choice([f"{a}.T", f"np.transpose({a})", f"({a} + 1).T"])

    def arithmetic(self, a):
        shape = [self.choose.choice([n, n, 1]) for n in self.values[a].shape]
        others = [name for name, value in self.values.items() if hasattr(value, "shape")]
        b = self.choose.choice([self.new_input(shape[self.choose.randint(0, 1) :]), *others[-2:]])
        if self.values[b].dtype != np.float32:
            b = a
        return self.choose.choice([f"{a} - {b}", f"np.where({a} > {b}, {b}, {a}.clip(-2, 2))"])

    def costly(self, a):
        return f"np.round(3 * np.sin({a}.clip(-3, 3)) * np.exp({a}.clip(-2, 0)))"

    def reduction(self, a):
        axis, keeps = self.choose.choice([None, 0, -1, 1]), self.choose.random() < 0.5
        axis = axis if self.values[a].ndim else None
        name = self.choose.choice(["sum", "max", "min", "argmax"])
        return f"{a}.{name}(axis={axis}, keepdims={keeps}).astype(np.float32)"

    def product(self, a):
        shape = self.values[a].shape or (1,)
        if self.choose.random() < 0.5:
            other = [shape[-1], self.length()][: self.choose.choice([1, 2, 2])]
            bias = self.choose.choice([self.new_input(other[1:]), f"{a}[..., :1]", a, "1"])
            return f"{a} @ {self.new_input(other)} + {bias}"
        rows = [self.length(), shape[-min(2, len(shape))]]
        return self.choose.choice([f"{self.new_input(rows)} @ {a}", f"{a}.T @ {a}"])

    def gather(self, a):
        shape = self.shape(self.choose.randint(1, 2))
        items = []
        for n in self.values[a].shape[: self.choose.randint(1, 3)] or (1,):
            places = self.numbers.integers(-n, max(n, 1), shape[self.choose.randint(0, 1) :] or 1)
            index = self.add_input(places.astype(np.int32))
            items.append(self.choose.choice([index, index, ":", "1:", "0"]))
        return f"{a}[{', '.join(items)}]"

    def arguments(self, kernel, place=lambda array: array):
        given = {name: self.inputs[name] for name in kernel.inputs}
        return {name: x if isinstance(x, int) else place(x) for name, x in given.items()}

    def verify(self, results):
        results = results if isinstance(results, tuple) else [results]
        for got, expected in zip(results, self.expected, strict=True):
            assert_array_equal(np.asarray(got), expected, self.text, strict=True)


def test_random_programs_agree_with_numpy(device):
    count = SEEDS or {"cpu": 150, "reference": 150}.get(device, 8)
    for seed in range(count):
        program = Program(seed)
        try:
            kernel = fw.kernel(program.text, device)
            place = (lambda x: fw.array(x, device)) if seed % 2 else (lambda x: x)
            program.verify(kernel(**program.arguments(kernel, place)))
        except Exception as error:
            error.add_note(f"seed {seed}:\n{program.text}")
            raise


@pytest.mark.parametrize("seed", range(1000, 1000 + (SEEDS or 40)))
def test_check_finds_no_error_in_exact_programs(seed):
    program = Program(seed)
    kernel = fw.kernel(program.text, "reference")
    assert fw.check(kernel, **program.arguments(kernel)).max_ulp == 0, program.text


@pytest.mark.parametrize("seed", range(2000, 2000 + (SEEDS or 40)))
def test_dask_agrees_or_names_the_gather_that_it_cannot_cut(seed):
    da = pytest.importorskip("dask.array")
    program = Program(seed)
    kernel = fw.kernel(program.text, "reference")
    try:
        lazy = kernel(**program.arguments(kernel, lambda x: da.from_array(x, chunks=19)))
    except fw.ArgumentError as error:
        assert "index every axis" in str(error), program.text
        return
    program.verify(da.compute(*(lazy if isinstance(lazy, tuple) else [lazy]), scheduler="sync"))


def test_check_sees_an_error_through_views():
    x = np.linspace(1, 2, 1000, dtype=np.float32)
    found = fw.check(fw.kernel("_s = sqrt(x); d = _s[1:] - _s[:-1]"), x)
    assert found.max_ulp > 100
    assert "subtraction loses the most" in found.text


@pytest.mark.parametrize(
    "text",
    [
        "i[1:] - i[:-1]",
        "i.T @ i",
        "i[0] @ x.T",
        "x[i[:, 0] % 3, None] * i[0, 1]",
        "np.sum((x[:, None] - x) ** 2, axis=-1)",
        "(x > 0).T.sum(0)",
        "x.mean(axis=1)[::-1] + x.std()",
        "x[size_]",
    ],
)
def test_types_are_numpys_but_for_exact_integers(text):
    i = np.arange(12, dtype=np.int64).reshape(3, 4) * 10**8 - 7
    values = {"i": i, "x": np.cos(i).astype(np.float32), "size_": np.int8(-2)}
    kernel = fw.kernel(text)
    got, expected = kernel(*map(values.get, kernel.inputs)), eval(text, {"np": np}, values)
    if got.dtype.kind == "i":
        assert_array_equal(got, expected, strict=True)
    assert_allclose(got, expected, rtol=1e-5, strict=True)


def test_bytes_do_not_wrap_in_a_difference_or_a_product():
    x = np.uint8([200, 100, 255])
    assert fw.evaluate("x[1:] - x[:-1]", x).tolist() == [-100, 155]
    assert fw.evaluate("x @ x", x) == 200**2 + 100**2 + 255**2


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("x[1:] + x", fw.ArgumentError, r"'x' is \(3, 4\), 'x\[1:\]' is \(2, 4\)"),
        ("x[0, 0, 0]", fw.ArgumentError, r"shape \(3, 4\): it has 3 subscripts"),
        ("x[3]", fw.ArgumentError, "the index 3 is out of range for axis 0"),
        ("x[::0]", fw.ArgumentError, "a step cannot be 0"),
        ("x @ x", fw.ArgumentError, "4 columns, but the second has 3 rows"),
        ("x[0.5]", fw.KernelError, "must be an integer"),
        ("x[: argmax(x)]", fw.KernelError, "must be plain numbers"),
        ("x.tobytes()", fw.KernelError, "tobytes"),
        ("x[0] = 1", fw.KernelError, "assign"),
    ],
)
def test_what_does_not_fit_is_named(text, kind, message):
    with pytest.raises(kind, match=message):
        fw.evaluate(text, np.ones((3, 4), np.float32))


def test_labels_are_not_sliced_by_position():
    pd = pytest.importorskip("pandas")
    with pytest.raises(fw.ArgumentError, match=r"'x\[1:\]' goes by position.*to_numpy"):
        fw.evaluate("x[1:] - x[:-1]", pd.Series([1.0, 2.0]))
