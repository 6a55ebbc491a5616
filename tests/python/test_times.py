"""datetime64 and timedelta64, beside NumPy."""

import datetime
import re

import flopwise as fw
import numpy as np
import pandas
import pytest
from numpy.testing import assert_array_equal

INPUTS = {
    "t": np.array(
        ["2024-02-29T12:00:00.000000001", "NaT", "1969-12-31", "2031-01-01", "2024-03-01"], "M8[ns]"
    ),
    "day": np.array(["2024-03-01", "2000-01-01", "NaT", "1950-06-15", "2024-03-01"], "M8[D]"),
    "d": np.array([7, -7, 0, "NaT", 90], "m8[s]"),
    "e": np.array([2, 2, 0, 1, -4], ">m8[15m]"),
    "n": np.int16([2, 2, 0, 3, -4]),
    "x": np.array([0.5, -1.3, np.nan, 2, 0]),
    "start": np.datetime64("2024-01-01T00:00"),
}


EXPRESSIONS = """t - day; t + d; e + day; day - n; d - e; d + 1; t - start; t; -d; abs(d)
    d * n; x * d
    d / n; d // n; d / x; d / e; d // e; d % e; t < day; t >= day; t == t; t != day; d > 0
    isnat(t); where(x > 0, t, day); minimum(t, day); maximum(d, e); fmax(t, day)
    clip(e, d, d); (t - start) / np.timedelta64(1, 'h'); t[1:] - t[:-1]; day[n]; np.max(t)
    np.min(day); np.max(t[2:]); argmax(t); argmin(day); sum(d); sum(e); mean(e)
    mean(d[:3] - 1)"""


@pytest.mark.parametrize("text", re.split(r"; |\n +", EXPRESSIONS))
def test_arithmetic_is_numpys(text):
    kernel = fw.kernel(text)
    with np.errstate(all="ignore"):
        expected = eval(text, vars(np) | INPUTS | {"np": np})
    assert_array_equal(kernel(*map(INPUTS.get, kernel.inputs)), expected, strict=True)


@pytest.mark.parametrize(
    "text",
    [
        "t + t",
        "d - t",
        "t * 2",
        "d * d",
        "sqrt(d)",
        "t + x",
        "t < d",
        "mean(t)",
        "float64(t)",
        "where(x > 0, t, x)",
    ],
)
def test_what_numpy_refuses_is_refused(text):
    kernel = fw.kernel(text)
    with pytest.raises(fw.KernelError, match=r"does not take .*(datetime|timedelta)64"):
        kernel(*map(INPUTS.get, kernel.inputs))


def test_nothing_wraps_or_is_taken_in_another_unit():
    far = np.array(["2500-01-01"], "M8[D]")
    with pytest.raises(fw.RunError, match="overflows"):
        fw.evaluate("t - far", INPUTS["t"], far)
    with pytest.raises(fw.KernelError, match="whole number of the other"):
        fw.evaluate("a - b", far, far.astype("M8[M]"))
    with pytest.raises(fw.ArgumentError, match=r"is datetime64\[D\], so its array must be too"):
        fw.evaluate("a", far, out=far.astype("M8[s]"))


def test_pythons_and_pandas_times_are_taken():
    t = INPUTS["t"]
    assert_array_equal(
        fw.evaluate("t - a + b", t, datetime.date(2024, 1, 1), datetime.timedelta(hours=1)),
        t - INPUTS["start"] + np.timedelta64(1, "h"),
    )
    series = pandas.Series(t)
    pandas.testing.assert_series_equal(
        fw.evaluate("t - a", series, series[0]), series - series[0], check_names=False
    )
    for zoned in (series.dt.tz_localize("Asia/Tokyo"), series[0].tz_localize("Asia/Tokyo")):
        with pytest.raises(fw.ArgumentError, match="zone"):
            fw.evaluate("t", zoned)


def test_python_kernels_and_structs_have_them():
    grace, cutoff = np.timedelta64(5, "s"), np.datetime64("2024-03-01")

    @fw.kernel
    def due(event, delay):
        when = event.when
        if when < cutoff and delay > grace:
            when = when + delay
        return when

    events = np.rec.fromarrays([INPUTS["t"], INPUTS["n"]], names="when,id")
    assert_array_equal(due(events, INPUTS["d"]), list(map(due.__wrapped__, events, INPUTS["d"])))
