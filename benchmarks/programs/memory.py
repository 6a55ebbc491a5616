"""Each program's peak memory under flopwise.jit and in NumPy, each in a process of its own."""

import resource
import subprocess
import sys
from collections.abc import Callable

import flopwise as fw
import numpy as np

from programs import CORPUS
from programs.corpus import Array

#: With so few steps, its peak is the compiler's.
STEPS = {"10,000 steps": 10_000, "1,000,000 steps": 1_000_000}


def settling(x: Array, steps: int) -> Array:
    for _ in range(steps):
        x = 0.5 * x + 1
    return x


def run(name: str, entrant: str) -> None:
    function: Callable[..., object]
    if name in STEPS:
        function, inputs = settling, [np.zeros(5000), STEPS[name]]
    else:
        function, inputs = CORPUS[name].function, list(CORPUS[name].inputs(CORPUS[name].length))
    call: Callable[..., object] = fw.jit(function) if entrant == "flopwise" else function
    for _ in range(1 if name in STEPS else 3):
        call(*inputs)
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def main() -> None:
    print("| Peak in MiB | NumPy | flopwise | More |\n" + "|---" * 4 + "|")
    for name in (*STEPS, *CORPUS):
        theirs, ours = (
            int(subprocess.check_output([sys.executable, "-m", "programs.memory", name, who])) >> 10
            for who in ("NumPy", "flopwise")
        )
        print(f"| {name} | {theirs} | {ours} | {ours - theirs} |", flush=True)


if __name__ == "__main__":
    run(*sys.argv[1:]) if len(sys.argv) > 1 else main()
