"""The time that a case's bytes would take to copy, or its operations at the peak rate."""

import ctypes
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np

from race.with_gcc import THREADS, in_c, load

LIMITS = load("limits.c")


def least_seconds(run: Callable[[], object]) -> float:
    run()
    return min(timeit.repeat(run, number=3, repeat=7)) / 3


def limit(moved_bytes: int, operations: float) -> float:
    source = np.ones(moved_bytes // 2, np.uint8)
    arguments = len(source), source, source.copy()
    copying = min(
        least_seconds(partial(LIMITS.copy, *map(in_c, (threads, *arguments))))
        for threads in {1, THREADS}
    )
    LIMITS.multiply_and_add.restype = ctypes.c_long
    peak = partial(LIMITS.multiply_and_add, in_c(THREADS), in_c(np.ones(1, np.float32)))
    return max(copying, operations * least_seconds(peak) / int(peak()))
