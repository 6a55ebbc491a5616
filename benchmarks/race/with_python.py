"""The examples as Python functions under flopwise.kernel, to race beside their texts."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import flopwise as fw
import numpy as np

from race import with_flopwise
from race.entry import Case, Entry

VERSION = with_flopwise.VERSION
Pair = tuple[float, float]


def linear(x: float) -> float:
    return 3.4 * x + 10.2


def damped(x: float) -> float:
    return 2 * math.exp(-3 * x) * (math.sin(0.4 * x) + math.cos(-1.7 * x)) + 3.7


def orbit(vx: float, vy: float, steps: int) -> Pair:
    x, y, dt = 123.0, 456.0, 0.1
    for _ in range(steps):
        pull = 1 / math.sqrt(x * x + y * y)
        ax, ay = -x * pull * pull * pull, -y * pull * pull * pull
        x, y, vx, vy = x + vx * dt, y + vy * dt, vx + ax * dt, vy + ay * dt
    return x, y


def normal_cdf(x: float) -> float:
    return 0.5 * math.erfc(-x * math.sqrt(0.5))


def black_scholes(spot: float, strike: float, years: float, rate: float, vol: float) -> Pair:
    spread = vol * math.sqrt(years)
    d1 = (math.log(spot / strike) + rate * years) / spread + spread / 2
    discounted = strike * math.exp(-rate * years)
    call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
    return call, call - spot + discounted


def monte_carlo(
    spot: float, rate: float, vol: float, years: float, seed: int, strike: float
) -> Any:
    noise = vol * math.sqrt(years) * fw.random_normal(seed, 0)
    end = spot * math.exp((rate - vol**2 / 2) * years + noise)
    payoff = math.exp(-rate * years) * np.maximum(end - strike, 0)
    price = np.mean(payoff)
    return price, math.sqrt((np.mean(payoff**2) - price**2) / (fw.size() - 1))


def haversine(lat2: float, lat1: float, lon2: float, lon1: float) -> float:
    north = math.sin(math.radians(lat2 - lat1) / 2)
    east = math.sin(math.radians(lon2 - lon1) / 2)
    a = north**2 + math.cos(math.radians(lat1)) * math.cos(math.radians(lat2)) * east**2
    return 2 * 6371 * math.asin(math.sqrt(min(a, 1)))


def ndvi(nir: float, red: float) -> np.uint8:
    return np.uint8(127 * ((nir - red) / (nir + red)) + 128 if nir > 0 and red > 0 else 0)


def mandelbrot(limit: int) -> np.uint8:
    step = 2 / fw.size(0)
    cx, cy = fw.index(1) * step - 2.1, fw.index(0) * step - 1
    x = y = 0.0
    steps = 0
    while steps < limit and x * x + y * y <= 4:
        x, y = x * x - y * y + cx, 2 * x * y + cy
        steps += 1
    return np.uint8(0 if steps == limit else 255 * math.sqrt(steps / limit))


def heat(u: Any, rate: float) -> Any:
    r, c = fw.index(0), fw.index(1)
    rows, columns = u.shape
    around = u[max(r - 1, 0), c] + u[min(r + 1, rows - 1), c]
    around = around + u[r, max(c - 1, 0)] + u[r, min(c + 1, columns - 1)]
    return u[r, c] + rate * (around - 4 * u[r, c])


def nbody(bodies: Any, others: Any, softening: float, out: Any) -> None:
    i = fw.index()
    x, y, z = bodies[i, 0], bodies[i, 1], bodies[i, 2]
    ax = ay = az = 0.0
    for ox, oy, oz, mass in others:
        dx, dy, dz = ox - x, oy - y, oz - z
        inverse = 1 / math.sqrt(softening * softening + dx * dx + dy * dy + dz * dz)
        pull = mass * inverse * inverse * inverse
        ax, ay, az = ax + dx * pull, ay + dy * pull, az + dz * pull
    out[i, 0], out[i, 1], out[i, 2] = ax, ay, az


def histogram(x: float, weight: float, low: float, high: float, bins: Any) -> None:
    if low <= x < high:
        bins[min(int((x - low) * (len(bins) / (high - low))), len(bins) - 1)] += weight


def softmax(x: Any) -> Any:
    e = np.exp(x - np.max(x, axis=-1, keepdims=True))
    return e / np.sum(e, axis=-1, keepdims=True)


def kmeans(points: Any, centres: Any, sums: Any) -> np.int32:
    x, y, z = points[fw.index()]
    label, nearest = 0, math.inf
    for k, (cx, cy, cz) in enumerate(centres):
        distance = (x - cx) ** 2 + (y - cy) ** 2 + (z - cz) ** 2
        if distance < nearest:
            label, nearest = k, distance
    sums[label, 0] += x
    sums[label, 1] += y
    sums[label, 2] += z
    sums[label, 3] += 1
    return np.int32(label)


def slope(x: float, y: float, mu: float) -> Pair:
    return y, mu * (1 - x * x) * y - x


def rk4(mu: float, dt: float, steps: int, out: Any) -> None:
    x, y = 2.0, 0.0
    for _ in range(steps):
        x1, y1 = slope(x, y, mu)
        x2, y2 = slope(x + dt / 2 * x1, y + dt / 2 * y1, mu)
        x3, y3 = slope(x + dt / 2 * x2, y + dt / 2 * y2, mu)
        x4, y4 = slope(x + dt * x3, y + dt * y3, mu)
        x += dt / 6 * (x1 + 2 * (x2 + x3) + x4)
        y += dt / 6 * (y1 + 2 * (y2 + y3) + y4)
    out[fw.index(), 0], out[fw.index(), 1] = x, y


@cache
def kernel(name: str, device: str) -> fw.Kernel:
    return fw.kernel(globals()[name], device, dtype="float32")


def entries(case: Case) -> Iterator[Entry]:
    if case.name != "matmul":
        yield with_flopwise.call_of(kernel(case.name, case.device), case)
