"""From Python on CUDA, beside CuPy: host arrays in and out, and sums."""

import re
from collections.abc import Callable

import cupy
import flopwise as fw
import numpy as np
from harness import DAMPED, LINEAR, race, uniform

KERNEL = fw.kernel(LINEAR, "cuda")
PEER = cupy.ElementwiseKernel("float32 x", "float32 y", "y = 3.4f*x + 10.2f")


def race_host_arrays() -> None:
    x = uniform(0, 100, 1 << 28)
    theirs, ours = np.zeros_like(x), np.zeros_like(x)
    shared_x, shared_y = fw.shared(x.shape, device="cuda"), fw.shared(x.shape, device="cuda")
    shared_x[:] = x
    entrants: dict[str, Callable[[], object]] = {
        "CuPy": lambda: PEER(cupy.asarray(x)).get(out=theirs),
        "flopwise": lambda: KERNEL(x, out=ours),
        "flopwise, shared": lambda: KERNEL(shared_x, out=shared_y),
    }
    race("linear, 2^28, host arrays", entrants, turns=2)
    for got in (ours, shared_y):
        assert np.array_equal(got, theirs)


def repeated(call: Callable[[], object], times: int) -> Callable[[], None]:
    def run() -> None:
        for _ in range(times):
            call()
        cupy.cuda.runtime.deviceSynchronize()

    return run


def race_resident(
    title: str, theirs: Callable[[], object], ours: Callable[[], object], times: int
) -> None:
    race(title, {"CuPy": repeated(theirs, times), "flopwise": repeated(ours, times)}, times)


def race_sums() -> None:
    host = uniform(0, 10, 1 << 28)
    x, y, ours = cupy.asarray(host), cupy.empty(len(host), np.float32), fw.array(host, "cuda")
    in_float = re.sub(r"\.\d", r"\g<0>f", DAMPED)
    damped = cupy.ElementwiseKernel("float32 x", "float32 y", f"y = {in_float}")

    def compare(title: str, text: str, terms: Callable[[], cupy.ndarray]) -> None:
        total = fw.kernel(f"sum({text})", "cuda")
        truth = float(terms().sum(dtype=np.float64))
        np.testing.assert_allclose(float(total(ours)), truth, rtol=3e-7)
        race_resident(f"{title}, 2^28", lambda: terms().sum(), lambda: total(ours), 20)

    compare("sum", "x", lambda: x)
    compare("sum(damped)", DAMPED, lambda: damped(x, y))


if __name__ == "__main__":
    print(f"CuPy {cupy.__version__}")
    race_host_arrays()
    race_sums()
