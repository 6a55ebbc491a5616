"""The peers on the CPU."""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

ELEMENTS = 1 << 22
# glibc would give each large result back, and a peer's time would be mostly page faults.
M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8
for option, value in {M_TRIM_THRESHOLD: 2**31 - 1, M_MMAP_MAX: 0, M_ARENA_MAX: 1}.items():
    ctypes.CDLL(None).mallopt(option, value)
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)


def wait(result: Any) -> None:
    jax.block_until_ready(result)


def peers(text: str, inputs: dict[str, Any]) -> dict[str, Callable[[], Any]]:
    def function(library: Any) -> Any:
        return eval(f"lambda {', '.join(inputs)}: {text}", {"np": library})

    return {
        "NumPy": partial(function(np), *inputs.values()),
        "JAX": partial(jax.jit(function(jnp)), *map(jnp.asarray, inputs.values())),
    }
