from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

import flopwise as fw
import numpy as np

from race.entry import Case, Entry

VERSION = fw.__version__
ROOT = Path(__file__).resolve().parents[2]
Precision = Literal["precise", "fast"]


@cache
def kernel(name: str, device: str, precision: Precision) -> fw.Kernel:
    paths = (ROOT / folder / f"{name}.fw" for folder in ("examples", "src/bench/maps"))
    text = next(path for path in paths if path.exists()).read_text()
    return fw.kernel(text, device, precision, None if "{" in text else "float32")


def entries(case: Case, precision: Precision = "precise") -> Iterator[Entry]:
    device = case.device

    def placed(value: Any) -> Any:
        return fw.array(value, device) if device != "cpu" and hasattr(value, "shape") else value

    inputs, outputs = tuple(map(placed, case.inputs)), tuple(map(placed, case.zeroed_outputs()))
    # Reading one element waits for the calls that write it.
    corner = outputs[0][(slice(1),) * outputs[0].ndim]
    entry = partial(Entry, outputs=outputs, wait=lambda _: np.asarray(corner))
    if case.name == "matmul":
        (a, b), (c,) = inputs, outputs
        yield entry(partial(fw.matmul, a, b, device, precision=precision, out=c))
        return
    compiled = kernel(case.name, device, precision)
    inouts = len(compiled.inouts)
    inputs, out = inputs + outputs[:inouts], outputs[inouts:]
    if case.name == "monte_carlo":
        yield entry(partial(compiled, *inputs, out=out, shape=case.constants))
    else:
        yield entry(partial(compiled, *inputs, out=out))
