"""The race's problems at their large sizes, through each API of NVIDIA's GPU beside CUDA."""

import dataclasses
import statistics

import flopwise as fw
from race import tables, with_flopwise
from race.problems import PROBLEMS, make_case, sample
from race.tracks import CUDA
from race.worker import trial_seconds

OTHERS = ("vulkan:0", "opencl:0")
PRESENT = {device.id for device in fw.devices()}


def seconds_on(name: str, devices: list[str]) -> dict[str, float]:
    size = CUDA.sizes[name][-1]
    case, seconds = make_case(name, size), {}
    truth = PROBLEMS[name].truth(case)
    for device in devices:
        entry = next(with_flopwise.entries(dataclasses.replace(case, device=device)))
        entry.wait(entry.run())
        got = [sample(entry.to_host(output)) for output in entry.outputs or ()]
        assert PROBLEMS[name].is_right(size, got, truth), f"{name} is wrong on {device}"
        seconds[device] = statistics.median(trial_seconds(entry) for _ in range(3))
    return seconds


if __name__ == "__main__":
    apis = [device for device in OTHERS if device in PRESENT]
    print(tables.header("Problem", "CUDA, ms", *apis))
    rows = []
    # On CUDA, a product is cuBLAS's.
    for problem in (name for name in PROBLEMS if name != "matmul"):
        times = seconds_on(problem, ["cuda:0", *apis])
        rows.append([times["cuda:0"] / times[api] for api in apis])
        cells = (f"{ratio:.2f}" for ratio in rows[-1])
        print(tables.line([problem, tables.figure(1e3 * times["cuda:0"]), *cells]), flush=True)
    means = (statistics.geometric_mean(ratios) for ratios in zip(*rows, strict=True))
    print(tables.line(["Geometric mean", "", *(f"{mean:.2f}" for mean in means)]))
    if "gles:0" in PRESENT:
        linear, softmax = (seconds_on(name, ["gles:0"])["gles:0"] for name in ("linear", "softmax"))
        print(
            f"\nOpenGL ES takes {1e3 * linear:.1f} ms for linear, {1e3 * softmax:.1f} for softmax."
        )
