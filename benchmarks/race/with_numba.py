"""The examples as a careful Numba user would write them: float32 throughout, into given arrays."""

import math
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numba
import numpy as np
from numba import prange

from race.entry import Array, Case, Entry

VERSION = numba.__version__
f32 = np.float32


def linear(x: Array, y: Array) -> None:
    for i in prange(x.size):
        y[i] = f32(3.4) * x[i] + f32(10.2)


def damped(x: Array, y: Array) -> None:
    for i in prange(x.size):
        waves = math.sin(f32(0.4) * x[i]) + math.cos(f32(-1.7) * x[i])
        y[i] = f32(2) * math.exp(f32(-3) * x[i]) * waves + f32(3.7)


def orbit(vxs: Array, vys: Array, steps: int, xs: Array, ys: Array) -> None:
    dt = f32(0.1)
    for i in prange(vxs.size):
        x, y, vx, vy = f32(123), f32(456), vxs[i], vys[i]
        for _ in range(steps):
            pull = f32(1) / math.sqrt(x * x + y * y)
            ax, ay = -x * pull * pull * pull, -y * pull * pull * pull
            x, y, vx, vy = x + vx * dt, y + vy * dt, vx + ax * dt, vy + ay * dt
        xs[i], ys[i] = x, y


def black_scholes(
    spot: Array, strike: Array, years: Array, rate: f32, vol: f32, call: Array, put: Array
) -> None:
    half, root_half = f32(0.5), f32(0.5**0.5)
    for i in prange(spot.size):
        spread = vol * math.sqrt(years[i])
        d1 = (math.log(spot[i] / strike[i]) + rate * years[i]) / spread + half * spread
        discounted = strike[i] * math.exp(-rate * years[i])
        value = half * (
            spot[i] * math.erfc(-d1 * root_half) - discounted * math.erfc((spread - d1) * root_half)
        )
        call[i] = value
        put[i] = value - spot[i] + discounted


def monte_carlo(
    spot: f32,
    rate: f32,
    vol: f32,
    years: f32,
    seed: int,
    strike: f32,
    paths: int,
    price: Array,
    error: Array,
) -> None:
    np.random.seed(seed)
    drift, spread = (rate - vol * vol * f32(0.5)) * years, vol * math.sqrt(years)
    discount = math.exp(-rate * years)
    total = squares = 0.0
    for _ in prange(paths):
        end = spot * math.exp(drift + spread * f32(np.random.standard_normal()))
        payoff = discount * max(end - strike, f32(0))
        total += payoff
        squares += payoff * payoff
    price[0] = total / paths
    error[0] = math.sqrt((squares / paths - price[0] ** 2) / (paths - 1))


def haversine(lat2: Array, lat1: Array, lon2: Array, lon1: Array, km: Array) -> None:
    radian, half = f32(math.pi / 180), f32(math.pi / 360)
    for i in prange(km.size):
        north = math.sin((lat2[i] - lat1[i]) * half)
        east = math.sin((lon2[i] - lon1[i]) * half)
        a = north * north + math.cos(lat1[i] * radian) * math.cos(lat2[i] * radian) * east * east
        km[i] = f32(2 * 6371) * math.asin(math.sqrt(min(a, f32(1))))


def ndvi(nir: Array, red: Array, out: Array) -> None:
    for i in prange(out.size):
        v = (nir[i] - red[i]) / (nir[i] + red[i])
        out[i] = np.uint8(f32(127) * v + f32(128) if (nir[i] > 0) & (red[i] > 0) else f32(0))


def mandelbrot(limit: int, rows: int, columns: int, out: Array) -> None:
    step = f32(2 / rows)
    for r in prange(rows):
        for c in range(columns):
            cx, cy = f32(c) * step - f32(2.1), f32(r) * step - f32(1)
            x = y = f32(0)
            steps = 0
            while steps < limit and x * x + y * y <= f32(4):
                x, y = x * x - y * y + cx, f32(2) * x * y + cy
                steps += 1
            out[r, c] = (
                0 if steps == limit else np.uint8(f32(255) * math.sqrt(f32(steps) / f32(limit)))
            )


def heat(u: Array, rate: f32, out: Array) -> None:
    rows, columns = u.shape
    for row in prange(rows):
        r = np.int64(row)
        above, here, below, new = u[max(r - 1, 0)], u[r], u[min(r + 1, rows - 1)], out[r]
        # Apart from the edges, the loop vectorises.
        for c in range(columns - 2):
            around = above[c + 1] + below[c + 1] + here[c] + here[c + 2]
            new[c + 1] = here[c + 1] + rate * (around - f32(4) * here[c + 1])
        new[0] = here[0] + rate * (above[0] + below[0] + here[1] - f32(3) * here[0])
        new[-1] = here[-1] + rate * (above[-1] + below[-1] + here[-2] - f32(3) * here[-1])


def nbody(bodies: Array, others: Array, softening: f32, out: Array) -> None:
    columns = others.T.copy()
    x, y, z, mass = columns[0], columns[1], columns[2], columns[3]
    for i in prange(len(bodies)):
        bx, by, bz, _ = bodies[i]
        ax = ay = az = f32(0)
        for j in range(x.size):
            dx, dy, dz = x[j] - bx, y[j] - by, z[j] - bz
            inverse = f32(1) / f32(math.sqrt(softening * softening + dx * dx + dy * dy + dz * dz))
            pull = mass[j] * inverse * inverse * inverse
            ax += dx * pull
            ay += dy * pull
            az += dz * pull
        out[i, 0], out[i, 1], out[i, 2] = ax, ay, az


def histogram(x: Array, weight: Array, low: f32, high: f32, count: int, bins: Array) -> None:
    parts = 1 + x.size // 65536
    own = np.zeros((parts, count), f32)
    scale = f32(count) / (high - low)
    for part in prange(parts):
        for i in range(x.size * part // parts, x.size * (part + 1) // parts):
            if low <= x[i] < high:
                own[part, min(int((x[i] - low) * scale), bins.size - 1)] += weight[i]
    for part in range(parts):
        for b in range(bins.size):
            bins[b] += own[part, b]


def softmax(x: Array, p: Array) -> None:
    for r in prange(x.shape[0]):
        top = x[r, 0]
        for c in range(x.shape[1]):
            top = max(top, x[r, c])
        total = f32(0)
        for c in range(x.shape[1]):
            e = f32(math.exp(x[r, c] - top))
            p[r, c] = e
            total += e
        for c in range(x.shape[1]):
            p[r, c] /= total


def kmeans(points: Array, centres: Array, sums: Array, labels: Array) -> None:
    count = points.shape[0]
    parts = 1 + count // 8192
    own = np.zeros((parts, centres.shape[0], 4), f32)
    for part in prange(parts):
        for i in range(count * part // parts, count * (part + 1) // parts):
            x, y, z = points[i, 0], points[i, 1], points[i, 2]
            label, nearest = 0, f32(1e30)
            for k in range(centres.shape[0]):
                dx, dy, dz = x - centres[k, 0], y - centres[k, 1], z - centres[k, 2]
                distance = dx * dx + dy * dy + dz * dz
                if distance < nearest:
                    label, nearest = k, distance
            labels[i] = label
            own[part, label, 0] += x
            own[part, label, 1] += y
            own[part, label, 2] += z
            own[part, label, 3] += f32(1)
    for part in range(parts):
        for k in range(centres.shape[0]):
            for c in range(4):
                sums[k, c] += own[part, k, c]


def rk4(mu: Array, dt: f32, steps: int, out: Array) -> None:
    one, two, half, sixth = f32(1), f32(2), dt / f32(2), dt / f32(6)
    for i in prange(mu.size):
        m, x, y = mu[i], two, f32(0)
        for _ in range(steps):
            a1 = m * (one - x * x) * y - x
            x2, y2 = x + half * y, y + half * a1
            a2 = m * (one - x2 * x2) * y2 - x2
            x3, y3 = x + half * y2, y + half * a2
            a3 = m * (one - x3 * x3) * y3 - x3
            x4, y4 = x + dt * y3, y + dt * a3
            a4 = m * (one - x4 * x4) * y4 - x4
            x, y = x + sixth * (y + two * (y2 + y3) + y4), y + sixth * (a1 + two * (a2 + a3) + a4)
        out[i, 0], out[i, 1] = x, y


@cache
def compiled(name: str, parallel: bool) -> Any:
    return numba.njit(globals()[name], parallel=parallel, fastmath=True, error_model="numpy")


def entries(case: Case) -> Iterator[Entry]:
    # Its matrix product is a call to the BLAS that NumPy calls.
    for parallel in (True, False) if case.name != "matmul" else ():
        inputs = [f32(value) if isinstance(value, float) else value for value in case.inputs]
        outputs = case.zeroed_outputs()
        function = compiled(case.name, parallel)
        yield Entry(partial(function, *inputs, *case.constants, *outputs), outputs)
