import gc
import importlib
import pickle
import signal
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path
from typing import NamedTuple

import flopwise as fw
import numpy as np
import pytest
from beside_numpy import assert_agrees, recorded
from flopwise import _jit
from numpy.testing import assert_array_equal

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
CORPUS = importlib.import_module("programs").CORPUS
agreement = importlib.import_module("programs.agreement")

LARGE = 1 << 21
SHARED = np.zeros(LARGE)


@fw.jit
def relax(a, b, steps):
    """Smooths them."""
    for _ in range(steps):
        b[1:-1] = 0.5 * (a[:-2] + a[2:])
        a[1:-1] = 0.5 * (b[:-2] + b[2:])
    return np.abs(a - b).max()


def drawn(*shape):
    return np.random.default_rng(4).random(shape, np.float32)


@pytest.mark.parametrize("name", CORPUS)
def test_the_corpus_agrees_with_numpy(name):
    program = CORPUS[name]
    inputs = [min(x, 12) if isinstance(x, int) else x for x in program.inputs(12)]
    expected = agreement.outcome(agreement.Entrant(program.function), inputs)
    got = agreement.outcome(agreement.Entrant(recorded(program.function)), inputs)
    agreement.require_agreement(got, expected)


def test_an_update_through_a_mask_selects_nothing(device):
    def grow(z, c):
        is_inside = np.abs(z) < 0.8
        z[is_inside] = z[is_inside] ** 2 + c[is_inside]
        z[is_inside] *= 2

    def refill(z, values):
        z[np.abs(z) >= 0] = values

    if device.startswith("gles"):
        pytest.skip("the device cannot scatter")
    z, c = drawn(2, 50, 200).view(np.complex64)
    for function, other, most_launches in ((grow, c, 8), (refill, c.ravel(), 12)):
        report = fw.jit(function, device=device).explain(z, other)
        assert report.fallbacks == []
        assert report.launches <= most_launches
        got, expected = z.copy(), z.copy()
        recorded(function, device)(got, other)
        function(expected, other)
        np.testing.assert_allclose(got, expected, 1e-5)


def test_updates_of_an_array_that_nobody_else_sees_fuse():
    def total_of(x):
        total = x[0] * x[0]
        for row in range(1, 4):
            total += x[row] * x[row]
        return total

    x = drawn(4, 5000)
    assert fw.jit(total_of, device="cpu").explain(x).launches == 1
    assert_array_equal(recorded(total_of)(x), total_of(x))


def test_a_statement_is_one_launch_and_the_callers_arrays_change(device):
    a, b = drawn(2, 5000)
    report = fw.jit(relax, device=device).explain(a, b, steps=4)
    assert_array_equal([a, b], drawn(2, 5000))
    assert report.fallbacks == [] and 9 <= report.launches <= (40 if "gles" in device else 11)
    assert "b[1:-1] = 0.5 * (a[:-2] + a[2:])" in str(report)
    expected = drawn(2, 5000)
    found = fw.jit(relax, device=device)(a, b, 4)
    assert (type(found), found) == (np.float32, relax.function(*expected, 4))
    assert_array_equal([a, b], expected)


def test_explain_names_what_numpy_ran():
    program = fw.jit(lambda a: np.linalg.eigh(a @ a.T)[0] * 2)
    assert program.explain(drawn(6, 6)).fallbacks == ["linalg.eigh"]


def test_flopwises_arrays_stay_on_their_device(device):
    a = fw.array(drawn(9), device)
    result = fw.jit(lambda a: a + np.ones(9, "f"))(a)
    assert (type(result), result.device) == (fw.Array, device)
    assert_array_equal(result.numpy(), drawn(9) + 1)


def made_by_a_helper():
    return np.zeros(3)


def test_np_is_flopwises_only_within_the_call_and_on_its_thread():
    seen = []

    def program():
        other = threading.Thread(target=lambda: seen.append(type(made_by_a_helper())))
        other.start()
        other.join()
        seen.append(type(made_by_a_helper()))
        return isinstance(made_by_a_helper(), np.ndarray), made_by_a_helper()

    is_array, made = fw.jit(program)()
    assert seen == [np.ndarray, fw.Array] and is_array and type(made) is np.ndarray
    assert np is sys.modules["numpy"]


def test_an_argument_may_change_by_another_name():
    def program(a):
        before = a + 1
        SHARED[0] += 5
        return before, a + 1

    before, after = fw.jit(program)(SHARED[:])
    assert after[0] - before[0] == 5


def test_what_is_kept_for_later_has_the_values_of_its_time():
    kept = {}
    a = drawn(LARGE)
    fw.jit(lambda a: kept.update(twice=a * 2, view=a[:3]))(a)
    a[:] = 7
    assert_array_equal(kept["twice"], drawn(LARGE) * 2)
    assert_array_equal(kept["view"] + 1, [8, 8, 8])


class State(NamedTuple):
    u: np.ndarray
    count: int


class Model:
    def __init__(self):
        self.u = drawn(LARGE)

    @fw.jit
    def step(self, state, log):
        self.u = np.sqrt(self.u) + state.u
        log.append({"copy": state.u.copy()})
        return State(state.u, 1)


def test_results_and_containers_get_numpys_arrays():
    model, state, log = Model(), State(drawn(LARGE), 0), []
    result = model.step(state, log)
    assert type(result) is State and result.u is state.u
    assert type(model.u) is type(log[0]["copy"]) is np.ndarray
    assert_array_equal(model.u, np.sqrt(state.u) + state.u)
    assert model.step.explain(state, []).launches > 0


def test_generators_keep_their_streams_and_shuffle_in_place(device):
    def program(a, rng):
        rng.shuffle(a)
        return a + rng.random(a.shape, "f") + np.random.default_rng(1).random(3, "f")

    ours, theirs = np.random.default_rng(5), np.random.default_rng(5)
    assert_array_equal(recorded(program, device)(drawn(6, 3), ours), program(drawn(6, 3), theirs))
    assert ours.random() == theirs.random()


def test_a_shuffle_that_would_repeat_rows_is_refused():
    text = "import flopwise.numpy as xp, numpy; numpy.random.RandomState().shuffle(xp.eye(3))"
    ended = subprocess.run([sys.executable, "-c", text], capture_output=True, text=True)
    assert ended.returncode == 1 and "you are shuffling" in ended.stderr


def test_after_an_error_the_arrays_are_as_numpy_leaves_them(device):
    def program(a, b):
        a += 1
        b += a

    b = drawn(9)
    b.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        recorded(program, device)(a := drawn(9), b)
    assert_array_equal(a, drawn(9) + 1)
    assert np is sys.modules["numpy"]


def test_ctrl_c_ends_a_program_and_the_next_one_runs():
    a, b = drawn(2, LARGE)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        relax(a, b, 10**9)
    assert np.isfinite(a).all()
    assert_agrees(relax.function, a, b, 2)


def test_a_long_loop_keeps_no_growing_graph():
    def program(x, steps):
        for _ in range(steps):
            x = 0.5 * x + 1
        return x

    report = fw.jit(program).explain(drawn(100), 3000)
    assert report.launches > 100 and str(report).count(" x: ") <= 4
    tracemalloc.start()
    recorded(program)(drawn(100), 20_000)
    gc.collect()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000


def test_threads_share_a_program():
    results = [drawn(2, 300_000) for _ in range(3)]
    threads = [threading.Thread(target=relax, args=(*own, 20)) for own in results]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    relax.function(*(expected := drawn(2, 300_000)), 20)
    assert_array_equal(results, [expected] * 3)
    assert np is sys.modules["numpy"]


def test_kernels_see_what_was_recorded_and_is_waiting():
    triple = fw.kernel("y = 3*x")

    def program(a):
        before = a + 1
        triple(a * 2, out=a)
        return before

    assert_array_equal(recorded(program)(a := drawn(LARGE)), drawn(LARGE) + 1)
    assert_array_equal(a, drawn(LARGE) * 2 * 3)


def test_auto_tries_the_gpu_once_that_could_pay_and_keeps_the_faster(monkeypatch):
    monkeypatch.setattr(_jit, "best_gpu", lambda: "gpu")

    def places(size, **seconds):
        placement, found = _jit.Placement(size), []
        for _ in range(6):
            found.append(placement.choose())
            placement.note(found[-1], seconds[found[-1]])
        return " ".join(found)

    assert places(8, cpu=0.01, gpu=0.001) == "cpu cpu cpu cpu cpu cpu"
    assert places(8, cpu=0.2, gpu=0.1) == "cpu cpu gpu gpu gpu gpu"
    assert places(8, cpu=0.2, gpu=0.5) == "cpu cpu gpu gpu cpu cpu"
    assert places(1 << 30, cpu=0.2, gpu=0.1) == "gpu gpu cpu cpu gpu gpu"


def test_a_program_of_small_arrays_comes_to_be_called_as_it_is():
    program = fw.jit(lambda a: type(a + 1).__name__)
    assert [program(drawn(5)) for _ in range(5)] == ["Array"] * 3 + ["ndarray"] * 2
    assert program(drawn(5000)) == program(drawn(5)) == "Array"


def test_a_helper_under_jit_does_not_hide_that_an_argument_is_ones_own():
    report = fw.jit(lambda a: relax(a, a * 2, 1)).explain(drawn(50_000))
    assert report.launches <= 5 and report.fallbacks == []


def test_check_finds_a_cancellation_and_changes_nothing():
    x = drawn(100)
    assert fw.check(fw.jit(lambda x: np.sqrt(x)), x).max_ulp <= 0.5
    assert fw.check(fw.jit(lambda x: (x + 1000) - 1000), x).max_ulp > 100
    report = fw.check(relax, x, x[::-1].copy(), 2, against="reference")
    assert report.max_ulp == 0 and list(report.outputs) == ["result", "a", "b"]
    assert_array_equal(x, drawn(100))


def test_bench_times_it_beside_numpy():
    report = fw.bench(relax, *drawn(2, 100), 2, devices=["cpu"])
    assert list(report.figures["seconds"]) == ["numpy", "cpu"] and "1.00x" in report.text


def test_it_passes_for_its_function():
    assert (relax.__name__, relax.__doc__) == ("relax", "Smooths them.")
    assert pickle.loads(pickle.dumps(relax)) is relax
    with pytest.raises(fw.ArgumentError, match="precision="):
        fw.jit(relax, precision="quick")
    with pytest.raises(fw.Error, match="nowhere"):
        fw.jit(relax, device="nowhere")(drawn(3), drawn(3), 1)


def test_one_float_of_a_gpus_array_is_a_copy_that_stays_there(device):
    def scale(weights, x):
        first = weights[0]
        weights[0] = 7
        return first * x + weights[1]

    weights, x = (fw.array(np.float32([2, 3]), device) for _ in range(2))
    assert fw.jit(scale, device=device)(weights, x).numpy().tolist() == [7, 9]
    assert weights.numpy().tolist() == [7, 3]


def test_mirrors_that_share_memory_in_turn_keep_their_own_values(device):
    kept = [fw.array(np.arange(6.0, dtype="f") + i, device) for i in range(20)]
    for i, array in enumerate(kept):
        assert (array * 2)[1:].numpy()[0] == 2 * i + 2
        assert array[::2].tolist() == [i, i + 2, i + 4]
