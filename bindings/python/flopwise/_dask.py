"""A kernel called on Dask arrays. The library cuts the call into steps at its reductions, each
block of a step is a task, and Dask combines the blocks of a reduction."""

import functools
import itertools
import math
import operator
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from ._core import Kernel
from ._errors import ArgumentError
from ._inputs import plain

Chunks = tuple[tuple[int, ...], ...]


class Step(NamedTuple):
    """As fw::Step in C++."""

    kernel: Kernel
    inputs: list[tuple[bool, int, int]]
    shape: list[int]
    combine: str
    axes: list[int]
    outputs: list[tuple[int, Any, int]]


class Outline(NamedTuple):
    """An array without its elements."""

    dtype: str
    shape: tuple[int, ...]

    def stand_in(self) -> Any:
        one = np.zeros(1, self.dtype)
        return np.lib.stride_tricks.as_strided(one, self.shape, (0,) * len(self.shape))


class Number(NamedTuple):
    """Only a Python integer needs its value, whose size decides how wide the arithmetic is."""

    kind: type
    value: int

    def stand_in(self) -> Any:
        return self.kind(self.value)


class Job(NamedTuple):
    """All that a worker needs to find the steps for itself."""

    kernel: Kernel
    inputs: tuple[Outline | Number, ...]
    shape: tuple[int, ...] | None


@functools.lru_cache(maxsize=64)
def steps_of(job: Job) -> list[Step]:
    examples = [given.stand_in() for given in job.inputs]
    keywords = {} if job.shape is None else {"shape": job.shape}
    return [Step(*fields) for fields in job.kernel._steps(*examples, **keywords)]


def run_block(*arguments: Any, job: Job, number: int) -> tuple[Any, ...]:
    """The arguments are the step's inputs, and then the block's first place and length on each
    axis."""
    step = steps_of(job)[number]
    kernel, count = step.kernel, len(step.inputs)
    # Dask may use a block again.
    inputs = [
        np.array(value) if name in kernel.inouts else value
        for name, value in zip(kernel.inputs, arguments[:count], strict=False)
    ]
    spans = [span[0] for span in arguments[count:]]
    results = kernel(*inputs, *(s["first"] for s in spans), shape=[s["length"] for s in spans])
    return tuple(map(np.asarray, results if isinstance(results, tuple) else [results]))


def choose_chunks(shape: list[int], inputs: list[tuple[Any, int]]) -> Chunks:
    """On each axis, those of the largest Dask array that has it whole."""
    chunks: list[Any] = ["auto"] * len(shape)
    lazy = [(array, rank) for array, rank in inputs if isinstance(array, da.Array)]
    for array, rank in sorted(lazy, key=lambda pair: pair[0].size):
        for axis, lengths in enumerate(array.chunks[:rank], len(shape) - rank):
            if sum(lengths) == shape[axis]:
                chunks[axis] = tuple(length for length in lengths if length) or (0,)
    chosen: Chunks = da.core.normalize_chunks(tuple(chunks), tuple(shape), dtype=np.float64)
    return chosen


def spans_of(lengths: tuple[int, ...]) -> Any:
    firsts = itertools.accumulate(lengths, initial=0)
    spans = np.array(list(zip(firsts, lengths, strict=False)), [("first", "i8"), ("length", "i8")])
    return da.from_array(spans, chunks=1)


def lazy_step(job: Job, number: int, inputs: list[tuple[Any, int]]) -> list[Any]:
    """Each output of the step's kernel, before any combining."""
    step = steps_of(job)[number]
    chunks = choose_chunks(step.shape, inputs)
    axes = tuple(range(len(chunks)))
    other_axes = itertools.count(len(axes))
    pairs: list[Any] = []
    for value, rank in inputs:
        if not isinstance(value, da.Array | np.ndarray):
            pairs += [value, None]
            continue
        own = axes[len(axes) - rank :]
        wanted = [chunks[a] if value.shape[i] == step.shape[a] else -1 for i, a in enumerate(own)]
        wanted += [-1] * (value.ndim - rank)
        cut = da.asarray(value).rechunk(tuple(wanted))
        pairs += [cut, own + tuple(itertools.islice(other_axes, value.ndim - rank))]
    for axis in axes:
        pairs += [spans_of(chunks[axis]), (axis,)]
    blocks = da.blockwise(
        functools.partial(run_block, job=job, number=number),
        axes,
        *pairs,
        concatenate=True,
        align_arrays=False,
        adjust_chunks={axis: 1 if axis in step.axes else chunks[axis] for axis in axes},
        meta=np.empty((0,) * len(axes), object),
        token="flopwise",
    )
    outputs = []
    for place, (_, dtype, row) in enumerate(step.outputs):
        row_axes = {len(axes): row} if row else {}
        meta = np.empty((0,) * (len(axes) + len(row_axes)), dtype)
        outputs.append(
            da.blockwise(
                operator.itemgetter(place),
                (*axes, *row_axes),
                blocks,
                axes,
                new_axes=row_axes,
                align_arrays=False,
                meta=meta,
            )
        )
    return outputs


def combined(step: Step, partials: Any) -> Any:
    axes = tuple(step.axes)
    if step.combine != "sum":
        return getattr(partials, step.combine)(axis=axes, keepdims=True)
    wider = np.float64 if partials.dtype.kind == "f" else partials.dtype
    return partials.sum(axis=axes, dtype=wider, keepdims=True).astype(partials.dtype)


def normalized(value: Any) -> Any:
    """A Dask array, a NumPy array or a number."""
    if isinstance(value, np.generic | bool | int | float):
        return value
    if not isinstance(value, da.Array):
        return np.asarray(plain(np.asanyarray(value)))
    if any(map(math.isnan, value.shape)):
        raise ArgumentError("a Dask array's shape must be known; call its compute_chunk_sizes()")
    return value


def outline(value: Any) -> Outline | Number:
    if isinstance(value, da.Array | np.ndarray):
        return Outline(value.dtype.newbyteorder("=").str, value.shape)
    return Number(type(value), value if isinstance(value, int) else 0)


def example(value: Any) -> Any:
    given = outline(value)
    return given.stand_in() if isinstance(given, Outline) else value


def call(kernel: Kernel, inputs: list[Any], shape: Any) -> Any:
    values = list(map(normalized, inputs))
    # The library refuses a wrong call, and says why.
    kernel._steps(*map(example, values), **({} if shape is None else {"shape": shape}))
    whole = None if shape is None else tuple(np.atleast_1d(shape).tolist())
    job = Job(kernel, tuple(map(outline, values)), whole)

    steps = steps_of(job)
    totals: dict[int, Any] = {}
    results: dict[int, Any] = {}

    def source(is_step: bool, number: int, rank: int) -> Any:
        if not is_step:
            return values[number]
        keeps_axes = rank == len(steps[number].shape)
        return totals[number] if keeps_axes else totals[number].squeeze(tuple(steps[number].axes))

    for number, step in enumerate(steps):
        outputs = lazy_step(job, number, [(source(*given), given[2]) for given in step.inputs])
        if step.combine:
            totals[number] = combined(step, outputs[0])
        results.update(zip((output[0] for output in step.outputs), outputs, strict=True))
    ordered = tuple(results[place] for place in range(len(kernel.outputs)))
    return ordered[0] if len(ordered) == 1 else ordered
