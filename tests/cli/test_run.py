import os
import pty
from pathlib import Path

import numpy as np
import pytest

DAMPED = "y = 2*exp(-3*x) * (sin(0.4*x) + cos(-1.7*x)) + 3.7"
ORBIT = Path(__file__).parents[2] / "src/bench/maps/orbit.fw"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_main_job_agrees_with_numpy(flopwise, device, dtype):
    if dtype == np.float64 and device.startswith("gles"):
        assert "--dtype float32" in flopwise.refuses(
            "run", "x", "x=[1]", "--device", device, status=1
        )
        return
    x = np.random.default_rng(1).uniform(0, 10, (301, 333)).astype(dtype)
    np.save("x.npy", x)
    flopwise("run", DAMPED, "x=x.npy", "-o", "y.npy", "--device", device)
    y, x = np.load("y.npy"), x.astype(np.longdouble)
    assert (y.dtype, y.shape) == (dtype, x.shape)
    expected = 2 * np.exp(-3 * x) * (np.sin(0.4 * x) + np.cos(-1.7 * x)) + 3.7
    np.testing.assert_allclose(y, expected, rtol=4 * np.finfo(dtype).eps)


def test_csv_has_the_shortest_digits_that_read_back(flopwise):
    assert flopwise("run", "a = x / 10; b = float32(x) > 1", "x=[1, 2, -inf, nan, -0]") == (
        "a,b\n0.1,0\n0.2,1\n-inf,0\nnan,0\n-0,0\n"
    )
    flopwise("run", "y = 1 / x", "x=uniform:0:9:1000", "-o", "y.csv")
    flopwise("run", "y = 1 / x", "x=uniform:0:9:1000", "-o", "y.npy")
    assert np.array_equal(np.loadtxt("y.csv", np.float32, skiprows=1), np.load("y.npy"))


def test_components_get_columns(flopwise):
    kernel = "vec2 f(vec2 p, inout int n) { n++; return p.yx; }"
    expected = "result_0,result_1,n\n2,1,6\n4,3,7\n"
    assert flopwise("run", kernel, "p=[[1,2],[3,4]]", "n=[5,6]") == expected
    assert flopwise("run", kernel, "p=[1,2,3,4]", "n=[5,6]") == expected


def test_a_kernel_file_with_scalars(flopwise):
    rows = flopwise("run", ORBIT, "vx=[1]", "vy=0", "steps=1e1").splitlines()
    assert rows[0] == "x,y"
    np.testing.assert_allclose([float(v) for v in rows[1].split(",")], [124, 456], rtol=1e-6)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_kernel_file_as_editors_save_it(flopwise, encoding):
    Path("k.fw").write_bytes("# caf\u00e9\r\n_t = x - 1\r\ny = 2 * _t\r\n".encode(encoding))
    assert flopwise("run", "k.fw", "x=[3]", "--device", "reference") == "y\n4\n"


def test_generators(flopwise):
    def generated(kernel, *values):
        flopwise("run", kernel, *values, "-o", "out.npy")
        return np.load("out.npy")

    spaced = generated("x", "x=linspace:-1:2:1e3")
    assert spaced.dtype == np.float32
    assert np.array_equal(spaced, np.linspace(-1, 2, 1000).astype(np.float32))
    assert np.array_equal(generated("x", "x=zeros:2,3"), np.zeros((2, 3)))
    a = generated("a", "a=uniform:2:4:1e5")
    assert 2 <= a.min() < 2.001 and 3.999 < a.max() < 4 and abs(a.mean() - 3) < 0.01
    assert np.array_equal(a, generated("a", "a=uniform:2:4:1e5"))
    assert not np.array_equal(a, generated("b", "b=uniform:2:4:1e5"))
    assert set(generated("int f(int n) { return n; }", "n=uniform:0:3:99")) == {0, 1, 2}


def test_options(flopwise):
    assert flopwise("run", "x/3", "x=[1]", "--dtype", "float32") == "result\n0.33333334\n"
    assert flopwise("run", "-x**2", "x=3", "--precision", "fast") == "result\n-9\n"
    two = "int a() { return index(0); } int b() { return 7; }"
    assert flopwise("run", two, "--entry", "a", "--shape", "2,2") == "result\n0\n0\n1\n1\n"
    big = "long f(long n) { return n + 1; }"
    assert flopwise("run", big, "n=[9007199254740993]") == "result\n9007199254740994\n"
    assert flopwise("run", "x", "x=[]") == "result\n"


def test_a_bare_file_goes_to_the_input_of_its_name(flopwise):
    np.save("a.npy", [1.0])
    np.save("b.npy", [10.0])
    assert flopwise("run", "a - b", "b.npy", "a.npy") == "result\n-9\n"
    assert flopwise("run", "a - b", "b.npy", "a.npy", "b=3") == "result\n-2\n"


def test_only_a_terminal_gets_an_abridged_view(flopwise):
    assert len(flopwise("run", "x", "x=zeros:1000").splitlines()) == 1001
    screen, terminal = pty.openpty()
    flopwise("run", "x", "x=zeros:1000", stdout=terminal)
    assert b"980 more rows" in os.read(screen, 4096)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["y = x ^ 2", "x=1"], "      |       ^"),
        (["y = speed", "sped=1"], "did you mean 'speed'?"),
        (["a + b", "a=1"], "'b' has no value"),
        (["x", "x=1", "x=2"], "given twice"),
        (["x", "x=missing.npy"], "no file missing.npy"),
        (["missing.fw"], "no file missing.fw"),
        (["x", "x=[1,[2]]"], "differ in length"),
        (["x", "x=[[1],[2,3]]"], "differ in length"),
        (["x", "x=[1,2"], "no closing"),
        (["x", "x=[1 2]"], "'1 2' is not a number"),
        (["x", "x=1,5"], "is not a number"),
        (["x", "x=linspce:0:1:5"], "did you mean 'linspace'?"),
        (["x", "x=linspace:0:1"], "LO:HI:N"),
        (["x", "x=zeros:1.5"], "is not a shape"),
        (["int f(int n) { return n; }", "n=[1.5]"], "cannot hold 1.5"),
        (["a + b", "a=[1,2]", "b=[1,2,3]"], "'a' is (2,), 'b' is (3,)"),
        (["a = 1; b = 2", "-o", "two.npy"], "holds one array"),
        (["1", "-o", "out.txt"], ".npz, .csv or .png"),
        (["1", "--device", "cdua"], "did you mean 'cuda'?"),
        (["1", "--precision", "best"], "precise, fast and reproducible"),
        (["1", "--nonsense"], "--nonsense"),
        ([], "KERNEL"),
    ],
)
def test_a_wrong_call_names_its_cause(flopwise, arguments, cause):
    assert cause in flopwise.refuses("run", *arguments)


def test_a_failed_run_leaves_the_old_output(flopwise, device):
    Path("y.npy").write_text("old")
    kernel = "float f(int i) { float table[2]; return table[i]; }"
    errors = flopwise.refuses("run", kernel, "i=[0,2]", "-o", "y.npy", "--device", device, status=1)
    assert "'table'" in errors
    assert Path("y.npy").read_text() == "old"


def test_an_output_that_cannot_be_written_fails(flopwise):
    assert "No such file" in flopwise.refuses("run", "1", "-o", "nowhere/y.npy", status=1)
    if not Path("/dev/full").exists():
        return
    with open("/dev/full", "w") as full:
        assert "No space" in flopwise.refuses("run", "1", status=1, stdout=full)


def test_slices_and_products(flopwise):
    x, w = np.arange(6400.0).reshape(80, 80) % 7, np.arange(6400.0).reshape(80, 80) % 5 - 2
    np.savez("in.npz", x=x, w=w)
    flopwise("run", "y = 0.5*(x[2:] + x[:-2])", "in.npz", "-o", "y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), 0.5 * (x[2:] + x[:-2]))
    flopwise("run", "h = maximum(x @ w + b, 0)", "in.npz", "b=1", "-o", "h.npy", "--explain")
    np.testing.assert_array_equal(np.load("h.npy"), np.maximum(x @ w + 1, 0))
    assert "launch:  1 of 2\nproduct: " in flopwise.errors


@pytest.mark.parametrize("text", ["x[k:] - x[:-k]", "t[i]", "a @ b.T + c[:, None]", "x[0, ::2]"])
def test_views_can_be_emitted(flopwise, text):
    assert "__global__" in flopwise("emit", text, "--target", "cuda")
