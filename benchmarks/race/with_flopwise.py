from collections.abc import Callable, Iterator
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


def placed(case: Case) -> tuple[tuple[Any, ...], tuple[Any, ...], Callable[..., Entry]]:
    """The inputs and the outputs on the case's device, and what makes an entry of a call."""

    def moved(value: Any) -> Any:
        is_moved = case.device != "cpu" and hasattr(value, "shape")
        return fw.array(value, case.device) if is_moved else value

    inputs, outputs = tuple(map(moved, case.inputs)), tuple(map(moved, case.zeroed_outputs()))
    # Reading one element waits for the calls that write it.
    corner = outputs[0][(slice(1),) * outputs[0].ndim]
    return inputs, outputs, partial(Entry, outputs=outputs, wait=lambda _: np.asarray(corner))


def call_of(compiled: fw.Kernel, case: Case) -> Entry:
    inputs, outputs, entry = placed(case)
    inouts = len(compiled.inouts)
    call = partial(compiled, *inputs, *outputs[:inouts])
    if case.name == "monte_carlo":
        return entry(partial(call, out=outputs, shape=case.constants))
    if outputs[inouts:]:
        return entry(partial(call, out=outputs[inouts:]))
    return entry(call if case.name == "histogram" else partial(call, shape=case.extents[0]))


def entries(case: Case, precision: Precision = "precise") -> Iterator[Entry]:
    if case.name == "matmul":
        (a, b), (c,), entry = placed(case)
        yield entry(partial(fw.matmul, a, b, case.device, precision=precision, out=c))
    else:
        yield call_of(kernel(case.name, case.device, precision), case)
