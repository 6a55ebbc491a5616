"""Statistics, and models that are fitted."""

import numpy as np

from programs.corpus import Array, drawn, program


@program(20_000, lambda n: (drawn(n, 100),))
def correlation(data: Array) -> Array:
    scores = (data - data.mean(axis=0)) / data.std(axis=0)
    return scores.T @ scores / len(data)


@program(1_000_000, lambda n: (drawn(n, low=-1), drawn(n, low=-1), drawn(n)))
def radial_profile(x: Array, y: Array, signal: Array) -> Array:
    radius = np.sqrt(x**2 + y**2)
    counts, _ = np.histogram(radius, 50, (0, 1.5))
    totals, _ = np.histogram(radius, 50, (0, 1.5), weights=signal)
    return totals / np.maximum(counts, 1)


@program(
    4000,
    lambda n: [
        drawn(*shape, low=-0.2, high=0.2, dtype=np.float32)
        for shape in ((n, 64), (n, 8), (64, 128), (128, 8))
    ],
)
def network(x: Array, target: Array, first: Array, second: Array) -> Array:
    for _ in range(10):
        hidden = np.tanh(x @ first)
        error = hidden @ second - target
        back = (error @ second.T) * (1 - hidden**2)
        second -= 1e-5 * (hidden.T @ error)
        first -= 1e-5 * (x.T @ back)
    return np.mean(error**2)


@program(30_000, lambda n: (drawn(n, 4), drawn(12, 4)), held_out=True)
def k_means(points: Array, centres: Array) -> Array:
    for _ in range(5):
        labels = ((points[:, None] - centres) ** 2).sum(axis=-1).argmin(axis=1)
        members = labels[:, None] == np.arange(len(centres))
        centres = (
            np.einsum("nk,nd->kd", members.astype(float), points)
            / np.maximum(members.sum(axis=0), 1)[:, None]
        )
    return centres
