import os
import pickle
import queue
import subprocess
import sys

import flopwise as fw
import numpy as np
import pytest
from numpy.testing import assert_array_equal

LOOKUP = "float f(int i, const float t[]) { return t[i]; }"


def test_inputs_by_position_or_name(device):
    k = fw.kernel("s = a*k + b; big = s > 12", device)
    a, b = np.float32([1, 2]), np.uint8([10, 20])
    for s, big in (k(a, 2, b), k(a, b, k=np.float32(2)), k(b=b, a=a, k=2)):
        assert_array_equal(s, np.float32([12, 24]), strict=True)
        assert_array_equal(big, np.array([False, True]), strict=True)
    assert (k.inputs, k.outputs) == (["a", "k", "b"], ["s", "big"])


def test_an_argument_may_call_a_kernel_as_it_is_converted():
    add = fw.kernel("a + b", "cpu")

    class Doubled:
        def __array__(self, dtype=None, copy=None):
            return add([1, 2], [1, 2])

    for _ in range(3):
        assert_array_equal(add([10, 20], Doubled()), [12, 24])


def test_lists_numbers_types_and_shapes():
    assert_array_equal(fw.evaluate("x / 2", x=[1, 2]), np.array([0.5, 1]), strict=True)
    assert fw.evaluate("x / 2", [1], dtype=np.float32).dtype == np.float32
    assert type(fw.evaluate("sum(x)", x=np.float32([1, 2]))) is np.float32
    assert fw.evaluate("x + 1", 2**70) == 2.0**70
    assert fw.evaluate("ulong f(ulong x) { return x; }", 2**64 - 1) == 2**64 - 1
    assert_array_equal(fw.evaluate("index(1)", shape=(2, 2)), [[0, 1], [0, 1]])
    assert_array_equal(fw.evaluate("shape + 1", shape=[1]), [2])
    assert fw.evaluate("x", np.empty((0, 3))).shape == (0, 3)


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a.T,
        lambda a: a[::-1, ::2],
        lambda a: a.astype(">f4"),
        lambda a: np.zeros(a.shape, [("pad", "u1"), ("x", "f4")])["x"],
        lambda a: np.zeros(a.shape, np.longlong),
    ],
)
def test_any_layout_is_read_and_written(view):
    x, y = view(np.zeros((4, 6), np.float32)), view(np.zeros((4, 6), np.float32))
    x[...] = np.arange(x.size).reshape(x.shape)
    assert fw.evaluate("2 * x", x, out=y) is y
    assert_array_equal(y, 2 * x)
    kind = "float" if y.dtype.kind == "f" else "long"
    assert fw.evaluate(f"void f(inout {kind} x) {{ x -= 1; }}", y) is y
    assert_array_equal(y, 2 * x - 1)


def test_an_input_is_used_where_it_is():
    huge = np.broadcast_to(np.float32(3), (1 << 14, 1 << 14))
    assert fw.evaluate("max(x)", huge, device="cpu") == 3
    code = f"""import flopwise as fw, numpy as np
fw.evaluate("max(x)", np.broadcast_to(np.float32(3), {huge.shape}), device="cpu")
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""
    if sys.platform == "linux":
        assert int(subprocess.check_output([sys.executable, "-c", code])) * 1024 < huge.nbytes / 2


def test_out_with_several_outputs_and_an_inout():
    k = fw.kernel("float f(out int n, inout float x) { n = 7; x *= 2; return x + 1; }")
    x, result, n = np.float32([1]), np.zeros(1), np.zeros(1, np.int8)
    returned = k(x, out=(result, n))
    assert [id(array) for array in returned] == [id(result), id(n), id(x)]
    assert (result, n, x) == (3, 7, 2)
    assert k(x)[2] is x
    assert fw.evaluate("x = x + 1", x=x) == x + 1


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: fw.kernel("y = x +"), fw.KernelError, "\\^"),
        (lambda: fw.kernel("x", "abacus"), fw.ArgumentError, "unknown device"),
        (lambda: fw.kernel("x", precision="exact"), fw.ArgumentError, "unknown precision"),
        (lambda: fw.kernel("x", dtype="real"), fw.ArgumentError, "unknown dtype"),
        (lambda: fw.evaluate("a + b", 1, out=np.zeros(1)), fw.ArgumentError, "'b' is missing"),
        (lambda: fw.evaluate("a", 1, 2, out=np.zeros(1)), fw.ArgumentError, "too many"),
        (lambda: fw.evaluate("a", b=1), fw.ArgumentError, "no input 'b'"),
        (lambda: fw.evaluate("a", 1, out=[0]), fw.ArgumentError, "must be an array"),
        (lambda: fw.evaluate("a", 1, out=()), fw.ArgumentError, "needs 1"),
        (lambda: fw.evaluate("a", 1, out=np.broadcast_to(0.0, 1)), fw.ArgumentError, "const"),
        (lambda: fw.evaluate("a", ["x"]), fw.ArgumentError, "<U1"),
        (lambda: fw.evaluate("a", None), fw.ArgumentError, "object"),
        (lambda: fw.evaluate("a", np.ma.array([1])), fw.ArgumentError, "mask"),
        (lambda: fw.evaluate("2 * precision", precision=3), fw.ArgumentError, "by position"),
        (lambda: fw.evaluate("2 * device", device=np.ones(2)), fw.ArgumentError, "by position"),
        (lambda: fw.evaluate("2 * dtype", dtype=[1.5]), fw.ArgumentError, "by position"),
        (lambda: fw.evaluate("2 * dtype", dtype=np.float32(2)), fw.ArgumentError, "by position"),
        (lambda: fw.check(fw.kernel("2 * samples"), samples=3), fw.ArgumentError, "by position"),
        (lambda: fw.check(fw.kernel("2 * against"), against=[3]), fw.ArgumentError, "by position"),
        (lambda: fw.check(fw.kernel("x"), 1, samples=0.5), fw.ArgumentError, "whole number"),
        (lambda: fw.evaluate("x", 1, precision=[3]), fw.ArgumentError, "precision= takes a string"),
        (lambda: fw.kernel("x", device=0), fw.ArgumentError, "device= takes a string"),
        (lambda: fw.evaluate("a", 1, shape="3"), fw.ArgumentError, "a shape is"),
        (lambda: fw.evaluate(LOOKUP, [2], [1.0]), fw.RunError, "'t'"),
        (lambda: fw.evaluate("float f(int i) { float t[2]; return t[i]; }", 2), fw.RunError, "'t'"),
        (lambda: fw.matmul(np.ones((2, 3)), np.ones((2, 3))), fw.ArgumentError, r"\(2, 3\)"),
        (lambda: fw.matmul([[1]], [[1]], method="magic"), fw.ArgumentError, "unknown method"),
    ],
)
def test_errors(call, error, cause):
    with pytest.raises(error, match=cause) as raised:
        call()
    assert isinstance(raised.value, fw.Error)


def test_an_input_may_have_an_options_name():
    assert fw.evaluate("2 * precision", 3.0, precision="fast") == 6
    assert fw.kernel("2 * precision")(precision=3.0) == 6
    assert fw.check(fw.kernel("2 * samples"), 3.0, samples=1).max_ulp == 0


def test_device_arrays_in_give_device_arrays_out(device):
    a = fw.array(np.arange(6, dtype=np.float32).reshape(2, 3), device)
    b = fw.evaluate("x + 1", a.T[::-1, 1:])
    assert (type(b), b.device, b.shape, b.dtype) == (fw.Array, device, (3, 1), np.float32)
    assert_array_equal(b.reshape(3), [6, 5, 4])
    assert float(fw.evaluate("sum(x)", b)) == 15
    assert not fw.evaluate("max(x) > 6", b)
    for copy in (fw.array(b, device), pickle.loads(pickle.dumps(b))):
        assert copy.device == device
        assert_array_equal(copy.numpy(), [[6], [5], [4]])
    assert_array_equal(fw.matmul(a, a.T).numpy(), [[5, 14], [14, 50]])


def test_events(device):
    k, table = fw.kernel(LOOKUP), fw.array(np.float32([4, 5]), device)
    out, outcomes = fw.empty(1, device=device), queue.Queue()
    for index in (1, 2):
        event = k.launch(index, table, out=out)
        event.then(outcomes.put)
        assert isinstance(outcomes.get(timeout=60), fw.RunError) == (index == 2)
        assert event.poll()
    for read in (event.wait, out.numpy):
        with pytest.raises(fw.RunError):
            read()


def test_shared_arrays(device):
    x = fw.shared(300_000, device=device)
    x[:] = 2
    fw.evaluate("x * x", x, out=x, device=device)
    assert (x == 4).all()


def test_matmul():
    a, b = np.arange(24.0).reshape(2, 3, 4), np.arange(8.0).reshape(2, 4).T
    assert_array_equal(fw.matmul(a, b, method="tiled"), a @ b)
    c = np.ones((2, 3, 2), np.float32)
    assert fw.matmul(a, b, alpha=2, beta=3, out=c) is c
    assert_array_equal(c, 2 * a @ b + 3)


def test_check():
    found = fw.check(fw.kernel("y = sqrt(x + 1) - sqrt(x)"), x=np.float32([3e6, 5e6]))
    assert found.max_ulp == found.outputs["y"]["ulp"]["max"] > 1000
    assert "^" in str(found)


def test_a_native_kernel(device):
    sources = {
        "opencl": "kernel void f(global int* x, int k) { x[get_global_id(0)] *= k; }",
        "cuda": "__global__ void f(int* x, int k) { x[threadIdx.x] *= k; }",
    }
    if device.partition(":")[0] not in sources:
        pytest.skip("this test has no source for it")
    x = fw.array(np.int32([1, 2]), device)
    kernel = fw.NativeKernel(sources[device.partition(":")[0]], "f", device)
    kernel.launch(1, (2,), [x], np.int32(7)).wait()
    assert_array_equal(x, [7, 14])


def test_a_kernel_pickles_and_comes_from_a_file(tmp_path):
    path = tmp_path / "two.fw"
    path.write_text("float f(float x) { return 2*x; } float g(float x) { return 3*x; }")
    assert pickle.loads(pickle.dumps(fw.kernel(path, entry="f")))(4) == 8


def test_a_pickle_from_the_first_release_opens():
    stored = b"cflopwise\n_compiled\n(Vy = 2*x\nVauto\nVprecise\nNV\nVauto\nVkernel\ntR."
    assert pickle.loads(stored)(4) == 8
    with_options = (
        b"\x80\x04\x95]\x00\x00\x00\x00\x00\x00\x00\x8c\x08flopwise\x94\x8c\t_compiled\x94\x93\x94"
        b"(\x8c\x07y = 2*x\x94\x8c\x03cpu\x94\x8c\x04fast\x94\x8c\x05numpy\x94\x8c\x07fl"
        b"oat32\x94\x93\x94\x8c\x00\x94\x8c\x04auto\x94\x8c\x06kernel\x94t\x94R\x94."
    )
    assert_array_equal(pickle.loads(with_options)([4.0]), np.float32([8]), strict=True)


def test_a_warning_is_pythons_own(tmp_path):
    with pytest.warns(RuntimeWarning, match="needs WebGPU"):
        fw.kernel("void f(int i, inout int t[]) { t[i] += 1; }").export("web", tmp_path, name="k")


@pytest.mark.parametrize("call", ["evaluate('1 + x', 1)", "jit(np.sqrt)(np.ones(10_000_000))"])
def test_without_llvm_the_cpu_says_so(call):
    code = f"import flopwise, numpy as np; flopwise.{call}"
    environment = os.environ | {"FLOPWISE_LLVM": "absent.so", "FLOPWISE_DEVICE": "cpu"}
    ran = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert b"DeviceError: 'cpu' cannot compile: FLOPWISE_LLVM names absent.so" in ran.stderr
