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
def test_pytorchs_tensors_run_on_its_stream_without_a_wait():
    torch = pytest.importorskip("torch")
    add, centre = fw.kernel("x + k"), fw.kernel("x - mean(x)")
    ours = fw.array(np.ones(1 << 20, np.float32), "cuda")
    for stream in (torch.cuda.default_stream(), torch.cuda.Stream(), torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            # The first turn compiles, and loading a kernel waits for the GPU.
            for turn in range(2):
                x, square = torch.zeros(1 << 20, device="cuda"), torch.ones(64, 64, device="cuda")
                product = torch.empty_like(square)
                torch.cuda._sleep(500_000_000 * turn)
                x += 1
                square += 1
                add(x, ours, out=x)
                made, centred = add(x[::2], 3), centre(x)
                fw.matmul(square, square.T, out=product)
                assert turn == 0 or not stream.query()
                assert (x == 2).all() and (product == 256).all()
                assert (made.numpy() == 5).all() and (centred.numpy() == 0).all()


@on_cuda
def test_a_failure_on_pytorchs_stream_is_raised_by_that_call_alone():
    torch = pytest.importorskip("torch")
    t, y = torch.arange(4.0, device="cuda"), torch.zeros(1, device="cuda")
    with pytest.raises(fw.RunError, match="out of range"):
        fw.evaluate("t[i]", t, torch.tensor([4], device="cuda"), out=y)
    assert fw.evaluate("t[i]", t, torch.tensor([3], device="cuda"), out=y).item() == 3
    with pytest.raises((BufferError, RuntimeError), match="require"):
        fw.evaluate("2 * t", t.requires_grad_())


@on_cuda
def test_cupys_arrays_run_on_its_stream_without_a_wait():
    cupy = pytest.importorskip("cupy")
    slow = fw.kernel(SLOW)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        for steps in (1, 16_000_000):
            x = cupy.zeros((2, 8), "f4")
            slow(x.T, steps, out=x.T)
            assert steps == 1 or not stream.done
            assert (x == steps).all()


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
