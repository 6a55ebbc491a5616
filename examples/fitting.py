"""A curve fitted to a million points, and the launch velocity that reaches a target.

python fitting.py
"""

from typing import Any

import flopwise as fw
import numpy as np
from scipy.optimize import minimize


def ringing(p: Any, t: Any) -> Any:
    return p[0] * np.exp(-p[1] * t) * np.cos(p[2] * t)


def squared_error(p: Any, t: Any, y: Any) -> Any:
    return np.mean((ringing(p, t) - y) ** 2)


def fit(t: Any, y: Any) -> Any:
    return minimize(fw.value_and_grad(squared_error), [1, 1, 2.5], (t, y), jac=True).x


@fw.kernel
def orbit(vx: float, vy: float, steps: int) -> tuple[float, float]:
    x, y = 1.0, 0.0
    for _ in range(steps):
        pull = (x * x + y * y) ** -1.5
        vx, vy = vx - 0.001 * x * pull, vy - 0.001 * y * pull
        x, y = x + 0.001 * vx, y + 0.001 * vy
    return x, y


def aim(target: tuple[float, float], steps: int) -> Any:
    def miss(velocity: Any) -> Any:
        x, y = orbit(velocity[0], velocity[1], steps)
        return (x - target[0]) ** 2 + (y - target[1]) ** 2

    return minimize(fw.value_and_grad(miss), [0, 1], jac=True, tol=1e-9).x


if __name__ == "__main__":
    times = np.linspace(0, 5, 1_000_000)
    noise = np.random.default_rng(1).normal(0, 0.1, times.size)
    print("amplitude, decay and frequency:", fit(times, ringing([2, 0.5, 3], times) + noise))
    print("launch velocity:", aim((-0.5, 1.1), 2000))
