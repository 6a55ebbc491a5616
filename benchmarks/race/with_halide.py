"""Each problem scheduled by hand, and compiled for this processor. Halide's axes run backwards."""

import math
import warnings
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from typing import Any

import halide as hl
import numpy as np

from race import in_arrays
from race.entry import Case, Entry
from race.in_arrays import Outputs, Values
from race.narrow import IS_AVX2

VERSION = version("halide")
TARGET = hl.Target("x86-64-linux-avx2-fma-f16c") if IS_AVX2 else hl.get_host_target()
LANES = TARGET.natural_vector_size(hl.Float(32))
x, y, task, inner = hl.Var(), hl.Var(), hl.Var(), hl.Var()
f32 = partial(hl.cast, hl.Float(32))
warnings.filterwarnings("ignore", ".*interpreted as a float32")


class Halide:
    # Its exact ones are not vectorised.
    sin, cos = staticmethod(hl.fast_sin), staticmethod(hl.fast_cos)

    def __getattr__(self, name: str) -> Any:
        return getattr(hl, name)

    def erfc(self, value: Values) -> Values:
        return 1 - hl.erf(value)

    def minimum(self, a: Values, b: Values) -> Values:
        return hl.min(a, b)


def defined(value: Any, *axes: Any) -> Any:
    function = hl.Func()
    function[axes] = value
    return function


def spread(function: Any, axis: Any, grain: int, parallel: bool) -> Any:
    """Over the threads, in tasks of that much of the axis."""
    if parallel:
        function.split(axis, task, axis, grain, hl.TailStrategy.GuardWithIf).parallel(task)
    return function


def elementwise(value: Any, parallel: bool) -> Outputs:
    return (spread(defined(value, x), x, 16384, parallel).vectorize(x, 2 * LANES),)


def iterated(start: Outputs, times: Values, step: Any, *axes: Any) -> Any:
    state, trip = defined(tuple(map(f32, start)), *axes), hl.RDom([(0, times)])
    now = [state[axes][i] for i in range(len(start))]
    state[axes] = tuple(
        hl.select(trip.x >= 0, new, old) for new, old in zip(step(*now), now, strict=True)
    )
    return state


def in_registers(state: Any, output: Any, vectors: int) -> None:
    """Takes that many vectors at once through all the trips."""
    output.split(x, x, inner, vectors * LANES).vectorize(inner)
    state.compute_at(output, x).vectorize(x).update().vectorize(x)


def interleaved(state: Any, components: int) -> Any:
    output = defined(hl.mux(y, [state[x][i] for i in range(components)]), y, x)
    output.output_buffer().dim(0).set_bounds(0, components).dim(1).set_stride(components)
    return output.bound(y, 0, components).unroll(y)


def orbit(parallel: bool, vx: Any, vy: Any, steps: Any) -> Outputs:
    state = iterated((123, 456, vx[x], vy[x]), steps, partial(in_arrays.orbit_step, hl), x)
    output = spread(defined((state[x][0], state[x][1]), x), x, 256, parallel)
    in_registers(state, output, 4)
    return (output,)


def monte_carlo(
    parallel: bool, spot: Any, rate: Any, vol: Any, years: Any, seed: Any, strike: Any, paths: Any
) -> Outputs:
    length = 64
    u, v = hl.random_float(seed), hl.random_float(seed)
    normal = hl.sqrt(-2 * hl.log(1 - u)) * hl.fast_cos(2 * math.pi * v)
    end = spot * hl.exp((rate - vol * vol / 2) * years + vol * hl.sqrt(years) * normal)
    payoff = hl.exp(-rate * years) * hl.max(end - strike, 0)
    payoffs, trip = defined(payoff, x, inner, y), hl.RDom([(0, length)])
    sums, term = defined((f32(0), f32(0)), x, y), payoffs[x, trip.x, y]
    sums[x, y] = sums[x, y][0] + term, sums[x, y][1] + term * term
    sums.compute_root().vectorize(x, LANES)
    spread(sums.update().vectorize(x, LANES), y, 8, parallel)
    parts = hl.RDom([(0, LANES), (0, paths // (LANES * length))])
    price, square = (hl.sum(sums[parts.x, parts.y][i]) / paths for i in range(2))
    return (defined((price, hl.sqrt((square - price * price) / (paths - 1))), x),)


def ndvi(parallel: bool, nir: Any, red: Any) -> Outputs:
    level = 127 * ((nir[x] - red[x]) / (nir[x] + red[x])) + 128
    return elementwise(
        hl.cast(hl.UInt(8), hl.select((nir[x] > 0) & (red[x] > 0), level, 0)), parallel
    )


def mandelbrot(parallel: bool, limit: Any, rows: Any, _: Any) -> Outputs:
    """A pipeline cannot leave a loop early."""
    cx, cy = x * (2 / f32(rows)) - 2.1, y * (2 / f32(rows)) - 1

    def step(a: Values, b: Values, steps: Values) -> Outputs:
        # A point that went on would reach NaN, which Halide may take for any number.
        stays = a * a + b * b <= 4
        return (
            hl.select(stays, a * a - b * b + cx, a),
            hl.select(stays, 2 * a * b + cy, b),
            hl.select(stays, steps + 1, steps),
        )

    state = iterated((0, 0, 0), limit, step, x, y)
    shade = hl.select(state[x, y][2] == limit, 0, 255 * hl.sqrt(state[x, y][2] / limit))
    output = spread(defined(hl.cast(hl.UInt(8), shade), x, y), y, 4, parallel)
    in_registers(state, output, 3)
    return (output,)


def heat(parallel: bool, u: Any, rate: Any) -> Outputs:
    p = hl.BoundaryConditions.repeat_edge(u)
    around = p[x, y - 1] + p[x, y + 1] + p[x - 1, y] + p[x + 1, y]
    output = defined(p[x, y] + rate * (around - 4 * p[x, y]), x, y)
    return (spread(output, y, 32, parallel).vectorize(x, LANES),)


def nbody(parallel: bool, bodies: Any, others: Any, softening: Any) -> Outputs:
    place = defined(tuple(bodies[axis, x] for axis in range(3)), x)
    total, j = defined((f32(0),) * 3, x), hl.RDom([(0, others.dim(1).extent())])
    d = [others[axis, j.x] - place[x][axis] for axis in range(3)]
    inverse = 1 / hl.sqrt(softening * softening + d[0] * d[0] + d[1] * d[1] + d[2] * d[2])
    pull = others[3, j.x] * inverse * inverse * inverse
    total[x] = tuple(total[x][axis] + d[axis] * pull for axis in range(3))
    output = spread(interleaved(total, 3), x, 64, parallel)
    in_registers(total, output, 2)
    place.compute_at(output, x).vectorize(x)
    return (output,)


def tallied(parallel: bool, count: Any, add: Any, *axes: Any) -> Any:
    """`add(parts, element, part)` tallies into that part's own copy, and the copies are summed."""
    length = hl.min(count, 16384)
    parts, element = defined(f32(0), *axes, task), hl.RDom([(0, length)])
    add(parts.compute_root(), task * length + element.x)
    if parallel:
        parts.update().parallel(task)
    return defined(hl.sum(parts[(*axes, hl.RDom([(0, count // length)]).x)]), *axes), parts


def histogram(parallel: bool, values: Any, weight: Any, low: Any, high: Any, count: Any) -> Outputs:
    def add(parts: Any, i: Any) -> None:
        place = hl.clamp(
            hl.cast(hl.Int(32), (values[i] - low) * (count / (high - low))), 0, count - 1
        )
        parts[place, task] += hl.select((values[i] >= low) & (values[i] < high), weight[i], 0)

    return (tallied(parallel, values.width(), add, x)[0],)


def softmax(parallel: bool, values: Any) -> Outputs:
    def along_row(source: Any, start: float, merge: Any, finish: Any) -> Any:
        lanes, vector = defined(f32(start), x, y), hl.RDom([(0, values.width() // LANES)])
        lanes[x, y] = merge(lanes[x, y], source[vector.x * LANES + x, y])
        total = defined(finish(lanes[hl.RDom([(0, LANES)]).x, y]), y)
        lanes.compute_at(total, y).vectorize(x).update().vectorize(x)
        return total

    top = along_row(values, -1e30, hl.max, hl.maximum)
    e = defined(hl.exp(values[x, y] - top[y]), x, y)
    total = along_row(e, 0, lambda a, b: a + b, hl.sum)
    output = spread(defined(e[x, y] * (1 / total[y]), x, y), y, 16, parallel).vectorize(x, LANES)
    for stage in (top, e.vectorize(x, LANES), total):
        stage.compute_at(output, y)
    return (output,)


def kmeans(parallel: bool, points: Any, centres: Any) -> Outputs:
    points.dim(1).set_stride(3)
    point = defined(tuple(points[axis, x] for axis in range(3)), x)
    count = centres.dim(1).extent()
    best, k = defined((f32(1e30), 0), x), hl.RDom([(0, count)])
    d = [point[x][axis] - centres[axis, k.x] for axis in range(3)]
    distance = d[0] * d[0] + d[1] * d[1] + d[2] * d[2]
    best[x] = hl.min(distance, best[x][0]), hl.select(distance < best[x][0], k.x, best[x][1])
    labels = spread(defined(best[x][1], x), x, 4096, parallel)
    in_registers(best, labels, 2)
    point.compute_at(labels, x).vectorize(x)

    def add(parts: Any, i: Any) -> None:
        term = hl.select(x < 3, points[hl.min(x, 2), i], 1)
        parts[x, hl.clamp(labels[i], 0, count - 1), task] += term

    sums, parts = tallied(parallel, points.dim(1).extent(), add, x, y)
    parts.update().reorder(x, parts.rvars()[0]).unroll(x)
    return sums.bound(x, 0, 4), labels


def rk4(parallel: bool, mu: Any, dt: Any, steps: Any) -> Outputs:
    state = iterated((2, 0), steps, partial(in_arrays.rk4_step, mu[x], dt), x)
    output = spread(interleaved(state, 2), x, 64, parallel)
    in_registers(state, output, 4)
    return (output,)


def matmul(parallel: bool, a: Any, b: Any) -> Outputs:
    width, height = 2 * LANES, 8 if LANES > 8 else 4
    panel = defined(b[task * width + x, y], x, y, task)
    product, k = defined(f32(0), x, y), hl.RDom([(0, a.width())])
    product[x, y] += a[k.x, y] * panel[x % width, k.x, x // width]
    output, row = defined(product[x, y], x, y), hl.Var()
    output.output_buffer().dim(0).set_min(0)
    output.tile(x, y, inner, row, width, height, hl.TailStrategy.RoundUp).reorder(inner, row, y, x)
    output.vectorize(inner).unroll(row)
    product.compute_at(output, y).vectorize(x).unroll(y).update().reorder(x, y, k.x).vectorize(
        x
    ).unroll(y)
    panel.compute_at(output, x).vectorize(x)
    return (output.parallel(x) if parallel else output,)


def parameter(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return hl.ImageParam(hl.Float(32), value.ndim)
    return hl.Param(hl.Int(32) if isinstance(value, int) else hl.Float(32))


pipelines: dict[bool, Any] = {}


def compiled(name: str, parallel: bool, values: list[Any]) -> Any:
    parameters = [parameter(value) for value in values]
    given = [p if isinstance(p, hl.ImageParam) else hl.Expr(p) for p in parameters]
    if name in globals():
        outputs = globals()[name](parallel, *given)
    else:
        elements = (p[x] if isinstance(p, hl.ImageParam) else p for p in given)
        outputs = elementwise(getattr(in_arrays, name)(Halide(), *elements), parallel)
    return hl.Pipeline(list(outputs)).compile_to_callable(parameters, TARGET)


def entries(case: Case) -> Iterator[Entry]:
    values = [*case.inputs, *case.constants]
    for parallel in (True, False):
        if parallel not in pipelines:
            pipelines[parallel] = compiled(case.name, parallel, values)
        outputs = case.zeroed_outputs()
        arguments = [hl.Buffer(v) if isinstance(v, np.ndarray) else v for v in (*values, *outputs)]
        yield Entry(partial(pipelines[parallel], *arguments), outputs)
