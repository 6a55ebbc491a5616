from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Literal

import flopwise as fw

from race.entry import Case, Entry

VERSION = fw.__version__
ROOT = Path(__file__).resolve().parents[2]
Precision = Literal["precise", "fast"]


@cache
def kernel(name: str, precision: Precision) -> fw.Kernel:
    paths = (ROOT / folder / f"{name}.fw" for folder in ("examples", "src/bench/maps"))
    text = next(path for path in paths if path.exists()).read_text()
    return fw.kernel(text, "cpu", precision, None if "{" in text else "float32")


def entries(case: Case, precision: Precision = "precise") -> Iterator[Entry]:
    outputs = case.zeroed_outputs()
    if case.name == "matmul":
        (a, b), (c,) = case.inputs, outputs
        yield Entry(lambda: fw.matmul(a, b, "cpu", precision=precision, out=c), outputs)
        return
    compiled = kernel(case.name, precision)
    inouts = len(compiled.inouts)
    inputs, out = (*case.inputs, *outputs[:inouts]), tuple(outputs[inouts:])
    if case.name == "monte_carlo":
        yield Entry(lambda: compiled(*inputs, out=out, shape=case.constants), outputs)
    else:
        yield Entry(lambda: compiled(*inputs, out=out), outputs)
