"""From Python on CUDA, beside CuPy: host arrays in and out, and the cost of a small call."""

from collections.abc import Callable

import cupy
import flopwise as fw
import numpy as np
from harness import LINEAR, race, uniform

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


def race_small_calls() -> None:
    x, calls = uniform(0, 100, 1024), range(2000)
    theirs, ours = cupy.asarray(x), fw.array(x, "cuda")
    assert np.array_equal(PEER(theirs).get(), KERNEL(ours).numpy())

    def repeated(call: Callable[[], object]) -> Callable[[], None]:
        def run() -> None:
            for _ in calls:
                call()
            cupy.cuda.runtime.deviceSynchronize()

        return run

    entrants: dict[str, Callable[[], object]] = {
        "CuPy": repeated(lambda: PEER(theirs)),
        "flopwise": repeated(lambda: KERNEL(ours)),
    }
    race("linear, 1,024, resident", entrants, len(calls))


if __name__ == "__main__":
    print(f"CuPy {cupy.__version__}")
    race_host_arrays()
    race_small_calls()
