"""The entrants on NVIDIA's GPU, each with its arrays there."""

import os
import sys
from functools import partial
from typing import Any
from unittest import mock

import cupy
import flopwise as fw
import jax
from harness import finish

from programs.corpus import Entrant, Program

BASELINE = "CuPy"
SCALE = 2
PAUSE = 0
#: The last is timed. The GPU idles while the host uploads, and the first run wakes it.
RUNS = 2
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
jax.config.update("jax_default_matmul_precision", "highest")


def entrants(program: Program) -> dict[str, Entrant]:
    def in_cupy(*inputs: Any) -> Any:
        with mock.patch.object(sys.modules[program.function.__module__], "np", cupy):
            return program.function(*inputs)

    def ours(device: str) -> Entrant:
        return Entrant(fw.jit(program.function, device=device), partial(fw.array, device=device))

    found = {"CuPy": Entrant(in_cupy, cupy.asarray, cupy.asnumpy), "flopwise": ours("cuda")}
    if any(device.id == "vulkan:0" for device in fw.devices()):
        found["Vulkan"] = ours("vulkan:0")
    return found


def wait(values: list[Any]) -> None:
    jax.block_until_ready([value for value in values if isinstance(value, jax.Array)])
    if any(type(value) is fw.Array for value in values):
        finish(*values)
    else:
        cupy.cuda.runtime.deviceSynchronize()
