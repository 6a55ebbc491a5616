"""Timing flopwise beside Python peers, through bridge.cpp."""

import ctypes
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
ROOT = Path(__file__).resolve().parents[1]
BRIDGE = ctypes.CDLL(os.environ.get("FLOPWISE_BRIDGE", f"{ROOT}/build/lib/libbenchmark_bridge.so"))
BRIDGE.job_create.restype = ctypes.c_void_p
# In the order of fw::DType.
DTYPES = [np.dtype(code) for code in "?bBhHiIqQefd"]
RANDOM = np.random.default_rng(1)


def example(name: str) -> str:
    return (ROOT / "examples" / f"{name}.fw").read_text()


def uniform(low: float, high: float, *shape: int) -> Array:
    values = RANDOM.random(shape, np.float32)
    values *= high - low
    values += low
    return values


class Job:
    """A kernel with its arguments. A tuple among them is the launch's shape."""

    def __init__(
        self,
        device: str,
        text: str,
        *arguments: Array | float | tuple[int, ...],
        fast: bool = False,
    ) -> None:
        self.handle = ctypes.c_void_p(
            BRIDGE.job_create(text.encode(), device.encode(), "{" not in text, fast)
        )
        self.arrays: list[Array] = []
        for argument in arguments:
            if isinstance(argument, tuple):
                BRIDGE.job_add_shape(
                    self.handle, (ctypes.c_int64 * len(argument))(*argument), len(argument)
                )
            elif isinstance(argument, np.ndarray):
                self.arrays.append(argument)
                shape = (ctypes.c_int64 * argument.ndim)(*argument.shape)
                address = ctypes.c_void_p(argument.ctypes.data)
                BRIDGE.job_add_array(
                    self.handle, address, DTYPES.index(argument.dtype), shape, argument.ndim
                )
            else:
                BRIDGE.job_add_number(self.handle, ctypes.c_double(argument))

    def __del__(self) -> None:
        BRIDGE.job_destroy(self.handle)

    def run(self, launches: int = 1, swaps: bool = False) -> None:
        BRIDGE.job_run(self.handle, launches, swaps)

    def read(self, array: int = -1) -> Array:
        copy = np.empty_like(self.arrays[array])
        BRIDGE.job_read(self.handle, array % len(self.arrays), ctypes.c_void_p(copy.ctypes.data))
        return copy


def race(
    title: str, entrants: dict[str, Callable[[], object]], repeats: int = 1, pause: float = 0.03
) -> float:
    """Prints each one's median time for one of its `repeats`, and returns the last one's speed as a
    multiple of the fastest other's. They take turns, so that noise falls on all."""
    samples: dict[str, list[float]] = {name: [] for name in entrants}
    for _ in range(5):
        for name, run in entrants.items():
            time.sleep(pause)  # The last entrant's idle threads spin for a while.
            run()
            for _ in range(3):
                start = time.perf_counter()
                run()
                samples[name].append((time.perf_counter() - start) / repeats)
    medians = [statistics.median(times) for times in samples.values()]
    best_peer = min(medians[:-1])
    for name, seconds in zip(entrants, medians, strict=True):
        print(
            f"  {title:<32}{name:<20}{1e3 * seconds:9.3f} ms{best_peer / seconds:8.2f}x", flush=True
        )
        title = ""
    return best_peer / medians[-1]
