"""The entrants of one problem, each in a process of its own."""

import importlib
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from race import worker
from race.entry import Array
from race.problems import PROBLEMS, make_case
from race.tables import Cost, Row
from race.tracks import TITLES, TRACKS
from race.worker import Start

Result = TypeVar("Result")


def wait_for_quiet(process: int) -> None:
    """An entrant's idle threads spin for a while, OpenBLAS's for a tenth of a second."""

    def is_busy() -> bool:
        with suppress(FileNotFoundError, ProcessLookupError):  # A thread may end meanwhile.
            stats = list(Path(f"/proc/{process}/task").glob("*/stat"))
            return any(stat.read_text().rpartition(") ")[2].startswith("R") for stat in stats)
        return Path(f"/proc/{process}").exists()

    while is_busy():
        time.sleep(0.005)


class Field(ExitStack):
    def __init__(self, device: str, problem: str) -> None:
        super().__init__()
        self.device, self.problem, self.sizes = device, problem, TRACKS[device].sizes[problem]
        self.processes: dict[str, ProcessPoolExecutor] = {}
        self.starts: dict[str, dict[int, Start]] = {}
        self.truths: dict[int, Sequence[Array]] = {}
        self.moved_bytes: dict[int, tuple[int, int]] = {}
        self.versions: dict[str, str] = {}
        self.faults: list[str] = []

    def ask(self, entrant: str, function: Callable[..., Result], *arguments: Any) -> Result:
        process = self.processes[entrant]
        result = process.submit(function, *arguments).result()
        wait_for_quiet(process.submit(os.getpid).result())
        return result

    def enter(self, entrant: str) -> None:
        """Has it compile for every size. Several may do so at once."""
        home = self.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self.processes[entrant] = process
        self.callback(process.shutdown, wait=False)
        try:
            self.versions[entrant] = self.ask(entrant, worker.load, entrant, self.device, home)
            starts = {n: self.ask(entrant, worker.start, self.problem, n) for n in self.sizes}
            self.starts[entrant] = {size: start for size, start in starts.items() if start}
            if not self.starts[entrant]:
                process.shutdown()
        except Exception as error:
            self.faults.append(f"{TITLES[entrant]} failed at {self.problem}: {error!r}")

    def solve(self) -> None:
        for size in self.sizes:
            case = make_case(self.problem, size)
            self.truths[size] = PROBLEMS[self.problem].truth(case)
            self.moved_bytes[size] = case.bytes_moved()

    def is_right(self, entrant: str, size: int) -> bool:
        agrees = partial(PROBLEMS[self.problem].is_right, size, truth=self.truths[size])
        if all(map(agrees, self.starts[entrant][size].answers)):
            return True
        self.faults.append(f"{TITLES[entrant]} has a wrong answer to {self.problem} at {size}")
        return False

    def limit(self, size: int) -> float:
        limits = importlib.import_module(f"race.limits_{self.device}")
        operations = size * PROBLEMS[self.problem].operations(size)
        return float(limits.limit(*self.moved_bytes[size], operations))

    def race(self, size: int) -> Row:
        entrants = [name for name, met in self.starts.items() if met and self.is_right(name, size)]
        samples: dict[str, list[float]] = {entrant: [] for entrant in entrants}
        for entrant in entrants:
            self.ask(entrant, worker.choose, size)
        for _ in range(TRACKS[self.device].turns):
            for entrant, taken in samples.items():
                if len(taken) < 3 or sum(taken) < 1:
                    taken.append(self.ask(entrant, worker.take_turn))
        medians = {entrant: statistics.median(taken) for entrant, taken in samples.items()}
        return Row(self.problem, size, self.limit(size), medians)

    def costs(self) -> dict[str, Cost]:
        """After the race at the largest size."""
        firsts = {entrant: met[self.sizes[0]] for entrant, met in self.starts.items() if met}
        peaks = {entrant: self.processes[entrant].submit(worker.peak_bytes) for entrant in firsts}
        return {name: Cost(firsts[name].first_seconds, peaks[name].result()) for name in firsts}
