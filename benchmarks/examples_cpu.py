"""Each example on the CPU beside Numba, on the same threads. Arguments choose among them."""

import statistics
import sys
from collections.abc import Callable
from typing import Any

import numba
import numba_peers as peers
import numpy as np
from harness import Array, Job, example, race, uniform

f32 = np.float32


def compare(
    name: str,
    size: str,
    inputs: list[Array | float],
    outputs: list[Array],
    tolerance: float,
    strays: float = 0,
) -> float:
    """For a peer that takes the same arguments. A share `strays` of elements may differ."""
    theirs = [np.zeros_like(output) for output in outputs]
    arguments = [f32(value) if isinstance(value, float) else value for value in inputs]
    job = Job("cpu", example(name), *inputs, *outputs)
    job.run()
    getattr(peers, name)(*arguments, *theirs)
    for ours, expected in zip(outputs, theirs, strict=True):
        differs = ~np.isclose(ours, expected, rtol=tolerance, atol=tolerance)
        assert differs.mean() <= strays, f"{name} disagrees with its peer"
    return race(
        f"{name}, {size}",
        {"Numba": lambda: getattr(peers, name)(*arguments, *theirs), "flopwise": job.run},
    )


def black_scholes() -> float:
    n = 1 << 22
    inputs: list[Array | float] = [
        uniform(50, 150, n),
        uniform(50, 150, n),
        uniform(0.1, 2, n),
        0.03,
        0.2,
    ]
    return compare("black_scholes", "2^22", inputs, [np.zeros(n, f32), np.zeros(n, f32)], 1e-4)


def monte_carlo() -> float:
    paths = 1 << 22
    price, error = np.zeros(1, f32), np.zeros(1, f32)
    job = Job("cpu", example("monte_carlo"), 100, 0.03, 0.2, 0.5, 1, 100, price, error, (paths,))

    def peer() -> Any:
        return peers.monte_carlo(f32(100), f32(0.03), f32(0.2), f32(0.5), f32(100), paths)

    job.run()
    assert abs(price[0] - peer()[0]) < 8 * error[0]
    return race("monte_carlo, 2^22", {"Numba": peer, "flopwise": job.run})


def haversine() -> float:
    n = 1 << 22
    return compare(
        "haversine", "2^22", [uniform(-60, 60, n) for _ in range(4)], [np.zeros(n, f32)], 1e-3
    )


def ndvi() -> float:
    n = 1 << 24
    return compare(
        "ndvi", "2^24", [uniform(-0.1, 1, n), uniform(-0.1, 1, n)], [np.zeros(n, np.uint8)], 0, 1e-4
    )


def mandelbrot() -> float:
    return compare("mandelbrot", "800 x 1,200", [255], [np.zeros((800, 1200), np.uint8)], 0, 0.01)


def heat() -> float:
    start = uniform(0, 1, 1024, 1024)
    job = Job("cpu", example("heat"), start.copy(), 0.2, start.copy())
    plates = [start.copy(), start.copy()]

    def peer() -> None:
        for _ in range(1000):
            peers.heat(plates[0], f32(0.2), plates[1])
            plates.reverse()

    job.run(1000, swaps=True)
    peer()
    np.testing.assert_allclose(job.read(0), plates[0], rtol=1e-4)
    return race(
        "heat, 1,024^2, 1,000 steps", {"Numba": peer, "flopwise": lambda: job.run(1000, swaps=True)}
    )


def nbody() -> float:
    bodies = uniform(0, 1, 8192, 4)
    ours, theirs = np.zeros((8192, 3), f32), np.zeros((8192, 3), f32)
    job = Job("cpu", example("nbody"), bodies, bodies, 0.01, ours)
    job.run()
    peers.nbody(bodies, f32(0.01), theirs)
    np.testing.assert_allclose(ours, theirs, atol=0.5)
    return race(
        "nbody, 8,192",
        {"Numba": lambda: peers.nbody(bodies, f32(0.01), theirs), "flopwise": job.run},
    )


def histogram() -> float:
    n = 1 << 24
    return compare(
        "histogram",
        "2^24, 256 bins",
        [uniform(0, 1, n), uniform(0, 1, n), 0.0, 1.0],
        [np.zeros(256, f32)],
        1e-4,
    )


def softmax() -> float:
    return compare(
        "softmax",
        "4,096 x 1,024",
        [uniform(-5, 5, 4096, 1024)],
        [np.zeros((4096, 1024), f32)],
        1e-6,
    )


def kmeans() -> float:
    n = 1 << 21
    outputs: list[Array] = [np.zeros((16, 4), f32), np.zeros(n, np.int32)]
    return compare(
        "kmeans",
        "2^21, 16 centres",
        [uniform(0, 1, n, 3), uniform(0, 1, 16, 3)],
        outputs,
        1e-3,
        1e-5,
    )


def rk4() -> float:
    n = 1 << 14
    return compare(
        "rk4", "2^14, 500 steps", [uniform(0, 2, n), 0.01, 500], [np.zeros((n, 2), f32)], 1e-3
    )


def main() -> None:
    races: list[Callable[[], float]] = [
        black_scholes,
        monte_carlo,
        haversine,
        ndvi,
        mandelbrot,
        heat,
        nbody,
        histogram,
        softmax,
        kmeans,
        rk4,
    ]
    print(f"The examples beside Numba {numba.__version__}, {numba.get_num_threads()} threads")
    ratios = [run() for run in races if run.__name__ in sys.argv[1:] or len(sys.argv) == 1]
    print(f"  {'geometric mean':<64}{statistics.geometric_mean(ratios):8.2f}x")


if __name__ == "__main__":
    main()
