import json
import os
import re
from pathlib import Path

import pytest


def test_help_and_unknown_commands(flopwise):
    assert "linspace:LO:HI:N" in flopwise("run", "--help")
    assert flopwise("help", "run") == flopwise("run", "--help")
    assert flopwise("help") == flopwise("--help")
    assert flopwise("--version").startswith("flopwise ")
    assert "did you mean 'devices'?" in flopwise.refuses("device")
    assert "no command" in flopwise.refuses()


def test_devices_lists_the_usable_ones_and_explains_the_rest(flopwise):
    listing = json.loads(flopwise("devices", "--json"))
    assert {"cpu", "reference"} <= {device["id"] for device in listing}
    assert all(device["name"] and device["id"].startswith(device["backend"]) for device in listing)
    if all(device["backend"] != "cuda" for device in listing):
        assert "cuda       not available" in flopwise("devices")
        assert "not available" in flopwise.refuses("run", "1", "--device", "cuda", status=1)


def test_threads_follow_affinity_and_the_environment(flopwise):
    def threads(**options):
        return json.loads(flopwise("devices", "--json", **options))[0]["threads"]

    if hasattr(os, "sched_getaffinity"):
        one_core = {min(os.sched_getaffinity(0))}
        assert threads(preexec_fn=lambda: os.sched_setaffinity(0, one_core)) == 1
    assert threads(env={"FLOPWISE_THREADS": "5"}) == 5
    assert "FLOPWISE_THREADS" in flopwise.refuses("run", "1", env={"FLOPWISE_THREADS": "many"})


def test_the_environment_overrides_only_auto(flopwise):
    flopwise("run", "1", "--explain", env={"FLOPWISE_DEVICE": "reference"})
    assert "device:  reference" in flopwise.errors
    flopwise("run", "1", "--explain", "--device", "cpu", env={"FLOPWISE_DEVICE": "reference"})
    assert "device:  cpu" in flopwise.errors


def test_without_llvm_the_interpreter_runs_only_if_it_is_asked_for(flopwise):
    arguments, env = ["run", "x + 1", "x=[1]", "--device"], {"FLOPWISE_LLVM": "missing.so"}
    for device in "cpu", "auto":
        error = flopwise.refuses(*arguments, device, env=env, status=1)
        assert "FLOPWISE_LLVM names missing.so" in error and "'reference'" in error
    assert flopwise(*arguments, "reference", env=env) == "result\n2\n"
    assert "compiler: none" in flopwise("devices", env=env)


@pytest.mark.parametrize(
    ("target", "sign"),
    [
        ("llvm", " x float>"),
        ("asm", "flopwise_kernel:"),
        ("cuda", "__global__"),
        ("vulkan", "#version 450"),
        ("opencl", "__kernel"),
        ("metal", "kernel void"),
        ("gles", "#version 300 es"),
    ],
)
def test_emit(flopwise, target, sign):
    assert sign in flopwise("emit", "y = sin(x)", "--target", target)


def test_emit_takes_a_variant(flopwise):
    vulkan = ("emit", "y = 2*x", "--target", "vulkan", "--variant")
    assert "local_size_x = 128" in flopwise(*vulkan, "elements=4,group=128")
    assert "local_size_x = 256" in flopwise(*vulkan, "elements=4,group=256")
    assert "'elements=4,group=256'" in flopwise.refuses(*vulkan, "fragment")
    gles = ("emit", "y = 2*x", "--target", "gles", "--variant")
    assert "gl_FragCoord" in flopwise(*gles, "fragment")
    assert "gl_FragCoord" not in flopwise(*gles, "vertex,vectors=2")


def test_a_variant_is_shown_pinned_tuned_and_remembered(flopwise, device):
    def variants(*options):
        flopwise(
            "run",
            "y = 2 * x",
            "x=zeros:1e5",
            "-o",
            "y.npy",
            "--device",
            device,
            "--explain",
            *options,
        )
        return re.findall(r"(?:variant|or): (.*)", flopwise.errors)

    last = variants()[-1]
    assert variants("--variant", last)[0] == last
    assert last in flopwise.refuses(
        "run", "2 * x", "x=zeros:9", "--device", device, "--variant", "none"
    )
    assert variants("--variant", "tune")[0] == variants()[0]


def test_emit_names_its_targets(flopwise):
    assert "llvm, asm, cuda" in flopwise.refuses("emit", "x", "--target", "fortran")


def test_the_cache_is_reused_rebuilt_and_cleared(flopwise):
    def run(factor):
        Path("k.fw").write_text(
            f"int helper(int x) {{ return {factor} * x; }} int f(int x) {{ return helper(x); }}"
        )
        assert (
            flopwise("run", "k.fw", "x=[1]", "--device", "cpu", "--explain")
            == f"result\n{factor}\n"
        )
        return "disk cache" in flopwise.errors

    assert [run(2), run(2), run(3)] == [False, True, False]
    assert "entries: 2" in flopwise("cache", "info")
    for entry in Path("cache").glob("*/*"):
        entry.write_bytes(entry.read_bytes()[:-9])
    assert [run(3), run(3)] == [False, True]
    assert "removed 2 entries" in flopwise("cache", "clear")
    assert "entries: 0" in flopwise("cache", "info")


def test_eight_processes_share_one_empty_cache(flopwise, device):
    processes = [
        flopwise.start("run", "x * 3", "x=linspace:1:2:2", "--device", device) for _ in range(8)
    ]
    assert [process.communicate(timeout=120) for process in processes] == [
        ("result\n3\n6\n", "")
    ] * 8
    assert not list(Path("cache").glob("*/.*"))
