"""What is raced: each problem's data, its right answer, and its least work."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from race import in_arrays
from race.entry import Array, Case

f32 = np.float32
NUMPY = in_arrays.NumPy()
SAMPLED_ROWS = 257


def sampled_rows(count: int) -> Array:
    return np.linspace(0, count - 1, min(count, SAMPLED_ROWS)).astype(int)


def sample(array: Array) -> Array:
    return array[sampled_rows(len(array))]


def widened(value: Any) -> Any:
    return value.astype(float) if isinstance(value, np.ndarray) else value


def truth_by_row(case: Case, whole: Sequence[int] = ()) -> Sequence[Array]:
    """For where a row of each output depends on that row of each input, and on the `whole` ones."""
    inputs = [
        sample(value) if np.ndim(value) > 0 and place not in whole else value
        for place, value in enumerate(case.inputs)
    ]
    return tuple(getattr(in_arrays, case.name)(NUMPY, *map(widened, inputs)))


truth_of_pairs = partial(truth_by_row, whole=[1])


def truth_of_all(case: Case) -> Sequence[Array]:
    outputs = getattr(in_arrays, case.name)(NUMPY, *map(widened, case.inputs), *case.constants)
    return [sample(output) for output in outputs]


def truth_of_mandelbrot(case: Case) -> Sequence[Array]:
    rows, columns = case.extents
    places = sampled_rows(rows)[:, None], np.arange(columns)
    return [in_arrays.shade(NUMPY, case.inputs[0], *places, rows)]


def truth_of_monte_carlo(case: Case) -> Sequence[Array]:
    """From the closed forms of the payoff's first two moments."""
    spot, rate, vol, years, _, strike = case.inputs
    spread, discounted = vol * math.sqrt(years), strike * math.exp(-rate * years)
    d = math.log(spot / discounted) / spread - spread / 2
    above = [math.erfc(-(d + power * spread) / math.sqrt(2)) / 2 for power in range(3)]
    price = spot * above[1] - discounted * above[0]
    square = spot**2 * math.exp(spread**2) * above[2] - discounted * (spot * above[1] + price)
    return [np.array([price]), np.array([math.sqrt((square - price**2) / case.extents[0])])]


@dataclass(frozen=True)
class Problem:
    #: For each unit of size, counting a division or a math function as one.
    operations: Callable[[int], float]
    #: Of the largest value in an output.
    tolerance: Callable[[int], float] = lambda _: 2e-5
    #: The share of the values that may be further off, where the last bit decides between answers.
    strays: float = 0
    truth: Callable[[Case], Sequence[Array]] = truth_by_row

    def is_right(self, size: int, got: Sequence[Array], truth: Sequence[Array]) -> bool:
        def agrees(values: Array, expected: Array) -> bool:
            allowed = self.tolerance(size) * np.abs(expected).max()
            is_close = np.abs(values.astype(float) - expected) <= allowed
            return values.shape == expected.shape and 1 - is_close.mean() <= self.strays

        return all(agrees(*pair) for pair in zip(got, truth, strict=True))


PROBLEMS = {
    "linear": Problem(lambda _: 2),
    "damped": Problem(lambda _: 10),
    "orbit": Problem(lambda _: 100 * 17),
    "black_scholes": Problem(lambda _: 24),
    "monte_carlo": Problem(lambda _: 15, lambda n: 8 / n**0.5, truth=truth_of_monte_carlo),
    "haversine": Problem(lambda _: 19),
    "ndvi": Problem(lambda _: 5, strays=0.004),
    # A point takes about 70 steps on average.
    "mandelbrot": Problem(lambda n: 1.5 * n * 70 * 8, strays=0.02, truth=truth_of_mandelbrot),
    "heat": Problem(lambda n: 7 * n, truth=truth_of_all),
    "nbody": Problem(lambda n: 19 * n, truth=truth_of_pairs),
    "histogram": Problem(lambda _: 3, lambda _: 1e-4, truth=truth_of_all),
    "softmax": Problem(lambda _: 5 * 1024),
    "kmeans": Problem(lambda _: 16 * 8, lambda _: 1e-3, 0.004, truth_of_all),
    "rk4": Problem(lambda _: 500 * 46, lambda _: 2e-4),
    "matmul": Problem(lambda n: 2 * n * n, truth=truth_of_pairs),
}


def make_case(name: str, n: int) -> Case:
    """The same in every process. Inputs come in the order that the example's kernel takes them."""
    random = np.random.default_rng(1)

    def uniform(low: float, high: float, *shape: int) -> Array:
        return f32(low) + f32(high - low) * random.random(shape or n, f32)

    column = ((n,), f32)
    match name:
        case "linear" | "damped":
            return Case(name, [uniform(0, 100 if name == "linear" else 10)], [column], (n, 1))
        case "orbit":
            angles = uniform(0, 2 * math.pi)
            return Case(name, [np.cos(angles), np.sin(angles), 100], [column] * 2, (n, 1))
        case "black_scholes":
            options = [uniform(50, 150), uniform(50, 150), uniform(0.1, 2), 0.03, 0.2]
            return Case(name, options, [column] * 2, (n, 1))
        case "monte_carlo":
            return Case(name, [100.0, 0.03, 0.2, 0.5, 1, 100.0], [((1,), f32)] * 2, (n, 1), (n,))
        case "haversine":
            return Case(name, [uniform(-60, 60) for _ in range(4)], [column], (n, 1))
        case "ndvi":
            return Case(name, [uniform(-0.1, 1), uniform(-0.1, 1)], [((n,), np.uint8)], (n, 1))
        case "mandelbrot":
            picture = (n, n * 3 // 2)
            return Case(name, [255], [(picture, np.uint8)], picture, picture)
        case "heat":
            return Case(name, [uniform(0, 1, n, n), 0.2], [((n, n), f32)], (n, n))
        case "nbody":
            bodies = uniform(0, 1, n, 4)
            return Case(name, [bodies, bodies, 0.01], [((n, 3), f32)], (n, n))
        case "histogram":
            samples = [uniform(0, 1), uniform(0, 1), 0.0, 1.0]
            return Case(name, samples, [((256,), f32)], (n, 256), (256,))
        case "softmax":
            return Case(name, [uniform(-5, 5, n, 1024)], [((n, 1024), f32)], (n, 1024))
        case "kmeans":
            points = [uniform(0, 1, n, 3), uniform(0, 1, 16, 3)]
            return Case(name, points, [((16, 4), f32), ((n,), np.int32)], (n, 16))
        case "rk4":
            return Case(name, [uniform(0, 2), 0.01, 500], [((n, 2), f32)], (n, 1))
        case _:
            return Case(name, [uniform(-1, 1, n, n), uniform(-1, 1, n, n)], [((n, n), f32)], (n, n))
