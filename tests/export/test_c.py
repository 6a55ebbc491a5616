"""What the target `c` promises beyond its results."""

import ctypes
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cases
import flopwise as fw
import numpy as np
import pytest
from arena import Arena
from runners import RIVALS, RUNNERS, STRICT, run

_, DAMPED, ORBIT = cases.workloads()
SOFTMAX = next(case for case in cases.examples() if case.title == "softmax")


def library_of(text, folder, **options):
    _, source = fw.kernel(text).export("c", folder, name="k", **options)
    run("gcc", "-O1", "-march=native", "-shared", "-fPIC", source, "-o", folder / "k.so")
    library = ctypes.CDLL(str(folder / "k.so"))
    library.k_error.restype = ctypes.c_char_p
    return library


def call(function, *arguments):
    def as_c(value):
        is_array = isinstance(value, np.ndarray)
        return ctypes.c_void_p(value.ctypes.data) if is_array else ctypes.c_size_t(value)

    return function(*map(as_c, arguments))


@pytest.mark.parametrize("fma", [False, True])
def test_no_flag_changes_a_bit(fma, tmp_path):
    """In `precise`, where a compiler that fused on its own would show."""
    arena = Arena([replace(case, precision="precise", tolerance=1e-6) for case in (DAMPED, ORBIT)])
    runners = [RUNNERS["gcc"], RUNNERS["clang"], RIVALS["clang-plain"], RUNNERS["aarch64"]]
    results = set()
    for runner in runners:
        runner.require()
        libraries = runner.libraries or ("-lm",)
        memory = replace(runner, fma=fma, libraries=libraries)(arena, tmp_path)
        assert arena.faults(memory) == []
        # Only `reproducible` gives a NaN a sign.
        words = np.frombuffer(memory, np.float32)
        results.add(np.where(np.isnan(words), np.float32(0), words).tobytes())
    assert len(results) == 1


def test_threads_take_ranges(tmp_path):
    library = library_of("float f(float x) { return x + 1000 * index(0) + index(1); }", tmp_path)
    x, y = cases.floats(7, 150).round(), np.full((7, 150), -1, np.float32)
    cuts = [3, 3, 70, 449, 450, 1001]
    with ThreadPoolExecutor() as pool:
        codes = pool.map(lambda a, b: call(library.k_range, a, b, 7, 150, x, y), cuts, cuts[1:])
    assert list(codes) == [0] * 5
    expected = (x + 1000 * np.arange(7)[:, None] + np.arange(150)).ravel()
    expected[:3] = expected[1001:] = -1
    np.testing.assert_array_equal(y.ravel(), expected)
    for first, last in [(5, 4), (0, 1051)]:
        assert b"range" in library.k_error(call(library.k_range, first, last, 7, 150, x, y))


def test_a_huge_map_may_be_misaligned_and_in_place(tmp_path):
    library = library_of("y = 2 * x + 1", tmp_path)
    whole = np.arange((1 << 22) + 100, dtype=np.float32)
    expected = whole.copy()
    expected[3:-2] = 2 * expected[3:-2] + 1
    assert call(library.k, len(whole) - 5, whole[3:], whole[3:]) == 0
    assert np.array_equal(whole, expected)


def test_lengths_that_do_not_fit_give_a_code_and_write_nothing(tmp_path):
    library = library_of("y = x[::2] + x[1::2] + max(x) + x[4]", tmp_path)
    x, y, scratch = cases.floats(9), np.zeros(9, np.float32), np.zeros(1 << 16, np.uint8)
    causes = {9: b"do not broadcast", 4: b"out of range", 1 << 31: b"more than 2,147,483,647"}
    for n, cause in causes.items():
        assert cause in library.k_error(call(library.k, n, x, y, scratch))
    assert not y.any()
    assert call(library.k, 6, x, y, scratch) == 0
    np.testing.assert_array_equal(y[:3], x[:6:2] + x[1:6:2] + x[:6].max() + x[4])
    empty = library_of("y = max(x)", tmp_path / "other")
    assert b"of nothing" in empty.k_error(call(empty.k, 0, x, y, scratch))


def test_it_is_small_and_needs_no_library_and_no_state(tmp_path):
    _, source = replace(DAMPED, precision="precise").export("c", tmp_path, "damped")
    code = tmp_path / "damped.o"
    run("gcc", "-O2", "-fno-stack-protector", "-c", source, "-o", code)
    assert code.stat().st_size < 30_000
    symbols = [line.split()[-2:] for line in run("nm", code).decode().splitlines()]
    assert {name for kind, name in symbols if kind not in "tr"} - {"memcpy"} == {
        "damped",
        "damped_error",
        "damped_range",
    }


@pytest.mark.parametrize("triple", ["arm64-apple-ios15", "aarch64-linux-android24"])
def test_it_compiles_for_phones_without_warnings(triple, tmp_path):
    RUNNERS["clang"].require()
    sample = [replace(case, precision="precise") for case in (ORBIT, SOFTMAX)]
    for case in cases.workloads() + cases.examples() if cases.IS_THOROUGH else sample:
        _, source = case.export("c", tmp_path, "k", fma=case.precision == "precise")
        flags = [
            f"--target={triple}",
            "-O2" if cases.IS_THOROUGH else "-O0",
            "-ffreestanding",
            *STRICT,
        ]
        run("clang-19", *flags, "-c", source, "-o", tmp_path / "k.o")


def test_fast_math_is_refused(tmp_path):
    _, source = DAMPED.export("c", tmp_path, "k")
    done = subprocess.run(["gcc", "-ffast-math", "-E", source], capture_output=True, text=True)
    assert done.returncode != 0
    assert "-fno-fast-math" in done.stderr
