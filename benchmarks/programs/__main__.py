"""Races each program under flopwise.jit against NumPy, and against JAX where it has a version."""

import argparse
import copy
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import Any

import flopwise as fw
import jax

from programs import CORPUS
from programs.agreement import as_list, outcome, require_agreement
from programs.in_jax import VERSIONS

TURNS = 5


def seconds_for(function: Callable[..., Any], inputs: Sequence[Any]) -> float:
    own = copy.deepcopy(inputs)
    time.sleep(0.12)  # The last entrant's idle threads spin for a while.
    began = time.perf_counter()
    jax.block_until_ready(function(*own))
    return time.perf_counter() - began


def race(name: str) -> dict[str, float]:
    function, inputs = CORPUS[name].function, CORPUS[name].inputs(CORPUS[name].length)
    entrants: dict[str, tuple[Callable[..., Any], Sequence[Any]]] = {
        "NumPy": (function, inputs),
        "flopwise": (fw.jit(function), inputs),
    }
    first, expected = seconds_for(*entrants["flopwise"]), outcome(function, inputs)
    require_agreement(outcome(*entrants["flopwise"]), expected)
    if name in VERSIONS:
        entrants["JAX"] = (
            VERSIONS[name],
            [jax.numpy.asarray(x) if hasattr(x, "shape") else x for x in inputs],
        )
        require_agreement(as_list(VERSIONS[name](*entrants["JAX"][1])), expected)
    turns = [
        {who: seconds_for(*entrant) for who, entrant in entrants.items()} for _ in range(TURNS)
    ]
    return {who: statistics.median(turn[who] for turn in turns) for who in entrants} | {
        "first": first
    }


def summarise(title: str, rows: list[dict[str, float]]) -> None:
    for peer in ("NumPy", "JAX"):
        if ratios := [row[peer] / row["flopwise"] for row in rows if peer in row]:
            mean = statistics.geometric_mean(ratios)
            print(f"{title}, {len(ratios)} beside {peer}: {mean:.2f}x, at worst {min(ratios):.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser("programs", description=__doc__)
    parser.add_argument("device", choices=["cpu"])
    parser.add_argument(
        "names", nargs="*", help="only these programs, or 'tuned' for all that are not held out"
    )
    names = parser.parse_args().names or list(CORPUS)
    if names == ["tuned"]:
        names = [name for name, program in CORPUS.items() if not program.is_held_out]
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    print(
        "| Program | NumPy, ms | JAX, ms | flopwise, ms | First call, ms | Over NumPy |\n"
        + "|---" * 6
        + "|"
    )
    rows = {}
    for name in names:
        row = rows[name] = race(name)
        cells = [
            f"{1e3 * row[who]:.1f}" if who in row else ""
            for who in ("NumPy", "JAX", "flopwise", "first")
        ]
        title = name + "*" * CORPUS[name].is_held_out
        print(
            f"| {title} | {' | '.join(cells)} | {row['NumPy'] / row['flopwise']:.2f} |", flush=True
        )
    of_arrays = [name for name in names if CORPUS[name].is_of_arrays]
    summarise("Array programs", [rows[name] for name in of_arrays])
    summarise("Those held out (*)", [rows[name] for name in of_arrays if CORPUS[name].is_held_out])
    summarise("Scalar loops", [rows[name] for name in names if name not in of_arrays])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["FLOPWISE_CACHE_DIR"]:
        main()
