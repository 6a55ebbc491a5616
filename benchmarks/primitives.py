"""Scans, sorts, selections and sums by key. With the argument `cuda`, on NVIDIA's GPU."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import flopwise as fw
import numpy as np
from harness import RANDOM, finish, race, uniform

KEYS = 100_000
CALLS = 5
SHAPES: dict[str, list[tuple[int, ...]]] = {
    "cumsum(x, axis=1)": [(1 << 21, 8), (1 << 17, 100), (16, 1 << 20)],
    "cumsum(x, axis=0)": [(4096, 4096), (1 << 22, 3)],
    "sort(x, axis=1)": [(1 << 20, 8), (1 << 13, 1000)],
    "sort(x, axis=0)": [(2048, 2048)],
    "x[x[:, 0] > 0.5]": [(1 << 22, 3)],
    "x[sin(9*x) > 0]": [(4096, 4096)],
    "cumprod(x, axis=0)": [(1 << 24,)],
    "median(x, axis=1)": [(1 << 16, 101)],
    "histogram(x, 256)[0]": [(1 << 24,)],
    "cumsum(x)": [(1000,), (100_000,)],
}


def beside_numpy(text: str, others: dict[str, Callable[[], object]], **inputs: Any) -> None:
    ours = partial(fw.kernel(text, "cpu"), **inputs)
    theirs = partial(eval, text, vars(np) | inputs)
    # NumPy's running sums of float32 stall, so the check is in float64.
    exact: Any = eval(
        text, vars(np) | {k: v.astype(float) if "cum" in text else v for k, v in inputs.items()}
    )
    if "sin" not in text:
        np.testing.assert_allclose(ours(), exact, 1e-6, 1e-30)
    shape = " x ".join(map(str, next(iter(inputs.values())).shape))
    race(
        f"`{text}`, {shape}",
        {"NumPy": theirs, **others, "flopwise": ours},
        turns=1 if "stable" in text else 2,
    )


def on_cpu() -> None:
    import polars as pl

    x, keys = uniform(0, 1, 1 << 24), RANDOM.integers(0, KEYS, 1 << 24)
    column = pl.Series(x)
    for text in ("cumsum(x)", "sort(x)", "argsort(x, kind='stable')"):
        beside_numpy(text, {}, x=x)
    beside_numpy("x[x > 0.5]", {"Polars": lambda: column.filter(column > 0.5)}, x=x)
    beside_numpy("bincount(k, x)", {}, k=keys, x=x)
    for text, shapes in SHAPES.items():
        for shape in shapes:
            beside_numpy(
                text,
                {},
                x=uniform(0.999, 1.001, *shape) if "prod" in text else uniform(0, 1, *shape),
            )


def on_gpu() -> None:
    import cupy
    import torch

    x, keys = uniform(0, 1, 1 << 27), RANDOM.integers(0, KEYS, 1 << 27)
    tx, tk, cx = torch.tensor(x).cuda(), torch.tensor(keys).cuda(), cupy.asarray(x)
    # The first of each is the check, too. PyTorch's float32 sums by key lose digits.
    peers: dict[str, dict[str, Callable[[], Any]]] = {
        "cumsum(x)": {"PyTorch": lambda: tx.cumsum(0), "a copy": tx.clone},
        "x[x > 0.5]": {"PyTorch": lambda: tx[tx > 0.5]},
        "sort(x)": {"CuPy": lambda: cupy.sort(cx)},
        "bincount(k, x)": {"PyTorch": lambda: torch.bincount(tk, tx)},
    }
    ids = [it.id for it in fw.devices() if it.id in ("cuda:0", "vulkan:0", "opencl:0")]
    ours = {device: {"x": fw.array(x, device), "k": fw.array(keys, device)} for device in ids}

    def repeated(run: Callable[[], object], wait: Callable[[Any], object]) -> None:
        for _ in range(CALLS - 1):
            run()
        wait(run())

    for text, theirs in peers.items():
        expected = cupy.asarray(next(iter(theirs.values()))())
        entrants: dict[str, Callable[[], object]] = {
            name: partial(repeated, run, lambda _: torch.cuda.synchronize())
            for name, run in theirs.items()
        }
        for device, inputs in ours.items():
            kernel = fw.kernel(text, device)
            call = partial(kernel, *map(inputs.get, kernel.inputs))
            assert cupy.allclose(cupy.asarray(call().numpy()), expected, 1e-4), (text, device)
            entrants[f"flopwise, {device}"] = partial(repeated, call, finish)
        race(f"`{text}`", entrants, CALLS, turns=2)


if __name__ == "__main__":
    on_gpu() if sys.argv[1:] == ["cuda"] else on_cpu()
