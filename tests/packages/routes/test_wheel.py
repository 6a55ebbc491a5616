"""The wheel in FLOPWISE_WHEEL."""

import os
import re
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from environments import fresh, own_llvm, runs_compiled
from programs import ROOT, readme, run, run_python, shell, snippets

WHEEL = Path(os.environ["FLOPWISE_WHEEL"])
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it is for Linux's wheel")

# The heading of the notice of each library that a wheel may have as a file.
LIBRARIES = {
    "bz": "bzip2",
    "c++": "LLVM",
    "crypto": "OpenSSL",
    "flopwise": "LLVM",
    "hwy": "Highway",
    "icudata": "ICU",
    "icui": "ICU",
    "icuuc": "ICU",
    "png": "libpng",
    "z": "zlib",
    "zip": "libzip",
}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    environment = fresh(tmp_path_factory.mktemp("venv"))
    shell(f"{environment}/bin/pip install '{WHEEL}[dask]' pandas")
    return environment


@on_linux
def test_it_is_small_and_runs_on_old_systems():
    assert WHEEL.stat().st_size < 30e6
    shown = " ".join(shell(f"{sys.executable} -m auditwheel show {WHEEL}").split())
    assert int(re.search(r'consistent with .*?"manylinux_2_(\d+)_', shown)[1]) <= 28


def test_every_library_in_it_has_its_notice():
    wheel = zipfile.ZipFile(WHEEL)
    licences = {Path(name).name: name for name in wheel.namelist() if "/licenses/" in name}
    assert wheel.read(licences["LICENSE"]) == (ROOT / "LICENSE").read_bytes()
    notices = wheel.read(licences["THIRD_PARTY_NOTICES"]).decode()
    libraries = set(re.findall(r"/lib([a-z+]+).*\.(?:so|dylib)", "\n".join(wheel.namelist())))
    assert {"flopwise", "hwy"} <= libraries <= LIBRARIES.keys()
    assert [name for name in libraries if f"=\n{LIBRARIES[name]}\n" not in notices] == []


def test_the_readme_and_the_command_run_code_from_its_own_llvm(installed):
    runs_compiled(installed)


@pytest.mark.parametrize(("language", "text"), list(snippets("python")))
def test_a_snippet_prints_what_it_says(installed, language, text):
    run(language, text, python=installed / "bin/python")


@on_linux
def test_without_its_own_llvm_there_is_none_and_it_stops(installed):
    library = own_llvm(installed)
    aside = library.rename(library.with_suffix(".aside"))
    try:
        with pytest.raises(AssertionError, match=r"no LLVM .* loads; install one"):
            run_python(readme("python"), installed / "bin/python")
    finally:
        aside.rename(library)


def test_the_command_has_its_formats(installed):
    def total(*arguments):
        return shell(f"{installed}/bin/flopwise run {' '.join(arguments)}").split()[-1]

    np.savez_compressed("in.npz", x=np.arange(5.0))
    assert total("'sum(x)' in.npz") == "10"
    for encoding in "shift_jis", "windows-1251", "utf-16":
        Path("in.csv").write_bytes("x,\u0416\n1,2\n3,4\n".encode(encoding))
        assert total("'sum(x)' in.csv --encoding", encoding) == "4"
    shell(f"{installed}/bin/flopwise run 'uint8(x + 2)' x=zeros:3,4 -o out.png")
    assert total("'sum(x)' x=out.png") == "24"


def test_the_command_ends_quietly_when_its_reader_does(installed):
    command = [installed / "bin/flopwise", "run", "x", "x=zeros:1000000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == -signal.SIGPIPE


@on_linux
@pytest.mark.parametrize(("extra", "major"), [("cuda", 13), ("cuda12", 12)])
def test_an_extra_is_all_that_cuda_needs_beside_the_driver(tmp_path, monkeypatch, extra, major):
    environment = fresh(tmp_path / "venv")
    shell(f"{environment}/bin/pip install '{WHEEL}[{extra}]'")
    header = (ROOT / "src/devices/cuda/driver_api.h").read_text()
    idle = "".join(
        f"__attribute__((weak)) int {name}() {{ return 0; }}\n"
        for name in re.findall(r"(?:X|FUNCTION)\((cu\w+)", header)
    )
    Path("idle.c").write_text(idle)
    sources = f"idle.c {Path(__file__).with_name('idle_driver.c')}"
    shell(f"cc -shared -fPIC -DMAJOR={major} {sources} -o libcuda.so.1")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_HOME", "/nowhere")
    program = """if True:
        import flopwise as fw, numpy as np
        a = np.ones((64, 64), np.float32)
        fw.evaluate("2 * x", a, device="cuda")
        try:
            fw.matmul(a, a, device="cuda", method="vendor")
        except fw.DeviceError as error:
            assert "cuBLAS could not start" in str(error), error
        print(open("/proc/self/maps").read())"""
    mapped = run_python(program, environment / "bin/python")
    for name in "nvrtc", "nvrtc-builtins", "cublas", "cublasLt":
        [path] = set(re.findall(rf"/\S*/lib{name}\.so\.{major}\S*", mapped))
        assert Path(path).is_relative_to(environment.resolve())
    assert f"NVRTC {major}." in shell(f"{environment}/bin/flopwise devices")
