"""Timing flopwise beside Python peers."""

import atexit
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flopwise as fw
import numpy as np
from numpy.typing import NDArray
from race import tables

Array = NDArray[Any]
ROOT = Path(__file__).resolve().parents[1]
RANDOM = np.random.default_rng(1)
LINEAR, DAMPED = (
    (ROOT / "src/bench/maps" / name).read_text().removeprefix("y = ").strip()
    for name in ("linear.fw", "damped.fw")
)
#: By work and peer, the speed of each of flopwise's entrants as a multiple of that peer's.
SPEEDS: dict[tuple[str, str], dict[str, float]] = {}


@atexit.register
def print_speeds() -> None:
    columns = list(dict.fromkeys(name for row in SPEEDS.values() for name in row))
    if columns:
        print("", tables.header("Work", "Beside", *columns), sep="\n")
    for key, row in SPEEDS.items():
        print(tables.line([*key, *(f"{row[name]:.2f}" if name in row else "" for name in columns)]))


def uniform(low: float, high: float, *shape: int) -> Array:
    values = RANDOM.random(shape, np.float32)
    values *= high - low
    values += low
    return values


def finish(*values: Any) -> None:
    """Waits for flopwise's arrays among them, through any API. A device keeps its work in order."""
    if arrays := [value for value in values if type(value) is fw.Array]:
        fw._core.materialize(arrays)
        arrays[-1][(*(slice(1),) * arrays[-1].ndim, ...)].numpy()


def race(
    title: str,
    entrants: dict[str, Callable[[], object]],
    repeats: int = 1,
    pause: float = 0.03,
    turns: int = 5,
) -> float:
    """Prints each one's median time for one of its `repeats`, and returns the last one's speed as a
    multiple of the fastest peer's. They take turns, so that noise falls on all."""
    samples: dict[str, list[float]] = {name: [] for name in entrants}
    for _ in range(turns):
        for name, run in entrants.items():
            time.sleep(pause)  # The last entrant's idle threads spin for a while.
            run()
            for _ in range(3):
                start = time.perf_counter()
                run()
                samples[name].append((time.perf_counter() - start) / repeats)
    times = {name: statistics.median(taken) for name, taken in samples.items()}
    ours = [name for name in times if "flopwise" in name]
    peers = [name for name in times if name not in ours]
    for peer in peers:
        SPEEDS[title, peer] = {name: times[peer] / times[name] for name in ours}
    best_peer = min(times[peer] for peer in peers)
    scale, unit = (1e6, "us") if best_peer < 1e-4 else (1e3, "ms")
    for name, seconds in times.items():
        ratio = best_peer / seconds
        print(f"  {title:<32}{name:<20}{scale * seconds:9.3f} {unit}{ratio:8.2f}x", flush=True)
        title = ""
    return best_peer / times[ours[-1]]
