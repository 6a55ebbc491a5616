from collections.abc import Iterator
from functools import partial

import numpy as np

from race import in_arrays
from race.entry import Case, Entry

VERSION = np.__version__


def entries(case: Case) -> Iterator[Entry]:
    function = getattr(in_arrays, case.name)
    yield Entry(partial(function, in_arrays.NumPy(), *case.inputs, *case.constants))
    if case.name == "matmul":
        outputs = case.zeroed_outputs()
        yield Entry(partial(np.matmul, *case.inputs, *outputs), outputs)
