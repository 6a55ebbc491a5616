"""Unless they are interrupted, these calls take hours or never end."""

import os
import signal
import subprocess
import sys
import threading

import flopwise as fw
import numpy as np
import pytest
from numpy.testing import assert_allclose

SPIN = "float f(float x, int n) { for (int i = 0; i < n; i++) x = sin(x) + 1.0; return x; }"
ENDLESS = "float f(float x) { while (x > 0) x = 0.5 * x + 1; return x; }"
JOIN_FOR_EVER = "float f(float a, float b) { while (a > 0) a = 0.5 * a + 1; return a + b; }"
WIDE = np.broadcast_to(np.float32(1), (256, 1 << 30))

LONG_CALLS = {
    "endless": lambda: fw.evaluate(ENDLESS, 1.0, device="cpu"),
    "few elements": lambda: fw.evaluate(SPIN, np.zeros(1000), 10**9, device="cpu"),
    "reduction": lambda: fw.evaluate("sum(sin(x))", WIDE, device="cpu"),
    "scan whose first stretch never ends": lambda: fw.scan(
        fw.kernel(JOIN_FOR_EVER, "cpu"), np.float32([1] + [0] * 200_000)
    ),
    "product": lambda: fw.matmul(WIDE, WIDE.T, "cpu", "tiled"),
    "product in the language": lambda: fw.matmul(WIDE, WIDE.T, "cpu", "naive"),
    "check": lambda: fw.check(fw.kernel(SPIN, "cpu"), np.zeros(256), 10**5),
}


def press_ctrl_c_soon():
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()


@pytest.mark.parametrize("name", LONG_CALLS)
def test_other_threads_run_and_ctrl_c_ends_a_long_call(name):
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c_soon()
        LONG_CALLS[name]()
    assert fw.evaluate(SPIN, np.zeros(1000), 1, device="cpu").sum() == 1000
    assert fw.matmul(WIDE[:, :9], WIDE[:, :9].T, "cpu", "tiled")[5, 7] == 9


def test_a_blas_gets_a_large_product_in_pieces():
    code = """
import signal, flopwise as fw, numpy as np
random = np.random.default_rng(1)
a, b, c = (random.integers(-3, 4, shape) * 1.0 for shape in [(900, 7000), (7000, 800), (900, 800)])
probe = random.integers(-3, 4, 800)
expected = 2 * a @ (b @ probe) + 3 * c @ probe
try:
    fw.matmul(np.asfortranarray(a), b, "cpu", "vendor", alpha=2, beta=3, out=c)
except fw.DeviceError:
    raise SystemExit(77)
assert (c @ probe == expected).all()

a, b, c = np.ones((4096, 8192)), np.ones((8192, 4096)), np.zeros((4096, 4096))
signal.signal(signal.SIGALRM, lambda *_: c[0, 0] and signal.default_int_handler(0, None))
signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
try:
    fw.matmul(a, b, "cpu", "vendor", out=c)
except KeyboardInterrupt:
    signal.setitimer(signal.ITIMER_REAL, 0)
assert c[0, 0] > 0 and c[-1, -1] == 0
"""
    ran = subprocess.run([sys.executable, "-c", code], env=os.environ | {"FLOPWISE_THREADS": "1"})
    if ran.returncode == 77:
        pytest.skip("there is no BLAS")
    assert ran.returncode == 0


def test_a_handler_that_does_not_raise_lets_the_call_finish():
    x, seen = np.linspace(0, 1, 64, dtype=np.float32), []
    previous = signal.signal(signal.SIGALRM, lambda *_: seen.append(np.sin(x).sum()))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        y = fw.evaluate(SPIN, x, 3_000_000, device="cpu")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert seen
    assert_allclose(y, np.sin(y) + 1, rtol=1e-6)


@pytest.mark.parametrize(
    "call",
    [
        f"fw.evaluate({ENDLESS!r}, np.ones(1000), device='cpu')",
        "fw.evaluate('x + 1', np.ones(1000), device='cpu')",
        "fw.evaluate(f'sin(x) + {next(numbers)}', np.ones(1000), device='cpu')",
        "fw.evaluate('x + 1', np.ones(100_000, '>f8'), device='cpu')",
        "fw.evaluate('x + 1', Slow(), device='cpu')",
        "fw.matmul(np.ones((1000, 1000)), np.ones((1000, 1000)), 'cpu')",
    ],
    ids=["endless", "short", "compiling", "copying", "converting", "product"],
)
def test_exit_while_daemon_threads_are_in_calls(call):
    code = f"""
import itertools, threading, time, flopwise as fw, numpy as np
numbers = itertools.count()

class Slow:
    def __array__(self, dtype=None, copy=None):
        time.sleep(0.001)
        return np.ones(3)

class Lingers:
    def __del__(self, sleep=time.sleep):
        sleep(0.05)

def work():
    while True:
        {call}

lingers = Lingers()
fw.evaluate("x", 1.0, device="cpu")
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.3)
"""
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=120)
    assert (ran.returncode, ran.stderr) == (0, b"")
