"""Arrays of seeded layouts, large enough for the planner to unroll and transpose, beside NumPy."""

import ctypes
import math
import mmap
import os
import random

import flopwise as fw
import numpy as np
import pytest
from numpy.testing import assert_array_equal

SEEDS = int(os.environ.get("FLOPWISE_FORMULAS", 0))
FILLER = 77


def between_guards(shape, dtype, at_end):
    """An array that touches a page which cannot be read."""
    page, size = mmap.PAGESIZE, math.prod(shape) * np.dtype(dtype).itemsize
    room = -(-size // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for guard in (0, page + room):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + guard), page, 0) == 0
    first = page + (room - size if at_end else 0)
    return memory[first : first + size].view(dtype).reshape(shape)


class Case:
    """On small whole numbers, whose sums are exact."""

    def __init__(self, seed, elements):
        self.choose = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.dtype = self.choose.choice(["float32"] * 4 + ["float64", "float16", "uint8", "int16", "int64"])
        lengths = [self.length() for _ in range(self.choose.randint(0, 3))]
        while math.prod(lengths) > elements:
            lengths.pop()
        lengths.insert(self.choose.randint(0, len(lengths)), elements // math.prod(lengths) + seed % 7)
        self.shape = tuple(lengths)
        self.inputs = {"a": self.operand(self.shape)}
        self.text = self.choose.choice([self.map, self.map, self.reduction, self.normalised, self.product])()

    def length(self):
        return self.choose.choice([1, 2, 3, 3, 4, 5, 8, 13, 16, 17, 33, 100, 257])

    def view(self, shape, dtype):
        """Returns the whole array too."""
        order = list(range(len(shape)))
        if self.choose.random() < 0.35:
            self.choose.shuffle(order)
        steps = [self.choose.choice([1] * 10 + [-1, 2, -2, 3, 7]) for _ in shape]
        edges = [self.choose.choice([0, 0, 0, 1]) for _ in shape]
        lengths = [(n - 1) * abs(step) + 1 + 2 * edge for n, step, edge in zip(shape, steps, edges, strict=True)]
        whole = between_guards([lengths[i] for i in order], dtype, self.choose.random() < 0.7)
        whole[...] = FILLER
        inner = whole.transpose(np.argsort(order))[tuple(slice(e, -e or None) for e in edges)]
        return inner[(*(slice(None, None, step) for step in steps), ...)], whole

    def operand(self, shape):
        array = self.view(shape, self.dtype)[0]
        array[...] = self.numbers.integers(0, 4, shape)
        return array

    def real(self, name):
        return name if self.dtype in ("float32", "float64") else f"{name}.astype(np.float32)"

    def map(self):
        self.inputs["b"] = self.operand([self.choose.choice([n, n, 1]) for n in self.shape])
        form = self.choose.choice(["{} - {}", "np.maximum({}, {})", "np.round(np.exp({})) * {}"])
        return form.format(self.real("a"), self.real("b"))

    def reduction(self):
        terms = self.choose.choice([self.map, lambda: self.real("a")])()
        name = self.choose.choice(["sum", "sum", "max", "argmin"])
        axes = [None, *range(len(self.shape))]
        if name != "argmin" and len(self.shape) > 2:
            axes.append((0, -1))
        return f"np.{name}({terms}, axis={self.choose.choice(axes)})"

    def normalised(self):
        terms = self.choose.choice([self.map, lambda: self.real("a")])()
        name, axis = self.choose.choice(["sum", "max"]), self.choose.randrange(len(self.shape))
        return f"{terms} - np.{name}({terms}, axis={axis}, keepdims=True)"

    def product(self):
        batch = self.shape[:-2] if self.choose.random() < 0.7 else ()
        columns = self.choose.choice([1, 2, 3, 8, 20])
        self.inputs["b"] = self.operand(self.choose.choice([(*batch, self.shape[-1], columns), self.shape[-1:]]))
        return f"{self.real('a')} @ {self.real('b')}"

    def verify(self, device):
        expected = np.asarray(eval(self.text, {"np": np}, self.inputs))
        kernel = fw.kernel(self.text, device, self.choose.choice(["precise"] * 4 + ["reproducible"]))
        assert_array_equal(kernel(**self.inputs), expected)
        out, whole = self.view(expected.shape, expected.dtype)
        kernel(**self.inputs, out=out)
        assert_array_equal(out, expected)
        out[...] = FILLER
        assert np.all(whole == FILLER)
        if (expected.shape, expected.dtype) == (self.shape, self.dtype):
            assert_array_equal(kernel(**self.inputs, out=self.inputs["a"]), expected)


@pytest.mark.parametrize("seed", range(SEEDS or 80))
def test_any_layout_agrees_with_numpy(seed):
    case = Case(seed, elements=[100_000, 100_000, 5000][seed % 3])
    try:
        case.verify("cpu")
    except Exception as error:
        layouts = [(x.shape, x.strides) for x in case.inputs.values()]
        error.add_note(f"{case.text} on {case.dtype} {layouts}")
        raise
