"""The three workloads as exported WGSL, through wgpu, beside our own Vulkan on the same GPU.

The arrays stay on the GPU. An argument, such as 12, divides each size by 2 to that power.
"""

import re
import sys
from collections.abc import Callable
from typing import Any

import flopwise as fw
import numpy as np
import wgpu
from harness import ROOT, Array, finish, race, uniform

CALLS = 20
STEPS = 100
THREADS_IN_GROUP = 256
MOST_GROUPS = 65535


def open_device() -> Any:
    adapters = [a for a in wgpu.gpu.enumerate_adapters_sync() if a.info["backend_type"] == "Vulkan"]
    adapter = min(adapters, key=lambda one: one.info["adapter_type"] != "DiscreteGPU")
    print(f"wgpu {wgpu.__version__} on {adapter.info['device']}")
    wanted = ("max-buffer-size", "max-storage-buffer-binding-size")
    return adapter.request_device_sync(required_limits={key: adapter.limits[key] for key in wanted})


class Shader:
    """Launches it as the exported module does: in pieces, each bound from its first element."""

    def __init__(self, device: Any, source: str, inputs: list[Array], outputs: int) -> None:
        self.device, count = device, len(inputs[0])
        packing = int(re.findall(r"let first = id\.x \* (\d+)u", source)[0])
        module = device.create_shader_module(code=source)
        self.pipeline = device.create_compute_pipeline(
            layout="auto", compute={"module": module, "entry_point": "main"}
        )
        usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC
        streams = [device.create_buffer_with_data(data=x, usage=usage) for x in inputs]
        self.outputs = [device.create_buffer(size=4 * count, usage=usage) for _ in range(outputs)]
        self.status = device.create_buffer(size=4, usage=usage)
        self.pieces = []
        step = MOST_GROUPS * THREADS_IN_GROUP * packing // 1024 * 1024
        for first in range(0, count, step):
            own = min(step, count - first)
            # Its length, first element and zero; two words that a map ignores; and any uniform.
            words = np.array([own, first, 0, 0, 0, STEPS, 0, 0], np.uint32)
            given = device.create_buffer_with_data(data=words, usage=wgpu.BufferUsage.UNIFORM)
            resources = [{"buffer": given}] + [
                {"buffer": one, "offset": 4 * first, "size": 4 * own}
                for one in streams + self.outputs
            ]
            if "status" in source:
                resources.append({"buffer": self.status})
            entries = [{"binding": i, "resource": one} for i, one in enumerate(resources)]
            layout = self.pipeline.get_bind_group_layout(0)
            group = device.create_bind_group(layout=layout, entries=entries)
            self.pieces.append((group, -(-own // (packing * THREADS_IN_GROUP))))

    def run(self) -> None:
        encoder = self.device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(self.pipeline)
        for group, groups in self.pieces * CALLS:
            compute.set_bind_group(0, group)
            compute.dispatch_workgroups(groups)
        compute.end()
        self.device.queue.submit([encoder.finish()])
        assert not self.read(self.status).any()

    def read(self, buffer: Any) -> Array:
        return np.frombuffer(self.device.queue.read_buffer(buffer), np.float32)


def race_workload(device: Any, name: str, power: int, precision: str) -> None:
    text = (ROOT / f"src/bench/maps/{name}.fw").read_text()
    is_orbit, count = name == "orbit", 1 << power
    kernel = fw.kernel(
        text.replace("int steps", "uniform int steps"), "vulkan", precision=precision
    )
    inputs = [uniform(-1, 1, count), uniform(-1, 1, count)] if is_orbit else [uniform(0, 10, count)]
    shader = Shader(device, kernel.emit("wgsl"), inputs, len(inputs))
    given = [fw.array(x, "vulkan") for x in inputs] + [STEPS] * is_orbit
    results = tuple(fw.empty(count, device="vulkan") for _ in inputs)

    def on_vulkan() -> None:
        for _ in range(CALLS):
            kernel.launch(*given, out=results)
        finish(*results)

    for _ in range(5):  # For the tuner.
        on_vulkan()
    shader.run()
    for got, expected in zip(shader.outputs, results, strict=True):
        np.testing.assert_allclose(shader.read(got), np.asarray(expected), rtol=1e-4)
    entrants: dict[str, Callable[[], object]] = {"Vulkan": on_vulkan, "flopwise WGSL": shader.run}
    race(f"{name}, 2^{power}, {precision}", entrants, CALLS)


if __name__ == "__main__":
    smaller = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    gpu = open_device()
    print(f"beside {next(one for one in fw.devices() if one.id.startswith('vulkan'))}")
    for workload, size in (("linear", 26), ("damped", 26), ("orbit", 23)):
        for level in ("precise", "fast"):
            race_workload(gpu, workload, size - smaller, level)
