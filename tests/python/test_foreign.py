"""What other libraries' objects carry besides their numbers is never dropped."""

import array
import collections
import subprocess
import sys

import dask
import dask.array as da
import flopwise as fw
import numpy as np
import pint
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

METRES = pint.UnitRegistry().Quantity(np.ones(2), "m")
MASKED = np.ma.array([1.0, 2.0], mask=[False, True])


class Quantity(np.ndarray):
    """Astropy's and unyt's derive from ndarray."""

    unit = object()


class Stored:
    """Like a netCDF variable."""

    units = "m"

    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (METRES, "pint.Quantity would lose its units"),
        (METRES[0], "units"),
        ([METRES[0], 1.0], "units"),
        (np.ones(2).view(Quantity), "units"),
        (xr.DataArray(METRES), "units"),
        (pint.Quantity(da.ones(2), "m"), "units"),
        (MASKED, "mask"),
        ([MASKED, MASKED], "mask"),
        (([1.0, np.ma.masked],), "mask"),
        (collections.deque([MASKED]), "mask"),
        (Stored(MASKED), "mask"),
        (da.from_array(MASKED), "mask"),
        (dask.delayed(1.0), "only arrays"),
    ],
    ids=lambda value: type(value).__name__,
)
@pytest.mark.parametrize(
    "use",
    [
        lambda x: fw.evaluate("a + b", x, 1.0),
        lambda x: fw.evaluate("a + b", da.ones(2), x),
        lambda x: fw.evaluate("a + b", xr.DataArray([1.0, 2.0]), x),
        lambda x: fw.check(fw.kernel("a"), x),
        lambda x: fw.matmul(x, np.ones(2)),
        lambda x: fw.array(x, "cpu"),
    ],
    ids=["call", "beside dask", "beside labels", "check", "matmul", "array"],
)
def test_units_and_masks_are_refused(use, value, cause):
    with pytest.raises(fw.ArgumentError, match=cause):
        use(value)


def test_plain_numbers_in_any_container_are_taken():
    x = np.array([1.0, 2.0])
    kinds = [Stored(x), array.array("d", x), memoryview(x), collections.deque(x), x.view(np.memmap)]
    for given in [*kinds, range(1, 3), list(x), [Stored(x)]]:
        assert_array_equal(fw.evaluate("2.0 * x", given).ravel(), [2, 4])


def test_a_list_that_holds_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(fw.ArgumentError, match="nested"):
        fw.evaluate("x", endless)


@pytest.mark.parametrize(
    "making",
    [
        "import array; x = array.array('d', [1])",
        "import pandas; x = pandas.Series([1, None], dtype='Float64')",
        "import xarray; x = xarray.DataArray([1.0], {'t': [5]})",
        "import polars; x = polars.Series([1.0, None])",
        "import pyarrow as a; x = a.Array.from_buffers(a.int8(), 1, [a.py_buffer(bytes(8))] * 2)",
    ],
)
def test_no_other_library_is_imported(making):
    code = f"""import sys
{making}
before = set(sys.modules)
import flopwise
flopwise.evaluate("a + b", x, x, device="cpu")
print(*{{"pandas", "xarray", "polars", "pyarrow", "dask", "pint"}} & set(sys.modules) - before)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
