"""Pipes, gzip, inputs that are replaced or changed, and files that are not what they should be."""

import gzip
import io
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

TABLE = b"x,y\n1,2\n3,4\n"
SUMS = "result\n3\n7\n"


def saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


def pipe_of(content):
    reader, writer = os.pipe()
    os.write(writer, content)
    os.close(writer)
    return open(reader, "rb")


@pytest.mark.parametrize(
    "content",
    [TABLE, gzip.compress(TABLE), saved(np.savez, x=[1.0, 3], y=[2.0, 4])],
    ids=["csv", "gzip", "npz"],
)
@pytest.mark.parametrize("inputs", ["-", "/dev/stdin", "/dev/fd/{0}", "x=-:x y=-:y"])
def test_a_pipe_is_read_by_its_contents(flopwise, content, inputs):
    with pipe_of(content) as pipe:
        values = inputs.format(pipe.fileno()).split()
        assert flopwise("run", "x + y", *values, stdin=pipe, pass_fds=[pipe.fileno()]) == SUMS


def test_a_name_that_says_nothing(flopwise):
    Path("t.dat").write_bytes(TABLE)
    Path("array").write_bytes(saved(np.save, [2.0, 4]))
    Path("2").write_bytes(TABLE)
    assert flopwise("run", "a + b * c / 2", "a=t.dat:x", "b=array", "c=2") == SUMS


def test_gzip_is_read_and_written(flopwise):
    x = np.random.default_rng(1).random(30_000)
    text = ("x\n" + "\n".join(map(str, x)) + "\n").encode()
    Path("t.csv.gz").write_bytes(gzip.compress(text[:999]) + gzip.compress(text[999:]))
    flopwise("run", "y = x", "t.csv.gz", "-o", "y.csv.gz")
    assert np.array_equal(np.loadtxt("y.csv.gz", skiprows=1), x)
    whole = Path("y.csv.gz").read_bytes()
    for damaged in (whole[:-1], whole[:999], whole[:-6] + b"??" + whole[-4:]):
        Path("t.csv.gz").write_bytes(damaged)
        assert "t.csv.gz: it is damaged" in flopwise.refuses("run", "y", "t.csv.gz", status=1)


@pytest.mark.parametrize("output", ["-", "/dev/stdout", "/dev/fd/1"])
def test_standard_output_by_name(flopwise, output):
    assert flopwise("run", "x", "x=[3,7]", "-o", output) == SUMS
    assert flopwise("matmul", "[[3],[7]]", "[1]", "-o", output) == SUMS


def test_a_table_is_replaced_only_if_nothing_is_lost(flopwise):
    table = Path("a.csv")
    table.write_bytes(TABLE)
    Path("link.csv").symlink_to(table)
    for output in ("a.csv", "./a.csv", "link.csv"):
        assert "would lose x, y" in flopwise.refuses("run", "z = x", "a.csv", "-o", output)
    assert "would lose y;" in flopwise.refuses("run", "z = x", "a.csv", "-o", table, "--keep", "x")
    assert "would lose" in flopwise.refuses("matmul", "a.csv:x", "[1,1]", "-o", table)
    with table.open() as file:
        assert "would lose" in flopwise.refuses("run", "z = x", "-", "-o", table, stdin=file)
    assert table.read_bytes() == TABLE
    flopwise("run", "void f(inout double x) { x *= 2; }", "a.csv", "-o", table, "--keep", "y")
    assert table.read_text() == "y,x\n2,2\n4,6\n"
    table.write_text("Measured in May\nx\n1\n")
    assert "the lines above" in flopwise.refuses("run", "x", "a.csv", "-o", table)


def test_an_archive_is_replaced_only_if_nothing_is_lost(flopwise):
    np.savez("a.npz", x=[1.0], y=[2.0])
    assert "would lose x, y" in flopwise.refuses("run", "z = x", "a.npz", "-o", "a.npz")
    assert "would lose x, y" in flopwise.refuses("matmul", "a.npz:x", "a.npz:y", "-o", "a.npz")
    assert list(np.load("a.npz")) == ["x", "y"]
    swap = "void f(inout double x, inout double y) { double t = x; x = y; y = t; }"
    flopwise("run", swap, "a.npz", "-o", "a.npz")
    assert dict(np.load("a.npz")) == {"x": [2], "y": [1]}


def cut_short():
    os.truncate("x.npy", 200)


def rewrite():
    with open("x.npy", "r+b") as file:
        file.seek(8000)
        file.write(bytes(8000))


def replace():
    np.save("new.npy", [0.0])
    os.replace("new.npy", "x.npy")


@pytest.mark.parametrize("change", [cut_short, rewrite, replace])
def test_an_input_that_changes_during_the_run(flopwise, change):
    np.save("x.npy", np.ones(1 << 20))
    os.utime("x.npy", (0, 0))
    Path("y.npy").write_text("old")
    os.mkfifo("k.csv")
    process = flopwise.start("run", "y = x * k", "x=x.npy", "k=k.csv", "-o", "y.npy")
    # It has mapped the first input by the time that it opens the second.
    with open("k.csv", "w") as later:
        change()
        later.write("k\n2\n")
    errors = process.communicate(timeout=120)[1]
    if change is replace:
        assert np.array_equal(np.load("y.npy"), np.full(1 << 20, 2))
    else:
        assert (process.returncode, Path("y.npy").read_text()) == (1, "old")
        assert errors == "flopwise: error: x.npy was changed while it was in use\n"


@pytest.mark.parametrize("change", [cut_short, rewrite])
def test_an_input_that_changes_under_the_kernel(flopwise, change):
    np.save("x.npy", np.ones(1 << 16, np.int32))
    os.utime("x.npy", (0, 0))
    Path("y.npy").write_text("old")
    kernel = 'int f(int x) { print("element {}", index()); return x; }'
    arguments = ["run", kernel, "x.npy", "-o", "y.npy", "--device", "cpu"]
    process = flopwise.start(*arguments, stderr=subprocess.STDOUT)
    # It cannot print much more until this reads on.
    assert "element" in process.stdout.readline()
    change()
    assert "x.npy was changed while it was in use" in process.stdout.read()
    assert (process.wait(), Path("y.npy").read_text()) == (1, "old")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.parquet", b"PAR1", "it is a Parquet file"),
        ("t.xlsx", b"PK\3\4", "it is a workbook"),
        ("t.csv.xz", b"", "other means than gzip"),
        ("t.data", b"\x89HDF\r\n", "HDF5"),
        ("t.bin", bytes(range(256)), "not text"),
    ],
)
def test_a_format_that_is_not_read_is_named(flopwise, name, content, cause):
    Path(name).write_bytes(content)
    for value in (f"x={name}:x", f"x={name}", name):
        assert cause in flopwise.refuses("run", "x", value, status=1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.glsl"], "there is no file missing.glsl"),
        (["../kernels/missing"], "there is no file ../kernels/missing"),
        (["t.csv"], "t.csv is data; give the kernel first"),
        (["x", "x=t.parquet:x"], "there is no file t.parquet"),
    ],
)
def test_a_slip_in_a_file_name(flopwise, arguments, cause):
    assert cause in flopwise.refuses("run", *arguments)
