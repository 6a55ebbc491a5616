"""Gradients, beside those written by hand and JAX's. With the argument `cuda`, on NVIDIA's GPU."""

import resource
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import flopwise as fw
import numpy as np
from harness import ROOT, finish, race, uniform

BY_HAND = """
    _e = exp(-b*t); _c = cos(w*t); _r = a*_e*_c + c - y
    loss = mean(_r**2)
    by_a = mean(2*_r*_e*_c); by_b = mean(-2*_r*a*t*_e*_c)
    by_w = mean(-2*_r*a*t*_e*sin(w*t)); by_c = mean(2*_r)
"""
MISS = """
    float miss(float vx, float vy, int steps) {
        float x, y;
        orbit(vx, vy, steps, x, y);
        return x*x + y*y;
    }
"""
STATE = 1 << 20


def damped(xp: Any, p: Any, t: Any, y: Any) -> Any:
    return xp.mean((p[0] * xp.exp(-p[1] * t) * xp.cos(p[2] * t) + p[3] - y) ** 2)


def logistic(xp: Any, p: Any, t: Any, y: Any) -> Any:
    z = p[0] + p[1] * t + p[2] * xp.tanh(p[3] * t)
    return xp.mean(xp.log1p(xp.exp(z)) - y * z)


def fit(loss: Callable[..., Any], device: str, count: int) -> None:
    """Each entrant ends with the loss and the gradient on the host, as an optimiser needs."""
    import jax

    p, t, y = np.array([1.5, 0.3, 2, 0.1], "f"), uniform(0, 5, count), uniform(0, 1, count)
    theirs = jax.jit(jax.value_and_grad(partial(loss, jax.numpy)))
    ours = fw.value_and_grad(fw.jit(partial(loss, np), device=device))
    in_jax, in_ours = map(jax.numpy.array, (t, y)), [fw.array(x, device) for x in (t, y)]
    entrants: dict[str, Callable[[], Any]] = {"JAX": partial(theirs, p, *in_jax)}
    if device == "cuda":
        import torch

        compiled = torch.compile(torch.func.grad_and_value(partial(loss, torch)))
        in_torch = [torch.tensor(x).cuda() for x in (t, y)]
        entrants["torch.compile"] = lambda: [
            x.cpu() for x in compiled(torch.tensor(p).cuda(), *in_torch)[::-1]
        ]
    if loss is damped:
        given: dict[str, Any] = dict(zip("abwcty", (*p, *in_ours), strict=True))
        entrants["a formula by hand"] = partial(fw.kernel(BY_HAND, device), **given)
    entrants["flopwise"] = partial(ours, p, *in_ours)

    def on_host(run: Callable[[], Any]) -> Any:
        return np.hstack([x.numpy() if type(x) is fw.Array else np.asarray(x) for x in run()])

    for run in entrants.values():
        np.testing.assert_allclose(on_host(run), on_host(entrants["JAX"]), 1e-3, 1e-5)
    race(f"{loss.__name__}, {count:,}", {k: partial(on_host, v) for k, v in entrants.items()})


def orbit(device: str, count: int) -> None:
    source = (ROOT / "src/bench/maps/orbit.fw").read_text()
    kernel, of_kernel = fw.kernel(source, device), fw.grad(fw.kernel(source + MISS, device), (0, 1))
    vx, vy = (fw.array(uniform(-1, 1, count), device) for _ in range(2))

    def miss(vx: Any, vy: Any) -> Any:
        x, y = kernel(vx, vy, 1000)
        return np.sum(x * x + y * y)

    gradient = fw.grad(fw.jit(miss, device=device), (0, 1))
    ways = {"kernel": partial(of_kernel, vx, vy, 1000), "program": partial(gradient, vx, vy)}
    for name, way in ways.items():
        entrants: dict[str, Callable[[], object]] = {
            "orbit alone": lambda: finish(*kernel(vx, vy, 1000)),
            "flopwise": partial(lambda run: finish(*run()), way),
        }
        race(f"orbit's gradient, as a {name}", entrants, turns=2)


def diffused(u: Any, steps: int) -> Any:
    u = u.copy()
    for _ in range(steps):
        u[1:-1] += 0.1 * (1 + u[1:-1] ** 2) * (u[2:] - 2 * u[1:-1] + u[:-2])
    return np.sum(u**2)


def print_peak_states() -> None:
    """The compiler's own memory is in the peak before."""
    gradient, u = fw.grad(fw.jit(diffused, device="cpu")), uniform(0, 1, STATE)
    gradient(u[:8192], 100)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gradient(u, 1000)
    states = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 / u.nbytes
    print(f"  1,000 steps of a stencil are differentiated in the memory of {states:.0f} states")


def check_with_jax(name: str) -> str:
    import jax
    from programs import CORPUS
    from programs.in_jax import VERSIONS

    inputs: list[Any] = [min(x, 4) if type(x) is int else x for x in CORPUS[name].inputs(12)]
    places = [i for i, x in enumerate(inputs) if np.ndim(x) and x.dtype.kind == "f"]
    if not places:
        return "it takes no array of floats"
    after = [np.copy(x) if np.ndim(x) else x for x in inputs]
    CORPUS[name].function(*after)
    changed = [i for i in places if not np.array_equal(after[i], inputs[i])]
    count = len(jax.tree.leaves(VERSIONS[name](*inputs)))

    def outcome(function: Callable[..., Any], *variables: Any) -> Any:
        given = dict(zip(places, variables, strict=True))
        own = [given.get(i, np.copy(x) if np.ndim(x) else x) for i, x in enumerate(inputs)]
        result = function(*own)
        results = [] if result is None else list(result) if type(result) is tuple else [result]
        results = [*results, *(own[i] for i in changed)][:count]
        return sum((x * np.cos(np.arange(x.size)).reshape(x.shape)).sum() for x in results)

    variables, all_of = [inputs[i] for i in places], tuple(range(len(places)))
    ours = fw.grad(partial(outcome, CORPUS[name].function), all_of)(*variables)
    theirs = jax.grad(partial(outcome, VERSIONS[name].__wrapped__), all_of)(*variables)  # type: ignore[attr-defined]
    error = max(abs(a - b).max() / (abs(b).max() or 1) for a, b in zip(ours, theirs, strict=True))
    assert error < (1e-4 if variables[0].dtype == np.float32 else 1e-9), (name, error)
    return f"it agrees with jax.grad to {error:.0e}"


def on_cpu() -> None:
    # First, since a child's peak starts from its parent's size.
    subprocess.run([sys.executable, __file__, "memory"], check=True)

    import jax
    from programs.in_jax import VERSIONS

    jax.config.update("jax_platforms", "cpu")
    for loss in (damped, logistic):
        fit(loss, "cpu", 1_000_000)
    orbit("cpu", 1 << 16)
    jax.config.update("jax_enable_x64", True)
    for name in VERSIONS:
        print(f"  {name:<32}{check_with_jax(name)}", flush=True)


def on_gpu() -> None:
    for loss in (damped, logistic):
        fit(loss, "cuda", 1 << 26)
    orbit("cuda", 1 << 22)


if __name__ == "__main__":
    {"": on_cpu, "cuda": on_gpu, "memory": print_peak_states}["".join(sys.argv[1:])]()
