"""Runs a program on copies of its arguments, to explain, check or time it."""

import copy
import inspect
import linecache
import os
import statistics
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _core
from ._core import Array
from ._errors import ArgumentError
from ._jit import LEAST_SIZE, Program, best_gpu
from ._recorded import OBSERVER
from ._reports import Accuracy, Benchmark, Explanation, preformatted

Arguments = tuple[tuple[Any, ...], dict[str, Any]]
Line = tuple[str, int]
WIDER = {
    "e": np.float64,
    "f": np.float64,
    "d": np.longdouble,
    "F": np.complex128,
    "D": np.clongdouble,
}


def users_line() -> Line:
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return (frame.f_code.co_filename, frame.f_lineno) if frame is not None else ("", 0)


def quoted(line: Line) -> str:
    return f"    {os.path.basename(line[0])}:{line[1]}: {linecache.getline(*line).strip()}"


@dataclass
class Tally:
    launches: int = 0
    bytes: int = 0
    seconds: float = 0


@dataclass
class Observer:
    lines: dict[int, Line] = field(default_factory=dict)
    #: By a kernel's text and the lines that it comes from.
    kernels: dict[tuple[str, tuple[Line, ...]], Tally] = field(default_factory=dict)
    fallbacks: Counter[tuple[str, Line]] = field(default_factory=Counter)

    def site(self, site: int) -> None:
        self.lines[site >> 8] = users_line()

    def fallback(self, function: Any) -> None:
        # Reading a value is no computation.
        if not function.__name__.startswith("__") and function.__name__ not in ("item", "tolist"):
            self.fallbacks[function.__name__, users_line()] += 1

    def run(self, run: tuple[str, Sequence[int], int, int, float]) -> None:
        formula, sites, launches, size, seconds = run
        lines = {self.lines[site >> 8] for site in sites if site >> 8 in self.lines}
        tally = self.kernels.setdefault((formula, tuple(sorted(lines or [users_line()]))), Tally())
        tally.launches += launches
        tally.bytes += size
        tally.seconds += seconds


def device_for(program: Program, args: tuple[Any, ...], keywords: dict[str, Any]) -> str:
    return program.place((*args, *keywords.values()))[0]


def explain(program: Program, args: tuple[Any, ...], keywords: dict[str, Any]) -> Explanation:
    device, observer = device_for(program, args, keywords), Observer()
    copies = copy.deepcopy((args, keywords))
    before = OBSERVER.set(observer)
    try:
        program.run(*copies, device, is_eager=True)
    finally:
        OBSERVER.reset(before)
    launches = sum(tally.launches for tally in observer.kernels.values())
    lines = [f"{launches:,} launches on {device}"]
    for (_, origin), tally in observer.kernels.items():
        lines.append(
            f"  {tally.launches:,} x: {tally.bytes:,} bytes and {1e3 * tally.seconds:.3f} ms in all"
        )
        lines += map(quoted, origin)
    for (name, line), count in observer.fallbacks.items():
        lines += [f"  {count:,} x {name}, in NumPy on the host", quoted(line)]
    if device == "cpu" and program.precision != "reproducible":
        lines.append(
            f"A call also leaves to NumPy what is seldom run, or has under {LEAST_SIZE:,} elements."
        )
    return Explanation(
        launches, list(dict.fromkeys(name for name, _ in observer.fallbacks)), "\n".join(lines)
    )


def arrays_in(value: Any, name: str) -> dict[str, Any]:
    if isinstance(value, list | tuple | dict):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, item in items for k, v in arrays_in(item, f"{name}[{key!r}]").items()}
    is_numeric = isinstance(value, Array | np.ndarray | np.generic | int | float | complex)
    return {name: np.array(value)} if is_numeric and np.asarray(value).dtype.kind in "biufc" else {}


def outcome(program: Program, run: Callable[..., Any], given: Arguments) -> dict[str, Any]:
    """What it returns, and what its arguments then hold."""
    args, keywords = copy.deepcopy(given)
    found = arrays_in(run(args, keywords), "result")
    for name, value in (
        inspect.signature(program.function).bind(*args, **keywords).arguments.items()
    ):
        found |= arrays_in(value, name)
    return found


def widened(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(widened, value))
    if type(value) is dict:
        return {key: widened(item) for key, item in value.items()}
    value = value.numpy() if type(value) is Array else value
    is_float = type(value) is np.ndarray or isinstance(value, np.generic)
    return (
        value.astype(WIDER[value.dtype.char]) if is_float and value.dtype.char in WIDER else value
    )


def ulps(got: Any, truth: Any) -> Any:
    """An integer's unit is 1. A NaN or an infinity is right or else infinitely wrong."""
    if got.shape != truth.shape:
        return np.array([np.inf])
    with np.errstate(all="ignore"):
        is_float = got.dtype.kind in "fc"
        nearest = truth.astype(got.dtype) if is_float else truth
        unit = np.spacing(np.abs(nearest)) if is_float else 1
        error = np.abs(got.astype(np.result_type(got, np.longdouble)) - truth) / unit
        is_same = (got == truth) | (
            ~np.isfinite(nearest) & ((got == nearest) | (got != got) & (truth != truth))
        )
        return np.where(is_same, 0, np.where(np.isnan(error), np.inf, error)).ravel()


def check(
    program: Program, args: tuple[Any, ...], keywords: dict[str, Any], against: str
) -> Accuracy:
    def on(device: str) -> dict[str, Any]:
        return outcome(
            program, lambda a, k: program.run(a, k, device, is_eager=True), (args, keywords)
        )

    def in_numpy(given: Arguments) -> dict[str, Any]:
        return outcome(program, lambda a, k: program.function(*a, **k), given)

    device = device_for(program, args, keywords)
    got, reference = on(device), against or "NumPy, with the arguments' floats made wider"
    try:
        truth = on(against) if against else in_numpy(widened((args, keywords)))
    except TypeError:
        if against:
            raise
        # Much of NumPy has no long double.
        truth, reference = in_numpy((args, keywords)), "NumPy"
    given = outcome(program, lambda *_: None, (args, keywords))
    outputs = {}
    for name, values in got.items():
        if (
            name not in given
            or not np.array_equal(values, given[name], equal_nan=True)
            or ulps(values, truth[name]).any()
        ):
            errors = ulps(values, truth[name]) if values.size else np.zeros(1)
            outputs[name] = {"max_ulp": float(errors.max()), "avg_ulp": float(errors.mean())}
    if not outputs:
        raise ArgumentError(
            "the program returns no number and changes no argument, so there is nothing to check"
        )
    lines = [f"On {device}, against {reference}"]
    lines += [
        f"  {name}: {own['max_ulp']:.3g} ULP at most, {own['avg_ulp']:.3g} on average"
        for name, own in outputs.items()
    ]
    return Accuracy(
        max(own["max_ulp"] for own in outputs.values()), "\n".join(lines), device, outputs
    )


def bench(
    program: Program,
    args: tuple[Any, ...],
    keywords: dict[str, Any],
    devices: Sequence[str],
    is_quick: bool,
) -> Benchmark:
    def seconds_on(device: str) -> float:
        own = copy.deepcopy((args, keywords))
        began = time.perf_counter()
        result = (
            program.function(*own[0], **own[1])
            if device == "numpy"
            else program.run(*own, device, is_eager=False)
        )
        for value in (*(result if isinstance(result, tuple) else [result]), *own[0]):
            # A GPU's queue is in order, so one element is the end of all that came before.
            if type(value) is Array and value.size:
                _core.copy_to_numpy(value[(0,) * value.ndim])
        return time.perf_counter() - began

    entrants = list(
        dict.fromkeys(["numpy", *(map(str, devices) if devices else ("cpu", best_gpu()))])
    )
    first, *turns = [
        {who: seconds_on(who) for who in entrants} for _ in range(4 if is_quick else 12)
    ]
    seconds = {who: statistics.median(turn[who] for turn in turns) for who in entrants}
    lines = [f"{'':<12}{'ms':>12}{'First call':>12}{'Speed':>9}"]
    lines += [
        f"{who:<12}{1e3 * seconds[who]:>12.3f}{1e3 * first[who]:>12.3f}"
        f"{seconds['numpy'] / seconds[who]:>8.2f}x"
        for who in entrants
    ]
    text = "\n".join(lines)
    return Benchmark(text, preformatted(text), {"seconds": seconds, "first_call_seconds": first})
