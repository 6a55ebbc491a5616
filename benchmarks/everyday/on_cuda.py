"""The entrants on NVIDIA's GPU."""

import multiprocessing
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import cupy
import flopwise as fw
import numpy as np
import torch
from harness import finish

from everyday.cases import Case

ELEMENTS = 1 << 26
LIBRARY = cupy
APIS = {"flopwise": "cuda:0", "Vulkan": "vulkan:0", "OpenCL": "opencl:0"}


def wait(result: Any) -> None:
    if type(result) is fw.Array:
        finish(result)
    else:
        cupy.cuda.runtime.deviceSynchronize()


def in_torch(case: Case) -> Any:
    """torch.compile takes NumPy's own functions, and runs them where its tensors are."""
    torch.compiler.reset()
    return torch.compile(torch.compiler.wrap_numpy(case.function(np)), dynamic=False)


def compile_in_torch(case: Case) -> None:
    dtype = getattr(torch, case.dtype)
    in_torch(case)(*(torch.ones(size, dtype=dtype, device="cuda") for size in case.shapes.values()))
    torch.cuda.empty_cache()


def prepare(cases: list[Case]) -> None:
    """Fills torch.compile's cache on every core, since its compiles take far longer than the race."""
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    with multiprocessing.get_context("spawn").Pool(min(os.cpu_count() or 1, 12)) as pool:
        pool.map(compile_in_torch, cases, 1)


def entrants(case: Case, inputs: dict[str, Any]) -> dict[str, Callable[[], Any]]:
    torch.cuda.empty_cache()
    cupy.get_default_memory_pool().free_all_blocks()
    found = {
        "CuPy": partial(case.function(cupy), *inputs.values()),
        "torch.compile": partial(in_torch(case), *map(torch.from_dlpack, inputs.values())),
    }
    present, on_host = {device.id for device in fw.devices()}, {k: x.get() for k, x in inputs.items()}
    for who, device in APIS.items():
        if device in present:
            placed = {name: fw.array(x, device) for name, x in on_host.items()}
            found[who] = partial(fw.kernel(case.text, device), **placed)
    return found
