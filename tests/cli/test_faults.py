import json
import os
import resource
import signal
import time
from pathlib import Path

import pytest

ENDLESS = "int f(int i) { while (i != 1) i += 2; return i; }"


def little_room():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


def interrupted(process, seconds):
    time.sleep(seconds)
    process.send_signal(signal.SIGINT)
    return process.communicate(timeout=60)[1]


def is_real_gpu(flopwise, device):
    listing = json.loads(flopwise("devices", "--json"))
    return ":" in device and not next(one["software"] for one in listing if one["id"] == device)


@pytest.mark.parametrize("name", ["y.npy", "y.npz", "y.csv"])
def test_a_full_disk_a_fault_or_a_kill_leaves_the_old_file(flopwise, name):
    Path(name).write_text("old")
    to = ["-o", name, "--device", "reference"]
    errors = flopwise.refuses("run", "x", "x=zeros:9999", *to, preexec_fn=little_room, status=1)
    assert f"cannot write {Path(name).resolve()}" in errors
    flopwise.refuses("run", "int f(int i) { int t[1]; return t[i]; }", "i=[1]", *to, status=1)
    process = flopwise.start("run", ENDLESS, "i=[0]", *to)
    interrupted(process, 0.2)
    assert process.returncode == -signal.SIGINT
    assert Path(name).read_text() == "old"
    assert {path.name for path in Path().iterdir()} - {"cache"} == {name}


@pytest.mark.parametrize(
    "kernel",
    [
        ENDLESS,
        "int f(int i) { int trips = 0; for (int k = 0; k < 9; k += i) trips++; return trips; }",
        "float f(float i) { while (i != 1) i *= 2; return i; }",
    ],
    ids=["odd", "no_step", "float"],
)
def test_an_endless_kernel_gives_no_answer_and_ctrl_c_ends_it(flopwise, device, kernel):
    if is_real_gpu(flopwise, device) and "FLOPWISE_HANG_GPU" not in os.environ:
        pytest.skip("its driver may reset the GPU, which other programs would feel")
    process = flopwise.start("run", kernel, "i=[0]", "--device", device)
    errors = interrupted(process, 1.5)
    # Mesa's software drivers end a long loop themselves.
    assert process.returncode == -signal.SIGINT or (process.returncode == 1 and "loop" in errors)


def test_a_cache_that_is_full_or_unwritable_fails_no_run(flopwise):
    run = ("run", "x * 3", "x=[1,2]", "--device", "cpu")
    assert flopwise(*run, preexec_fn=little_room) == "result\n3\n6\n"
    assert "entries: 0" in flopwise("cache", "info")
    assert not list(Path("cache").glob("*/.*"))
    Path("file").write_text("")
    assert flopwise(*run, env={"FLOPWISE_CACHE_DIR": "file/cache"}) == "result\n3\n6\n"


def test_a_cache_that_others_can_write_is_not_loaded_from(flopwise):
    def is_loaded():
        flopwise("run", "x * 3", "x=[1,2]", "--device", "cpu", "--explain")
        return "disk cache" in flopwise.errors

    assert [is_loaded(), is_loaded()] == [False, True]
    Path("cache").chmod(0o777)
    assert not is_loaded()
