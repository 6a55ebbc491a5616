"""Races seeded everyday expressions against their peers, and prints the worst first."""

import argparse
import importlib
import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
from race import tables

from everyday.cases import Case, draw

OURS = ("flopwise", "Vulkan", "OpenCL")
TURNS = 3


@dataclass(frozen=True)
class Outcome:
    number: int
    case: Case
    seconds: dict[str, float]
    limit: float

    def ratio(self) -> float:
        theirs = min(seconds for name, seconds in self.seconds.items() if name not in OURS)
        return theirs / self.seconds["flopwise"]

    def is_slow(self) -> bool:
        return self.ratio() < 0.9 and self.seconds["flopwise"] > 1.1 * self.limit

    def line(self) -> str:
        times = (tables.figure(1e3 * seconds) for seconds in (*self.seconds.values(), self.limit))
        return tables.line([str(self.number), f"{self.ratio():.2f}", *times, self.case.title()])


def wait_for_idle_threads() -> None:
    """The last entrant's spin for a while, OpenBLAS's for a tenth of a second."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.005)
        if time.process_time() - before < 0.001:
            return


def take_turn(run: Callable[[], Any], machine: ModuleType) -> float:
    """The first calls wake the entrant's threads, and bring its arrays back into the caches."""

    def seconds_per_call(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls - 1):
            run()
        machine.wait(run())
        return (time.perf_counter() - start) / calls

    wait_for_idle_threads()
    first = seconds_per_call(1)
    if first > 2 * machine.TURN_SECONDS:
        return first
    warm = seconds_per_call(math.ceil(machine.TURN_SECONDS / first / 2))
    return seconds_per_call(math.ceil(machine.TURN_SECONDS / warm))


def race(number: int, case: Case, device: str, machine: ModuleType) -> Outcome:
    library = machine.LIBRARY
    inputs = case.inputs(library)
    entrants = machine.entrants(case, inputs)
    wide = {name: x.astype(float) for name, x in inputs.items()}
    truth = eval(case.text.replace("float32", "float64"), {"np": library}, wide)
    for who in entrants.keys() & OURS:
        got = library.asarray(np.asarray(entrants[who]()))
        is_right = got.shape == truth.shape and library.allclose(got, truth, 1e-4, 1e-5)
        assert is_right, f"{who} is wrong on {case.title()}"

    for run in entrants.values():
        machine.wait(run())
    turns = [[take_turn(run, machine) for run in entrants.values()] for _ in range(TURNS)]
    seconds = dict(zip(entrants, map(statistics.median, zip(*turns, strict=True)), strict=True))
    operations = case.operations * (2 if case.dtype == "float64" else 1)
    limits = importlib.import_module(f"race.limits_{device}")
    return Outcome(
        number, case, seconds, limits.limit(case.bytes_read(inputs), got.nbytes, operations)
    )


def main() -> None:
    parser = argparse.ArgumentParser("everyday", description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("seed", type=int, nargs="?", default=1)
    parser.add_argument("numbers", type=int, nargs="*", default=range(100), help="only these cases")
    arguments = parser.parse_args()
    machine = importlib.import_module(f"everyday.on_{arguments.device}")
    cases = {number: draw(arguments.seed, number, machine.ELEMENTS) for number in arguments.numbers}
    machine.prepare(list(cases.values()))
    outcomes = [race(number, case, arguments.device, machine) for number, case in cases.items()]
    print(
        tables.header(
            "Case",
            "Ratio",
            *(f"{name}, ms" for name in [*outcomes[0].seconds, "Limit"]),
            "Expression",
        )
    )
    print(*(outcome.line() for outcome in sorted(outcomes, key=Outcome.ratio)), sep="\n")
    print("", tables.header("Through", "Beside", "Geometric mean", "At worst", "Slow"), sep="\n")
    slow = f"{sum(map(Outcome.is_slow, outcomes))} under 0.9"
    ratios = [outcome.ratio() for outcome in outcomes]
    print(tables.line([arguments.device, "the better peer", *tables.mean_and_worst(ratios), slow]))
    for api in (api for api in OURS[1:] if api in outcomes[0].seconds):
        ratios = [outcome.seconds["flopwise"] / outcome.seconds[api] for outcome in outcomes]
        slow = f"{sum(ratio < 0.4 for ratio in ratios)} under 0.4"
        print(tables.line([api, "cuda", *tables.mean_and_worst(ratios), slow]))


if __name__ == "__main__":
    main()
