"""What runs in an entrant's own process, which meets one problem with nothing compiled."""

import gc
import importlib
import math
import os
import time
import timeit
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

import numpy as np

from race.entry import Array, Entry
from race.problems import make_case, sample

TURN_SECONDS = 0.02


@dataclass
class Start:
    """How an entrant met a case."""

    first_seconds: float = 0
    peak_bytes: int = 0
    #: A sample of the outputs of each of its ways.
    answers: list[list[Array]] = field(default_factory=list)


entrant: ModuleType
fastest: Entry
calls = 1


def load(name: str, home: str) -> str:
    global entrant
    os.environ |= {"FLOPWISE_CACHE_DIR": home, "HOME": home}
    entrant = importlib.import_module(f"race.with_{name}")
    return str(entrant.VERSION)


def peak_bytes(entry: Entry) -> int:
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    entry.run()
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def trial_seconds(entry: Entry) -> float:
    once = timeit.timeit(entry.run, number=1)
    if once > TURN_SECONDS:
        return once
    count = math.ceil(TURN_SECONDS / once)
    return min(timeit.repeat(entry.run, number=count, repeat=3)) / count


def prepare(problem: str, size: int) -> Start | None:
    """Tries each of the entrant's ways, if it has any, and keeps the fastest."""
    global fastest, calls
    case, start, least = make_case(problem, size), Start(), math.inf
    began = time.perf_counter()
    for entry in entrant.entries(case):
        returned = entry.run()
        start.first_seconds = start.first_seconds or time.perf_counter() - began
        shapes = (shape for shape, _ in case.outputs)
        outputs = zip(entry.outputs or returned, shapes, strict=True)
        start.answers.append([sample(np.asarray(out).reshape(shape)) for out, shape in outputs])
        if (seconds := trial_seconds(entry)) < least:
            fastest, least = entry, seconds
    if not start.answers:
        return None
    del case, entry, returned, outputs
    calls = math.ceil(TURN_SECONDS / least)
    start.peak_bytes = peak_bytes(fastest)
    return start


def take_turn() -> float:
    """Seconds for a call. The first ones wake the threads and fill the caches."""
    first = timeit.timeit(fastest.run, number=calls) / calls
    is_long = first > 10 * TURN_SECONDS
    return first if is_long else timeit.timeit(fastest.run, number=calls) / calls
