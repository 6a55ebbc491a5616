"""On its LLVM back end, with symbolic loops, and frozen so that a call traces nothing."""

import math
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from typing import Any

import drjit as dr
import numpy as np
from drjit.llvm import Bool, Float, Int, TensorXf, UInt32

from race import in_arrays
from race.entry import Case, Entry
from race.in_arrays import Outputs, Values

VERSION = version("drjit")


class DrJit:
    def __getattr__(self, name: str) -> Any:
        return getattr(dr, name)

    def erfc(self, x: Values) -> Values:
        return 1 - dr.erf(x)

    def iterate(self, times: int, step: Any, *state: Values) -> Any:
        return dr.while_loop(
            (dr.zeros(Int, dr.width(state)), *state),
            lambda done, *_: done < times,
            lambda done, *now: (done + 1, *step(*now)),
        )[1:]

    def normal(self, seed: int, count: int) -> Values:
        return dr.rng(seed).normal(Float, count)


def at(array: Values, index: Values) -> Values:
    return dr.gather(Float, array, index)


def ndvi(nir: Values, red: Values) -> Outputs:
    return (Int(dr.select((nir > 0) & (red > 0), 127 * ((nir - red) / (nir + red)) + 128, 0)),)


def mandelbrot(limit: int, rows: int, columns: int) -> Outputs:
    pixel = dr.arange(UInt32, rows * columns)
    cx, cy = Float(pixel % columns) * (2 / rows) - 2.1, Float(pixel // columns) * (2 / rows) - 1
    count = rows * columns
    steps = dr.while_loop(
        (dr.zeros(Int, count), dr.zeros(Float, count), dr.zeros(Float, count)),
        lambda steps, x, y: (steps < limit) & (x * x + y * y <= 4),
        lambda steps, x, y: (steps + 1, x * x - y * y + cx, 2 * x * y + cy),
    )[0]
    return (Int(dr.select(steps == limit, 0, 255 * dr.sqrt(Float(steps) / limit))),)


def heat(u: Values, rate: float) -> Outputs:
    side, i = math.isqrt(len(u)), dr.arange(UInt32, len(u))
    row, column = i // side, i % side
    around = sum(
        at(u, dr.select(is_inside, neighbour, i))
        for is_inside, neighbour in (
            (row > 0, i - side),
            (row < side - 1, i + side),
            (column > 0, i - 1),
            (column < side - 1, i + 1),
        )
    )
    return (u + rate * (around - 4 * u),)


def nbody(bodies: Values, others: Values, softening: float) -> Outputs:
    place = dr.unravel(dr.llvm.Array4f, bodies).xyz

    def add(j: Values, total: Values) -> Outputs:
        other = dr.gather(dr.llvm.Array4f, others, j)
        d = other.xyz - place
        inverse = dr.rsqrt(softening * softening + dr.squared_norm(d))
        return j + 1, total + d * (other.w * inverse * inverse * inverse)

    start = UInt32(0), dr.zeros(dr.llvm.Array3f, dr.width(place))
    return (dr.ravel(dr.while_loop(start, lambda j, _: j < len(others) // 4, add)[1]),)


def histogram(x: Values, weight: Values, low: float, high: float, count: int) -> Outputs:
    bins = dr.zeros(Float, count)
    places = dr.minimum(UInt32((x - low) * (count / (high - low))), count - 1)
    dr.scatter_add(bins, weight, places, Bool((x >= low) & (x < high)))
    return (bins,)


def softmax(x: Values, columns: int) -> Outputs:
    e = dr.exp(x - dr.repeat(dr.block_reduce(dr.ReduceOp.Max, x, columns), columns))
    return (e / dr.repeat(dr.block_sum(e, columns), columns),)


def kmeans(points: Values, centres: Values) -> Outputs:
    point, count = dr.unravel(dr.llvm.Array3f, points), len(centres) // 3
    label, nearest = UInt32(0), Float(math.inf)
    for k in range(count):
        distance = dr.squared_norm(point - dr.gather(dr.llvm.Array3f, centres, UInt32(k)))
        label, nearest = dr.select(distance < nearest, k, label), dr.minimum(distance, nearest)
    sums = dr.zeros(Float, 4 * count)
    dr.schedule(label)
    dr.scatter_add(sums, dr.llvm.Array4f(*point, 1), label)
    return sums, label


def rk4(mu: Values, dt: float, steps: int) -> Outputs:
    state = DrJit().iterate(steps, partial(in_arrays.rk4_step, mu, dt), 0 * mu + 2, 0 * mu)
    return (dr.ravel(dr.llvm.Array2f(*state)),)


def matmul(a: Values, b: Values) -> Outputs:
    return (dr.matmul(a, b),)


def finished(function: Any, *arguments: Any) -> Any:
    outputs = function(*arguments)
    dr.sync_thread()
    return outputs


def entries(case: Case) -> Iterator[Entry]:
    def resident(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value
        return TensorXf(value) if case.name == "matmul" else Float(value.ravel())

    function = globals().get(case.name) or partial(getattr(in_arrays, case.name), DrJit())
    constants = case.extents[1:] if case.name == "softmax" else case.constants
    frozen = dr.freeze(lambda *arguments: function(*arguments), backend=dr.JitBackend.LLVM)
    yield Entry(partial(finished, frozen, *map(resident, case.inputs), *constants))
