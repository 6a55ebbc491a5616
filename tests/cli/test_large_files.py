import os
import pty
import resource
from pathlib import Path

import numpy as np
import pytest

CAP = 160 << 20
COUNT = CAP // 4 + 12345


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))


@pytest.mark.parametrize(
    ("kernel", "dtype"),
    [("y = x + 1", "<f4"), ("y = x + 1", ">f4"), ("void f(inout float x) { x += 1; }", "<f4")],
)
def test_an_array_larger_than_the_memory(flopwise, kernel, dtype):
    x = (np.arange(COUNT, dtype=np.int32) % 1001).astype(dtype)
    np.save("x.npy", x)
    options = {"preexec_fn": capped, "env": {"FLOPWISE_THREADS": "2", "TMPDIR": "."}}
    flopwise("run", kernel, "x.npy", "-o", "x.npy", "--device", "cpu", **options)
    assert np.array_equal(np.load("x.npy"), x + 1)
    assert sorted(path.name for path in Path().iterdir()) == ["cache", "x.npy"]
    os.remove("x.npy")


def test_a_memory_limit_changes_no_result(flopwise, device):
    if ":" not in device:
        pytest.skip("it is not a GPU")
    arguments = ["run", "y = sin(x)", "x=uniform:0:9:1e6", "--device", device]
    flopwise(*arguments, "-o", "free.npy")
    flopwise(*arguments, "-o", "held.npy", "--memory-limit", "1MiB")
    assert Path("free.npy").read_bytes() == Path("held.npy").read_bytes()


def test_a_memory_limit_must_be_a_size(flopwise):
    assert "--memory-limit" in flopwise.refuses("run", "1", "--memory-limit", "lots")


def test_only_a_terminal_is_shown_progress(flopwise):
    kernel = "float f(float x, int n) { for (int i = 0; i < n; i++) x = sin(x); return x; }"
    arguments = ["run", kernel, "x=zeros:1e6", "n=100000", "-o", "y.npy", "--device", "cpu"]
    ours, theirs = pty.openpty()
    process = flopwise.start(*arguments, stderr=theirs, env={"FLOPWISE_THREADS": "2"})
    os.close(theirs)
    shown = os.read(ours, 1000)
    process.kill()
    process.communicate()
    assert b"%" in shown
    flopwise(*arguments[:3], "n=3000", *arguments[4:])
    assert flopwise.errors == ""


def test_explain_gives_the_choice_and_the_estimates(flopwise):
    flopwise("run", "2 * x", "x=zeros:1e6", "-o", "y.npy", "--explain")
    assert "device:  cpu" in flopwise.errors
    assert "because: it should be the faster" in flopwise.errors
    assert "guess:   a typical GPU" in flopwise.errors
