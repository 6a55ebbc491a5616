"""The peers on CUDA."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cupy
import numpy as np
import torch

ELEMENTS = 1 << 26


def wait(_result: Any) -> None:
    cupy.cuda.runtime.deviceSynchronize()


def peers(text: str, inputs: dict[str, Any]) -> dict[str, Callable[[], Any]]:
    """torch.compile takes NumPy's own functions, and runs them where its tensors are."""
    source = f"lambda {', '.join(inputs)}: {text}"
    in_numpy = torch.compiler.wrap_numpy(eval(source, {"np": np}))
    torch.compiler.reset()
    return {
        "CuPy": partial(eval(source, {"np": cupy}), *map(cupy.asarray, inputs.values())),
        "torch.compile": partial(
            torch.compile(in_numpy, dynamic=False),
            *(torch.from_numpy(value).cuda() for value in inputs.values()),
        ),
    }
