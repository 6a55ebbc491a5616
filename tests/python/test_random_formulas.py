"""Seeded formulas over every type, beside the oracle, in value and in type."""

import collections
import os

import flopwise as fw
import numpy as np
from oracle import DTYPES, LENGTH, Formula

FIRST = int(os.environ.get("FLOPWISE_FIRST_FORMULA", 0))
# Other devices take far longer to compile.
USUAL_COUNTS = {"cpu": 300, "reference": 300, "cuda": 100}


def dtypes_for(backend):
    """Most of a device's formulas should be ones that it can run."""
    if backend == "gles":
        return [dtype for dtype in DTYPES if dtype.itemsize < 8]
    return [dtype for dtype in DTYPES if backend != "metal" or dtype != np.float64]


def outcome_of(formula, device):
    backend = device.partition(":")[0]
    value = formula.value
    has_place = "index()" in formula.text or "size()" in formula.text
    try:
        kernel = fw.kernel(
            formula.text, device, "reproducible" if backend in ("gles", "vulkan") else "precise"
        )
        got = np.asarray(kernel(**formula.inputs, shape=LENGTH if has_place else None))
    except fw.DeviceError as error:
        assert backend in ("gles", "metal") and "has no" in str(error)
        return "refused"
    except fw.RunError as error:
        assert "overflows" in str(error) and np.any(value.overflows)
        return "overflowed"
    assert got.dtype in formula.output_types(backend != "gles")
    expected = np.broadcast_to(value.data, got.shape)
    if not value.is_float:
        assert got.tolist() == expected.tolist()
    elif value.slack:
        with np.errstate(all="ignore"):
            is_near = np.abs(got - expected) <= value.slack * np.spacing(np.abs(expected))
        np.testing.assert_array_equal(np.where(is_near, expected, got), expected)
    else:
        np.testing.assert_array_equal(got, expected)
    return "agreed"


def test_random_formulas_agree_with_the_oracle(device):
    backend = device.partition(":")[0]
    count = int(os.environ.get("FLOPWISE_FORMULAS", USUAL_COUNTS.get(backend, 30)))
    outcomes = collections.Counter()
    for seed in range(FIRST, FIRST + count):
        formula = Formula(seed, dtypes_for(backend))
        try:
            outcomes[outcome_of(formula, device)] += 1
        except Exception as error:
            error.add_note(f"seed {seed}: {formula.text}\n{formula.inputs}")
            raise
    print(device, dict(outcomes))
    assert outcomes["agreed"] > count / 3
