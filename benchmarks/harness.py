"""Timing flopwise beside Python peers."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flopwise as fw
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
ROOT = Path(__file__).resolve().parents[1]
RANDOM = np.random.default_rng(1)
LINEAR, DAMPED = (
    (ROOT / "src/bench/maps" / name).read_text().removeprefix("y = ").strip()
    for name in ("linear.fw", "damped.fw")
)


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
    medians = [statistics.median(times) for times in samples.values()]
    best_peer = min(
        seconds for name, seconds in zip(entrants, medians, strict=True) if "flopwise" not in name
    )
    scale, unit = (1e6, "us") if best_peer < 1e-4 else (1e3, "ms")
    for name, seconds in zip(entrants, medians, strict=True):
        ratio = best_peer / seconds
        print(f"  {title:<32}{name:<20}{scale * seconds:9.3f} {unit}{ratio:8.2f}x", flush=True)
        title = ""
    return best_peer / medians[-1]
