"""The whole command on three columns of a table of 5 million rows, beside pandas.read_csv alone."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas
from harness import RANDOM, ROOT, race

ROWS = 5_000_000
USED = ["a", "b", "c"]
# A child starts with its parent's peak, so a small process must stand between.
PEAK = (
    "import resource as r, subprocess, sys; subprocess.check_output(sys.argv[1:]);"
    "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
)


def command_for(formula: str, path: Path) -> list[str]:
    return [str(ROOT / "build/bin/flopwise"), "run", formula, str(path), "--device", "cpu"]


def compare(path: Path) -> None:
    a, b, c = (
        (100 * RANDOM.random(ROWS)).round(4),
        RANDOM.normal(size=ROWS),
        RANDOM.random(ROWS).round(3),
    )
    kinds = RANDOM.choice(["call", "put"], ROWS)
    pandas.DataFrame({"kind": kinds, "a": a, "b": b, "c": c}).to_csv(path, index_label="id")
    command = command_for("sum(a*b + c)", path)
    total = float(subprocess.check_output(command).split()[1])
    np.testing.assert_allclose(total, (a * b + c).sum(), rtol=1e-12)
    race(
        f"{ROWS:,} rows, {path.stat().st_size >> 20} MiB",
        {
            f"pandas {pandas.__version__}": lambda: pandas.read_csv(path, usecols=USED),
            "flopwise": lambda: subprocess.check_output(command),
        },
        turns=3,
    )
    peak = int(subprocess.check_output([sys.executable, "-c", PEAK, *command]))
    print(f"  its peak is {peak >> 10} MiB, and the columns take {8 * ROWS * len(USED) >> 20}")


def compare_timestamps(path: Path) -> None:
    """Nanoseconds, which float64 would round, so that the column is read as int64."""
    times = 1_700_000_000_000_000_000 + RANDOM.integers(0, 10**15, ROWS)
    values = RANDOM.random(ROWS).round(3)
    pandas.DataFrame({"t": times, "v": values}).to_csv(path, index=False)
    command = command_for("sum(v * (t > 0))", path)
    total = float(subprocess.check_output(command).split()[1])
    np.testing.assert_allclose(total, values.sum(), rtol=1e-12)
    race(
        f"timestamps, {path.stat().st_size >> 20} MiB",
        {
            f"pandas {pandas.__version__}": lambda: pandas.read_csv(path),
            "flopwise": lambda: subprocess.check_output(command),
        },
        turns=3,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        compare(Path(folder) / "table.csv")
        compare_timestamps(Path(folder) / "table.csv")
