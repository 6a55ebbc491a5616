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
TURN_SECONDS = 0.008
WORKERS_BYTES = 14 << 30
APIS = {"flopwise": "cuda:0", "Vulkan": "vulkan:0", "OpenCL": "opencl:0"}


def wait(result: Any) -> None:
    if type(result) is fw.Array:
        finish(result)
    else:
        cupy.cuda.runtime.deviceSynchronize()


def run_once(case: Case) -> None:
    for run in entrants(case, case.inputs(cupy), is_timed=False).values():
        wait(run())


def prepare(cases: list[Case]) -> None:
    """Fills the entrants' caches on many cores, since compiling takes far longer than the race."""
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    workers = min(os.cpu_count() or 1, cupy.cuda.runtime.memGetInfo()[0] // WORKERS_BYTES)
    with multiprocessing.get_context("spawn").Pool(max(workers, 1)) as pool:
        pool.map(run_once, cases, 1)


def entrants(
    case: Case, inputs: dict[str, Any], is_timed: bool = True
) -> dict[str, Callable[[], Any]]:
    torch.cuda.empty_cache()
    cupy.get_default_memory_pool().free_all_blocks()
    torch.compiler.reset()
    # It takes NumPy's own functions, and runs them where its tensors are.
    in_torch = torch.compile(torch.compiler.wrap_numpy(case.function(np)), dynamic=False)
    found: dict[str, Callable[[], Any]] = {
        "CuPy": partial(case.function(cupy), *inputs.values()),
        "torch.compile": partial(in_torch, *map(torch.from_dlpack, inputs.values())),
    }
    present = {device.id for device in fw.devices()}
    on_host = {name: x.get() for name, x in inputs.items() if is_timed}
    for who, device in ((who, device) for who, device in APIS.items() if device in present):
        placed: dict[str, Any] = {
            name: fw.array(on_host[name], device)
            if is_timed
            else fw.empty(x.shape, x.dtype, device)
            for name, x in inputs.items()
        }
        found[who] = partial(fw.kernel(case.text, device), **placed)
    return found
