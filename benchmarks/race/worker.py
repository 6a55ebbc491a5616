"""What runs in an entrant's own process, which meets one problem with nothing compiled."""

import gc
import importlib
import math
import os
import subprocess
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType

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
device: str
fastest: Entry
calls = 1
#: Each entrant pools its GPU memory, so it still holds the most that it has needed.
gpu_bytes_held = 0


def load(name: str, on: str, home: str) -> str:
    global entrant, device
    device = on
    os.environ |= dict.fromkeys(("HOME", "FLOPWISE_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"), home)
    os.environ |= {"JAX_PLATFORMS": device, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    entrant = importlib.import_module(f"race.with_{name}")
    return str(entrant.VERSION)


def peak_host_bytes(entry: Entry) -> int:
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    entry.run()
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def gpu_bytes_in_use() -> int:
    """By all processes, since a container does not know its own by the driver's numbers."""
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(subprocess.check_output(query, text=True)) << 20 if device == "cuda" else 0


def seconds_per_call(entry: Entry, count: int) -> float:
    run, began = entry.run, time.perf_counter()
    for _ in range(count - 1):
        run()
    entry.wait(run())
    return (time.perf_counter() - began) / count


def trial_seconds(entry: Entry) -> float:
    once = seconds_per_call(entry, 1)
    if once > TURN_SECONDS:
        return once
    return min(seconds_per_call(entry, math.ceil(TURN_SECONDS / once)) for _ in range(3))


def prepare(problem: str, size: int) -> Start | None:
    """Tries each of the entrant's ways, if it has any, and keeps the fastest."""
    global fastest, calls, gpu_bytes_held
    case, start, least = replace(make_case(problem, size), device=device), Start(), math.inf
    gpu_bytes_before, began = gpu_bytes_in_use(), time.perf_counter()
    for entry in entrant.entries(case):
        returned = entry.run()
        entry.wait(returned)
        start.first_seconds = start.first_seconds or time.perf_counter() - began
        shapes = (shape for shape, _ in case.outputs)
        outputs = zip(entry.outputs or returned, shapes, strict=True)
        start.answers.append([sample(entry.to_host(out).reshape(shape)) for out, shape in outputs])
        if (seconds := trial_seconds(entry)) < least:
            fastest, least = entry, seconds
    if not start.answers:
        return None
    del case, entry, returned, outputs
    calls = math.ceil(TURN_SECONDS / least)
    gpu_bytes_held += gpu_bytes_in_use() - gpu_bytes_before
    start.peak_bytes = peak_host_bytes(fastest) if device == "cpu" else gpu_bytes_held
    return start


def take_turn() -> float:
    """Seconds for a call. The first ones wake the threads and fill the caches."""
    first = seconds_per_call(fastest, calls)
    is_long = first > 10 * TURN_SECONDS
    return first if is_long else seconds_per_call(fastest, calls)
