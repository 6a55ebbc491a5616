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
        self.dtype = self.choose.choice(
            ["float32"] * 4 + ["float64", "float16", "uint8", "int16", "int64"]
        )
        lengths = [self.length() for _ in range(self.choose.randint(0, 3))]
        while math.prod(lengths) > elements:
            lengths.pop()
        lengths.insert(
            self.choose.randint(0, len(lengths)), elements // math.prod(lengths) + seed % 7
        )
        self.shape = tuple(lengths)
        self.inputs = {"a": self.operand(self.shape)}
        self.text = self.choose.choice(
            [self.map, self.map, self.reduction, self.normalised, self.product]
        )()

    def length(self):
        return self.choose.choice([1, 2, 3, 3, 4, 5, 8, 13, 16, 17, 33, 100, 257])

    def view(self, shape, dtype):
        """Returns the whole array too."""
        order = list(range(len(shape)))
        if self.choose.random() < 0.35:
            self.choose.shuffle(order)
        steps = [self.choose.choice([1] * 10 + [-1, 2, -2, 3, 7]) for _ in shape]
        edges = [self.choose.choice([0, 0, 0, 1]) for _ in shape]
        lengths = [
            (n - 1) * abs(step) + 1 + 2 * edge
            for n, step, edge in zip(shape, steps, edges, strict=True)
        ]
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
        self.inputs["b"] = self.operand(
            self.choose.choice([(*batch, self.shape[-1], columns), self.shape[-1:]])
        )
        return f"{self.real('a')} @ {self.real('b')}"

    def verify(self, device):
        try:
            self.compare(device)
        except Exception as error:
            layouts = [(x.shape, x.strides) for x in self.inputs.values()]
            error.add_note(f"{self.text} on {self.dtype} {layouts}")
            raise

    def compare(self, device):
        expected = np.asarray(eval(self.text, {"np": np}, self.inputs))
        kernel = fw.kernel(
            self.text, device, self.choose.choice(["precise"] * 4 + ["reproducible"])
        )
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
    Case(seed, elements=[100_000, 100_000, 5000][seed % 3]).verify("cpu")


def test_any_layout_agrees_on_a_gpu(device):
    if device in ("cpu", "reference"):
        pytest.skip("it is no GPU")
    for seed in range(SEEDS or 8):
        case = Case(seed, elements=100_000)
        if not device.startswith("gles") or np.dtype(case.dtype).itemsize < 8:
            case.verify(device)


@pytest.mark.parametrize(
    "dtype", ["f4,i4,f4,f4,u4,f4,f4", "f8,f8,i8", "u1,u1,u1,u1", "f4,f4,f8,f4,f4"]
)
@pytest.mark.parametrize("changed", ["0", "01", "02", "012"])
def test_fields_of_one_array_move_together_and_leave_the_rest(dtype, changed):
    records = between_guards([1003], dtype, at_end=True)
    for i, name in enumerate(records.dtype.names):
        records[name] = np.arange(1003) % 50 + i
    kernel = fw.kernel("; ".join(f"y{i} = uint8(a + b + c + {i})" for i in changed), "cpu")
    # The second call's fields are as far apart as the first's, and the third's are not.
    for array, third in [(records, records), (records.copy(), None), (records.copy(), records)]:
        third = array if third is None else third
        expected = array.copy()
        for i in changed:
            expected[f"f{i}"] = np.minimum(
                array["f0"] + 0.0 + array["f1"] + third["f2"] + int(i), 255
            )
        kernel(array["f0"], array["f1"], third["f2"], out=tuple(array[f"f{i}"] for i in changed))
        assert_array_equal(array, expected)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
@pytest.mark.parametrize("channels", [2, 3, 4])
def test_a_stencil_reads_interleaved_channels(dtype, channels):
    image = between_guards([5, 203, channels], dtype, at_end=True)
    image[...] = np.random.default_rng(1).integers(0, 99, image.shape)
    text = """float f(const float image[][][]) {
        int y = index(0), x = index(1), c = index(2);
        return clamped(image, y, x + 2, c) - clamped(image, y - 1, size(1) - x, c);
    }"""
    y, x = np.ogrid[:5, :203]
    expected = (
        image[y, np.minimum(x + 2, 202)]
        - 1.0 * image[np.maximum(y - 1, 0), np.minimum(203 - x, 202)]
    )
    assert_array_equal(fw.kernel(text, "cpu")(image, shape=image.shape), expected)


def test_each_element_sums_a_stretch_of_its_own():
    kernel = fw.kernel(
        """float row(int first, int end, const float x[], const int columns[]) {
            float total = index();
            for (int i = first; i < end; i++) total += x[columns[i]];
            return total;
        }""",
        "cpu",
    )
    numbers = np.random.default_rng(1)
    ends = np.cumsum(numbers.integers(0, 9, 1001))
    x, columns = np.arange(50, dtype=np.float32), numbers.integers(0, 50, ends[-1])
    totals = np.r_[0, np.cumsum(x[columns])][ends]
    assert_array_equal(kernel(ends[:-1], ends[1:], x, columns), np.diff(totals) + np.arange(1000))
    with pytest.raises(fw.RunError, match="out of range for 'columns'"):
        kernel(ends[:-1], ends[1:] + 1, x, columns)


@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        ("np.sum(a, axis=0)", [(40_001, 7)]),
        ("np.argmax(a[:, 1:, ::-1], axis=0)", [(50_003, 3, 3)]),
        ("a @ b", [(2, 70_001), (70_001, 3)]),
        ("a.T @ b", [(3001, 20), (3001, 9)]),
        ("a - np.max(a, axis=1, keepdims=True)", [(3001, 23)]),
        ("a - np.sum(a, axis=1, keepdims=True)", [(9001, 8)]),
        ("a[:, 1:] * b", [(30_001, 4), (3,)]),
        ("np.sum((a[:, None] - b) ** 2, axis=-1)", [(3001, 4), (11, 4)]),
    ],
)
def test_short_axes_on_a_gpu(device, text, shapes):
    numbers = np.random.default_rng(1)
    inputs = {k: numbers.integers(0, 9, s).astype("f") for k, s in zip("ab", shapes, strict=False)}
    placed = {name: fw.array(x, device) for name, x in inputs.items()}
    assert_array_equal(fw.kernel(text, device)(**placed), eval(text, {"np": np}, inputs))


def test_neighbouring_accesses_keep_their_order(device):
    if device.startswith("gles"):
        pytest.skip("it cannot scatter")
    kernel = fw.kernel(
        """void f(int i, const float x[], inout float y[]) {
            float a = x[4*i + 2] + x[4*i] * x[4*i + 3] - x[4*i + 1];
            y[8*i + 1] = a; y[8*i] = 1; y[8*i + 3] = 2; y[8*i + 2] = 3;
            y[8*i + 4] = 4; y[8*i + 5] = 5;
            y[8*i + 6] = y[8*i + 5 - i % 2] + y[8*i + 1];
            y[8*i + 7] = 7;
        }""",
        device,
    )
    i, x = np.arange(300, dtype=np.int32), np.arange(1200, dtype="f").reshape(300, 4) % 13
    a = x[:, 2] + x[:, 0] * x[:, 3] - x[:, 1]
    got = kernel(i, x.ravel(), np.zeros(2400, "f")).reshape(300, 8)
    assert_array_equal(got, np.transpose(np.broadcast_arrays(1, a, 3, 2, 4, 5, 5 - i % 2 + a, 7)))


@pytest.mark.parametrize("dtype", ["float", "double"])
def test_a_peeled_stencil_is_right_at_every_edge(device, dtype):
    if device.startswith(("cpu", "reference", "gles")):
        pytest.skip("it has no such variant")
    text = f"""{dtype} f(const {dtype} u[][], int far) {{
        int y = index(0), x = index(1);
        return clamped(u, y, x - 2) + 2 * clamped(u, y, x) + 3 * clamped(u, y, x + 1)
            + 5 * clamped(u, y - 1, x) + 7 * clamped(u, y + 1, x + far);
    }}"""
    variant = f"elements={4 if dtype == 'float' else 2},group=256,peeled"
    kernel = fw.kernel(text, device, variant=variant)
    # Rows that are aligned and not, and a result that is wider or ends within a vector.
    for columns, wanted, far in [(64, 64, 4), (61, 64, 0), (64, 72, -3), (64, 62, 0), (4, 4, 99)]:
        u = np.random.default_rng(1).integers(0, 99, (5, columns)).astype(dtype[0])
        y, x = np.ogrid[:5, :wanted]
        steps = {1: (0, -2), 2: (0, 0), 3: (0, 1), 5: (-1, 0), 7: (1, far)}
        expected = sum(
            k * u[(y + i).clip(0, 4), (x + j).clip(0, columns - 1)] for k, (i, j) in steps.items()
        )
        whole = fw.array(np.zeros((5, 80), u.dtype), device)
        kernel(fw.array(u, device), far, out=whole[:, :wanted])
        assert_array_equal(whole.numpy(), np.pad(expected, [(0, 0), (0, 80 - wanted)]))
