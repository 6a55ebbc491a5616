import json

import numpy as np
import pytest

CANCELS = "y = sqrt(x + 1) - sqrt(x)"


def test_its_figures_are_numpys(flopwise, device):
    x = np.random.default_rng(1).uniform(1e3, 1e4, 500).astype(np.float32)
    np.save("x", x)
    flopwise("run", CANCELS, "x.npy", "-o", "y.npy", "--device", device)
    truth = 1 / (np.sqrt(x.astype(float) + 1) + np.sqrt(x.astype(float)))
    distance = abs(np.load("y.npy") - truth)
    ulps = distance / 2 ** (np.floor(np.log2(truth)) - 23)

    y = json.loads(flopwise("check", CANCELS, "x.npy", "--json", "--device", device))["outputs"][
        "y"
    ]
    for name, errors in {"ulp": ulps, "relative": distance / truth, "absolute": distance}.items():
        expected = {"avg": errors.mean(), "max": errors.max(), "min": errors.min()}
        assert y[name] == pytest.approx(expected, rel=1e-5)
    assert y["worst"]["index"] == [ulps.argmax()]
    assert np.float32(y["worst"]["inputs"]["x"]) == x[ulps.argmax()]
    assert y["cause"]["operation"] == "subtraction"
    assert sum(entry["count"] for entry in y["histogram"]) == 500


def test_it_fails_only_past_max_ulp(flopwise):
    report = flopwise("check", CANCELS, "x=uniform:1e6:1e7:1000")
    assert "this subtraction loses the most" in report and CANCELS in report
    assert flopwise("check", CANCELS, "x=uniform:1e6:1e7:1000", "--max-ulp", 4, status=1) == report
    assert "'y' is off by up to" in flopwise.errors
    flopwise("check", "exp(x)", "x=uniform:-9:9:1000", "--max-ulp", 4)
    assert "--max-ulp" in flopwise.refuses("check", "x", "x=1", "--max-ulp=-1")


def test_a_wrong_infinity_is_the_largest_error(flopwise):
    arguments = ("check", "sqrt(x * x)", "x=[1e30]", "--dtype", "float32", "--json")
    result = json.loads(flopwise(*arguments, "--max-ulp", "1e300", status=1))["outputs"]["result"]
    assert result["ulp"]["max"] > 1e308 and result["worst"]["got"] == "inf"


def test_it_says_when_it_samples(flopwise):
    assert "a sample of 1000 from 50000" in flopwise(
        "check", "x", "x=zeros:5e4", "--samples", "1e3"
    )


def test_reproducible_passes_a_gate_of_zero(flopwise, device):
    options = ("--precision", "reproducible", "--device", device, "--against", "cpu")
    report = flopwise(
        "check", "tan(x) * 1e-38 + x * 1e-39", "x=uniform:-9:9:999", *options, "--max-ulp", 0
    )
    assert "999 identical" in report
