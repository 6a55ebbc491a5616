"""`loops.c`, compiled ahead of time."""

import ctypes
import os
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from race.entry import Case, Entry
from race.narrow import IS_AVX2

WIDTH = "-mno-avx512f" if IS_AVX2 else "-mprefer-vector-width=512"
FLAGS = f"-O3 -ffast-math -march=native {WIDTH} -fopenmp -shared -fPIC"
VERSION = subprocess.check_output(["gcc", "-dumpfullversion"], text=True).strip()
THREADS = len(os.sched_getaffinity(0))


def load(source: str) -> ctypes.CDLL:
    with tempfile.NamedTemporaryFile(suffix=".so") as library:
        path = Path(__file__).with_name(source)
        subprocess.check_call(["gcc", *FLAGS.split(), path, "-o", library.name, "-lm"])
        return ctypes.CDLL(library.name)


def in_c(value: Any) -> Any:
    if isinstance(value, int):
        return ctypes.c_long(value)
    if isinstance(value, float):
        return ctypes.c_float(value)
    return value.ctypes.data_as(ctypes.c_void_p)


LOOPS = load("loops.c")


def entries(case: Case) -> Iterator[Entry]:
    for threads in {THREADS, 1}:
        outputs = case.zeroed_outputs()
        arguments = map(in_c, (threads, *case.extents, *case.inputs, *outputs))
        yield Entry(partial(getattr(LOOPS, case.name), *arguments), outputs)
