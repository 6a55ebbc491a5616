"""Runs a function in NumPy and in flopwise, on copies, and compares all that can be seen."""

import copy
import warnings

import flopwise as fw
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def recorded(function, device="cpu"):
    """Nothing is left to NumPy for being small."""
    return lambda *args, **named: fw.jit(function).run(args, named, device, is_eager=True)


def assert_same(got, expected, ulps=0):
    assert type(got) is type(expected)
    if isinstance(expected, list | tuple):
        for one, other in zip(got, expected, strict=True):
            assert_same(one, other, ulps)
    elif not isinstance(expected, np.ndarray | np.generic):
        assert got == expected
    elif ulps and expected.dtype.kind in "fc":
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        allowed = ulps * float(np.finfo(expected.dtype).eps)
        assert_allclose(got, expected, allowed, allowed)
    else:
        assert_array_equal(got, expected, strict=True)


def assert_agrees(function, *args, device="cpu", ulps=0):
    assert_alike(function, copy.deepcopy(args), copy.deepcopy(args), device, ulps)


def assert_alike(function, ours, theirs, device, ulps=0):
    with warnings.catch_warnings(action="ignore"):
        try:
            expected = function(*theirs)
        except Exception as error:
            with pytest.raises(type(error)) as raised:
                recorded(function, device)(*ours)
            assert str(raised.value) == str(error)
        else:
            assert_same(recorded(function, device)(*ours), expected, ulps)
    assert_same(ours, theirs, ulps)
