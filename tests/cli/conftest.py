import json
import os
import subprocess
import zlib
from pathlib import Path

import pytest

PROGRAM = os.environ.get("FLOPWISE", str(Path(__file__).parents[2] / "build/bin/flopwise"))


class Command:
    """Runs flopwise in a folder of its own, with a cache of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = {k: v for k, v in os.environ.items() if k != "FLOPWISE_DEVICE"}
        self.environment["FLOPWISE_CACHE_DIR"] = str(folder / "cache")

    def start(self, *arguments, env=None, **options):
        return subprocess.Popen(
            [PROGRAM, *map(str, arguments)],
            env=self.environment | (env or {}),
            text=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
        )

    def __call__(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        out, self.errors = process.communicate(timeout=120)
        assert process.returncode == status, self.errors
        return out

    def refuses(self, *arguments, status=2, **options):
        assert not self(*arguments, status=status, **options)
        return self.errors


@pytest.fixture
def flopwise(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command(tmp_path)


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        listing = json.loads(subprocess.check_output([PROGRAM, "devices", "--json"]))
        ids = [device["id"] for device in listing]
        # Emulated GPUs compile slowly, so each test takes one of them.
        emulated = [one for one in ids if one.startswith(("gles", "opencl", "vulkan"))]
        if emulated and not os.environ.get("FLOPWISE_THOROUGH"):
            emulated.pop(zlib.crc32(metafunc.function.__name__.encode()) % len(emulated))
            ids = [one for one in ids if one not in emulated]
        metafunc.parametrize("device", ids)
