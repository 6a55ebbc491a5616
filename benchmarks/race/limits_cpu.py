"""The time that a case's bytes would take to copy, or its operations at the peak rate."""

import ctypes
import math
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np

from race.with_gcc import THREADS, in_c, load

LIMITS = load("limits.c")
LIMITS.multiply_and_add.restype = ctypes.c_long


def least_seconds(run: Callable[[], object]) -> float:
    calls = math.ceil(0.002 / timeit.timeit(run, number=1))
    return min(timeit.repeat(run, number=calls, repeat=50)) / calls


def copy_seconds(count: int, threads: int) -> float:
    source = np.ones(count, np.uint8)
    return least_seconds(partial(LIMITS.copy, *map(in_c, (threads, count, source, source.copy()))))


def limit(moved_bytes: int, operations: float) -> float:
    copying = min(copy_seconds(moved_bytes // 2, threads) for threads in {1, THREADS})
    peak = partial(LIMITS.multiply_and_add, in_c(THREADS), in_c(np.ones(1, np.float32)))
    return max(copying - copy_seconds(0, 1), operations * least_seconds(peak) / int(peak()))
