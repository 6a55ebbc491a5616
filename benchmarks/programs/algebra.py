"""Products, solvers and sweeps along one axis."""

import numpy as np

from programs.corpus import Array, dominant, drawn, program


@program(2000, lambda n: (drawn(n, n), *(drawn(n) for _ in range(5))))
def rank_two_update(a: Array, u1: Array, v1: Array, u2: Array, v2: Array, y: Array) -> Array:
    a += np.outer(u1, v1) + np.outer(u2, v2)
    return 1.5 * (a @ (1.2 * (y @ a) + u1))


@program(1500, lambda n: (dominant(n), drawn(n)), held_out=True)
def power_iteration(a: Array, x: Array) -> Array:
    for _ in range(30):
        x = a @ x
        x /= np.linalg.norm(x)
    return x @ (a @ x)


@program(400, lambda n: (drawn(n, n), 60))
def conjugate_gradients(b: Array, most_steps: int) -> Array:
    """For Poisson's equation, with no matrix."""
    x, r = np.zeros_like(b), b.copy()
    padded = np.pad(b, 1)
    p, squares = padded[1:-1, 1:-1], np.sum(r * r)
    for _ in range(most_steps):
        q = 4 * p - padded[2:, 1:-1] - padded[:-2, 1:-1] - padded[1:-1, 2:] - padded[1:-1, :-2]
        step = squares / np.sum(p * q)
        x += step * p
        r -= step * q
        squares, before = np.sum(r * r), squares
        if np.sqrt(squares) < 1e-8:
            break
        p[...] = r + squares / before * p
    return x


@program(
    20_000, lambda n: (drawn(100, n), drawn(100, n, low=3, high=4), drawn(100, n), drawn(100, n))
)
def tridiagonal(below: Array, middle: Array, above: Array, right: Array) -> None:
    """Thomas's algorithm, on every column at once."""
    for k in range(1, len(middle)):
        factor = below[k] / middle[k - 1]
        middle[k] -= factor * above[k - 1]
        right[k] -= factor * right[k - 1]
    right[-1] /= middle[-1]
    for k in range(len(middle) - 2, -1, -1):
        right[k] = (right[k] - above[k] * right[k + 1]) / middle[k]


@program(5000, lambda n: (drawn(300, n),), held_out=True)
def recursive_filter(x: Array) -> Array:
    y = np.zeros_like(x)
    for k in range(2, len(x)):
        y[k] = 0.2 * x[k] + 0.1 * x[k - 1] + 1.1 * y[k - 1] - 0.4 * y[k - 2]
    return y


@program(400, lambda n: (drawn(n, n, low=1, high=100, dtype=np.int32),))
def shortest_paths(distance: Array) -> None:
    for k in range(len(distance)):
        distance[:] = np.minimum(distance, np.add.outer(distance[:, k], distance[k, :]))
