from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from race import in_arrays
from race.entry import Case, Entry
from race.in_arrays import Outputs, Values

VERSION = jax.__version__
jax.config.update("jax_default_matmul_precision", "highest")
jax.config.update("jax_cpu_enable_async_dispatch", False)


class Jax:
    erfc = staticmethod(jax.scipy.special.erfc)

    def __init__(self, unroll: int) -> None:
        self.unroll = unroll

    def __getattr__(self, name: str) -> Any:
        return getattr(jnp, name)

    def iterate(self, times: int, step: Callable[..., Outputs], *state: Values) -> Any:
        return jax.lax.fori_loop(0, times, lambda _, now: step(*now), state, unroll=self.unroll)

    def normal(self, seed: int, count: int) -> Values:
        # The seed is a constant here, and XLA would draw the numbers while it compiles.
        return jax.random.normal(jax.random.key(jax.lax.optimization_barrier(seed)), count)

    def tally(self, bins: Values, weights: Values, count: int) -> Values:
        return jnp.bincount(bins, weights, length=count)

    def by_rows(self, function: Callable[[Values], Values], rows: Values) -> Values:
        return function(rows)


def entries(case: Case) -> Iterator[Entry]:
    values = (*case.inputs, *case.constants)
    arguments = [value if isinstance(value, int) else jnp.asarray(value) for value in values]
    counts = [place for place, value in enumerate(values) if isinstance(value, int)]
    for unroll in (1, 5) if case.name in ("orbit", "mandelbrot", "rk4") else (1,):
        function = partial(getattr(in_arrays, case.name), Jax(unroll))
        compiled = jax.jit(function, static_argnums=counts)
        yield Entry(partial(compiled, *arguments), wait=jax.block_until_ready)
