from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

from race import in_arrays
from race.entry import Case, Entry
from race.in_arrays import Outputs, Values

VERSION = torch.__version__
UNROLLED = 5


def unrolled(step: Callable[..., Outputs], *state: Values) -> Outputs:
    for _ in range(UNROLLED):
        state = step(*state)
    return state


class Torch:
    maximum = staticmethod(torch.clamp_min)
    minimum = staticmethod(torch.clamp_max)

    def __init__(self, device: str) -> None:
        self.device = device
        self.steps = torch.compile(unrolled, dynamic=False, fullgraph=True)

    def __getattr__(self, name: str) -> Any:
        return getattr(torch, name)

    def astype(self, values: Values, dtype: Any) -> Values:
        return values.to(dtype)

    def arange(self, count: int, dtype: Any) -> Values:
        return torch.arange(count, dtype=dtype, device=self.device)

    def pad(self, values: Values, width: int, mode: str) -> Values:
        return torch.nn.functional.pad(values[None], (width,) * 4, {"edge": "replicate"}[mode])[0]

    def iterate(self, times: int, step: Callable[..., Outputs], *state: Values) -> Outputs:
        state = tuple(value.clone() for value in state)  # Aliases would compile it twice.
        for _ in range(times // UNROLLED):
            state = self.steps(step, *state)
        return state

    def normal(self, _seed: int, count: int) -> Values:
        return torch.randn(count, device=self.device)

    def tally(self, bins: Values, weights: Values, count: int) -> Values:
        return torch.zeros(count, device=self.device).index_add(0, bins, weights)

    def by_rows(self, function: Callable[[Values], Values], rows: Values) -> Values:
        return function(rows)


def entries(case: Case) -> Iterator[Entry]:
    arguments = [
        torch.from_numpy(value).to(case.device) if hasattr(value, "shape") else value
        for value in (*case.inputs, *case.constants)
    ]
    function = getattr(in_arrays, case.name)
    # A loop would be unrolled whole, which takes minutes to compile.
    if case.name not in ("orbit", "mandelbrot", "rk4"):
        function = torch.compile(function, dynamic=False, fullgraph=True)
    yield Entry(
        partial(function, Torch(case.device), *arguments),
        wait=lambda _: torch.get_device_module(case.device).synchronize(),
        to_host=lambda tensor: tensor.cpu().numpy(),
    )
