"""SGEMM, with TF32 off and nothing between it and Python."""

from collections.abc import Iterator

import cupy
import numpy as np
from cupy_backends.cuda.libs import cublas

from race.entry import Case, Entry
from race.with_cupy import entry

HANDLE = cupy.cuda.device.get_cublas_handle()
VERSION = cublas.getVersion(HANDLE)
SCALES = np.array([1, 0], np.float32)


def entries(case: Case) -> Iterator[Entry]:
    if case.name != "matmul":
        return
    a, b, c = map(cupy.asarray, (*case.inputs, *case.zeroed_outputs()))
    n, one, zero = len(a), SCALES.ctypes.data, SCALES[1:].ctypes.data
    # It takes columns for rows, so the operands change places.
    yield entry(
        lambda: cublas.sgemm(
            HANDLE, 0, 0, n, n, n, one, b.data.ptr, n, a.data.ptr, n, zero, c.data.ptr, n
        ),
        [c],
    )
