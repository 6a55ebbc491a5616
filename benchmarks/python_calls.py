"""What a small call from Python costs on CUDA, on each library's arrays, beside their own."""

import timeit
from collections.abc import Callable
from typing import Any

import cupy
import flopwise as fw
import numpy as np
import torch
from harness import LINEAR, race, uniform

CALLS = 2000
HOST = uniform(0, 100, 1024)
NAMES: dict[str, Any] = {
    "torch": torch,
    "kernel": fw.kernel(LINEAR, "cuda"),
    "peer": cupy.ElementwiseKernel("float32 x", "float32 y", "y = 3.4f*x + 10.2f"),
    "our_x": fw.array(HOST, "cuda"),
    "our_y": fw.empty(len(HOST), device="cuda"),
    "cupy_x": cupy.asarray(HOST),
    "cupy_y": cupy.zeros(len(HOST), np.float32),
    "torch_x": torch.from_numpy(HOST).cuda(),
    "torch_y": torch.zeros(len(HOST), device="cuda"),
}


def repeated(statement: str) -> Callable[[], None]:
    timer = timeit.Timer(statement, globals=NAMES)

    def run() -> None:
        timer.timeit(CALLS)
        torch.cuda.synchronize()

    return run


def race_statements(title: str, statements: dict[str, str]) -> None:
    race(title, {name: repeated(text) for name, text in statements.items()}, CALLS)


if __name__ == "__main__":
    print(f"CuPy {cupy.__version__}, PyTorch {torch.__version__}")
    race_statements(
        "linear, 1,024, into an array",
        {
            "CuPy": "peer(cupy_x, cupy_y)",
            "PyTorch, one mul": "torch.mul(torch_x, 3.4, out=torch_y)",
            "flopwise, CuPy's": "kernel(cupy_x, out=cupy_y)",
            "flopwise, PyTorch's": "kernel(torch_x, out=torch_y)",
            "flopwise": "kernel(our_x, out=our_y)",
        },
    )
    for got in (NAMES["our_y"].numpy(), NAMES["cupy_y"].get(), NAMES["torch_y"].cpu().numpy()):
        np.testing.assert_allclose(got, 3.4 * HOST + 10.2, rtol=1e-6)
    race_statements(
        "linear, 1,024, a new array",
        {
            "CuPy": "peer(cupy_x)",
            "PyTorch, one mul": "torch_x * 3.4",
            "flopwise, PyTorch's": "kernel(torch_x)",
            "flopwise": "kernel(our_x)",
        },
    )
