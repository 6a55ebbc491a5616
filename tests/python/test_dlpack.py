import gc

import flopwise as fw
import numpy as np
import pytest
from numpy.testing import assert_array_equal

SLOW = "float f(float x, int n) { for (int i = 0; i < n; i++) x += 1.0; return x; }"
HAS_CUDA = any(device.backend == "cuda" for device in fw.devices())
on_cuda = pytest.mark.skipif(not HAS_CUDA, reason="there is no CUDA device")


@pytest.mark.parametrize("dtype", "?bBhHiIlLefd")
def test_host_arrays_are_shared_both_ways(dtype):
    x = np.ones((2, 3), dtype)
    back = np.from_dlpack(fw.from_dlpack(x.T[::2]))
    assert np.shares_memory(x, back)
    del x
    gc.collect()
    assert_array_equal(back, np.ones((2, 2), dtype), strict=True)


def test_what_is_read_only_stays_so():
    x = np.ones(2)
    x.flags.writeable = False
    shared = fw.from_dlpack(x)
    assert not np.from_dlpack(shared).flags.writeable
    with pytest.raises(fw.ArgumentError, match="const"):
        fw.evaluate("x", x, out=shared)
    assert not np.shares_memory(x, np.from_dlpack(shared, copy=True))


def test_any_devices_array_can_be_copied_to_the_host(device):
    a = fw.array(np.float32([[1, 2], [3, 4]]), device).T
    assert_array_equal(np.from_dlpack(a, device="cpu"), [[1, 3], [2, 4]])
    if ":" in device:
        assert a.__dlpack_device__()[0] != np.ones(1).__dlpack_device__()[0]
        with pytest.raises(BufferError, match="copied to the host"):
            np.from_dlpack(a, device="cpu", copy=False)
    if ":" in device and not device.startswith("cuda"):
        with pytest.raises(BufferError, match="device='cpu'"):
            np.from_dlpack(a)


def test_jaxs_arrays_are_only_inputs():
    x = np.ones(2)

    class ArrayImpl:
        """Like JAX's, its capsules do not say that it is read-only."""

        __module__ = "jaxlib._jax"
        __dlpack__, __dlpack_device__, __array__ = x.__dlpack__, x.__dlpack_device__, x.__array__

    assert_array_equal(fw.evaluate("x + 1", ArrayImpl()), [2, 2])
    with pytest.raises(fw.ArgumentError, match="only be an input"):
        fw.evaluate("x + 1", x, out=ArrayImpl())
    with pytest.raises(fw.ArgumentError, match="const"):
        fw.evaluate("x + 1", x, out=fw.from_dlpack(ArrayImpl()))
    assert_array_equal(x, [1, 1])


def test_a_failed_launch_is_not_handed_over():
    spoilt = fw.evaluate("float f(int i) { float t[2]; return t[i]; }", fw.array([2], "cpu"))
    with pytest.raises(fw.RunError):
        np.from_dlpack(spoilt)


@on_cuda
def test_pytorch_on_a_stream_of_its_own():
    torch = pytest.importorskip("torch")
    k = fw.kernel(SLOW)
    with torch.cuda.stream(torch.cuda.Stream()):
        for turn in range(3):
            x = torch.zeros(1 << 20, device="cuda")
            torch.cuda._sleep(100_000_000)
            x += turn
            shared = fw.from_dlpack(x)
            y = torch.from_dlpack(k(shared, 200_000))
            assert y.is_cuda
            assert (y == 200_000 + turn).all()
        assert k(x, 200_000, out=x) is x
        assert (x == 200_002).all()
    assert torch.from_dlpack(shared).data_ptr() == x.data_ptr()


@on_cuda
def test_cupy_views_that_overlap():
    cupy = pytest.importorskip("cupy")
    x = cupy.arange(1 << 22, dtype="f4")
    fw.evaluate("x + 1", x[::-1], out=x)
    assert (x == cupy.arange(1 << 22, 0, -1)).all()
    a = x[:6].reshape(2, 3) % 5
    assert (cupy.from_dlpack(fw.matmul(a, a.T)) == a @ a.T).all()


@on_cuda
def test_jax(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    y = fw.evaluate(SLOW, jnp.arange(1000.0), 200_000)
    assert y.device == "cuda:0"
    assert_array_equal(jnp.from_dlpack(y), np.arange(1000) + 200_000)
