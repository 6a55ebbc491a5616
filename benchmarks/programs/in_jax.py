"""Some of the programs as JAX wants them: with no mutation, and with its own loops.

Each returns what the original does, or else the arguments that it changes."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from programs import stencils
from programs.corpus import Array

VERSIONS: dict[str, Callable[..., Any]] = {}


def version(*static: int) -> Callable[[Callable[..., Any]], None]:
    return lambda function: VERSIONS.update(
        {function.__name__: jax.jit(function, static_argnums=static)}
    )


def alternated(step: Callable[[Array], Array], a: Array, b: Array, steps: int) -> Any:
    inner = (slice(1, -1),) * a.ndim

    def both(_: int, pair: Any) -> Any:
        b = pair[1].at[inner].set(step(pair[0]))
        return pair[0].at[inner].set(step(b)), b

    return lax.fori_loop(0, steps, both, (a, b))


@version()
def jacobi_1d(a: Array, b: Array, steps: int) -> Any:
    return alternated(lambda u: 0.33333 * (u[:-2] + u[1:-1] + u[2:]), a, b, steps)


@version()
def jacobi_2d(a: Array, b: Array, steps: int) -> Any:
    return alternated(stencils.smoothed, a, b, steps)


@version()
def heat_3d(a: Array, b: Array, steps: int) -> Any:
    return alternated(stencils.diffused, a, b, steps)


@version()
def maxwell(ex: Array, ey: Array, hz: Array, steps: int) -> Any:
    def step(time: int, fields: Any) -> Any:
        ex, ey, hz = fields
        ey = ey.at[0].set(jnp.sin(0.1 * time)).at[1:].add(-0.5 * (hz[1:] - hz[:-1]))
        ex = ex.at[:, 1:].add(-0.5 * (hz[:, 1:] - hz[:, :-1]))
        return (
            ex,
            ey,
            hz.at[:-1, :-1].add(-0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])),
        )

    return lax.fori_loop(0, steps, step, (ex, ey, hz))


@version()
def limited_diffusion(field: Array, coefficient: Array) -> Array:
    curvature = -stencils.laplacian(field)
    east, north = jnp.diff(curvature[:, 1:-1], axis=0), jnp.diff(curvature[1:-1], axis=1)
    east = jnp.where(east * jnp.diff(field[1:-1, 2:-2], axis=0) > 0, 0, east)
    north = jnp.where(north * jnp.diff(field[2:-2, 1:-1], axis=1) > 0, 0, north)
    return field[2:-2, 2:-2] - coefficient * (jnp.diff(east, axis=0) + jnp.diff(north, axis=1))


@version()
def gray_scott(u: Array, v: Array, steps: int) -> Any:
    def around(w: Array) -> Array:
        return sum(jnp.roll(w, shift, axis) for axis in (0, 1) for shift in (1, -1)) - 4 * w

    def step(_: int, both: Any) -> Any:
        u, v = both
        return u + 0.16 * around(u) - u * v * v + 0.035 * (1 - u), v + 0.08 * around(
            v
        ) + u * v * v - 0.1 * v

    return lax.fori_loop(0, steps, step, (u, v))


@version()
def convolution(image: Array, weights: Array) -> Array:
    (rows, columns), padded = image.shape, jnp.pad(image, 2, mode="edge")
    return sum(
        weights[i, j] * padded[i : i + rows, j : j + columns] for i in range(5) for j in range(5)
    )


@version()
def arc_distance(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Array:
    a = (
        jnp.sin((lat2 - lat1) / 2) ** 2
        + jnp.cos(lat1) * jnp.cos(lat2) * jnp.sin((lon2 - lon1) / 2) ** 2
    )
    return 2 * jnp.arctan2(jnp.sqrt(a), jnp.sqrt(1 - a))


@version()
def clipped_sum(a: Array, b: Array) -> Array:
    return jnp.clip(a, 2, 10) * 4 + b * 3 + 9


@version()
def softmax(x: Array) -> Array:
    return jax.nn.softmax(x)


@version()
def n_body(position: Array, velocity: Array, mass: Array, steps: int) -> Any:
    def step(_: int, state: Any) -> Any:
        position, velocity = state
        dx, dy, dz = (position[None, :, i] - position[:, None, i] for i in range(3))
        pull = mass * (dx**2 + dy**2 + dz**2 + 0.01) ** -1.5
        velocity += 1e-5 * jnp.stack([(d * pull).sum(axis=1) for d in (dx, dy, dz)], axis=1)
        return position + 1e-3 * velocity, velocity

    return lax.fori_loop(0, steps, step, (position, velocity))


@version(0)
def mandelbrot(n: int, steps: int) -> Array:
    c = jnp.linspace(-2, 0.5, n) + 1j * jnp.linspace(-1.2, 1.2, n)[:, None]

    def step(number: int, state: Any) -> Any:
        z, counts = state
        return jnp.where(abs(z) < 2, z**2 + c, z), jnp.where(abs(z) < 2, number, counts)

    return lax.fori_loop(0, steps, step, (jnp.zeros_like(c), jnp.zeros(c.shape, int)))[1]


@version()
def rank_two_update(a: Array, u1: Array, v1: Array, u2: Array, v2: Array, y: Array) -> Any:
    a += jnp.outer(u1, v1) + jnp.outer(u2, v2)
    return 1.5 * (a @ (1.2 * (y @ a) + u1)), a


@version()
def recursive_filter(x: Array) -> Array:
    def step(last: Any, rows: Any) -> Any:
        y = 0.2 * rows[0] + 0.1 * rows[1] + 1.1 * last[0] - 0.4 * last[1]
        return (y, last[0]), y

    zero = jnp.zeros_like(x[0])
    return jnp.concatenate(
        [jnp.stack([zero, zero]), lax.scan(step, (zero, zero), (x[2:], x[1:-1]))[1]]
    )


@version()
def shortest_paths(distance: Array) -> Array:
    return lax.fori_loop(
        0, len(distance), lambda k, d: jnp.minimum(d, d[:, k, None] + d[k]), distance
    )


@version()
def correlation(data: Array) -> Array:
    return jnp.corrcoef(data, rowvar=False)
