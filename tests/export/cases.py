"""Kernels with their arguments, for every target to run."""

import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import flopwise as fw
import numpy as np

ROOT = Path(__file__).parents[2]
IS_THOROUGH = bool(os.environ.get("FLOPWISE_THOROUGH"))
RANDOM = np.random.default_rng(7)
F = np.float32
#: In bytes of WGSL. It may run out of memory on more.
LONGEST_FOR_SWIFTSHADER = 210_000


@dataclass(frozen=True)
class Case:
    title: str
    text: str
    #: A NumPy scalar is passed as a uniform.
    inputs: dict
    #: By the names that the exported code has for them. n, or n0 and n1, may be left out.
    lengths: dict = field(default_factory=dict)
    precision: str = "reproducible"
    #: Relative to the largest of an output. With 0, the bits must be the reference's.
    tolerance: float = 0
    shapes: tuple = ()
    #: The launch's shape, where no array gives it.
    launch: tuple | None = None
    dtype: str = "float32"
    #: What a target must have: "scatter", "float64", "wide rows" or "long code".
    needs: tuple = ()
    #: A part of the message with which it must fail.
    fails: str = ""

    def kernel(self):
        is_function = re.search(r"\)\s*{", self.text)
        options = {} if is_function else {"dtype": self.dtype}
        return fw.kernel(self.text, device="reference", precision=self.precision, **options)

    def export(self, target, folder, name, **options):
        uniforms = [key for key, value in self.inputs.items() if self.is_uniform(value)]
        return self.kernel().export(
            target, folder, name=name, uniform=uniforms, shape=self.shapes, **options
        )

    @staticmethod
    def is_uniform(value):
        return isinstance(value, np.generic | tuple)

    def all_lengths(self):
        arrays = [value for value in self.inputs.values() if not self.is_uniform(value)]
        shape = self.launch or (arrays[0].shape if arrays else ())
        lengths = {"n": shape[0], "n_2": shape[0]} if shape else {}
        lengths |= {f"n{axis}": length for axis, length in enumerate(shape)}
        for name, value in self.inputs.items():
            if not self.is_uniform(value):
                lengths[f"{name}_length"] = len(value)
                lengths |= {f"{name}_length{axis}": n for axis, n in enumerate(value.shape)}
        return lengths | self.lengths

    def expected(self):
        """Each output by name, or with the right sizes and no meaning if it fails."""
        kernel = self.kernel()
        inputs = {
            name: value if isinstance(value, np.generic) else np.array(value)
            for name, value in self.inputs.items()
        }
        if self.fails:
            return {name: np.zeros(self.all_lengths()["n"], F) for name in kernel.outputs}
        results = kernel(*(inputs[name] for name in kernel.inputs), shape=self.launch)
        results = results if isinstance(results, tuple) else (results,)
        return dict(zip(kernel.outputs, map(np.asarray, results), strict=True))


def floats(*shape, low=0.0, high=1.0):
    return RANDOM.uniform(low, high, shape).astype(F)


def ints(low, high, *shape, dtype=np.int32):
    return RANDOM.integers(low, high, shape).astype(dtype)


def both_ways(case, tolerance=2e-6, is_long=False):
    """With the reference's bits, and in the default precision. SwiftShader runs out of memory as it
    compiles the first, if that `is_long`."""
    exact = replace(case, needs=("long code",)) if is_long else case
    return [exact, replace(case, precision="precise", tolerance=tolerance)]


def workloads():
    def text(name):
        return (ROOT / f"src/bench/maps/{name}.fw").read_text()

    # Some take the rare paths of sin and exp, and some results are subnormal.
    x = np.concatenate(
        [floats(1000, high=10), F([0, -0.0, 1e-40, 30, 33, 5e3, 1e20, np.inf, np.nan])]
    )
    speeds = {"vx": floats(301, low=-1), "vy": floats(301, low=-1), "steps": np.int32(100)}
    return [
        Case("linear", text("linear"), {"x": x}),
        Case("damped", text("damped"), {"x": x}),
        Case("orbit", text("orbit"), speeds),
    ]


def example(name, inputs, **options):
    return Case(name, (ROOT / f"examples/{name}.fw").read_text(), inputs, **options)


def examples():
    market = {"strike": F(100), "years": F(0.5), "rate": F(0.03), "vol": F(0.2)}
    places = {name: floats(77, low=-60, high=60) for name in ("lat1", "lon1", "lat2", "lon2")}
    bodies = floats(70, 4)
    with_atomics = {"precision": "precise", "tolerance": 1e-5, "needs": ("scatter",)}
    samples = {"x": floats(999), "weight": floats(999), "low": F(0), "high": F(0.9)}
    clusters = {"point": floats(500, 3), "centres": floats(4, 3), "sums": np.zeros((4, 4), F)}
    scene = example("ray_marcher", {"iTime": F(1.2)}, launch=(6, 9))
    image = {"nir": floats(333), "red": floats(333, low=-0.1)}
    return [
        *both_ways(example("black_scholes", {"spot": floats(99, low=80, high=120)} | market), 1e-5),
        *both_ways(example("haversine", places)),
        *both_ways(example("heat", {"u": floats(9, 83), "rate": F(0.2)}, launch=(9, 83))),
        example("histogram", samples | {"bins": np.zeros(10, F)}, **with_atomics),
        example("kmeans", clusters, **with_atomics),
        example("mandelbrot", {"limit": np.int32(60)}, launch=(20, 37)),
        *both_ways(
            example("monte_carlo", market | {"spot": F(100), "seed": np.int32(1)}, launch=(5000,)),
            is_long=True,
        ),
        *both_ways(example("nbody", {"body": bodies, "others": bodies, "softening": F(0.1)})),
        example("ndvi", image),
        *both_ways(scene, 1e-3, is_long=True),
        *both_ways(
            example("rk4", {"mu": floats(50, high=2), "dt": F(0.01), "steps": np.int32(50)}),
            is_long=True,
        ),
        *both_ways(example("softmax", {"x": floats(5, 300, high=9)})),
    ]


def reductions():
    """On each side of the lengths at which the order of a sum changes."""
    text = "s = sum(x); low = min(x); top = int32(argmax(x)); y = x - mean(x)"
    cases = [
        Case(f"totals of {n}", text, {"x": floats(n, low=-1).round(2)})
        for n in (1, 64, 65, 2049, 140_001)
    ]
    by_axes = "a = sum(x, axis=0); b = sum(x * x, axis=1); c = sum(x); d = int32(argmin(x, axis=0))"
    cases += [
        Case(f"axes of {shape}", by_axes, {"x": floats(*shape, low=-1)})
        for shape in ((70, 131), (4200, 1), (3, 2), (1, 300))
    ]
    return [
        *cases,
        Case("a sum of nothing", "s = sum(x)", {"x": floats(0)}),
        Case("two of three axes", "s = sum(x, axis=(0, 2))", {"x": floats(67, 3, 70)}),
        Case("a NaN wins", "m = max(x); i = int32(argmax(x))", {"x": F([2, np.nan, 7, np.nan])}),
        Case("spread", "v = var(x); z = (x - mean(x)) / std(x)", {"x": floats(777)}),
        Case(
            "products that overflow on the way",
            "a = prod(x, axis=0); b = sum(x > 1) * prod(x)",
            {"x": floats(150, 3, low=0.9, high=1.1) * F([1e30, 1e-30]).repeat(75)[:, None]},
            precision="precise",
            tolerance=1e-6,
        ),
        Case(
            "a vector's sum",
            "void f(vec3 p, out(sum) vec3 s, out float r) { s = p * p; r = length(p); }",
            {"p": floats(150, 3)},
        ),
        Case(
            "a product",
            "y = a @ b",
            {"a": floats(7, 90), "b": floats(90, 21)},
            {"m": 7, "k": 90, "n": 21},
            "precise",
            1e-6,
            ("a=m,k", "b=k,n"),
        ),
    ]


def views():
    table = {"t": floats(19), "i": ints(-19, 19, 100)}
    stencil = "y = (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]) / 4"
    steps = "a = x[::-1]; b = x[1::3] * 2; c = x[-4:] + x[0]; d = x[1:] - x[:1]; e = x[9:2:-2]"
    return [
        *(Case(f"differences of {n}", "d = x[1:] - x[:-1]", {"x": floats(n)}) for n in (0, 1, 200)),
        *(Case(f"steps over {n}", steps, {"x": floats(n)}) for n in (2, 100)),
        Case("a stencil", stencil, {"u": floats(7, 90)}),
        Case(
            "a stored value", "_e = exp(sin(x)); y = _e[2:] + _e[1:-1] + _e[:-2]", {"x": floats(99)}
        ),
        Case(
            "a bound that is passed",
            "y = x[k:] * a",
            {"x": floats(50), "k": np.int32(-7), "a": F(3)},
        ),
        Case("a transpose", "y = x.T * 2; z = x[..., 1] + x[:, -1]", {"x": floats(5, 33)}),
        Case("a gather", "y = t[i] * 2", table, {"n": 100}),
        Case(
            "a gather from a value", "y = (t * t)[i]", table, {"n": 100, "m": 19}, shapes=("t=m",)
        ),
        Case(
            "broadcasting",
            "y = x * w + b[:, None]",
            {"x": floats(6, 40), "w": floats(40), "b": floats(6)},
            {"rows": 6, "columns": 40},
            shapes=("x=rows,columns", "w=columns", "b=rows"),
        ),
        Case(
            "lengths that differ",
            "y = (x[1:] - x[:-1]) * w",
            {"x": floats(30), "w": floats(29)},
            {"n": 30, "m": 29},
            shapes=("x=n", "w=m"),
        ),
        Case("sizes on the host", "y = x * log(size()) + sqrt(size() / 3)", {"x": floats(41)}),
    ]


def types():
    narrow = """void f(int8 a, uint16 b, bool c, float16 h,
        out int16 p, out bool q, out float16 r, out uint8 s)
        { p = c ? a * 3 : b / 2; q = a < 0; r = h * 1.5; s = h * 300; }"""
    wide = """void f(double x, long i, float f, out double y, out long j, out float g) {
        y = x > 0.5 ? exp(x) * i : floor(x * 1e3) / sqrt(f);
        j = (i << 35) / long(f * 9) + long(x * 1e19);
        g = float(j) * f; }"""
    rounding = """void f(float x, int k, out vec4 r, out ivec3 i) {
        r = vec4(floor(x), ceil(x), trunc(x), rint(x)); i = ivec3(int(x), 7 << k, k / (k - 3)); }"""
    edges = F([0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5, 8388607.5, 3e9, -3e9, 1e-40, np.inf, np.nan])
    small = {"a": ints(-128, 128, 90, dtype=np.int8), "b": ints(0, 65536, 90, dtype=np.uint16)}
    small |= {"c": floats(90) > 0.5, "h": floats(90).astype(np.float16)}
    doubles = {"x": RANDOM.random(70), "i": ints(-99, 99, 70, dtype=np.int64), "f": floats(70)}
    loaded = "y = template + NULL * linux - kernel + scratch * first + fw_code + v1 + sum(words)"
    special = """void f(float x, float y, out ivec4 tests, out vec2 bounds, out float sum) {
        tests = ivec4(int(x != y) + 2 * int(x == y) + 4 * int(x < y) + 8 * int(!(x >= y)),
                      int(isnan(x)) + 2 * int(isinf(x)) + 4 * int(x != 1), int(x), int(bool(x)));
        bounds = vec2(min(x, y), max(x, y)); sum = (x + y) - x + x * 0; }"""
    at_edges = """void f(float x, out vec4 a, out vec4 b) {
        a = vec4(tanh(x), sin(x), exp(-abs(x)), atan(x));
        b = vec4(log(x), 1 / (x + 3), pow(-2.0, clamp(x, -3, 3)), sqrt(min(x, 9))); }"""
    odd = F([0, 1, -2, 0.5, 1e8, np.inf, -np.inf, np.nan])
    pairs = {"x": odd.repeat(len(odd)), "y": np.tile(odd, len(odd))}
    many = {f"x{i}": floats(30) for i in range(20)}
    return [
        Case("narrow types", narrow, small),
        Case("64 bits", wide, doubles, needs=("float64",)),
        Case(
            "a formula of doubles",
            "y = x / sum(sin(x))",
            {"x": doubles["x"]},
            dtype="float64",
            needs=("float64",),
        ),
        Case("rounding", rounding, {"x": edges, "k": ints(-2, 40, len(edges))}),
        Case(
            "an inout",
            "void f(inout vec2 p, float v) { p += v * p.yx; }",
            {"p": floats(67, 2), "v": floats(67)},
        ),
        Case(
            "uniforms",
            """vec3 f(vec3 p, uniform vec3 to, bool flips, uint8 k) {
                return (flips ? to - p : p) * k; }""",
            {"p": floats(35, 3), "to": (F(1), F(2), F(3)), "flips": np.True_, "k": np.uint8(200)},
        ),
        Case(
            "long rows",
            "mat3 f(mat3 m) { return m * m; }",
            {"m": floats(21, 3, 3)},
            needs=("wide rows",),
        ),
        Case("special values", special, pairs, precision="precise", tolerance=1e-30),
        Case(
            "functions at the edges",
            at_edges,
            {"x": pairs["x"]},
            precision="precise",
            tolerance=1e-6,
        ),
        Case("20 arrays", "y = " + " + ".join(many), many),
        Case(
            "atomics",
            """void f(int k, inout int a[], inout uint b[]) {
                atomicAdd(a[0], k); atomicMin(a[1], k); atomicMax(b[k & 3], uint(k));
                a[2] += 2; a[3] ^= k; }""",
            {"k": ints(-50, 50, 300), "a": np.zeros(4, np.int32), "b": np.zeros(4, np.uint32)},
            needs=("scatter",),
        ),
        Case("loaded names", loaded, {name: floats(9) for name in fw.kernel(loaded).inputs}),
    ]


def failures():
    reads = "float f(int i, const float t[]) { return t[i]; }"
    outside = np.where(np.arange(90) == 77, 5, 4).astype(np.int32)
    return [
        Case("a bad index", reads, {"i": outside, "t": floats(5)}, fails="out of range"),
        Case("an empty table", reads, {"i": ints(0, 1, 9), "t": floats(0)}, fails="out of range"),
    ]


def random_case(number, can_scatter):
    kind = ("plain", "reads", "rounds", "structs", "scatters")[number % 5]
    kind = "reads" if kind == "scatters" and not can_scatter else kind
    text = subprocess.check_output([os.environ["RANDOM_PROGRAMS"], kind, str(number)], text=True)
    random, count = np.random.default_rng(number), 150

    def bits():
        edges = random.choice([0, 0xFFFFFFFF, 0x80000000, 0x7FFFFFFF], count)
        kinds = [edges, random.integers(0, 1 << 32, count), *random.integers(-40, 40, (2, count))]
        return np.choose(random.integers(0, 4, count), kinds).astype(np.uint32)

    f0, f1 = (random.integers(-80, 81, (2, count)) / 4).astype(F)
    inputs = {"i0": bits().view(np.int32), "i1": bits().view(np.int32), "u0": bits()}
    inputs |= {"f0": f0 / F(7), "f1": f1 / F(3)} if kind == "rounds" else {"f0": f0, "f1": f1}
    inputs["n"] = np.int32(number % 6)
    if kind in ("reads", "scatters"):
        inputs |= {"t": inputs["i0"], "grid": f1.reshape(2, -1)}
    if kind == "scatters":
        inputs["bins"] = np.zeros(8, np.int32)
    # The others' floats are exact, apart from the signs of zeros.
    options = {} if kind == "rounds" else {"precision": "precise", "tolerance": 1e-30}
    case = Case(f"random program {number}, {kind}", text, inputs, **options)
    is_long = kind == "rounds" and len(case.kernel().emit("wgsl")) > LONGEST_FOR_SWIFTSHADER
    return replace(case, needs=("long code",)) if is_long else case


def random_formula(seed):
    """Subscripts, transposes, gathers, products and reductions. Each length has a name of its own,
    unless that would hide from the exporter that two are equal."""
    sys.path.append(str(ROOT / "tests/python"))
    from test_views import Program

    program = Program(seed)
    inputs = {
        name: np.int32(value) if isinstance(value, int) else np.ascontiguousarray(value)
        for name, value in program.arguments(fw.kernel(program.text)).items()
    }
    arrays = {name: value for name, value in inputs.items() if not Case.is_uniform(value)}
    lengths = {f"by{n}": n for array in arrays.values() for n in array.shape}
    case = Case(f"random formula {seed}", program.text, inputs, lengths, "precise", 1e-30)

    def shaped(spell):
        shapes = (f"{name}={','.join(map(spell, own.shape))}" for name, own in arrays.items())
        return replace(case, shapes=tuple(shapes))

    named = shaped(lambda n: f"by{n}" if n > 1 else "1")
    try:
        with tempfile.TemporaryDirectory() as folder:
            named.export("c", folder, "k")
    except fw.ArgumentError:
        return shaped(str)
    return named
