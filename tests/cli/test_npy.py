from pathlib import Path

import numpy as np
import pytest

TYPES = [
    "bool",
    "int8",
    "uint8",
    "int16",
    "uint16",
    "int32",
    "uint32",
    "int64",
    "uint64",
    "float16",
    "float32",
    "float64",
]


def copied(flopwise, name):
    flopwise(
        "run",
        f"{name} f({name} x) {{ return x; }}",
        "x.npy",
        "-o",
        "y.npy",
        "--device",
        "reference",
    )
    return np.load("y.npy")


@pytest.mark.parametrize("name", TYPES)
def test_every_type_order_layout_and_version(flopwise, name):
    values = (np.arange(24).reshape(2, 3, 4) * 37 % 101).astype(name)
    for order, layout, version in [("<", "C", 1), (">", "F", 2), ("<", "F", 3)]:
        with open("x.npy", "wb") as file:
            stored = np.asarray(values, values.dtype.newbyteorder(order), order=layout)
            np.lib.format.write_array(file, stored, version=(version, 0))
        result = copied(flopwise, name)
        assert result.dtype == values.dtype
        assert np.array_equal(result, values)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,)])
def test_no_axes_and_no_elements(flopwise, shape):
    np.save("x.npy", np.full(shape, 2.5))
    assert np.array_equal(copied(flopwise, "float64"), np.full(shape, 2.5))


def test_an_input_is_changed_only_when_it_is_the_output(flopwise):
    np.save("x.npy", np.ones(5000, np.float32))
    kernel = "void f(inout float x) { x += 1; }"
    flopwise("run", kernel, "x.npy", "-o", "y.npy")
    assert (np.load("x.npy") == 1).all()
    flopwise("run", kernel, "x.npy", "-o", "x.npy")
    assert (np.load("x.npy") == 2).all()


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(2, complex), "complex"),
        (np.array([{}, 1], object), "pickled"),
        (np.zeros(2, [("a", "f4")]), "records"),
        (np.array(["a"]), "text"),
    ],
)
def test_other_contents_are_refused_by_name(flopwise, array, cause):
    np.save("x.npy", array)
    assert cause in flopwise.refuses("run", "x", "x.npy", status=1)


def test_a_file_cut_anywhere_is_refused(flopwise):
    np.save("x.npy", np.ones(3))
    whole = Path("x.npy").read_bytes()
    for length in [0, 3, 6, 7, 9, 10, 40, 127, 128, len(whole) - 1]:
        Path("x.npy").write_bytes(whole[:length])
        assert "cannot read x.npy" in flopwise.refuses("run", "x", "x.npy", status=1)
