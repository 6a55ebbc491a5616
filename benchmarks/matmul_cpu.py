"""Matrix products on the CPU, beside NumPy and the OpenBLAS that it comes with."""

from collections.abc import Callable
from pathlib import Path

import flopwise as fw
import numpy as np
from harness import race, uniform
from threadpoolctl import threadpool_info

# OpenBLAS's idle threads spin for about a tenth of a second.
PAUSE = 0.25


def peak_growth(run: Callable[[], None]) -> int:
    """In KiB of resident memory."""

    def peak() -> int:
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = peak()
    run()
    return peak() - before


def compare(batches: int, n: int, dtype: str, methods: list[str], repeats: int) -> None:
    a, b = (uniform(-1, 1, batches, n, n).astype(dtype) for _ in range(2))
    ours, theirs = np.empty_like(a), np.empty_like(a)

    def peer() -> None:
        for _ in range(repeats):
            np.matmul(a, b, out=theirs)

    for method in methods:

        def run(name: str = method) -> None:
            for _ in range(repeats):
                fw.matmul(a, b, "cpu", name, out=ours)

        ours.fill(np.nan)
        title = f"{batches:,} x {n} x {n}, {dtype}"
        if method == "tiled":
            print(f"  {title:<32}{method:<20}{peak_growth(run):9} KiB of extra memory")
        race(title, {"NumPy": peer, f"flopwise, {method}": run}, repeats, PAUSE)
        np.testing.assert_allclose(ours, theirs, atol=n * np.finfo(dtype).eps)


def main() -> None:
    blas = threadpool_info()[0]
    print(
        f"NumPy {np.__version__}, with {blas['internal_api']} {blas['version']}"
        f" for {blas['architecture']} on {blas['num_threads']} threads"
    )
    compare(1, 2048, "float32", ["tiled"], 1)
    compare(1, 512, "float32", ["naive", "transposed", "tiled", "vendor"], 10)
    compare(1, 512, "float64", ["tiled"], 10)
    compare(1, 2048, "float64", ["tiled"], 1)
    compare(10_000, 8, "float32", ["tiled"], 20)


if __name__ == "__main__":
    main()
