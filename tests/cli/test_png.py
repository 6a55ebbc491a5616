"""Pictures, as Pillow reads and writes them."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image


@pytest.mark.parametrize(
    ("shape", "kind"),
    [
        ((5, 7), "uint8"),
        ((5, 7), "uint16"),
        ((700, 600, 3), "uint8"),
        ((1, 2, 4), "uint8"),
        ((3, 4, 2), "uint8"),
    ],
)
def test_integers_are_kept(flopwise, shape, kind):
    x = np.random.default_rng(1).integers(0, np.iinfo(kind).max, shape, kind, endpoint=True)
    np.save("x", np.asfortranarray(x))
    flopwise("run", f"{kind}(x)", "x.npy", "-o", "x.png")
    np.testing.assert_array_equal(Image.open("x.png"), x)
    Image.fromarray(x).save("x.png")
    flopwise("run", f"{kind}(x)", "x.png", "-o", "y.npy", "--explain")
    assert f"input:   x: {kind}" in flopwise.errors
    np.testing.assert_array_equal(np.load("y.npy"), x, strict=True)


@pytest.mark.parametrize(("mode", "read_as"), [("1", "L"), ("P", "RGB")])
def test_bits_and_palettes_are_expanded(flopwise, mode, read_as):
    noise = np.random.default_rng(1).integers(0, 256, (9, 11, 3), np.uint8)
    picture = Image.fromarray(noise).convert(mode)
    picture.save("x.png")
    flopwise("run", "x", "x.png", "-o", "y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), picture.convert(read_as))


def write_by_hand(columns, rows, is_interlaced, scanlines):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = struct.pack(">II5B", columns, rows, 8, 0, 0, 0, is_interlaced)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(bytes(scanlines)), b"IEND"]
    Path("x.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))


def test_an_interlaced_picture(flopwise):
    write_by_hand(2, 2, True, [0, 1, 0, 2, 0, 3, 4])
    assert flopwise("run", "x", "x.png") == "result\n1\n2\n3\n4\n"


def test_a_damaged_picture_is_refused(flopwise):
    write_by_hand(2**30, 2**30, False, [0, 1])
    assert "cannot hold" in flopwise.refuses("run", "x", "x.png", status=1)
    write_by_hand(2, 1, False, [0, 1, 2])
    whole = Path("x.png").read_bytes()
    for at in range(0, len(whole) - 12, 4):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            Path("x.png").write_bytes(damaged)
            assert "cannot read x.png" in flopwise.refuses("run", "x", "x.png", status=1)


def test_floats_run_from_0_to_1_and_clipping_is_reported(flopwise):
    flopwise("run", "x", "x=[[0,0.5,1],[-1,2,nan]]", "-o", "x.png")
    np.testing.assert_array_equal(Image.open("x.png"), [[0, 128, 255], [0, 255, 0]])
    assert "3 values outside 0 to 1 clipped" in flopwise.errors


def test_a_vector_is_a_colour(flopwise):
    flopwise(
        "run", "vec3 f() { return vec3(index(0), index(1), 0.2); }", "--shape", "2,2", "-o", "x.png"
    )
    assert Image.open("x.png").getpixel((1, 0)) == (0, 255, 51)


def test_other_shapes_are_refused(flopwise):
    assert "(rows, columns)" in flopwise.refuses("run", "x", "x=[1,2,3]", "-o", "x.png")
    assert not Path("x.png").exists()
