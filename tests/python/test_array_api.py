import flopwise as fw
import flopwise.numpy as xp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

POINTS = np.random.default_rng(6).random((40, 3))


@pytest.fixture
def points(device):
    if device.startswith(("gles", "metal")):
        pytest.skip("it has no float64")
    return xp.asarray(POINTS, device=device)


def test_the_namespace_makes_arrays_on_a_device(device):
    a = xp.arange(6, dtype=xp.float32, device=device)
    assert a.__array_namespace__(api_version="2024.12") is xp
    assert (
        xp.__array_api_version__ >= "2024.12" and device in xp.__array_namespace_info__().devices()
    )
    for result in (xp.sum(a), a[0], xp.concat([a, a]), xp.zeros_like(a), xp.sort(a), np.exp(a)):
        assert (type(result), result.device) == (fw.Array, device)
    assert_array_equal(
        xp.matrix_transpose(xp.reshape(a, (2, 3))).to_device("cpu"), [[0, 3], [1, 4], [2, 5]]
    )
    with pytest.raises(ValueError, match="1999"):
        a.__array_namespace__(api_version="1999.12")


def test_asarray_shares_numpys_memory_and_reads_it_in_time():
    own = np.zeros(1 << 21)
    shared = xp.asarray(own)
    before = shared + 1
    own[0] = 5
    assert (float(before[0]), float((shared + 1)[0])) == (1, 6)


def test_what_numpy_is_given_is_read_before_it_changes():
    a = xp.zeros(1 << 21)
    before = a + 1
    np.asarray(a)[0] = 5
    assert (float(before[0]), float(a[0])) == (1, 5)


def test_scipy_computes_on_them(points):
    scipy = pytest.importorskip("scipy")
    for function in (scipy.special.logsumexp, scipy.stats.zscore, scipy.cluster.vq.whiten):
        result = function(points)
        assert (type(result), result.device) == (fw.Array, points.device)
        assert_allclose(result.numpy(), function(POINTS), rtol=1e-12)


def test_scikit_learn_fits_on_them(points):
    sklearn = pytest.importorskip("sklearn")
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    labels = (POINTS[:, 0] > POINTS[:, 1]).astype(int)
    expected = LinearDiscriminantAnalysis().fit(POINTS, labels).predict_proba(POINTS)
    with sklearn.config_context(array_api_dispatch=True):
        fitted = LinearDiscriminantAnalysis().fit(points, xp.asarray(labels, device=points.device))
        result = fitted.predict_proba(points)
    assert (type(result), result.device) == (fw.Array, points.device)
    assert_allclose(result.numpy(), expected, atol=1e-10)
