"""The problems that are one expression."""

import math
from collections.abc import Iterator
from functools import partial

import numexpr
import numpy as np

from race.entry import Case, Entry

VERSION = numexpr.__version__
# Literals would be doubles, so the constants have names.
EXPRESSIONS = {
    "linear": ("x", "a*x + b", {"a": 3.4, "b": 10.2}),
    "damped": ("x", "2*exp(-3*x) * (sin(a*x) + cos(b*x)) + c", {"a": 0.4, "b": -1.7, "c": 3.7}),
    "haversine": (
        "lat2 lat1 lon2 lon1",
        "12742 * arcsin(sqrt(sin((lat2 - lat1)*h)**2"
        " + cos(lat1*r)*cos(lat2*r)*sin((lon2 - lon1)*h)**2))",
        {"r": math.pi / 180, "h": math.pi / 360},
    ),
    "ndvi": ("nir red", "where((nir > 0) & (red > 0), 127*((nir - red)/(nir + red)) + 128, 0)", {}),
}


def entries(case: Case) -> Iterator[Entry]:
    if case.name not in EXPRESSIONS:
        return
    names, text, constants = EXPRESSIONS[case.name]
    values = dict(zip(names.split(), case.inputs, strict=True))
    values |= {name: np.float32(value) for name, value in constants.items()}
    outputs = case.zeroed_outputs()
    yield Entry(partial(numexpr.evaluate, text, values, out=outputs[0], casting="unsafe"), outputs)
