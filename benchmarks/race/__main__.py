"""Races flopwise against its peers, and prints the tables of docs/race.md."""

import argparse
import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from race import narrow, tables
from race.field import Field
from race.problems import PROBLEMS
from race.tracks import OURS, TRACKS


def ready_fields(device: str, problems: list[str], entrants: list[str]) -> Iterator[Field]:
    """Compiling takes longer than racing, so spare cores share it. None compiles during a race."""
    cores = len(os.sched_getaffinity(0))
    together = max(cores // 2, 1) if device == "cuda" else 1
    for first in range(0, len(problems), together):
        with ExitStack() as stack:
            fields = [stack.enter_context(Field(device, p)) for p in problems[first:][:together]]
            with ThreadPoolExecutor(max(cores - 2, 1)) as pool:
                # The slowest to compile go first.
                order = sorted(entrants, key=lambda name: name not in ("torch", "jax"))
                jobs = [pool.submit(field.enter, name) for name in order for field in fields]
                jobs += [pool.submit(field.solve) for field in fields]
            for job in jobs:
                job.result()
            for field in fields:
                with field:
                    yield field


def main() -> None:
    parser = argparse.ArgumentParser("race", description=__doc__)
    parser.add_argument("device", choices=TRACKS)
    parser.add_argument("names", nargs="*", help="only these problems and peers")
    arguments = parser.parse_args()
    device, names, peers = arguments.device, arguments.names, TRACKS[arguments.device].peers
    if unknown := set(names) - {*PROBLEMS, *peers}:
        parser.error(f"'{unknown.pop()}' is none of {', '.join([*PROBLEMS, *peers])}")
    if narrow.IS_AVX2:
        os.environ |= narrow.AVX2_ENVIRONMENT
    entrants = [*([peer for peer in peers if peer in names] or peers), *OURS]
    problems = [name for name in PROBLEMS if name in names] or list(PROBLEMS)
    versions = dict.fromkeys(entrants, "")
    rows, costs, is_faulty = [], {}, False
    print(tables.times_header(entrants), flush=True)
    for field in ready_fields(device, problems, entrants):
        for row in map(field.race, field.sizes):
            if "flopwise" in row.seconds:
                rows.append(row)
                print(tables.times(row, entrants), flush=True)
        versions |= field.versions
        if field.faults:
            print(*field.faults, sep="\n", file=sys.stderr)
            is_faulty = True
        else:
            costs[field.problem] = field.costs()
    print(tables.summary(rows, versions), tables.costs(costs, entrants), sep="\n")
    # Python 3.11 trips over a pool that is still closing at exit.
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and not thread.daemon:
            thread.join()
    sys.exit(is_faulty)


if __name__ == "__main__":
    main()
