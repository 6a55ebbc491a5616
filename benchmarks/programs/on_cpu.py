"""The entrants on the CPU."""

from typing import Any

import flopwise as fw
import jax

from programs.corpus import Entrant, Program

#: The library that runs a program as it is written.
BASELINE = "NumPy"
SCALE = 1
#: The last entrant's idle threads spin for a while.
PAUSE = 0.12
RUNS = 1
jax.config.update("jax_platforms", "cpu")


def entrants(program: Program) -> dict[str, Entrant]:
    return {
        "NumPy": Entrant(program.function),
        "flopwise": Entrant(fw.jit(program.function, device="cpu")),
    }


def wait(values: list[Any]) -> None:
    jax.block_until_ready(values)
