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
        (np.zeros(2, np.clongdouble), "extended"),
        (np.array([{}, 1], object), "pickled"),
        (np.zeros(2, [("a", "f4"), ("b", "U2")]), "text"),
        (np.array(["a"]), "text"),
    ],
)
def test_other_contents_are_refused_by_name(flopwise, array, cause):
    np.save("x.npy", array)
    assert cause in flopwise.refuses("run", "x", "x.npy", status=1)


@pytest.mark.parametrize("dtype", ["<c8", ">c16"])
@pytest.mark.parametrize("layout", "CF")
def test_complex_numbers(flopwise, dtype, layout):
    z = np.asarray(np.arange(6).reshape(2, 3) * (1 - 2j), dtype, order=layout)
    np.save("z.npy", z)
    flopwise("run", "z * w + k", "z.npy", "w=[1, 2j, (1e+1-.5j)]", "k=-1+2j", "-o", "y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), z * [1, 2j, 10 - 0.5j] + (-1 + 2j), strict=True)
    assert (
        flopwise("run", "t = z[0, 1]; y = 2 * t", "z.npy", "--outputs", "y")
        == "y.real,y.imag\n2,-4\n"
    )
    assert flopwise("matmul", "z.npy", "[1, 0, 1j]") == "result.real,result.imag\n4,2\n13,-1\n"


FIELDS = [
    ("on", "?"),
    ("v", "f4", 2),
    ("inner", [("n", "i2"), ("µ", "f8")]),
    ("pairs", [("a", "u1"), ("b", "i4")], 2),
]


@pytest.mark.parametrize(
    "dtype",
    [
        np.dtype(FIELDS),
        np.dtype(FIELDS, align=True),
        np.dtype(FIELDS).newbyteorder(),
        np.dtype(FIELDS[:2], align=True),
    ],
)
@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_records(flopwise, dtype):
    given = np.array(
        [(i > 0, (i, 2), (-i, 0.5), [(1, 2), (3, i)])[: len(dtype)] for i in range(3)], dtype
    )
    np.save("p.npy", given)
    kernel = "struct P { bool on; vec2 v; }; void f(inout P p) { if (p.on) p.v = p.v.yx; }"
    flopwise("run", kernel, "p.npy", "-o", "q.npy")
    made = np.load("q.npy")
    assert made["v"].tolist() == [[0, 2], [2, 1], [2, 2]] and made.dtype.names == dtype.names
    if len(dtype) > 2:
        assert made["inner"].tolist() == given["inner"].tolist()
        assert made["pairs"]["b"].tolist() == given["pairs"]["b"].tolist()
    assert flopwise("run", kernel, "p.npy").startswith("p.on,p.v_0,p.v_1")


def test_a_matrix_is_a_column_for_each_number(flopwise):
    assert (
        flopwise("run", "mat2 f(float a) { return mat2(a, 2, 3, 4); }", "a=[1]")
        == "result_0_0,result_0_1,result_1_0,result_1_1\n1,2,3,4\n"
    )


def test_a_file_cut_anywhere_is_refused(flopwise):
    np.save("x.npy", np.ones(3))
    whole = Path("x.npy").read_bytes()
    for length in [0, 3, 6, 7, 9, 10, 40, 127, 128, len(whole) - 1]:
        Path("x.npy").write_bytes(whole[:length])
        assert "cannot read x.npy" in flopwise.refuses("run", "x", "x.npy", status=1)
