import pytest


def test_a_refused_device_is_listed_with_what_it_lacks(flopwise):
    if "llvmpipe" not in flopwise("devices").partition("gles:")[2]:
        pytest.skip("it needs Mesa's OpenGL ES")
    old = {"MESA_GLES_VERSION_OVERRIDE": "2.0"}
    assert "a device from Mesa Project lacks OpenGL ES 3.0" in flopwise("devices", env=old)
