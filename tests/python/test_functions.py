"""Python functions as kernels. The interpreter, running the same function, has the right answer."""

import cmath
import copy
import gc
import importlib.util
import inspect
import math
import pathlib
import pickle
import runpy
import types
import weakref
from math import sqrt as root

import flopwise as fw
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

X = np.float32([-2.5, -1, 0, 0.25, 1, 3.5, 7])
N = np.int32([-7, -1, 0, 1, 2, 9, 27])
GAIN = 2.0
WEIGHTS = np.float32([1, 10, 100])


def each(function, *arrays):
    columns = [np.broadcast_to(array, np.broadcast(*arrays).shape).tolist() for array in arrays]
    return np.array([function(*values) for values in zip(*columns, strict=True)]).T


def orbit(vx, vy, steps):
    x, y = 123.0, 456.0
    for _ in range(steps):
        pull = 1 / math.sqrt(x * x + y * y)
        x, y, vx, vy = x + vx * 0.1, y + vy * 0.1, vx - x * pull**3 * 0.1, vy - y * pull**3 * 0.1
    return x, y


def collatz(n):
    if n < 1:
        return -1
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


def loops(n):
    total = 0
    for i in range(n, -3, -2):
        if i == 5:
            continue
        for j in reversed(range(3)):
            if i + j > 20:
                break
            total += i * j
        if total > 100:
            return -total
    return total


def widening(n):
    value = n
    for _ in range(3):
        value = value / 2 + 1
    return value


def polar(x, y=1.0, *, turns=False):
    angle = math.atan2(y, x)
    return root(x * x + y * y), angle / math.tau if turns else angle


def helpers(x):
    radius, angle = polar(x, turns=True)
    return radius + angle + polar(y=x, x=2)[1]


def horner(x):
    total = 0
    for place, coefficient in enumerate((1, -0.5, 0.25)):
        total = total * x + coefficient * place
    return total


def logic(n):
    return (n and 5) + (n or 3) + (not n) + (-2 < n <= 2) + max(n, 0, -n) + sum(divmod(n, 4))


def bits(n):
    return (n ^ 5) + (n & 12) + (~n << 3) + (n >> 1) + int(n / 2) + round(n / 2) + math.ceil(n / 4)


def guarded(n):
    return 100 // n if n != 0 and 100 % n else 0


def apply(function, x):
    return function(function(x))


def functions_as_values(x):
    return apply(math.sin, x) + apply(horner, x)


def complex_parts(x):
    z = cmath.exp(1j * x) * complex(x, 2)
    return z.real - abs(z.conjugate()) * z.imag


@pytest.mark.parametrize(
    ("function", "inputs"),
    [
        (orbit, (X, X[::-1], 5)),
        (collatz, (N,)),
        (loops, (N,)),
        (widening, (X,)),
        (helpers, (X,)),
        (horner, (X,)),
        (logic, (N,)),
        (guarded, (N,)),
        (functions_as_values, (X,)),
        (complex_parts, (X,)),
        (lambda x, n: x + math.sin(n) + n * n % 7 if x > 0 else n / 3, (X, 70_000)),
        (lambda x, n: n * n * n if x > 9 else x, (X, 2**30)),
        (lambda x, n: x * n if x > 0 else -x, (X, np.int8(N))),
    ],
)
def test_a_kernel_gives_what_its_function_gives(device, function, inputs):
    assert_allclose(fw.kernel(function, device)(*inputs), each(function, *inputs), 2e-6, 1e-6)


@pytest.mark.parametrize("function", [widening, bits, horner])
def test_integers_become_floats_where_they_do_in_python(function):
    assert_array_equal(fw.kernel(function)(N), each(function, N), strict=True)


def test_each_call_has_its_own_types():
    kernel = fw.kernel(lambda x: x * 2)
    for given, wanted in [("f4", "f4"), ("f8", "f8"), ("u1", "i8"), ("c8", "c8")]:
        assert_array_equal(kernel(np.array([200], given)), np.array([400], wanted), strict=True)


def test_lambdas_on_one_line_are_told_apart():
    first, second = fw.kernel(lambda x: x + 1), fw.kernel(lambda x: x * 5)
    assert (first(2), second(2)) == (3, 10)


def test_the_decorator_takes_options_and_the_kernel_defaults():
    @fw.kernel(device="reference", precision="reproducible")
    def scale(x, by=2, *, shift=0.5):
        """Scales."""
        return x * by + shift

    assert (scale(1), scale(1, 3), scale(by=4, x=1), scale(1, shift=0)) == (2.5, 3.5, 4.5, 2)
    assert (scale.__name__, scale.__doc__) == ("scale", "Scales.")
    assert str(inspect.signature(scale)) == "(x, by=2, *, shift=0.5, out=None, shape=None)"
    assert (
        repr(scale) == "<flopwise.Kernel scale(x, by, shift) -> result, on reference, reproducible>"
    )


def test_a_parameter_that_is_indexed_is_a_whole_array(device):
    @fw.kernel(device=device)
    def lookup(i, table, image):
        rows, columns = image.shape
        return table[i] + len(table) + image[-1, i % columns] * rows + image[0][1]

    table, image = X[:3], np.float32([[1, 2], [3, 4], [5, 6]])
    places = np.int32([0, 2, -1, -3])
    assert_array_equal(
        lookup(places, table, image), [lookup.__wrapped__(i, table, image) for i in places]
    )
    for outside in (3, -4):
        with pytest.raises(
            fw.RunError, match=r"test_functions.py:\d+:\d+: index out of range for 'table'"
        ):
            lookup(np.int32([outside]), table, image)


def test_it_is_whole_even_if_a_constant_switches_its_use_off():
    assert_array_equal(
        fw.kernel(lambda x, table: table[0, 1] if GAIN < 0 else x)(X, np.ones((2, 3))), X
    )


def test_an_update_of_a_shared_place_loses_no_other():
    @fw.kernel
    def tally(i, bins):
        bins[i % len(bins)] += 1

    bins = np.zeros(3, np.int32)
    tally(np.arange(300_000), bins)
    assert bins.tolist() == [100_000] * 3


def test_index_size_and_random_numbers_are_the_languages():
    kernel = fw.kernel(lambda seed: fw.index(1) / fw.size() + fw.random_uniform(seed, 0))
    formula = fw.kernel("index(1) / size() + random_uniform(seed, 0)")
    assert_array_equal(kernel(7, shape=(2, 3)), formula(seed=7, shape=(2, 3)), strict=True)
    with pytest.raises(fw.KernelError, match="only in a function"):
        fw.index()


def test_numpys_reductions_have_their_meaning():
    def softmax(x):
        e = np.exp(x - x.max(axis=-1, keepdims=True))
        return e / np.sum(e, axis=-1, keepdims=True)

    x = np.random.default_rng(0).random((3, 50), np.float32)
    assert_allclose(fw.kernel(softmax)(x), softmax(x), 1e-6)


def test_what_comes_from_outside_is_never_stale(monkeypatch):
    offset, settings, terms = 1, types.SimpleNamespace(power=1), [0, 0]

    def scaled(x):
        return x * GAIN

    helper = scaled

    @fw.kernel
    def kernel(x):
        return helper(x) ** settings.power + offset + terms[1] + WEIGHTS[1]

    def agrees():
        return kernel(X[4:]).tolist() == [kernel.__wrapped__(x) for x in X[4:]]

    assert agrees()
    for gain in (3.0, 4, np.float32(5)):
        monkeypatch.setitem(globals(), "GAIN", gain)
        assert agrees()
    offset = 7
    assert agrees()
    settings.power = 2
    assert agrees()
    terms[1] = 4
    assert agrees()
    monkeypatch.setitem(globals(), "WEIGHTS", WEIGHTS * 2)
    assert agrees()
    WEIGHTS[1] = 3
    assert agrees()
    helper = horner
    assert agrees()


def test_a_pickle_holds_all_that_its_kernel_uses(monkeypatch):
    kernel = fw.kernel(lambda x, by=3: helpers(x) * GAIN * by + WEIGHTS[2])
    expected, pickled = kernel(X), pickle.dumps(kernel)
    assert_array_equal(copy.deepcopy(kernel)(X), expected)
    monkeypatch.setitem(globals(), "GAIN", 0)
    restored = pickle.loads(pickled)
    assert_array_equal(restored(X), expected)
    assert_array_equal(pickle.loads(pickle.dumps(restored))(x=X), expected)
    assert restored.inputs == ["x", "by"]


def test_it_is_checked_launched_and_run_on_labelled_arrays():
    import dask.array
    import pandas

    kernel = fw.kernel(lambda x, by=2: x * by + WEIGHTS[0])
    assert fw.check(kernel, X).max_ulp <= 0.5
    out = np.empty_like(X)
    kernel.launch(X, out=out).wait()
    assert_array_equal(out, 2 * X + 1)
    assert_array_equal(kernel(dask.array.from_array(X, 3)).compute(), out)
    pandas.testing.assert_series_equal(
        kernel(pandas.Series(X, N)), pandas.Series(out, N), check_names=False
    )


def test_a_kernel_that_its_function_refers_to_is_freed():
    def make():
        holder = types.SimpleNamespace(gain=2, marker=np.zeros(1))
        holder.kernel = fw.kernel(lambda x: x * holder.gain)
        return weakref.ref(holder.marker)

    marker = make()
    gc.collect()
    assert marker() is None


def test_a_notebooks_cell_is_a_source():
    from IPython.core.interactiveshell import InteractiveShell

    shell = InteractiveShell()
    shell.run_cell("import flopwise as fw\ndef twice(x): return 2 * x").raise_error()
    shell.run_cell("@fw.kernel\ndef f(x):\n    return twice(x) + 1\nf(1)").raise_error()
    shell.run_cell("g = fw.kernel(lambda x: x - 1)").raise_error()
    assert shell.run_cell("f(20), g(1)").result == (41, 0)
    shell.run_cell("def twice(x): return x + x + x")
    assert shell.run_cell("f(20)").result == 61


def test_the_example_finds_implied_volatilities():
    example = runpy.run_path(pathlib.Path(__file__).parents[2] / "examples/implied_volatility.py")
    strikes, vols = np.linspace(80, 130, 50), np.linspace(0.1, 3, 50)
    prices = each(example["call_and_vega"], 100, strikes, 0.5, 0.03, vols)[0]
    assert_allclose(example["implied_volatility"](prices, 100, strikes, 0.5), vols, 1e-8)
    assert np.isnan(example["implied_volatility"](101, 100, 100, 0.5))


def imported(path, text):
    path.write_text(text, encoding="utf-8")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize(
    ("body", "column", "message"),
    [
        ("return [x for _ in range(3)]", 12, "a comprehension; write a for loop"),
        ("return {1: x}[1]", 12, "a dict or a set"),
        ("return f(x - 1)", 12, "cannot recurse, so use a loop"),
        ("return 'é' and missing", 20, "'missing' is not defined"),
        ("return open(x)", 12, "cannot use 'open'"),
        ("return np.linalg.inv(x)", 12, "cannot use 'np.linalg.inv'"),
        ("return x in (1, 2)", 12, "compare with =="),
        ("return x[1:]", 14, "slice the array before the call"),
        ("a, b = 1, 2, 3", 5, "3 values cannot be unpacked into 2 names"),
        ("y += x", 5, "'y' is read before it is assigned"),
        ("if x > 0: return 1", 22, "can end without returning"),
        ("return (1, 2) if x else 3", 12, "on one path"),
    ],
)
def test_an_error_points_at_the_users_line(tmp_path, body, column, message):
    module = imported(tmp_path / "own.py", f"import numpy as np\n\ndef f(x):\n    {body}\n")
    with pytest.raises(fw.KernelError) as caught:
        fw.kernel(module.f)(X)
    where, line, _ = str(caught.value).splitlines()
    assert where.startswith(f"{tmp_path / 'own.py'}:4:{column}: ") and message in where
    assert line == f"    4 |     {body}"


def test_a_file_that_has_changed_is_not_taken_for_the_function(tmp_path):
    module = imported(tmp_path / "own.py", "def f(x):\n    return x + 1\n")
    (tmp_path / "own.py").write_text("def f(x):\n    return x - 1\n\n")
    with pytest.raises(fw.KernelError, match="has changed"):
        fw.kernel(module.f)


def test_what_would_raise_in_python_fails_the_run():
    def unassigned(x):
        if x > 0:
            y = x
        return y

    def asserting(x):
        assert x < 5, "too large"
        return x

    def raising(x):
        if x < 0:
            raise ValueError("negative")
        return x

    for function, message in [
        (unassigned, "'y' is read before"),
        (asserting, "assert"),
        (raising, "raised"),
    ]:
        assert fw.kernel(function)(X[3:6]).tolist() == X[3:6].tolist()
        with pytest.raises(fw.RunError, match=message):
            fw.kernel(function)(X)
