"""The time that a case's bytes would take to copy, or its operations at the peak rate."""

import ctypes
import math
import mmap
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np

from race.entry import Array
from race.with_gcc import THREADS, in_c, load

LIMITS = load("limits.c")
LIMITS.multiply_and_add.restype = ctypes.c_long


def least_seconds(run: Callable[[], object]) -> float:
    calls = math.ceil(0.002 / timeit.timeit(run, number=1))
    return min(timeit.repeat(run, number=calls, repeat=50)) / calls


def at_a_page(count: int) -> Array:
    """AMD's cores copy many times slower between places that are almost whole pages apart."""
    room = np.ones(count + mmap.PAGESIZE, np.uint8)
    return room[-room.ctypes.data % mmap.PAGESIZE :]


def copy_seconds(count: int, threads: int) -> float:
    # Enough copies in each call that its own cost is lost among them.
    times = math.ceil(2**22 / max(count, 64))
    arguments = threads, times, count, at_a_page(count), at_a_page(count)
    return least_seconds(partial(LIMITS.copy, *map(in_c, arguments))) / times


def limit(moved_bytes: int, operations: float) -> float:
    copying = min(copy_seconds(moved_bytes // 2, threads) for threads in {1, THREADS})
    peak = partial(LIMITS.multiply_and_add, in_c(THREADS), in_c(np.ones(1, np.float32)))
    return max(copying, operations * least_seconds(peak) / int(peak()))
