"""Reductions and examples on CUDA beside CuPy, torch.compile and plain hand-written kernels, with
the data resident. Arguments choose among them."""

import sys
from collections.abc import Callable

import cupy
import numpy as np
import torch
from harness import DAMPED, ROOT, Job, example, race, uniform

f32 = np.float32
REPEATS = 20

BY_HAND = cupy.RawModule(code=(ROOT / "benchmarks/peers.cu").read_text(), options=("-std=c++17",))


def run_race(title: str, job: Job, peers: dict[str, Callable[[], object]]) -> None:
    def repeated(launch: Callable[[], object]) -> Callable[[], None]:
        def run() -> None:
            for _ in range(REPEATS):
                launch()
            cupy.cuda.runtime.deviceSynchronize()

        return run

    entrants: dict[str, Callable[[], object]] = {
        name: repeated(peer) for name, peer in peers.items()
    }
    race(title, entrants | {"flopwise": lambda: job.run(REPEATS)}, REPEATS)


def sums() -> None:
    host = uniform(0, 10, 1 << 28)
    x = cupy.asarray(host)
    in_float = DAMPED.replace("0.4", "0.4f").replace("1.7", "1.7f").replace("3.7", "3.7f")
    damped = cupy.ElementwiseKernel("float32 x", "float32 y", f"y = {in_float}")
    y = cupy.empty_like(x)

    def compare(title: str, text: str, terms: Callable[[], cupy.ndarray]) -> None:
        job = Job("cuda", f"sum({text})", host, np.zeros(1, f32))
        job.run()
        np.testing.assert_allclose(job.read()[0], float(terms().sum(dtype=np.float64)), rtol=3e-7)
        run_race(f"{title}, 2^28", job, {"CuPy": lambda: terms().sum()})

    compare("sum", "x", lambda: x)
    compare("sum(damped)", DAMPED, lambda: damped(x, y))


def softmax() -> None:
    rows, columns = 65536, 1024
    host = uniform(-5, 5, rows, columns)
    job = Job("cuda", example("softmax"), host, np.zeros_like(host))
    x, p, tensor = cupy.asarray(host), cupy.empty(host.shape, f32), torch.from_numpy(host).cuda()
    compiled = torch.compile(lambda t: torch.softmax(t, -1))
    kernel = BY_HAND.get_function("softmax")

    def by_hand() -> None:
        kernel((rows,), (256,), (x, p, np.int32(columns)))

    job.run()
    by_hand()
    for theirs in (p, cupy.asarray(compiled(tensor))):
        assert cupy.allclose(cupy.asarray(job.read()), theirs, rtol=1e-5, atol=0)
    run_race(
        "softmax, 65,536 x 1,024",
        job,
        {"torch.compile": lambda: compiled(tensor), "CUDA by hand": by_hand},
    )


def heat() -> None:
    side = 8192
    host = uniform(0, 1, side, side)
    job = Job("cuda", example("heat"), host, 0.2, np.zeros_like(host))
    u, out, tensor = cupy.asarray(host), cupy.empty(host.shape, f32), torch.from_numpy(host).cuda()
    kernel = BY_HAND.get_function("heat")

    def step(t: torch.Tensor) -> torch.Tensor:
        p = torch.nn.functional.pad(t[None], (1, 1, 1, 1), mode="replicate")[0]
        return t + 0.2 * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * t)

    def by_hand() -> None:
        kernel((side // 32, side // 8), (32, 8), (u, out, np.int32(side), f32(0.2)))

    compiled = torch.compile(step)
    job.run()
    by_hand()
    for theirs in (out, cupy.asarray(compiled(tensor))):
        assert cupy.allclose(cupy.asarray(job.read()), theirs, atol=1e-6)
    run_race(
        "heat, 8,192^2, one step",
        job,
        {"torch.compile": lambda: compiled(tensor), "CUDA by hand": by_hand},
    )


def nbody() -> None:
    count = 65536
    host = uniform(0, 1, count, 4)
    bodies, out, tensor = (
        cupy.asarray(host),
        cupy.empty((count, 3), f32),
        torch.from_numpy(host).cuda(),
    )
    kernel = BY_HAND.get_function("nbody")

    def pulls(t: torch.Tensor) -> torch.Tensor:
        d = [t[None, :, axis] - t[:, None, axis] for axis in range(3)]
        inverse = torch.rsqrt(0.01 * 0.01 + d[0] * d[0] + d[1] * d[1] + d[2] * d[2])
        pull = t[None, :, 3] * inverse * inverse * inverse
        return torch.stack([(along * pull).sum(1) for along in d], 1)

    def by_hand() -> None:
        kernel((count // 256,), (256,), (bodies, out, np.int32(count), f32(0.01)))

    compiled = torch.compile(pulls)
    by_hand()
    # Both peers take subnormals for zero in rsqrt, as only `fast` may.
    for fast in (False, True):
        job = Job("cuda", example("nbody"), host, host, 0.01, np.zeros((count, 3), f32), fast=fast)
        job.run()
        for theirs in (out, cupy.asarray(compiled(tensor))):
            assert cupy.allclose(cupy.asarray(job.read()), theirs, rtol=1e-4, atol=2)
        run_race(
            "nbody, 65,536" + ", fast" * fast,
            job,
            {"torch.compile": lambda: compiled(tensor), "CUDA by hand": by_hand},
        )


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, CuPy {cupy.__version__}, PyTorch {torch.__version__}")
    for run in (sums, softmax, heat, nbody):
        if run.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            run()


if __name__ == "__main__":
    main()
