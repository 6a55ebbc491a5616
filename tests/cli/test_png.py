"""Pictures, as Pillow reads them."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image


@pytest.mark.parametrize(
    ("shape", "kind"),
    [((5, 7), "uint8"), ((5, 7), "uint16"), ((700, 600, 3), "uint8"), ((1, 2, 4), "uint8")],
)
def test_integers_are_kept(flopwise, shape, kind):
    x = np.random.default_rng(1).integers(0, np.iinfo(kind).max, shape, kind, endpoint=True)
    np.save("x", np.asfortranarray(x))
    flopwise("run", f"{kind}(x)", "x.npy", "-o", "x.png")
    np.testing.assert_array_equal(Image.open("x.png"), x)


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
