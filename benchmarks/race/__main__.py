"""Races flopwise against its peers, and prints the tables of docs/race.md."""

import argparse
import importlib
import multiprocessing
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from race import tables, worker
from race.problems import PROBLEMS, make_case
from race.tables import Row
from race.tracks import OURS, TITLES, TRACKS

TURNS = 7


def wait_for_quiet(process_ids: list[int]) -> None:
    """An entrant's idle threads spin for a while, OpenBLAS's for a tenth of a second."""

    def is_busy(process: int) -> bool:
        stats = Path(f"/proc/{process}/task").glob("*/stat")
        return any(stat.read_text().rpartition(") ")[2].startswith("R") for stat in stats)

    while any(map(is_busy, process_ids)):
        time.sleep(0.005)


def race_size(device: str, name: str, size: int, workers: dict[str, ProcessPoolExecutor]) -> Row:
    problem, case = PROBLEMS[name], make_case(name, size)
    truth = problem.truth(case)
    limits = importlib.import_module(f"race.limits_{device}")
    row = Row(name, size, limits.limit(case.bytes_moved(), size * problem.operations(size)))
    processes = [child.pid for child in multiprocessing.active_children() if child.pid]
    for entrant, process in workers.items():
        wait_for_quiet(processes)
        if start := process.submit(worker.prepare, name, size).result():
            if not all(problem.is_right(size, answer, truth) for answer in start.answers):
                sys.exit(f"{TITLES[entrant]} has a wrong answer to {name} at {size}")
            row.starts[entrant] = start
    samples: dict[str, list[float]] = {entrant: [] for entrant in row.starts}
    for _ in range(TURNS):
        for entrant, taken in samples.items():
            if len(taken) < 3 or sum(taken) < 1:
                wait_for_quiet(processes)
                taken.append(workers[entrant].submit(worker.take_turn).result())
    row.seconds = {entrant: statistics.median(taken) for entrant, taken in samples.items()}
    return row


def race(device: str, name: str, entrants: list[str], versions: dict[str, str]) -> Iterator[Row]:
    with ExitStack() as stack:
        workers, loads = {}, {}
        for entrant in entrants:
            home = stack.enter_context(tempfile.TemporaryDirectory())
            process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            workers[entrant] = stack.enter_context(process)
            loads[entrant] = process.submit(worker.load, entrant, device, home)
        versions |= {entrant: load.result() for entrant, load in loads.items()}
        for size in TRACKS[device].sizes[name]:
            yield race_size(device, name, size, workers)


def main() -> None:
    parser = argparse.ArgumentParser("race", description=__doc__)
    parser.add_argument("device", choices=TRACKS)
    parser.add_argument("names", nargs="*", help="only these problems and peers")
    arguments = parser.parse_args()
    device, names, peers = arguments.device, arguments.names, TRACKS[arguments.device].peers
    if unknown := set(names) - {*PROBLEMS, *peers}:
        parser.error(f"'{unknown.pop()}' is none of {', '.join([*PROBLEMS, *peers])}")
    entrants = [*([peer for peer in peers if peer in names] or peers), *OURS]
    versions: dict[str, str] = {}
    rows = []
    print(tables.times_header(entrants), flush=True)
    for name in [name for name in PROBLEMS if name in names] or PROBLEMS:
        for row in race(device, name, entrants, versions):
            rows.append(row)
            print(tables.times(row, entrants), flush=True)
    print(tables.summary(rows, versions), tables.starts(rows, entrants), sep="\n")


if __name__ == "__main__":
    main()
