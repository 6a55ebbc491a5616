"""The three maps from Python on the CPU, beside NumPy, numexpr, Numba and JAX, and the cost of a
small call and of the import. Each entrant returns a new array, and then those that can fill one."""

import statistics
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import flopwise as fw
import jax
import numba
import numba_peers
import numexpr
import numpy as np
from harness import DAMPED, LINEAR, ORBIT, Array, race, uniform, velocities

jax.config.update("jax_platforms", "cpu")
STEPS = 100
Entrants = dict[str, Callable[[], Any]]


def linear(x: Any, _: Any) -> Any:
    return 3.4 * x + 10.2


def damped(x: Any, xp: Any) -> Any:
    return 2 * xp.exp(-3 * x) * (xp.sin(0.4 * x) + xp.cos(-1.7 * x)) + 3.7


def orbit(vx: Any, vy: Any, xp: Any) -> Any:
    x, y = xp.full_like(vx, 123), xp.full_like(vx, 456)
    for _ in range(STEPS):
        pull = 1 / xp.sqrt(x * x + y * y)
        ax, ay = -x * pull * pull * pull, -y * pull * pull * pull
        x, y, vx, vy = x + vx * 0.1, y + vy * 0.1, vx + ax * 0.1, vy + ay * 0.1
    return x, y


def in_jax(function: Callable[..., Any], *arrays: Array) -> Callable[[], Any]:
    compiled = jax.jit(lambda *inputs: function(*inputs, jax.numpy))
    resident = [jax.numpy.asarray(array) for array in arrays]
    return lambda: jax.block_until_ready(compiled(*resident))


def verified_race(title: str, entrants: Entrants) -> None:
    expected = entrants["flopwise"]()
    for run in entrants.values():
        np.testing.assert_allclose(np.asarray(run(), np.float32), np.array(expected), rtol=1e-5)
    race(title, entrants)


def race_map(text: str, function: Callable[..., Any], in_numba: Any, x: Array) -> None:
    kernel, out = fw.kernel(text, "cpu"), np.empty_like(x)
    # Its literals would otherwise be doubles.
    constants = {"0.4": "a", "1.7": "b", "3.7": "c", "3.4": "d", "10.2": "e"}
    for literal, name in constants.items():
        text = text.replace(literal, name)
    names = {name: np.float32(literal) for literal, name in constants.items()} | {"x": x}
    title = f"{function.__name__}, 2^24"
    verified_race(
        title,
        {
            "NumPy": partial(function, x, np),
            "numexpr": partial(numexpr.evaluate, text, names),
            "Numba": lambda: in_numba(x, np.empty_like(x)),
            "JAX": in_jax(function, x),
            "flopwise": partial(kernel, x),
        },
    )
    verified_race(
        title + ", out=",
        {
            "numexpr": partial(numexpr.evaluate, text, names, out=out),
            "Numba": partial(in_numba, x, out),
            "flopwise": partial(kernel, x, out=np.empty_like(x)),
        },
    )


def race_orbit() -> None:
    vx, vy = velocities(1 << 20)
    verified_race(
        "orbit, 2^20",
        {
            "NumPy": partial(orbit, vx, vy, np),
            "Numba": partial(numba_peers.orbit, vx, vy, STEPS),
            "JAX": in_jax(orbit, vx, vy),
            "flopwise": partial(fw.kernel(ORBIT, "cpu"), vx, vy, STEPS),
        },
    )


def race_small_calls() -> None:
    x, kernel, calls = uniform(0, 100, 1024), fw.kernel(LINEAR), range(2000)
    entrants: Entrants = {
        "NumPy": lambda: [(3.4 * x + 10.2) is None for _ in calls],
        "flopwise": lambda: [kernel(x) is None for _ in calls],
    }
    race("linear, 1,024", entrants, len(calls))


def time_import() -> None:
    code = "import numpy, time; t = time.time(); import flopwise; print(time.time() - t)"
    times = [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(9)]
    print(f"  the import adds {1e3 * statistics.median(times):.1f} ms to NumPy's")


def main() -> None:
    print(", ".join(f"{peer.__name__} {peer.__version__}" for peer in (np, numexpr, numba, jax)))
    race_map(LINEAR, linear, numba_peers.linear, uniform(0, 100, 1 << 24))
    race_map(DAMPED, damped, numba_peers.damped, uniform(0, 10, 1 << 24))
    race_orbit()
    race_small_calls()
    time_import()


if __name__ == "__main__":
    main()
