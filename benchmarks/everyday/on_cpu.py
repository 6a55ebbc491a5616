"""The peers on the CPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

ELEMENTS = 1 << 22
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
