"""Stencils, stepped in time or chained."""

import numpy as np

from programs.corpus import Array, drawn, program


@program(12_000, lambda n: (drawn(n), drawn(n), 1000))
def jacobi_1d(a: Array, b: Array, steps: int) -> None:
    for _ in range(steps):
        b[1:-1] = 0.33333 * (a[:-2] + a[1:-1] + a[2:])
        a[1:-1] = 0.33333 * (b[:-2] + b[1:-1] + b[2:])


def smoothed(u: Array) -> Array:
    return 0.2 * (u[1:-1, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] + u[2:, 1:-1] + u[:-2, 1:-1])


@program(350, lambda n: (drawn(n, n), drawn(n, n), 80))
def jacobi_2d(a: Array, b: Array, steps: int) -> None:
    for _ in range(steps):
        b[1:-1, 1:-1] = smoothed(a)
        a[1:-1, 1:-1] = smoothed(b)


def diffused(u: Array) -> Array:
    here = u[1:-1, 1:-1, 1:-1]
    return (
        0.125 * (u[2:, 1:-1, 1:-1] - 2 * here + u[:-2, 1:-1, 1:-1])
        + 0.125 * (u[1:-1, 2:, 1:-1] - 2 * here + u[1:-1, :-2, 1:-1])
        + 0.125 * (u[1:-1, 1:-1, 2:] - 2 * here + u[1:-1, 1:-1, :-2])
        + here
    )


@program(40, lambda n: (drawn(n, n, n), drawn(n, n, n), 50))
def heat_3d(a: Array, b: Array, steps: int) -> None:
    for _ in range(steps):
        b[1:-1, 1:-1, 1:-1] = diffused(a)
        a[1:-1, 1:-1, 1:-1] = diffused(b)


@program(400, lambda n: (drawn(n, n), drawn(n, n), drawn(n, n), 60), held_out=True)
def maxwell(ex: Array, ey: Array, hz: Array, steps: int) -> None:
    for step in range(steps):
        ey[0, :] = np.sin(0.1 * step)
        ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])


def laplacian(u: Array) -> Array:
    return u[1:-1, 2:] + u[1:-1, :-2] + u[2:, 1:-1] + u[:-2, 1:-1] - 4 * u[1:-1, 1:-1]


def along_x(u: Array) -> Array:
    return (u[1:-1, 2:] - u[1:-1, :-2]) / 2


def along_y(u: Array) -> Array:
    return (u[2:, 1:-1] - u[:-2, 1:-1]) / 2


@program(160, lambda n: (n, 30))
def cavity_flow(n: int, most_steps: int) -> tuple[Array, Array, int]:
    """A lid drags a fluid round, by projection on a grid of unit cells."""
    u, v, p = np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n))
    dt, viscosity, steps, change = 0.1, 1.0, 0, 1.0
    while steps < most_steps and change > 1e-4:
        old_u, old_v = u.copy(), v.copy()
        source = (
            (along_x(u) + along_y(v)) / dt
            - along_x(u) ** 2
            - 2 * along_y(u) * along_x(v)
            - along_y(v) ** 2
        )
        for _ in range(20):
            p[1:-1, 1:-1] = (p[1:-1, 2:] + p[1:-1, :-2] + p[2:, 1:-1] + p[:-2, 1:-1] - source) / 4
            p[:, -1], p[:, 0], p[0, :], p[-1, :] = p[:, -2], p[:, 1], p[1, :], 0
        for new, old, gradient in ((u, old_u, along_x(p)), (v, old_v, along_y(p))):
            carried = old_u[1:-1, 1:-1] * along_x(old) + old_v[1:-1, 1:-1] * along_y(old)
            new[1:-1, 1:-1] += dt * (viscosity * laplacian(old) - carried - gradient)
        u[-1, :] = 1
        steps, change = steps + 1, np.abs(u - old_u).sum() / np.abs(u).sum()
    return u, v, steps


@program(256, lambda n: (drawn(n + 4, n + 4, 30), drawn(n, n, 30)))
def limited_diffusion(field: Array, coefficient: Array) -> Array:
    """A weather model's horizontal diffusion, whose fluxes may only smooth."""
    curvature = -laplacian(field)
    east = curvature[1:, 1:-1] - curvature[:-1, 1:-1]
    east = np.where(east * (field[2:-1, 2:-2] - field[1:-2, 2:-2]) > 0, 0, east)
    north = curvature[1:-1, 1:] - curvature[1:-1, :-1]
    north = np.where(north * (field[2:-2, 2:-1] - field[2:-2, 1:-2]) > 0, 0, north)
    return field[2:-2, 2:-2] - coefficient * (east[1:] - east[:-1] + north[:, 1:] - north[:, :-1])


def around(u: Array) -> Array:
    return np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1) - 4 * u


@program(256, lambda n: (drawn(n, n), drawn(n, n, high=0.3), 100))
def gray_scott(u: Array, v: Array, steps: int) -> tuple[Array, Array]:
    for _ in range(steps):
        reacted = u * v * v
        u, v = (
            u + 0.16 * around(u) - reacted + 0.035 * (1 - u),
            v + 0.08 * around(v) + reacted - 0.1 * v,
        )
    return u, v


@program(700, lambda n: (drawn(n, n), drawn(5, 5)))
def convolution(image: Array, weights: Array) -> Array:
    rows, columns = image.shape
    padded = np.pad(image, 2, mode="edge")
    total = np.zeros_like(image)
    for i in range(5):
        for j in range(5):
            total += weights[i, j] * padded[i : i + rows, j : j + columns]
    return total


@program(1200, lambda n: (drawn(n, n, 3, high=255, dtype=np.uint8),), held_out=True)
def edges(picture: Array) -> Array:
    red, green, blue = (picture[..., i].astype(np.uint16) for i in range(3))
    grey = ((77 * red + 150 * green + 29 * blue) >> 8).astype(np.int16)
    down, across = (
        grey[:-2] + 2 * grey[1:-1] + grey[2:],
        grey[:, :-2] + 2 * grey[:, 1:-1] + grey[:, 2:],
    )
    strength = np.abs(down[:, 2:] - down[:, :-2]) + np.abs(across[2:] - across[:-2])
    return np.clip(strength, 0, 255).astype(np.uint8)
