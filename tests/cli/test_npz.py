import zipfile
from pathlib import Path

import numpy as np
import pytest

A = np.asfortranarray(np.arange(6000.0).reshape(60, 100), ">f8")
B = np.arange(100, dtype=np.int16)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("flags", [[], ["--compress"]])
def test_both_kinds_are_read_and_written(flopwise, save, flags):
    save("d.npz", a=A, b=B, unused=np.array([{}], object))
    flopwise(
        "run", "s = a + b; m = max(a); big = b > c", "d.npz", "c=d.npz:b", "-o", "e.npz", *flags
    )
    with np.load("e.npz") as got:
        assert list(got) == ["s", "m", "big"]
        assert np.array_equal(got["s"], A + B)
        assert (got["m"].shape, got["m"], got["big"].dtype) == ((), 5999, bool)
    with zipfile.ZipFile("e.npz") as archive:
        assert archive.testzip() is None
    assert (Path("e.npz").stat().st_size < A.nbytes / 2) == bool(flags)
    assert flopwise("run", "m + sum(big)", "e.npz") == "result\n5999\n"


def test_a_name_beyond_ascii(flopwise):
    np.savez("d.npz", **{"\u00b5": [1.0], "b": [2.0]})
    assert flopwise("run", "x", "x=d.npz:\u00b5", env={"LC_ALL": "C"}) == "result\n1\n"


def test_a_missing_member_is_named(flopwise):
    np.savez("d.npz", alpha=B, b=B)
    assert "did you mean 'alpha'" in flopwise.refuses("run", "x", "x=d.npz:alpah")
    assert "d.npz has only alpha, b" in flopwise.refuses("run", "x + b", "d.npz")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_damage_anywhere_is_refused_or_harmless(flopwise, save):
    save("d.npz", x=np.arange(3.0))
    whole = Path("d.npz").read_bytes()
    for at in range(0, len(whole), 3):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0xC1]) + whole[at + 1 :]):
            Path("d.npz").write_bytes(damaged)
            process = flopwise.start("run", "x", "x=d.npz:x", "--device", "reference")
            out, errors = process.communicate()
            assert out == "result\n0\n1\n2\n" or (
                process.returncode in (1, 2) and "d.npz" in errors
            )
