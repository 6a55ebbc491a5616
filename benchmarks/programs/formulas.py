"""Long formulas on each element, or on each pair."""

import numpy as np

from programs.corpus import Array, drawn, program


@program(2_000_000, lambda n: [drawn(n) for _ in range(4)])
def arc_distance(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Array:
    a = (
        np.sin((lat2 - lat1) / 2) ** 2
        + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    )
    return 2 * np.arctan2(np.sqrt(a), np.sqrt(1 - a))


def normal_cdf(x: Array) -> Array:
    t = 1 / (1 + 0.2316419 * np.abs(x))
    series = t * (
        0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429)))
    )
    tail = 0.3989422804 * np.exp(-0.5 * x * x) * series
    return np.where(x > 0, 1 - tail, tail)


@program(
    1_000_000,
    lambda n: (drawn(n, low=50, high=150), drawn(n, low=50, high=150), drawn(n, low=0.1)),
    held_out=True,
)
def black_scholes(spot: Array, strike: Array, years: Array) -> tuple[Array, Array]:
    spread = 0.2 * np.sqrt(years)
    d1 = (np.log(spot / strike) + 0.03 * years) / spread + spread / 2
    discounted = strike * np.exp(-0.03 * years)
    call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
    return call, call - spot + discounted


@program(
    1500, lambda n: (drawn(n, n, high=1000, dtype=np.int64), drawn(n, n, high=1000, dtype=np.int64))
)
def clipped_sum(a: Array, b: Array) -> Array:
    return np.clip(a, 2, 10) * 4 + b * 3 + 9


@program(2000, lambda n: (drawn(n, n, high=9, dtype=np.float32),))
def softmax(x: Array) -> Array:
    e = np.exp(x - np.max(x, axis=-1, keepdims=True))
    return e / np.sum(e, axis=-1, keepdims=True)


@program(500, lambda n: (drawn(n, 3), drawn(n, 3), drawn(n), 10))
def n_body(position: Array, velocity: Array, mass: Array, steps: int) -> None:
    for _ in range(steps):
        dx, dy, dz = (position[None, :, i] - position[:, None, i] for i in range(3))
        pull = mass * (dx**2 + dy**2 + dz**2 + 0.01) ** -1.5
        velocity += 1e-5 * np.stack([(d * pull).sum(axis=1) for d in (dx, dy, dz)], axis=1)
        position += 1e-3 * velocity


@program(400, lambda n: (n, 40))
def mandelbrot(n: int, steps: int) -> Array:
    c = np.linspace(-2, 0.5, n) + 1j * np.linspace(-1.2, 1.2, n)[:, None]
    z, counts = np.zeros_like(c), np.zeros(c.shape, np.int64)
    for step in range(steps):
        is_inside = np.abs(z) < 2
        counts[is_inside] = step
        z[is_inside] = z[is_inside] ** 2 + c[is_inside]
    return counts


def lorenz(x: Array, y: Array, z: Array) -> tuple[Array, Array, Array]:
    return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z


@program(50_000, lambda n: (drawn(n), drawn(n), drawn(n), 100), held_out=True)
def ensemble(x: Array, y: Array, z: Array, steps: int) -> tuple[Array, Array]:
    for _ in range(steps):
        dx, dy, dz = lorenz(x, y, z)
        dx, dy, dz = lorenz(x + 0.005 * dx, y + 0.005 * dy, z + 0.005 * dz)
        x, y, z = x + 0.01 * dx, y + 0.01 * dy, z + 0.01 * dz
    return x.mean(), z.std()
