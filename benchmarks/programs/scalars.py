"""Loops over scalars, tiny arrays and growing slices."""

import numpy as np

from programs.corpus import Array, dominant, drawn, program


@program(150, lambda n: (dominant(n),), of_arrays=False)
def cholesky(a: Array) -> None:
    for i in range(len(a)):
        for j in range(i):
            a[i, j] = (a[i, j] - np.dot(a[i, :j], a[j, :j])) / a[j, j]
        a[i, i] = np.sqrt(a[i, i] - np.dot(a[i, :i], a[i, :i]))


@program(300, lambda n: (dominant(n),), of_arrays=False, held_out=True)
def elimination(a: Array) -> None:
    for k in range(len(a) - 1):
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= a[k + 1 :, k, None] * a[k, k + 1 :]


@program(200, lambda n: (drawn(n, high=4, dtype=int), drawn(n, high=4, dtype=int)), of_arrays=False)
def edit_distance(a: Array, b: Array) -> Array:
    cost = np.add.outer(np.arange(len(a) + 1), np.arange(len(b) + 1))
    for i in range(len(a)):
        for j in range(len(b)):
            cost[i + 1, j + 1] = min(
                cost[i, j] + (a[i] != b[j]), cost[i, j + 1] + 1, cost[i + 1, j] + 1
            )
    return cost[-1, -1]


@program(100, lambda n: (drawn(n), drawn(n), 3000), of_arrays=False)
def pendulums(angle: Array, speed: Array, steps: int) -> Array:
    for _ in range(steps):
        speed -= 0.01 * np.sin(angle)
        angle += 0.01 * speed
    return np.sum(speed**2 / 2 - np.cos(angle))
