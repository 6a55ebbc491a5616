"""The peers on the CPU."""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any

import flopwise as fw
import jax
import jax.numpy as jnp
import numpy as np

from everyday.cases import Case

ELEMENTS = 1 << 22
LIBRARY = np
TURN_SECONDS = 0.02
# glibc would give each large result back, and a peer's time would be mostly page faults.
M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8
for option, value in {M_TRIM_THRESHOLD: 2**31 - 1, M_MMAP_MAX: 0, M_ARENA_MAX: 1}.items():
    ctypes.CDLL(None).mallopt(option, value)
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)


def wait(result: Any) -> None:
    jax.block_until_ready(result)


def prepare(_cases: list[Case]) -> None:
    """JAX compiles quickly."""


def entrants(case: Case, inputs: dict[str, Any]) -> dict[str, Callable[[], Any]]:
    return {
        "NumPy": partial(case.function(np), *inputs.values()),
        "JAX": partial(jax.jit(case.function(jnp)), *map(jnp.asarray, inputs.values())),
        "flopwise": partial(fw.kernel(case.text, "cpu"), **inputs),
    }
