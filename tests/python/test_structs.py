"""NumPy's structured arrays."""

import flopwise as fw
import numpy as np
import pytest
from numpy.testing import assert_array_equal

FIELDS = [
    ("flag", "u1"),
    ("position", "f4", 3),
    ("name", "U3"),
    ("charge", [("value", "f4"), ("id", "i4")]),
]
STEP = """struct Charge { float value; };
struct Body { vec3 position; Charge charge; };
void step(inout Body b, float dt) { b.position.z += b.charge.value * dt; }"""


def step(b, dt):
    b["position"][2] += b.charge.value * dt


def bodies(dtype):
    return np.array([(1, (i, 2, 3), f"n{i}", (i / 2, -i)) for i in range(6)], dtype).reshape(2, 3)


@pytest.mark.parametrize("text", [STEP, step])
@pytest.mark.parametrize(
    "dtype", [np.dtype(FIELDS, align=True), np.dtype(FIELDS), np.dtype(FIELDS).newbyteorder()]
)
def test_only_the_fields_that_are_assigned_change(device, text, dtype):
    given, expected = bodies(dtype), bodies(dtype)
    view = given.T[::2]
    assert fw.kernel(text, device)(view, 4) is view
    expected["position"][:, ::2, 2] += expected["charge"]["value"][:, ::2] * 4
    assert_array_equal(given, expected, strict=True)


def test_they_live_on_a_device(device):
    host = bodies(np.dtype(FIELDS, align=True))
    resident = fw.array(host, device)
    for array in (host, resident):
        fw.kernel(STEP, device)(array, 1)
    assert_array_equal(resident.numpy(), host, strict=True)
    assert_array_equal(resident["position"].numpy(), host["position"], strict=True)
    assert fw.empty(2, host.dtype, device).dtype == host.dtype


def test_a_result_is_a_structured_array():
    made = fw.evaluate(
        "struct A { int n; }; struct B { vec2 v; A a; };"
        " B f(int i) { return B(vec2(i, 1), A(-i)); }",
        np.int32([3, 4]),
    )
    assert_array_equal(
        made,
        np.array([((3, 1), (-3,)), ((4, 1), (-4,))], [("v", "f4", 2), ("a", [("n", "i4")])]),
        strict=True,
    )


def test_a_python_kernel_loops_over_structs_and_takes_one():
    @fw.kernel
    def total(one, others):
        result = one.position[-1]
        for other in others:
            result += other.charge.value * one.flag
        return result

    some = bodies(FIELDS)[1]
    assert total(some, some).tolist() == [9] * 3
    assert total(some[0], some[:2]) == 6.5
    with pytest.raises(
        fw.ArgumentError, match=r"uses the field 'position.-1' of 'one', but it holds float64"
    ):
        total(np.zeros(3), some)


def test_they_are_checked_and_labelled():
    import xarray

    given = bodies(FIELDS)
    kernel = fw.kernel(lambda b, k: b.charge.value / 3 + b.position[0] * k)
    assert 0 < fw.check(kernel, given, 2).max_ulp < 1
    labelled = kernel(
        xarray.DataArray(given, dims=("a", "b")), xarray.DataArray([1.0, 0.0], dims="a")
    )
    assert labelled.dims == ("a", "b")
    assert_array_equal(labelled, kernel(given, [[1.0], [0.0]]))


def test_matrices_are_the_last_two_axes_in_any_layout():
    m = np.random.default_rng(0).integers(-5, 5, (4, 3, 3)).astype(np.float32)
    kernel = fw.kernel("vec3 f(mat3 m, vec3 v) { return v * m; }")
    for own in (m, m.swapaxes(1, 2), m[:, ::-1]):
        assert_array_equal(kernel(own, m[:, 0]), np.einsum("nij,nj->ni", own, m[:, 0]))
    with pytest.raises(fw.ArgumentError, match=r"each element of 'm' is \(3, 3\)"):
        kernel(m[:, :2], m[:, 0])
