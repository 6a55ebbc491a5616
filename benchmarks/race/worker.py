"""What runs in an entrant's own process, which meets one problem with nothing compiled."""

import ctypes
import gc
import importlib
import math
import os
import re
import subprocess
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from race.entry import Array, Entry
from race.problems import make_case, sample

TURN_SECONDS = 0.02


@dataclass
class Start:
    """How an entrant met a case."""

    first_seconds: float = 0
    #: A sample of the outputs of each of its ways.
    answers: list[list[Array]] = field(default_factory=list)


entrant: ModuleType
device: str
#: By size, until the fastest is chosen.
ways: dict[int, list[Entry]] = {}
fastest: Entry
calls = 1


def open_cuda() -> None:
    """The context that every entrant uses. Processes wait for each other to make theirs."""
    driver = ctypes.CDLL("libcuda.so.1")
    if driver.cuInit(0) or driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0):
        raise RuntimeError("CUDA has no device")


def load(name: str, on: str, home: str) -> str:
    global entrant, device
    device = on
    os.environ |= dict.fromkeys(("HOME", "FLOPWISE_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"), home)
    os.environ |= {"JAX_PLATFORMS": device, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # Its pool takes longer to start.
    if device == "cuda":
        open_cuda()
    entrant = importlib.import_module(f"race.with_{name}")
    return str(entrant.VERSION)


def loop_of(run: Callable[[], Any]) -> timeit.Timer:
    """Makes the call as a user writes it. `partial` would add a dictionary for any keywords."""
    call = run if isinstance(run, partial) else partial(run)
    by_place = {f"argument{i}": value for i, value in enumerate(call.args)}
    text = ", ".join([*by_place, *(f"{name}={name}" for name in call.keywords)])
    names = {"function": call.func, **by_place, **call.keywords}
    return timeit.Timer(f"function({text})", globals=names)


def seconds_per_call(entry: Entry, count: int) -> float:
    loop, began = loop_of(entry.run), time.perf_counter()
    loop.timeit(count - 1)
    entry.wait(entry.run())
    return (time.perf_counter() - began) / count


def trial_seconds(entry: Entry) -> float:
    once = seconds_per_call(entry, 1)
    if once > TURN_SECONDS:
        return once
    return min(seconds_per_call(entry, math.ceil(TURN_SECONDS / once)) for _ in range(3))


def start(problem: str, size: int) -> Start | None:
    """Compiles and runs each of the entrant's ways, if it has any."""
    case, met = replace(make_case(problem, size), device=device), Start()
    began = time.perf_counter()
    for entry in entrant.entries(case):
        returned = entry.run()
        entry.wait(returned)
        met.first_seconds = met.first_seconds or time.perf_counter() - began
        shapes = (shape for shape, _ in case.outputs)
        outputs = zip(entry.outputs or returned, shapes, strict=True)
        met.answers.append([sample(entry.to_host(out).reshape(shape)) for out, shape in outputs])
        ways.setdefault(size, []).append(entry)
    return met if met.answers else None


def choose(size: int) -> None:
    global fastest, calls
    trials = [(trial_seconds(entry), entry) for entry in ways.pop(size)]
    least, fastest = min(trials, key=lambda trial: trial[0])
    calls = math.ceil(TURN_SECONDS / least)


def peak_bytes() -> int:
    """Each entrant pools its GPU memory, so it still holds the most that it has needed."""
    if device == "cuda":
        query = ["nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,nounits"]
        listing = subprocess.check_output(query, text=True)
        # In a container, the driver may not know the process by its own number.
        own = re.search(rf"^{os.getpid()}, (\d+)", listing, re.MULTILINE)
        return int(own[1]) << 20 if own else 0
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    fastest.run()
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def take_turn() -> float:
    """Seconds for a call. The first ones wake the threads and fill the caches."""
    first = seconds_per_call(fastest, calls)
    is_long = first > 10 * TURN_SECONDS
    return first if is_long else seconds_per_call(fastest, calls)
