"""Races each program under flopwise.jit against NumPy or CuPy, and JAX where it has a version."""

import argparse
import importlib
import os
import statistics
import tempfile
import time
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import jax
from race import tables

from programs import CORPUS
from programs.agreement import as_list, outcome, require_agreement
from programs.corpus import Entrant
from programs.in_jax import VERSIONS

TURNS = 5
Row = dict[str, float]


def race(name: str, machine: ModuleType) -> Row:
    def seconds_for(entrant: Entrant, inputs: Sequence[Any], runs: int = machine.RUNS) -> float:
        for own in [entrant.own(inputs) for _ in range(runs)]:
            machine.wait(own)
            time.sleep(machine.PAUSE)
            began = time.perf_counter()
            machine.wait(own + as_list(entrant.function(*own)))
        return time.perf_counter() - began

    program = CORPUS[name]
    inputs, entrants = program.inputs(machine.SCALE * program.length), machine.entrants(program)
    if name in VERSIONS:
        entrants["JAX"] = Entrant(VERSIONS[name], jax.numpy.array)
    first = seconds_for(entrants["flopwise"], inputs, 1)
    expected, *others = (outcome(entrant, inputs) for entrant in entrants.values())
    for got in others:
        require_agreement(got, expected)
    turns = [{who: seconds_for(it, inputs) for who, it in entrants.items()} for _ in range(TURNS)]
    medians = {who: statistics.median(turn[who] for turn in turns) for who in entrants}
    return medians | {"First call": first}


def summarise(title: str, rows: list[Row], baseline: str) -> None:
    for who, peer in (("flopwise", baseline), ("flopwise", "JAX"), ("Vulkan", "flopwise")):
        if ratios := [row[peer] / row[who] for row in rows if peer in row and who in row]:
            cells = [f"{title} ({len(ratios)})", who, peer, *tables.mean_and_worst(ratios)]
            print(tables.line(cells))


def main() -> None:
    parser = argparse.ArgumentParser("programs", description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument(
        "names", nargs="*", help="only these programs, or 'tuned' for all that are not held out"
    )
    arguments = parser.parse_args()
    machine = importlib.import_module(f"programs.on_{arguments.device}")
    on_cpu, baseline = arguments.device == "cpu", machine.BASELINE
    names = arguments.names or [name for name in CORPUS if on_cpu or CORPUS[name].is_of_arrays]
    if names == ["tuned"]:
        names = [name for name, program in CORPUS.items() if not program.is_held_out]
    jax.config.update("jax_enable_x64", True)
    columns = [baseline, "JAX", "flopwise", *([] if on_cpu else ["Vulkan"]), "First call"]
    print(tables.header("Program", *(f"{who}, ms" for who in columns), f"Over {baseline}"))
    rows = {}
    for name in names:
        row = rows[name] = race(name, machine)
        cells = [tables.figure(1e3 * row[who]) if who in row else "" for who in columns]
        title, ratio = name + "*" * CORPUS[name].is_held_out, row[baseline] / row["flopwise"]
        print(tables.line([title, *cells, f"{ratio:.2f}"]), flush=True)
    of_arrays = [name for name in names if CORPUS[name].is_of_arrays]
    print(
        "", tables.header("Programs", "Speed of", "Beside", "Geometric mean", "At worst"), sep="\n"
    )
    for title, chosen in {
        "Array programs": of_arrays,
        "Those held out": [name for name in of_arrays if CORPUS[name].is_held_out],
        "Scalar loops": [name for name in names if name not in of_arrays],
    }.items():
        summarise(title, [rows[name] for name in chosen], baseline)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["FLOPWISE_CACHE_DIR"]:
        main()
