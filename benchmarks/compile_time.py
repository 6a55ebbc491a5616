"""How the first call's time grows with the length of a chain of reductions."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import flopwise as fw
import numpy as np
from harness import uniform

#: Of a number, the next link.
LINKS: dict[str, Callable[[int], str]] = {
    "alike": lambda i: f"_v{i} - 0.5 * np.mean(_v{i})",
    "each different": lambda i: (
        f"_v{i} * {1 + i / 4096} - np.{('mean', 'min')[i % 2]}(_v{i}) / {i + 2}"
    ),
}


def first_call_seconds(kind: str, count: int) -> float:
    """In a new process, with an empty cache."""
    lines = ["_v0 = x", *(f"_v{i + 1} = {LINKS[kind](i)}" for i in range(count)), f"y = _v{count}"]
    text, x = "\n".join(lines), uniform(0, 1, 100_000).astype(float)
    with tempfile.TemporaryDirectory() as os.environ["FLOPWISE_CACHE_DIR"]:
        fw.evaluate("x + 1", x, device="cpu")  # Loads LLVM.
        start = time.perf_counter()
        got = fw.evaluate(text, x, device="cpu")
        seconds = time.perf_counter() - start
    names: dict[str, Any] = {"np": np, "x": x}
    exec(text, names)
    np.testing.assert_allclose(got, names["y"], atol=1e-9)
    return seconds


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for kind in LINKS:
            short, long = (
                statistics.median(pool.map(first_call_seconds, [kind] * 3, [count] * 3))
                for count in (20, 200)
            )
            print(f"  links {kind}: 20 in {short:.2f} s, 200 in {long:.2f} s, {long / short:.1f}x")
