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
from ._flow import first_view
from ._inputs import plain

Chunks = tuple[tuple[int, ...], ...]
#: Each block is reduced by the kernel. For the other steps, it gives Dask the operands.
BY_BLOCK = ("sum", "min", "max")


class Input(NamedTuple):
    """As fw::Step::Input in C++."""

    is_step: bool
    number: int
    rank: int
    is_whole: bool
    view: list[tuple[int, int, int]]


class Step(NamedTuple):
    """As fw::Step in C++."""

    kernel: Kernel
    inputs: list[Input]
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
    """Only a bound of a slice needs its value, or a Python integer, whose size decides how wide
    the arithmetic is."""

    kind: type
    value: Any

    def stand_in(self) -> Any:
        return self.kind(self.value)


class Job(NamedTuple):
    """All that a worker needs to find the steps for itself."""

    kernel: Kernel
    inputs: tuple[Outline | Number, ...]
    shape: tuple[int, ...] | None
    #: The size of each selection's result so far.
    kept: tuple[int, ...] = ()


@functools.lru_cache(maxsize=64)
def steps_of(job: Job) -> list[Step]:
    examples = [given.stand_in() for given in job.inputs]
    keywords = {} if job.shape is None else {"shape": job.shape}
    return [
        Step(kernel, [Input(*fields) for fields in inputs], *rest)
        for kernel, inputs, *rest in job.kernel._steps(job.kept, *examples, **keywords)
    ]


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
    chunks: list[Any] = ["auto" if all(shape) else -1] * len(shape)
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
        adjust_chunks={
            a: 1 if a in step.axes and step.combine in BY_BLOCK else chunks[a] for a in axes
        },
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
    if partials.size == 0:
        return partials[tuple(slice(1 if axis in axes else None) for axis in range(partials.ndim))]
    if step.combine != "sum":
        return getattr(partials, step.combine)(axis=axes, keepdims=True)
    wider = np.float64 if partials.dtype.kind == "f" else partials.dtype
    return partials.sum(axis=axes, dtype=wider, keepdims=True).astype(partials.dtype)


def in_order(step: Step, operands: list[Any]) -> Any:
    values, axes = operands[-1], tuple(step.axes)
    if step.combine == "select":
        mask = operands[0][(..., *[0] * (values.ndim - len(axes)))] != 0
        # Later shapes depend on how many there are, so this much is computed now.
        rows = values.reshape(mask.size, *values.shape[len(axes) :])[mask.ravel()]
        return rows.compute_chunk_sizes()
    # In a block of its own, a product could overflow where the whole does not.
    wider = np.float64 if step.combine == "cumsum" and values.itemsize < 8 else np.longdouble
    dtype = wider if values.dtype.kind == "f" else values.dtype
    if step.combine == "prod":
        return values.prod(axis=axes, dtype=dtype, keepdims=True).astype(values.dtype)
    line, axis = (values, axes[0]) if len(axes) == 1 else (values.ravel(), 0)
    return getattr(line, step.combine)(axis=axis, dtype=dtype).astype(values.dtype)


def normalized(value: Any) -> Any:
    """A Dask array, a NumPy array or a number."""
    if isinstance(value, np.generic | bool | int | float):
        return value
    if not isinstance(value, da.Array):
        return np.asarray(plain(np.asanyarray(value)))
    if any(map(math.isnan, value.shape)):
        raise ArgumentError("a Dask array's shape must be known; call its compute_chunk_sizes()")
    return value


def outline(value: Any, may_be_bound: bool) -> Outline | Number:
    if isinstance(value, da.Array | np.ndarray):
        return Outline(value.dtype.newbyteorder("=").str, value.shape)
    return Number(type(value), value if may_be_bound or isinstance(value, int) else 0)


def viewed(array: Any, view: list[tuple[int, int, int]], shape: list[int]) -> Any:
    """As a step of that shape sees it."""
    row = list(range(len(view), array.ndim))
    if 0 in shape:
        return np.zeros((*shape, *array.shape[len(view) :]), array.dtype)
    cuts = []
    for first, step, axis in view:
        end = first + step * shape[axis] if step else first + 1
        cuts.append(slice(first, end if end >= 0 else None, step or 1))
    moving = sorted((axis, own) for own, (_, step, axis) in enumerate(view) if step)
    still = [own for own, (_, step, _) in enumerate(view) if not step]
    turned = array[tuple(cuts)].transpose(still + [own for _, own in moving] + row)
    axes = (slice(None) if axis in dict(moving) else None for axis in range(len(shape)))
    return turned[(*[0] * len(still), *axes, ...)]


def call(kernel: Kernel, inputs: list[Any], shape: Any) -> Any:
    values = list(map(normalized, inputs))
    # The library refuses a wrong call, and says why.
    kernel._steps(
        (),
        *(outline(value, True).stand_in() for value in values),
        **({} if shape is None else {"shape": shape}),
    )
    whole = None if shape is None else tuple(np.atleast_1d(shape).tolist())
    job = Job(kernel, tuple(outline(v, first_view(kernel) is not None) for v in values), whole)

    steps = steps_of(job)
    totals: dict[int, Any] = {}
    results: dict[int, Any] = {}

    def source(given: Input, step: Step) -> tuple[Any, int]:
        """The array, and how many of its axes are cut into blocks."""
        array = totals[given.number] if given.is_step else values[given.number]
        if (
            given.is_step
            and steps[given.number].combine in (*BY_BLOCK, "prod")
            and given.rank < len(steps[given.number].shape)
        ):
            array = array.squeeze(tuple(steps[given.number].axes))
        if given.view:
            return viewed(array, given.view, step.shape), len(step.shape)
        return array, 0 if given.is_whole else given.rank

    while (number := len(totals)) < len(steps):
        step = steps[number]
        outputs = lazy_step(job, number, [source(given, step) for given in step.inputs])
        if step.combine in BY_BLOCK:
            totals[number] = combined(step, outputs[0])
        else:
            totals[number] = in_order(step, outputs) if step.combine else outputs[0]
        if step.combine == "select":
            job = job._replace(kept=(*job.kept, totals[number].size))
            steps = steps_of(job)
        results.update(zip((output[0] for output in step.outputs), outputs, strict=True))
    ordered = tuple(results[place] for place in range(len(kernel.outputs)))
    return ordered[0] if len(ordered) == 1 else ordered
