"""The three workloads as exported C, beside the JIT, on one thread."""

import ctypes
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import flopwise as fw
import numpy as np
from harness import ROOT, Array, race, uniform

STEPS = 100


def arguments_for(name: str, count: int) -> tuple[list[Array | int], list[Array]]:
    """The inputs and the outputs."""
    if name != "orbit":
        return [uniform(0, 10, count)], [np.empty(count, np.float32)]
    inputs: list[Array | int] = [uniform(-1, 1, count), uniform(-1, 1, count), STEPS]
    return inputs, [np.empty(count, np.float32) for _ in range(2)]


def builds_of(kernel: fw.Kernel, name: str, folder: Path) -> dict[str, Callable[..., Any]]:
    functions = {}
    for fma in (False, True):
        uniforms = "steps" if name == "orbit" else ""
        _, source = kernel.export("c", folder, name=name, uniform=uniforms, fma=fma)
        for compiler in filter(shutil.which, ("gcc", "clang-19")):
            code = folder / f"{name}-{compiler}-{fma}.o"
            flags = ["-std=c11", "-O2", "-march=native", "-fPIC"]
            subprocess.run([compiler, *flags, "-c", source, "-o", code], check=True)
            subprocess.run([compiler, "-shared", code, "-o", f"{code}.so"], check=True)
            title = compiler.removesuffix("-19") + (" --fma" if fma else "")
            print(f"  {name}, {title}: {code.stat().st_size:,} bytes")
            functions[f"flopwise {title}"] = getattr(ctypes.CDLL(f"{code}.so"), name)
    return functions


def repeat(times: int, function: Callable[..., Any], *given: Any, **named: Any) -> None:
    for _ in range(times):
        function(*given, **named)


def race_workload(name: str, counts: list[int], folder: Path) -> None:
    kernel = fw.kernel((ROOT / f"src/bench/maps/{name}.fw").read_text(), device="cpu")
    functions = builds_of(kernel, name, folder)
    for count in counts:
        inputs, outputs = arguments_for(name, count)
        expected = np.atleast_2d(kernel(*inputs))
        given = [ctypes.c_size_t(count)] + [
            one if isinstance(one, int) else ctypes.c_void_p(one.ctypes.data)
            for one in inputs + outputs
        ]
        times = 1 if name == "orbit" else max(1, (1 << 20) // count)
        entrants: dict[str, Callable[[], object]] = {
            "the JIT": partial(repeat, times, kernel, *inputs, out=tuple(outputs))
        }
        for title, function in functions.items():
            for output in outputs:
                output.fill(np.nan)
            assert function(*given) == 0
            np.testing.assert_allclose(outputs, expected, rtol=1e-5)
            entrants[title] = partial(repeat, times, function, *given)
        race(f"{name}, {count:,}", entrants, times, turns=9)


if __name__ == "__main__":
    os.environ["FLOPWISE_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as temporary:
        race_workload("linear", [1 << 16, 1 << 24], Path(temporary))
        race_workload("damped", [1 << 16, 1 << 24], Path(temporary))
        race_workload("orbit", [1 << 18], Path(temporary))
