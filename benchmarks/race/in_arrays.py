"""The problems as whole-array expressions, for any library. In float64 they are the truth."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import scipy.special

# A library's array, and a module like `numpy`.
Values: TypeAlias = Any
Library: TypeAlias = Any
Outputs = tuple[Values, ...]


class NumPy:
    """`numpy`, and the few things that each library spells in its own way."""

    erfc = staticmethod(scipy.special.erfc)

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, getattr(np, name))
        return getattr(np, name)

    def iterate(self, times: int, step: Callable[..., Outputs], *state: Values) -> Outputs:
        for _ in range(times):
            state = step(*state)
        return state

    def normal(self, seed: int, count: int) -> Values:
        return np.random.default_rng(seed).standard_normal(count, np.float32)

    def tally(self, bins: Values, weights: Values, count: int) -> Values:
        return np.bincount(bins, weights, count)

    def by_rows(self, function: Callable[[Values], Values], rows: Values) -> Values:
        """In blocks, so that an array of all pairs need not fit in memory."""
        return np.concatenate([function(rows[at : at + 32]) for at in range(0, len(rows), 32)])


def linear(_: Library, x: Values) -> Outputs:
    return (3.4 * x + 10.2,)


def damped(xp: Library, x: Values) -> Outputs:
    return (2 * xp.exp(-3 * x) * (xp.sin(0.4 * x) + xp.cos(-1.7 * x)) + 3.7,)


def orbit_step(xp: Library, x: Values, y: Values, vx: Values, vy: Values) -> Outputs:
    pull = 1 / xp.sqrt(x * x + y * y)
    ax, ay = -x * pull * pull * pull, -y * pull * pull * pull
    return x + vx * 0.1, y + vy * 0.1, vx + ax * 0.1, vy + ay * 0.1


def orbit(xp: Library, vx: Values, vy: Values, steps: int) -> Outputs:
    state = xp.iterate(steps, partial(orbit_step, xp), 0 * vx + 123, 0 * vx + 456, vx, vy)
    return tuple(state[:2])


def black_scholes(
    xp: Library, spot: Values, strike: Values, years: Values, rate: float, vol: float
) -> Outputs:
    spread = vol * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + rate * years) / spread + spread / 2
    discounted = strike * xp.exp(-rate * years)
    scale = -(0.5**0.5)
    call = 0.5 * (spot * xp.erfc(scale * d1) - discounted * xp.erfc(scale * (d1 - spread)))
    return call, call - spot + discounted


def monte_carlo(
    xp: Library,
    spot: float,
    rate: float,
    vol: float,
    years: float,
    seed: int,
    strike: float,
    paths: int,
) -> Outputs:
    end = spot * xp.exp((rate - vol**2 / 2) * years + vol * years**0.5 * xp.normal(seed, paths))
    payoff = math.e ** (-rate * years) * xp.maximum(end - strike, 0)
    price = xp.mean(payoff)
    return price, xp.sqrt((xp.mean(payoff * payoff) - price * price) / (paths - 1))


def haversine(xp: Library, lat2: Values, lat1: Values, lon2: Values, lon1: Values) -> Outputs:
    radian = math.pi / 180
    north, east = xp.sin((lat2 - lat1) * (radian / 2)), xp.sin((lon2 - lon1) * (radian / 2))
    a = north * north + xp.cos(lat1 * radian) * xp.cos(lat2 * radian) * east * east
    return (2 * 6371 * xp.asin(xp.sqrt(xp.minimum(a, 1))),)


def ndvi(xp: Library, nir: Values, red: Values) -> Outputs:
    level = 127 * ((nir - red) / (nir + red)) + 128
    return (xp.astype(xp.where((nir > 0) & (red > 0), level, 0), xp.uint8),)


def shade(xp: Library, limit: int, row: Values, column: Values, rows: int) -> Values:
    cx, cy = column * (2 / rows) - 2.1, row * (2 / rows) - 1

    def step(x: Values, y: Values, steps: Values) -> Outputs:
        stays = x * x + y * y <= 4
        return (
            xp.where(stays, x * x - y * y + cx, x),
            xp.where(stays, 2 * x * y + cy, y),
            steps + stays,
        )

    zero = 0 * (cx + cy)
    steps = xp.iterate(limit, step, zero, zero, zero)[2]
    return xp.astype(xp.where(steps == limit, 0, 255 * xp.sqrt(steps / limit)), xp.uint8)


def mandelbrot(xp: Library, limit: int, rows: int, columns: int) -> Outputs:
    row, column = xp.arange(rows, dtype=xp.float32), xp.arange(columns, dtype=xp.float32)
    return (shade(xp, limit, row[:, None], column, rows),)


def heat(xp: Library, u: Values, rate: float) -> Outputs:
    p = xp.pad(u, 1, mode="edge")
    return (u + rate * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u),)


def nbody(xp: Library, bodies: Values, others: Values, softening: float) -> Outputs:
    *places, mass = xp.stack([others[:, axis] for axis in range(4)])

    def pulls(some: Values) -> Values:
        dx, dy, dz = (place - some[:, axis, None] for axis, place in enumerate(places))
        inverse = 1 / xp.sqrt(softening * softening + dx * dx + dy * dy + dz * dz)
        pull = mass * inverse * inverse * inverse
        return xp.stack([(d * pull).sum(1) for d in (dx, dy, dz)], 1)

    return (xp.by_rows(pulls, bodies),)


def histogram(
    xp: Library, x: Values, weight: Values, low: float, high: float, count: int
) -> Outputs:
    bins = xp.clip(xp.astype((x - low) * (count / (high - low)), xp.int32), 0, count - 1)
    return (xp.tally(bins, xp.where((x >= low) & (x < high), weight, 0), count),)


def softmax(xp: Library, x: Values) -> Outputs:
    e = xp.exp(x - xp.amax(x, -1, keepdims=True))
    return (e / e.sum(-1, keepdims=True),)


def kmeans(xp: Library, points: Values, centres: Values) -> Outputs:
    dx, dy, dz = (points[:, axis, None] - centres[:, axis] for axis in range(3))
    labels = (dx * dx + dy * dy + dz * dz).argmin(1)
    terms = [*points.T, xp.ones_like(points[:, 0])]
    return xp.stack([xp.tally(labels, term, len(centres)) for term in terms], 1), labels


def rk4_step(mu: Values, dt: Values, x: Values, y: Values) -> Outputs:
    a1 = mu * (1 - x * x) * y - x
    x2, y2 = x + dt / 2 * y, y + dt / 2 * a1
    a2 = mu * (1 - x2 * x2) * y2 - x2
    x3, y3 = x + dt / 2 * y2, y + dt / 2 * a2
    a3 = mu * (1 - x3 * x3) * y3 - x3
    x4, y4 = x + dt * y3, y + dt * a3
    a4 = mu * (1 - x4 * x4) * y4 - x4
    return x + dt / 6 * (y + 2 * (y2 + y3) + y4), y + dt / 6 * (a1 + 2 * (a2 + a3) + a4)


def rk4(xp: Library, mu: Values, dt: float, steps: int) -> Outputs:
    state = xp.iterate(steps, partial(rk4_step, mu, dt), 0 * mu + 2, 0 * mu)
    return (xp.stack(state, 1),)


def matmul(_: Library, a: Values, b: Values) -> Outputs:
    return (a @ b,)
