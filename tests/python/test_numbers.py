"""Python's numbers are weak, and NumPy's count by their types."""

import dask.array as da
import flopwise as fw
import numpy as np
import pytest
import scipy.optimize

T = 1_700_000_000_000_000_000


def test_an_optimiser_sees_its_small_steps():
    loss = fw.kernel("mean((x - m)**2)")
    x = np.float32([4, 5, 6])
    found = scipy.optimize.minimize(lambda m: loss(x, m[0]), [1.0])
    assert found.x[0] == pytest.approx(5, abs=1e-6)


@pytest.mark.parametrize(
    "number", [2, 2.0, True, np.float64(2), np.float16(2), np.int8(2), np.int64(2)]
)
def test_a_number_has_the_type_that_numpy_gives_it(number):
    kernel, x = fw.kernel("x * k"), np.float32([1, 2])
    for _ in range(3):
        kernel(x, 2.0)
    assert kernel(x, number).dtype == (x * number).dtype
    assert kernel(da.from_array(x), number).compute().dtype == (x * number).dtype


def test_blocks_are_as_exact_as_the_whole():
    x = da.from_array(np.int64([T, T + 5, T + 1, -T]), chunks=1)
    total, late, place = fw.evaluate("s = sum(x); d = x - (k + 1); p = argmax(x)", x=x, k=T)
    assert (total.compute(), late[1].compute(), place.compute()) == (2 * T + 6, 4, 1)
    with pytest.raises(fw.RunError, match="overflows int64"):
        fw.evaluate("sum(abs(x) * 2)", x=x).compute()
    zeros = da.zeros(4, dtype="f4", chunks=2)
    assert (
        fw.evaluate("t - t0 + x", 1700000001.0, 1700000000.0, zeros).compute().tolist() == [1] * 4
    )


def test_check_counts_from_the_inputs_as_given():
    late, early = np.float64([1700000001]), np.float64([1700000000])
    for kernel in (
        fw.kernel("a - b", dtype="float32"),
        fw.kernel("float f(float a, float b) { return a - b; }"),
    ):
        for b in early, 1700000000.0:
            assert fw.check(kernel, late, b).outputs["result"]["absolute"]["max"] == 1
    sentinels = np.float32([-9999.9, 1])
    assert fw.check(fw.kernel("x == k"), sentinels, -9999.9).max_ulp == 0
    assert fw.check(fw.kernel("bool f(float x) { return x == -9999.9; }"), [-9999.9]).max_ulp == 0
