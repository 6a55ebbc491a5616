"""The time that the GPU would take to copy a case's bytes, or for its operations at its peak."""

from collections.abc import Callable

import cupy
import numpy as np

from race.with_cupy import entry
from race.worker import trial_seconds

CHAINS, STEPS, THREADS = 8, 4096, 1 << 21
MULTIPLY_AND_ADD = cupy.ElementwiseKernel(
    "float32 scale",
    "float32 total",
    f"""float x[{CHAINS}];
    for (int chain = 0; chain < {CHAINS}; ++chain) x[chain] = i + chain;
    _Pragma("unroll 32") for (int step = 0; step < {STEPS}; ++step)
        for (float& value : x) value = value * scale + 1;
    total = 0;
    for (float value : x) total += value""",
)


def seconds(run: Callable[[], object]) -> float:
    run()
    return trial_seconds(entry(run))


def limit(read_bytes: int, written_bytes: int, operations: float) -> float:
    count = max((read_bytes + written_bytes) // 2, 1)
    source, target = cupy.ones(count, np.uint8), cupy.empty(count, np.uint8)
    totals = cupy.empty(THREADS, np.float32)
    copying = seconds(lambda: target.data.copy_from_device_async(source.data, count))
    peak = 2 * CHAINS * STEPS * THREADS / seconds(lambda: MULTIPLY_AND_ADD(np.float32(0.5), totals))
    return max(copying, operations / peak)
