"""`flopwise export`, `k.export` and `flopwise_export`."""

import ctypes
import os
import subprocess
from pathlib import Path

import flopwise as fw
import numpy as np
import pytest
from arena import parameters_of
from runners import STRICT, run

SHADER = """#version 300 es
uniform float gain; in vec2 p; uniform Block { int steps; }; out float y;
void main() { y = gain * p.x + float(steps); }"""
SCATTERS = "void f(int i, inout int bins[]) { atomicAdd(bins[i], 1); }"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def flopwise(*arguments, status=0):
    done = subprocess.run([os.environ["FLOPWISE"], *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def signature(text, *options):
    flopwise("export", text, "--target", "c", "--name", "k", *options)
    return ", ".join(map(" ".join, parameters_of(Path("k.h").read_text(), "k")))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("y = a*x + b", "--uniform a,b", "size_t n, float a, const float* x, float b, float* y"),
        ("x = x / 2", "--dtype float64", "size_t n, const double* x, double* x_out"),
        (SHADER, "", "size_t n, float gain, const float* p, int32_t steps, float* y"),
        (SCATTERS, "", "size_t n, const int32_t* i, int32_t* bins, size_t bins_length"),
        ("s = sum(n)", "", "size_t n_2, const float* n, float* s, void* scratch"),
        (
            "y = a * x",
            "--shape a=rows,3 --shape x=3",
            "size_t rows, const float* a, const float* x, float* y",
        ),
        (
            "struct P { float mass; }; float f(P p) { return p.mass; }",
            "",
            "size_t n, const float* p_mass, float* result",
        ),
    ],
)
def test_the_signature(text, options, expected):
    assert signature(text, *options.split()) == expected


@pytest.mark.parametrize(
    ("target", "suffixes"),
    [("c", ".h .c"), ("gles", ".h .c"), ("metal", ".h .c .metal"), ("web", ".js .d.ts")],
)
def test_python_writes_what_the_command_does(target, suffixes):
    flopwise("export", "y = a*x", "--uniform", "a", "--target", target, "--name", "k", "-o", "a/b")
    paths = fw.kernel("y = a*x").export(target, "c", name="k", uniform=["a"])
    assert [path.name for path in paths] == [f"k{suffix}" for suffix in suffixes.split()]
    assert all(path.read_text() == Path("a/b", path.name).read_text() for path in paths)


def test_a_python_function():
    @fw.kernel
    def halve(x, limit):
        while x > limit:
            x = x / 2
        return x

    _, source = halve.export("c", uniform="limit")
    run("gcc", "-shared", "-fPIC", source, "-o", "halve.so")
    x, y = (ctypes.c_float * 3)(1, 20, 1000), (ctypes.c_float * 3)()
    assert ctypes.CDLL("./halve.so").halve(ctypes.c_size_t(3), x, ctypes.c_float(3), y) == 0
    assert list(y) == [1, 2.5, 1000 / 512]
    table = np.ones(3)
    with pytest.raises(fw.ArgumentError, match=r"must take .*table"):
        fw.kernel(lambda i: table[i]).export("c", name="k")


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("y = x", "--target cuda", "the targets are c, gles, metal, web"),
        ("y = x", "--name ../k", "the name '../k' will not do"),
        ("y = x", "--name sinf", "already has a meaning"),
        ("y = gain * x", "--uniform gian", "did you mean 'gain'"),
        (SCATTERS, "--uniform bins", "'bins' cannot be uniform"),
        ("y = x", "--shape x=int", "'int' is neither"),
        ("y = x", "--shape n,-1", "'-1' is neither"),
        ("y = a @ b", "", "would have to be equal"),
        ("y = a @ b", "--precision reproducible", "matrix product"),
        ("y = prod(x)", "--precision reproducible", "keeps its order"),
        ("y = cumsum(x)", "", "'cumsum(x)' cannot be exported"),
        ("y = sort(x)", "", "cannot be exported, since it sorts"),
        ("y = x[x > 0]", "", "depends on the data"),
        ('void f(float x, out float y) { print("{}", x); y = x; }', "", "'print' cannot"),
        ('y = kind == "call"', "", "'kind' is compared with text"),
        (SCATTERS, "--target gles", "gles cannot scatter, and the kernel writes into 'bins'"),
        ("mat3 f(mat3 m) { return m; }", "--target gles", "'result' has 9"),
        ("y = x", "--target metal --dtype float64", "metal has no float64"),
        ("long f(long i) { return i; }", "--target web", "web has no int64"),
        ("y = x", "--target gles --variant fragment", "it has 'vertex,vectors=16'"),
        ("y = x", "--target web --fma", "fma is an option of the target 'c'"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(text, options, cause):
    given = options.split()
    for option, value in (("--target", "c"), ("--name", "k")):
        given += [] if option in given else [option, value]
    assert cause in flopwise("export", text, *given, "-o", "out", status=2)
    assert not Path("out").exists()


def test_a_file_that_cannot_be_written_leaves_the_others_as_they_were():
    Path("k.h").write_text("old")
    Path("k.c").mkdir()
    assert "k.c" in flopwise("export", "y = x", "--target", "c", "--name", "k", status=1)
    assert Path("k.h").read_text() == "old"


def test_a_users_text_stays_text():
    """A failure's message quotes the file's name and the line."""
    name = 'a"\\??=*<script>`$é`.fw'
    Path(name).write_text("float f(int class, const float t[]) { return t[class]; } // */ ??/\n")
    for target in ("web", "gles", "c"):
        flopwise("export", name, "--target", target, "--name", "k")
    assert Path("k.js").read_text().isascii()
    assert "<script" not in Path("k.js").read_text()
    run("gcc", *STRICT, "-shared", "-fPIC", "k.c", "-o", "k.so")
    run("g++", "-Wall", "-Werror", "-fsyntax-only", "-x", "c++", "k.h")
    library = ctypes.CDLL("./k.so")
    library.k_error.restype = ctypes.c_char_p
    assert any(name in library.k_error(code).decode() for code in (1, 2, 3))


def test_one_packing_may_be_chosen():
    flopwise("export", "y = x", "--target", "gles", "--name", "k", "--variant", "vertex,vectors=2")
    assert "threads takes: 8." in Path("k.h").read_text()


def test_emit_prints_wgsl():
    assert "array<vec4<u32>>" in flopwise("emit", "y = 2*x", "--target", "wgsl")
    one = flopwise("emit", "y = 2*x", "--target", "wgsl", "--variant", "elements=1,group=256")
    assert "array<u32>" in one
    assert "@compute" in one


def test_cmake_exports_again_when_the_kernel_changes():
    Path("CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.25)
project(user C)
find_package(flopwise REQUIRED)
flopwise_export(scale KERNEL "my scale.fw" TARGET c UNIFORM a b SHAPE x=count,2 PRECISION fast)
flopwise_export(page KERNEL "my scale.fw" TARGET web DESTINATION site)
add_executable(user main.c)
target_link_libraries(user PRIVATE scale)
""")
    Path("main.c").write_text("""#include <stdio.h>
#include "scale.h"
int main(void) {
    float x[] = {1, 2}, y[2];
    int code = scale(1, 10, x, 3, y);
    printf("%d %g %g", code, y[0], y[1]);
}
""")
    prefix = f"-DCMAKE_PREFIX_PATH={os.environ['FLOPWISE_PREFIX']}"
    for text, expected in (("y = a*x + b", b"0 13 23"), ("y = a*x - b", b"0 7 17")):
        Path("my scale.fw").write_text(text)
        run("cmake", "-B", "build", "-G", "Ninja", prefix, "-DCMAKE_C_FLAGS=-ffast-math")
        run("cmake", "--build", "build")
        assert run("build/user") == expected
    assert Path("build/site/page.js").exists()
