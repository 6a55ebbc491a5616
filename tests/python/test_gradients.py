"""Derivatives, beside differences of NumPy's results in a wider type."""

import importlib
import os
import pickle
import random
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import flopwise as fw
import numpy as np
import pytest
import scipy.special
from flopwise._recorded import OBSERVER
from numpy.testing import assert_allclose
from test_random_programs import Writer

ROOT = Path(__file__).parents[2]
COUNT = int(os.environ.get("FLOPWISE_FORMULAS", 0))
RANDOM = np.random.default_rng(29)
NAMES = vars(np) | vars(scipy.special)


def slope(function, x, direction, step=1e-6):
    """By central differences, in long double."""
    x, step = np.longdouble(x), np.longdouble(step)
    return np.float64(
        (function(x + step * direction) - function(x - step * direction)) / (2 * step)
    )


def assert_modes_agree(function, x, device="cpu", rtol=1e-7, plain=None):
    """Each mode, along a random direction, with differences of the plain function."""
    program, direction = fw.jit(function, device=device), RANDOM.normal(size=np.shape(x))
    expected = slope(plain or function, x, direction)
    value, tangent = fw.jvp(program, (x,), (direction.astype(x.dtype),))
    cotangent = RANDOM.normal(size=np.shape(value)).astype(x.dtype)
    (gradient,) = fw.vjp(program, x)[1](cotangent)
    allowed = rtol * max(np.abs(expected).max(), 1)
    assert (gradient.shape, gradient.dtype) == (x.shape, x.dtype)
    assert_allclose(value, np.float64((plain or function)(np.longdouble(x))), rtol, allowed)
    assert_allclose(tangent, expected, rtol, allowed)
    assert_allclose(
        np.sum(gradient * direction),
        np.sum(cotangent * expected),
        rtol,
        allowed * expected.size**0.5,
    )


ON_THE_UNIT_INTERVAL = """
    sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arctanh exp exp2 expm1 log log2 log10
    log1p sqrt cbrt erf erfc erfinv erfcinv ndtr ndtri log_ndtr gamma gammaln digamma i0 i1 j0 j1
    expit logit sinc abs square reciprocal deg2rad floor sign
"""
FORMULAS = [
    *(f"{name}(x)" for name in ON_THE_UNIT_INTERVAL.split()),
    *(f"{name}(x, 1.3 - x*x)" for name in ("power", "hypot", "arctan2", "mod", "fmod")),
    *(f"{name}(x, 0.9 - x)" for name in ("minimum", "maximum", "fmin", "fmax")),
    *(
        "copysign(x, -x)",
        "logaddexp(x, 0.9 - x)",
        "1 / sqrt(x)",
        "arccosh(1 + x)",
        "digamma(-3 - x)",
        "log_ndtr(-200 * x)",
        "xlogy(x, 2 - x)",
        "x**3 / (1 + x)",
    ),
]


def test_every_builtin_has_two_derivatives():
    x = np.array([0.13, 0.38, 0.71, 0.94])
    for text in FORMULAS:
        kernel = fw.kernel(f"y = {text}; d = grad(y, x); e = grad(d, x)", "reference")
        _, first, second = kernel(x)
        above, below = (eval(text, NAMES, {"x": x + step}) for step in (1e-6, -1e-6))
        assert_allclose(first, (above - below) / 2e-6, 1e-6, 1e-7, err_msg=text)
        expected = (kernel(x + 1e-6)[1] - kernel(x - 1e-6)[1]) / 2e-6
        assert_allclose(second, expected, 1e-5, 1e-6, err_msg=text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("abs(x)", [-1, 1, 1]),
        ("maximum(x, 0)", [0, 0.5, 1]),
        ("clip(x, 0, 4)", [0, 0.5, 0.5]),
        ("sign(x)", [0, 0, 0]),
        ("where(x > 0, sqrt(x), 0)", [0, 0, 0.25]),
        ("sqrt(where(x > 0, x, 0))", [0, 0, 0.25]),
        ("where(x > 0, x * log(x), x)", [1, 1, np.log(4) + 1]),
        ("x ** 2", [-2, 0, 8]),
        ("hypot(x, 0 * x)", [-1, 0, 1]),
    ],
)
def test_kinks_ties_and_branches_that_are_not_taken(text, expected):
    x = np.float32([-1, 0, 4])
    assert_allclose(fw.evaluate(f"grad({text}, x)", x), expected, 1e-6)
    function = eval(f"lambda x: np.sum({text})", vars(np) | {"np": np})
    assert_allclose(fw.grad(function)(x), expected, 1e-6)


def test_builtins_that_are_made_of_bits():
    x = np.float32([0.3, 1.7, -5])
    for text, expected in {
        "ldexp(x, 3)": 8,
        "ldexp(x, -3) * x": x / 4,
        "frexp(x)[0]": [2, 0.5, 0.125],
        "nextafter(x, 9)": 1,
        "3 * bfloat16(x)": 3,
        "3 * float16(x)": 3,
    }.items():
        assert_allclose(fw.evaluate(f"grad({text}, x)", x), expected, 1e-6, err_msg=text)
    with pytest.raises(fw.KernelError, match="bits"):
        fw.grad(fw.kernel("float f(float x) { return intBitsToFloat(floatBitsToInt(x) + 1); }"))(x)


def test_a_formula_differentiates_by_numbers_and_by_its_own_names(device):
    kernel = fw.kernel("_t = 2 * x; y = a * _t * _t; u = grad(y, _t); v = grad(y * a, a)", device)
    _, u, v = kernel(x=np.float32([1, 2]), a=3)
    assert (u.tolist(), v.tolist()) == ([12, 24], [24, 96])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grad(x - mean(x), x)", "each element by its own"),
        ("grad(x[1:], x)", "each element by its own"),
        ("grad(x, 2 * x)", "by an input"),
    ],
)
def test_a_formulas_mistakes_are_named(text, message):
    with pytest.raises(fw.KernelError, match=message):
        fw.evaluate(text, np.ones(3))


class KernelWriter:
    """Python functions whose trips and branches depend on an integer, and so not on the floats."""

    def __init__(self, seed):
        self.choose = random.Random(seed).choice

    def expression(self, depth=2):
        if depth == 0:
            return self.choose(["a", "b", "u", "v", "0.3", "t[n % 5]"])
        form = self.choose(
            [
                "({} + {})",
                "({} - {})",
                "({} * {})",
                "np.sin({})",
                "np.tanh({})",
                "({} / (2 + {} ** 2))",
                "({} if n % 2 == 0 else {})",
            ]
        )
        return form.format(*(self.expression(depth - 1) for _ in range(form.count("{}"))))

    def block(self, depth, indent):
        lines = []
        for _ in range(self.choose([1, 2])):
            lines.append(f"{indent}{self.choose('uv')} = np.sin({self.expression()})")
            if depth == 0:
                continue
            i, inner = f"i{depth}", indent + "    "
            head = self.choose([f"if n % 3 == {depth}:", *[f"for {i} in range(n % 7):"] * 2])
            lines += [indent + head, *self.block(depth - 1, inner)]
            if head.startswith("for"):
                jump = self.choose(["break", "continue"])
                lines += [f"{inner}if {i} + n == 6:", f"{inner}    {jump}", *self.block(0, inner)]
        return lines

    def function(self):
        body = ["    u, v = a * 1, b * t[0]", *self.block(2, "    "), "    return u * v + u"]
        return "\n".join(["import numpy as np", "def f(a, b, n, t):", *body, ""])


def test_random_kernels(device, tmp_path):
    n = np.arange(12, dtype=np.int32)
    for seed in range(COUNT or (6 if device in ("cpu", "reference") else 1)):
        (path := tmp_path / f"kernel{seed}.py").write_text(KernelWriter(seed).function())
        function = runpy.run_path(path)["f"]
        kernel, x = fw.kernel(function, device), RANDOM.uniform(-1, 1, 29).astype("f")

        def plain(x, function=function):
            return np.array([function(x[i], x[12 + i], i, x[24:]) for i in range(12)])

        # By a whole array it takes reverse mode, and otherwise forward mode.
        if not device.startswith("gles"):
            call = lambda x, k=kernel: k(x[:12], x[12:24], n, x[24:])  # noqa: E731
            assert_modes_agree(call, x, device, 2e-4, plain)
        by_a = fw.grad(kernel)(x[:12], x[12:24], n, x[24:])
        assert_allclose(by_a, slope(plain, x, np.arange(29) < 12), 2e-4, 2e-5, err_msg=str(seed))


def test_reverse_mode_takes_a_kernels_own_arrays_and_long_loops():
    kernel = fw.kernel(
        """double f(const double t[], int n) {
            double held[3] = {1, 2, 3};
            for (int i = 0; i < n; i++) held[i % 3] = sin(held[(i + 1) % 3] + t[i % 4]);
            return held[n % 3];
        }"""
    )
    n = np.int32([0, 1, 2, 33, 1000])

    def plain(t):
        def one(count):
            held = [1, 2, 3]
            for i in range(count):
                held[i % 3] = np.sin(held[(i + 1) % 3] + t[i % 4])
            return held[count % 3]

        return np.array([one(count) for count in n], np.longdouble)

    assert_modes_agree(lambda t: kernel(t, n), RANDOM.random(4), plain=plain)


def test_a_loss_and_its_gradient_are_one_pass_that_stores_nothing(device):
    def loss(p, t, y):
        return np.mean((p[0] * np.exp(-p[1] * t) * np.cos(p[2] * t) + p[3] - y) ** 2)

    moved = []
    watcher = SimpleNamespace(site=id, fallback=pytest.fail, run=lambda run: moved.append(run[3]))
    both = fw.value_and_grad(fw.jit(loss, device=device))
    t, y = (fw.array(RANDOM.random(10_000, np.float32), device) for _ in range(2))
    token = OBSERVER.set(watcher)
    try:
        for _ in range(2):
            both(np.float32([1, 2, 3, 4]), t, y)
    finally:
        OBSERVER.reset(token)
    assert [size // t.nbytes for size in moved if size > 100] == [2, 2]


def test_a_kernels_gradient_is_a_kernel(tmp_path):
    kernel = fw.kernel("float f(vec3 p, float k) { return k * length(p); }")
    both = pickle.loads(pickle.dumps(fw.value_and_grad(kernel, (0, 1))))
    p = np.float32([[3, 0, 4]])
    assert [x.tolist() for x in both(p, 5)] == [[25], [[3, 0, 4]], [5]]
    assert fw.check(both, p, 5).max_ulp < 4
    assert "flopwise_kernel" in both.emit("metal")
    assert all(path.exists() for path in both.export("c", tmp_path, name="both"))
    assert fw.grad(fw.grad(fw.kernel("x ** 3")))(np.float32([2])).tolist() == [12]


def updated(x):
    u = x.copy()
    for step in range(3):
        u[1:-1] += 0.3 * np.sin(u[:-2] - u[2:])
        u[0], u[-1] = step, u[1] * u[-2]
        u[:, 1:] = u[:, :-1] * u[:, 1:]
    return u


def with_constants_that_change(x):
    weights, total = np.ones(x.shape), 0
    for _ in range(3):
        total = total + np.sin(x) * weights
        weights += 1
    return total


def by_elements(x):
    first = x[0, 0]
    x = x * 1
    x[0, 0] = 5
    out = np.zeros(3, x.dtype)
    for i in range(3):
        out[i] = first * x[i, 1] if x[i, 0] > 0.5 else np.sqrt(x[i, 0])
    return np.array([out[0] * out[1], out[2], 2])


def through_masks(x):
    y, mask = x * 1, x > 0.5
    y[mask] = y[mask] ** 2
    y[~mask] *= 3
    y[[0, 2]] = np.cos(y[[1, 1]])
    y[[1, 1], 1:] = x[2:, :-1]
    y.T[[0, 4], [1, 2]] = [x[0, 0], 2]
    y[x > 9] = x[x > 9]
    np.add.at(y, [3, 3], x[:2])
    return y


PROGRAMS = [
    updated,
    with_constants_that_change,
    by_elements,
    through_masks,
    "x[1:, ::-2] * x.T[:3, :3].T + x[0, 1]",
    "x * x[:, :1] / x.sum(axis=0) - x.mean()",
    "np.broadcast_to(x[0], (2, 5)) ** x[1:3]",
    "x.max(axis=1)[:, None] * x.min() + x.prod(axis=0)",
    "x.std(axis=0) * np.median(x, axis=0) + np.linalg.norm(x) + np.nanmean(x)",
    "np.cumsum(x * x, axis=1) + np.cumprod(x, axis=0) + np.sort(x, axis=0)",
    "np.cumsum(x) * np.sort(x, axis=None)",
    "np.tanh(x @ x.T) @ x[:, 0] + np.einsum('ij,ij->i', x, x)",
    "x[np.array([3, 0, 3])] * x[x[:, 0].argsort()[:3]]",
    "np.tile(x.T[[4, 0], 1:], 2).repeat(2, axis=0) * np.take(x, [7]) * x[..., [1]]",
    "x[x > 0.5].sum() * np.roll(x, (1, 2), (0, 1))",
    "np.concatenate([np.pad(x, 1, 'edge').ravel(), np.diff(x).reshape(-1)]) ** 2",
    "x.T.reshape(-1) * np.stack([x, -x]).clip(0.3, 0.8).sum(axis=0).ravel()",
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_programs(program):
    function = eval(f"lambda x: {program}", {"np": np}) if type(program) is str else program
    assert_modes_agree(function, RANDOM.uniform(0.1, 1, (4, 5)))


def random_program(seed, scatters):
    choose = random.Random(seed).choice

    def expression(depth=2):
        if depth == 0:
            return choose("xuv") + choose(["", "", ".T", "[::-1]"])
        forms = [
            "({} + {})",
            "({} * {})",
            "np.sin({})",
            "({} - {}.mean(axis=0))",
            "np.roll({}, 1, 1)",
        ]
        forms += ["np.cumsum({}, axis=1) / 4", "({} @ {}) / 4", "({} * {}[1, 2])", "np.tanh({})"]
        form = choose(forms + ["np.sort({} + x * 9, axis=0) / 9", "({})[rows]"] * scatters)
        return "(" + form.format(*(expression(depth - 1) for _ in range(form.count("{}")))) + ")"

    def statement():
        name = choose("uv")
        forms = [
            f"{name} = np.sin({{}})",
            f"{name}[1:] = np.sin({{}})[:-1]",
            f"{name}[:, ::2] += {{}}[:, 1::2] / 4",
        ]
        return choose(["", "", "for _ in range(3): "]) + choose(forms).format(expression())

    lines = ["u, v = x * 1, np.cos(x)", *(statement() for _ in range(3)), "return u * v"]
    scope = {"np": np, "rows": np.array([2, 0, 2, 1])}
    exec("def f(x):\n" + "".join(f"    {line}\n" for line in lines), scope)
    return scope["f"]


def apart():
    """Off any grid, since a sort has no derivative where sums of them tie."""
    return (RANDOM.permutation(16) + RANDOM.uniform(0, 0.5, 16)).reshape(4, 4) / 16


def test_random_programs(device):
    for seed in range(COUNT or (4 if device in ("cpu", "reference") else 1)):
        x = apart().astype("f")
        assert_modes_agree(random_program(seed, not device.startswith("gles")), x, device, 5e-4)


def test_programs_of_aliases_masks_and_overlapping_writes():
    first = int(os.environ.get("FLOPWISE_SEED", 0))
    for seed in range(first, first + (COUNT or 6)):
        source, scope = Writer(seed, 5, "d").program().replace("'f'", "'d'"), {"np": np}
        exec(source, scope)

        def outcome(x, program=scope["program"]):
            a, b, c, *box = (x[i] * 1 for i in range(5))
            arrays = [*program(a, b, c, box), a, b, c, *box]
            return sum(np.sum(np.sin(y * 0.1 + i)) for i, y in enumerate(arrays))

        x, direction = np.random.default_rng(seed).uniform(-5, 5, (2, 5, 5, 5))
        expected = (outcome(x + 1e-7 * direction) - outcome(x - 1e-7 * direction)) / 2e-7
        found = np.sum(fw.grad(outcome)(x) * direction)
        assert_allclose(found, expected, 1e-5, 1e-5, err_msg=f"seed {seed}\n{source}")


def test_second_derivatives_of_random_programs():
    for seed in range(COUNT or 2):
        x, direction = apart(), RANDOM.normal(size=(4, 4))
        program = random_program(seed, True)
        gradient = fw.grad(lambda x, f=program: np.sum(f(x)))
        expected = (gradient(x + 1e-6 * direction) - gradient(x - 1e-6 * direction)) / 2e-6
        allowed = 1e-6 * abs(expected).max()
        assert_allclose(fw.jvp(gradient, (x,), (direction,))[1], expected, 0, allowed)
        assert_allclose(fw.vjp(gradient, x)[1](direction)[0], expected, 0, allowed)


def test_an_element_that_is_not_chosen_has_no_part_in_a_gradient():
    x = np.array([0.0, -1, 4])
    for text in (
        "r[2]",
        "r[2:].sum()",
        "r[x > 0].sum()",
        "np.nansum(r[1:])",
        "np.fmax(r, 1).sum()",
    ):
        function = eval(f"lambda x: (lambda r: {text})(np.sqrt(x) * 2)", {"np": np})
        assert fw.grad(function)(x).tolist() == [0, 0, 0.5], text


@pytest.mark.parametrize(
    "text",
    [
        "sum((a * exp(-x) - 1) ** 2)",
        "(x[2:] - a * x[:-2]) / max(x)",
        "x @ x.T * index(0) + cumsum(x * a, axis=0)[:, :4]",
        "sort(x[x > 0.5]) * quantile(x, 0.3) * a",
        "x[argmax(x[:, 0])] * a + bincount(int32(4.9 * x[0]), x[1], 5)",
    ],
)
def test_formulas_on_whole_arrays(text):
    kernel = fw.kernel(text, "cpu")
    call = lambda x: kernel(x=x, a=x[0, 0])  # noqa: E731
    x = RANDOM.uniform(0.1, 1, (4, 5))
    assert_modes_agree(call, x, rtol=1e-6, plain=lambda x: call(np.float64(x)))


def test_ufuncs_that_only_kernels_have():
    # With SCIPY_ARRAY_API, as this process has, SciPy's functions are not ufuncs.
    program = """if True:
        import flopwise as fw, numpy as np, scipy.special as sp
        x = np.array([0.2, 0.7])
        for f in (np.reciprocal, sp.expit, sp.erf, sp.gammaln):
            expected = (f(x + 1e-6) - f(x - 1e-6)) / 2e-6
            np.testing.assert_allclose(fw.grad(lambda x: f(x).sum())(x), expected, 1e-6)
    """
    plain = {name: value for name, value in os.environ.items() if name != "SCIPY_ARRAY_API"}
    subprocess.run([sys.executable, "-c", program], env=plain, check=True)


def test_zeros_in_products_and_ties_in_extremes():
    x = np.array([2.0, 0, 3, 3])
    assert fw.grad(np.prod)(x).tolist() == [0, 18, 0, 0]
    assert fw.grad(lambda x: np.cumprod(x).sum())(x).tolist() == [1, 26, 0, 0]
    assert fw.grad(np.max)(x).tolist() == [0, 0, 0.5, 0.5]


def test_derivatives_nest():
    assert fw.grad(fw.grad(fw.grad(lambda x: x**4)))(2.0) == 48
    assert fw.grad(lambda x: x * fw.grad(lambda y: x + y)(1.0))(1.0) == 1
    assert fw.grad(lambda x: fw.grad(lambda y: x * x * y * y)(x))(3.0) == 54
    assert fw.grad(fw.grad(lambda x: (x - 1) * (x - 1) * 3))(1.0) == 6
    x, direction = RANDOM.random((2, 4, 5))
    gradient = fw.grad(lambda x: np.sum(updated(x)[[0, 1, 1]] ** 2))
    expected = (gradient(x + 1e-6 * direction) - gradient(x - 1e-6 * direction)) / 2e-6
    assert_allclose(fw.jvp(gradient, (x,), (direction,))[1], expected, 1e-5, 1e-7)


def test_arguments_may_be_trees_and_are_left_alone():
    def loss(parameters, x, scale=1):
        x *= 2
        return scale * np.sum(parameters["w"] * x) + fw.stop_gradient(x[0]) * parameters["b"][0], x

    x = np.float32([1, 2])
    both = fw.value_and_grad(loss, (0, 1), has_aux=True)
    (value, aux), (by_parameters, by_x) = both(
        {"w": np.float32([3, 4]), "b": [1.0, 7.0]}, x, scale=2
    )
    assert (value, aux.tolist(), x.tolist()) == (46, [2, 4], [1, 2])
    assert (by_parameters["w"].tolist(), by_parameters["b"], by_x.tolist()) == (
        [4, 8],
        [2, 0],
        [12, 16],
    )


def test_a_pullback_outlasts_changes_to_its_arguments():
    x = RANDOM.random(10_000)
    expected = np.cos(x)
    value, pull_back = fw.vjp(np.sin, x)
    x[:], value[:] = 0, 0
    assert_allclose(pull_back(np.ones(10_000))[0], expected)


def into_a_global(x, held=np.zeros(3)):  # noqa: B008
    held[:] = x
    return held.sum()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: np.fft.fft(x).real.sum(), "'fft.fft' would run in NumPy"),
        (
            lambda x: np.linalg.solve(np.diag([1.0, 2, 3]), x).sum(),
            "'linalg.solve' would run in NumPy",
        ),
        (lambda x: float(x[0]) * x[1], "'item'"),
        (lambda x: sum(x.tolist()), "tolist"),
        (lambda x: scipy.special.zeta(x).sum(), "another library"),
        (lambda x: abs(x * 1j).sum(), "no derivative"),
        (into_a_global, "no derivative"),
        (lambda x: x, "of one float, and not of float64 of shape"),
    ],
)
def test_what_has_no_derivative_is_named(function, message):
    with pytest.raises(fw.ArgumentError, match=message):
        fw.grad(function)(np.array([2.0, 3, 4]))
    assert fw.grad(np.sum)(np.ones(2)).tolist() == [1, 1]


def test_a_long_program_is_computed_again_from_checkpoints():
    def diffuse(u):
        u = u * 1
        for _ in range(150):
            u[1:-1] += 0.1 * np.sin(u[2:] - 2 * u[1:-1] + u[:-2])
        return u

    assert_modes_agree(diffuse, RANDOM.random(3000))


def test_the_corpus_has_gradients():
    sys.path.append(str(ROOT / "benchmarks"))
    corpus = importlib.import_module("programs").CORPUS
    for name in ("jacobi_2d", "black_scholes", "n_body", "tridiagonal", "gray_scott", "network"):
        first, *rest = (min(x, 3) if type(x) is int else x for x in corpus[name].inputs(6))

        def outcome(x, function=corpus[name].function, rest=rest):
            own = [x * 1, *(y * np.ones(1, x.dtype) if np.ndim(y) else y for y in rest)]
            returned = function(*own)
            return own[0] * np.sum(
                own[-1]
                if returned is None
                else returned[0]
                if type(returned) is tuple
                else returned
            )

        assert_modes_agree(outcome, np.float64(first), rtol=1e-6)


def test_the_example_fits_a_curve_and_aims_an_orbit():
    example, t = runpy.run_path(str(ROOT / "examples/fitting.py")), np.linspace(0, 5, 5000)
    assert_allclose(example["fit"](t, example["ringing"]([2, 0.5, 3], t)), [2, 0.5, 3], 1e-3)
    assert_allclose(example["orbit"](*example["aim"]((-0.5, 1.1), 2000), 2000), [-0.5, 1.1], 1e-6)
