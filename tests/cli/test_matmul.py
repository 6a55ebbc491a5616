import numpy as np
import pytest


def test_lists_give_csv_in_the_shape_of_the_product(flopwise):
    assert flopwise("matmul", "[[1,2],[3,4]]", "[[5,6],[7,8]]").split() == [
        "result_0,result_1",
        "19,22",
        "43,50",
    ]
    assert flopwise("matmul", "[1,2]", "[3,4]", "--alpha", "-2").split() == ["result", "-22"]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int32", "bool"])
def test_files_agree_with_numpy(flopwise, dtype):
    random = np.random.default_rng(1)
    a = random.uniform(0, 5, (3, 70, 500)).astype(dtype)
    b = np.asfortranarray(random.uniform(0, 5, (500, 90)).astype(dtype))
    np.save("a", a)
    np.save("b", b)
    flopwise("matmul", "a.npy", "b.npy", "-o", "c.npy")
    c = np.load("c.npy")
    is_float = a.dtype.kind == "f"
    assert c.dtype == (np.result_type(dtype, np.float32) if is_float else np.int64)
    tolerance = 20 * np.finfo(c.dtype).eps if is_float else 0
    np.testing.assert_allclose(c, a.astype(float) @ b.astype(float), rtol=tolerance)


def test_adds_a_matrix_and_may_replace_its_file(flopwise, device):
    x = np.arange(9, dtype=np.float32).reshape(3, 3)
    np.save("x", x)
    options = ["--add", "x.npy", "--beta", "-3", "--device", device, "--explain"]
    flopwise("matmul", "x.npy", "x.npy", "-o", "x.npy", *options)
    np.testing.assert_array_equal(np.load("x.npy"), x @ x - 3 * x)
    assert f"device:  {device}" in flopwise.errors
    assert "variant: " in flopwise.errors


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["zeros:2,3", "zeros:4,5"], "(2, 3) and (4, 5)"),
        (["2", "[1]"], "A must be an array"),
        (["[1]", "b.npy"], "there is no file b.npy"),
        (["[1]", "[1]", "--method", "tilde"], "did you mean 'tiled'"),
        (["[1]", "[1]", "--beta", "2"], "--add"),
        (["[1]", "[1]", "-o", "c.txt"], "must end in"),
    ],
)
def test_wrong_calls(flopwise, arguments, message):
    assert message in flopwise.refuses("matmul", *arguments)


def test_a_missing_blas_is_named(flopwise):
    arguments = ["matmul", "[1]", "[1]", "--method", "vendor"]
    errors = flopwise.refuses(*arguments, status=1, env={"FLOPWISE_BLAS": "absent.so"})
    assert "FLOPWISE_BLAS names absent.so" in errors
