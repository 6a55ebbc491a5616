"""These try the packages that scripts/package has built, with the system's LLVM hidden. They take
too long for scripts/test."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def blank_libraries(tmp_path_factory):
    """The loader gives up on a name at the first file that has it, even an empty one."""
    folder = tmp_path_factory.mktemp("blank")
    for library in Path("/usr/lib").glob("*/libLLVM*"):
        (folder / library.name).touch()
    return folder


@pytest.fixture(autouse=True)
def bare_machine(blank_libraries, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(blank_libraries))
    monkeypatch.setenv("FLOPWISE_DEVICE", "cpu")
    for name in {"PYTHONPATH", "FLOPWISE_LLVM", "FLOPWISE_NVRTC", "FLOPWISE_CUBLAS"} & {
        *os.environ
    }:
        monkeypatch.delenv(name)
