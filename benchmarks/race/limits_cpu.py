"""The time that a case's bytes would take to move, or its operations at the peak rate."""

import ctypes
import math
import mmap
import timeit
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from race.entry import Array
from race.with_gcc import THREADS, in_c, load

LINE = 64
LIMITS = load("limits.c")
LIMITS.multiply_and_add.restype = ctypes.c_long


def least_seconds(run: Callable[[], object]) -> float:
    calls = math.ceil(0.002 / timeit.timeit(run, number=1))
    return min(timeit.repeat(run, number=calls, repeat=20)) / calls


def at_a_page(count: int) -> Array:
    """AMD's cores copy many times slower between places that are almost whole pages apart."""
    room = np.ones(count + mmap.PAGESIZE, np.uint8)
    return room[-room.ctypes.data % mmap.PAGESIZE :]


def moving_seconds(read_bytes: int, written_bytes: int) -> float:
    """The best of one thread or all, with stores through the caches or round them."""
    # Enough moves in each call that its own cost is lost among them.
    times = math.ceil(2**22 / max(read_bytes + written_bytes, LINE))
    arrays = (
        read_bytes // LINE,
        at_a_page(read_bytes),
        written_bytes // LINE,
        at_a_page(written_bytes),
    )
    ways = {(1, 0), (THREADS, 0), (THREADS, 1)}
    return (
        min(least_seconds(partial(LIMITS.move, *map(in_c, (*way, times, *arrays)))) for way in ways)
        / times
    )


@cache
def peak_rate() -> float:
    """In operations of float32."""
    run = partial(LIMITS.multiply_and_add, in_c(THREADS), in_c(np.ones(1, np.float32)))
    return int(run()) / least_seconds(run)


def limit(read_bytes: int, written_bytes: int, operations: float) -> float:
    return max(moving_seconds(read_bytes, written_bytes), operations / peak_rate())
