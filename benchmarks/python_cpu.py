"""From Python on the CPU: calls that return a new array, beside NumPy, and the import."""

import statistics
import subprocess
import sys

import flopwise as fw
import numpy as np
from harness import LINEAR, race, uniform


def race_new_arrays(count: int, repeats: int) -> None:
    x, kernel, calls = uniform(0, 100, count), fw.kernel(LINEAR), range(repeats)
    np.testing.assert_allclose(kernel(x), 3.4 * x + 10.2, rtol=1e-6)
    race(
        f"linear, {count:,}",
        {
            "NumPy": lambda: [(3.4 * x + 10.2) is None for _ in calls],
            "flopwise": lambda: [kernel(x) is None for _ in calls],
        },
        repeats,
    )


def time_import() -> None:
    code = "import numpy, time; t = time.time(); import flopwise; print(time.time() - t)"
    times = [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(9)]
    print(f"  the import adds {1e3 * statistics.median(times):.1f} ms to NumPy's")


if __name__ == "__main__":
    print(f"NumPy {np.__version__}")
    race_new_arrays(1 << 24, 1)
    race_new_arrays(1024, 2000)
    time_import()
