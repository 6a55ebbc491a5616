import os
import signal
import time

import dask
import dask.array as da
import flopwise as fw
import numpy as np
import pytest
from dask.distributed import Client, LocalCluster, futures_of
from numpy.testing import assert_allclose, assert_array_equal

X = np.random.default_rng(1).integers(-9, 9, (7, 10)).astype(np.float32)
ROW = np.arange(10, dtype=np.float32)


def lazily(x):
    return da.from_array(x, chunks=(3, 4)[-x.ndim :])


def assert_same(text, *inputs, device="auto", **options):
    kernel = fw.kernel(text, device)
    got = kernel(lazily(inputs[0]), *inputs[1:], **options)
    expected = kernel(inputs[0].copy(), *inputs[1:], **options)
    for lazy, eager in zip(
        *(r if isinstance(r, tuple) else [r] for r in (got, expected)), strict=True
    ):
        assert (type(lazy), lazy.dtype, lazy.shape) == (da.Array, eager.dtype, eager.shape)
        computed = lazy.compute(scheduler="sync")
        assert computed.dtype == eager.dtype
        assert_allclose(computed, eager, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(
    "text",
    [
        "y = 2*x; positive = x > 0; byte = uint8(x)",
        "x + index() + 100*index(0) + 1000*index(-1) + size(1) / size()",
        "x + random_uniform(3, 0) + random_normal(3, 1)",
        "sum(x)",
        "a = mean(x, axis=0); b = std(x, axis=1, ddof=1); c = sum(x > 0); d = min(x); e = x",
        "_e = exp(x - max(x, axis=-1, keepdims=True)); p = _e / sum(_e, axis=-1, keepdims=True)",
        "x - mean(x, axis=0)",
        "a = argmax(x); b = argmin(x, axis=0); c = argmax(x, axis=1, keepdims=True)",
        "sum(x * index() * random_uniform(1, 2), axis=1)",
        "max(sum(x, axis=0))",
        "void f(inout float x, out(sum) vec2 t, out(max) int m) {"
        "x += 1; t = vec2(x, 1); m = index(); }",
        "vec3 f(float row[10]) { return vec3(row[0], row[9], index()); }",
    ],
)
def test_blocks_give_what_the_whole_does(text):
    assert_same(text, X)


def test_each_device(device):
    assert_same("s = x + index() + random_uniform(1, 1); t = max(x, axis=0)", X, device=device)


def test_other_inputs():
    assert_same("k * x + row + column", X.T.copy().T, 2, ROW, X[:, :1])
    assert_same("float f(int i, const float t[]) { return t[abs(i)]; }", X.astype("i4"), ROW)
    assert_same("float f(int i, float r[100]) { return r[i + 9]; }", ROW.astype("i4"), np.ones(100))
    assert_same("x + index()", ROW, shape=(3, 10))
    assert_same("a = argmax(x); b = max(x)", np.where(X == 5, np.nan, X))
    assert_same("sum(x)", X[:0])
    differently = fw.evaluate("a + b", b=lazily(X), a=da.from_array(X, chunks=((0, 7), (9, 1))))
    assert_array_equal(differently, 2 * X)


def test_a_block_is_not_changed():
    x = lazily(X).persist()
    fw.evaluate("void f(inout float x) { x += 1; }", x).compute()
    assert_array_equal(x, X)


def test_nothing_is_computed_until_it_is_asked_for():
    def fail():
        raise AssertionError

    x = da.from_delayed(dask.delayed(fail)(), (1 << 40,), "f4")
    assert fw.evaluate("x - mean(x)", x).shape == x.shape


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: fw.evaluate("a + b", x), "'b' is missing"),
        (lambda x: fw.evaluate("a + b", x, np.ones(3)), "do not broadcast"),
        (lambda x: fw.evaluate("a", x, out=X), "lazy"),
        (lambda x: fw.evaluate("a", x[x > 0]), "compute_chunk_sizes"),
        (lambda x: fw.evaluate("void f(float x, inout float t[]) { t[0] = x; }", x, ROW), "'t'"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(fw.ArgumentError, match=cause):
        call(lazily(X))


def test_a_cluster_that_loses_a_worker(tmp_path):
    text = "_y = x + random_uniform(5, 0); d = _y - mean(_y); last = argmax(index() + 0*x)"
    x = np.arange(4000.0)
    gate = tmp_path / "open"

    def held_back(block):
        while block[0] >= 2000 and not gate.exists():
            time.sleep(0.02)
        return block

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        lazy = da.arange(4000.0, chunks=250).map_blocks(held_back, dtype=float)
        results = dask.persist(*fw.evaluate(text, lazy))
        deadline = time.monotonic() + 60
        while not (busy := [worker for worker, keys in client.has_what().items() if keys]):
            assert time.monotonic() < deadline
        os.kill(client.run(os.getpid)[busy[0]], signal.SIGKILL)
        assert not all(future.done() for future in futures_of(results))
        gate.touch()
        d, last = dask.compute(*results)
    assert_allclose(d, fw.evaluate(text, x)[0], rtol=0, atol=1e-9)
    assert last == 3999
