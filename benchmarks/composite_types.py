"""Structs beside a compiled loop, and complex and special functions beside NumPy's. With the
argument `cuda`, all three beside CuPy's fused kernels."""

import ctypes
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import flopwise as fw
import numpy as np
import scipy.special
from harness import SPEEDS, Array, race, uniform

COUNT = 1 << 20
PARTICLE = np.dtype([("position", "f4", 3), ("velocity", "f4", 3), ("bounces", "i4")])
IN_C = """
typedef struct { float position[3], velocity[3]; int bounces; } Particle;
%s {
    %s {
        p->velocity[1] -= 9.81f * dt;
        for (int i = 0; i < 3; ++i) p->position[i] += p->velocity[i] * dt;
        if (p->position[1] < 0 && p->velocity[1] < 0) { p->velocity[1] *= -0.8f; p->bounces++; }
    }
}"""
LOOP = IN_C % (
    "void step(Particle* all, long count, float dt)",
    "for (Particle* p = all; p < all + count; ++p)",
)
IN_CUDA = IN_C % (
    'extern "C" __global__ void step(Particle* all, float dt)',
    "Particle* p = all + blockIdx.x * blockDim.x + threadIdx.x;",
)
STEP = """
struct Particle { vec3 position, velocity; int bounces; };
void step(inout Particle p, float dt) {
    p.velocity.y -= 9.81 * dt;
    p.position += p.velocity * dt;
    if (p.position.y < 0 && p.velocity.y < 0) { p.velocity.y *= -0.8; p.bounces++; }
}"""
COMPLEX = [
    "z * w",
    "z / w",
    "abs(z)",
    "exp(z)",
    "log(z)",
    "sqrt(z)",
    "sin(z)",
    "z ** w",
    "z * conj(w) + 2",
    "(z - w) / (1 - conj(w) * z)",
]
#: With the range of each one's argument.
SPECIAL = {
    **dict.fromkeys(["gamma", "gammaln", "digamma"], (-5, 20)),
    **dict.fromkeys(["erfinv", "erfcinv", "ndtri", "logit"], (0, 1)),
    **dict.fromkeys(["ndtr", "log_ndtr", "expit", "i0", "i1", "j0", "j1"], (-12, 12)),
}


def particles(count: int) -> Array:
    made = np.zeros(count, PARTICLE)
    made["position"], made["velocity"] = uniform(0, 50, count, 3), uniform(-1, 1, count, 3)
    return made


def race_particles(step: Any, count: int) -> float:
    theirs = particles(count)
    ours, calls = theirs.copy(), range(max(COUNT // count, 1))
    arguments = ctypes.c_void_p(theirs.ctypes.data), ctypes.c_long(count), ctypes.c_float(1e-3)
    loop, kernel = partial(step, *arguments), fw.kernel(STEP, "cpu")
    loop()
    np.testing.assert_allclose(kernel(ours, 1e-3)["position"], theirs["position"], 1e-6, 1e-6)
    entrants = {
        "the plain loop": lambda: [loop() for _ in calls],
        "flopwise": lambda: [kernel(ours, 1e-3) for _ in calls],
    }
    return race(f"particles, {count:,}", {**entrants}, len(calls))


def race_formula(text: str, **inputs: Array) -> float:
    kernel = fw.kernel(text, "cpu")
    ours = partial(kernel, *map(inputs.get, kernel.inputs))
    theirs = partial(eval, text, vars(np) | vars(scipy.special) | inputs)
    assert np.isclose(ours(), theirs(), 1e-4, 1e-5, equal_nan=True).mean() > 0.999
    return race(f"{text}, {ours().dtype}", {"NumPy or SciPy": theirs, "flopwise": ours}, turns=3)


def summarise(title: str, ratios: list[float]) -> None:
    """In place of the rows that it sums up."""
    (_, peer), *_ = (SPEEDS.popitem()[0] for _ in ratios)
    mean = statistics.geometric_mean(ratios)
    SPEEDS[title, peer] = {"Geometric mean": mean, "At worst": min(ratios)}


def race_functions(race_one: Callable[..., float], count: int) -> None:
    z, w = (uniform(-2, 2, 2 * count).view(np.complex64) for _ in range(2))
    pairs = [{"z": z.astype(t), "w": w.astype(t)} for t in ("c8", "c16")]
    summarise(
        "Ten complex expressions, in both widths",
        [race_one(text, **pair) for pair in pairs for text in COMPLEX],
    )
    summarise(
        "Fourteen special functions, in both widths",
        [
            race_one(f"{name}(x)", x=uniform(*ends, count).astype(t))
            for t in ("f4", "f8")
            for name, ends in SPECIAL.items()
        ],
    )


def on_cpu() -> None:
    with tempfile.NamedTemporaryFile(suffix=".so") as library:
        flags = "-O3 -march=native -shared -fPIC -x c - -o"
        subprocess.run(["cc", *flags.split(), library.name], input=LOOP, text=True, check=True)
        compiled = ctypes.CDLL(library.name).step
    summarise(
        "A step of particles that are structs",
        [race_particles(compiled, 1 << bits) for bits in (10, 14, 18, 22)],
    )
    race_functions(race_formula, COUNT)


def on_cuda() -> None:
    import cupy
    import cupyx.scipy.special

    count, calls = 1 << 24, range(10)
    names = vars(cupy) | vars(cupyx.scipy.special)

    def race_calls(title: str, theirs: Callable[[], Any], ours: Callable[[], Any]) -> float:
        def repeated(call: Callable[[], Any]) -> None:
            for _ in calls:
                call()
            cupy.cuda.runtime.deviceSynchronize()

        entrants = {"CuPy": partial(repeated, theirs), "flopwise": partial(repeated, ours)}
        return race(title, {**entrants}, len(calls), pause=0, turns=2)

    def race_fused(text: str, **inputs: Array) -> float:
        kernel = fw.kernel(text, "cuda")
        arrays = [cupy.asarray(inputs[name]) for name in kernel.inputs]
        function = eval(f"lambda {', '.join(kernel.inputs)}: {text}", names)
        # One function is one kernel already.
        theirs = partial(
            cupy.fuse(kernel_name="fused")(function) if " " in text else function, *arrays
        )
        ours = partial(kernel, *map(fw.from_dlpack, arrays))
        assert cupy.isclose(cupy.from_dlpack(ours()), theirs(), 1e-4, 1e-5, True).mean() > 0.999
        return race_calls(f"{text}, {ours().dtype}", theirs, ours)

    start = particles(count)
    words, ours = cupy.asarray(start.view(np.float32)), fw.array(start, "cuda")
    step = partial(
        cupy.RawKernel(IN_CUDA, "step"), (count // 256,), (256,), (words, np.float32(1e-3))
    )
    ratio = race_calls("particles", step, partial(fw.kernel(STEP, "cuda"), ours, 1e-3))
    got, expected = ours.numpy(), words.get().view(PARTICLE)
    assert np.isclose(got["position"], expected["position"], 1e-4, 1e-4).mean() > 0.999
    summarise("A step of particles that are structs", [ratio])
    race_functions(race_fused, count)


if __name__ == "__main__":
    on_cuda() if sys.argv[1:] == ["cuda"] else on_cpu()
