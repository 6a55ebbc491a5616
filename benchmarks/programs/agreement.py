"""What a program returns and does to its arguments, beside what it should."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from programs.corpus import Entrant


def as_list(returned: Any) -> list[Any]:
    return [] if returned is None else list(returned) if isinstance(returned, tuple) else [returned]


def outcome(entrant: Entrant, inputs: Sequence[Any]) -> list[Any]:
    """Its results, and then the arguments that it has changed."""
    own = entrant.own(inputs)
    results = list(map(entrant.download, as_list(entrant.function(*own))))
    after = map(entrant.download, own)
    return results + [
        new for new, old in zip(after, inputs, strict=True) if not np.array_equal(new, old)
    ]


def require_agreement(got: Sequence[Any], expected: Sequence[Any]) -> None:
    for values, wanted in zip(map(np.asarray, got), map(np.asarray, expected), strict=True):
        assert (values.dtype, values.shape) == (wanted.dtype, wanted.shape)
        allowed = 1e-4 if wanted.dtype == np.float32 else 1e-9
        is_close = np.abs(values.astype(float) - wanted) <= allowed * np.abs(wanted).max()
        # At the edge of a fractal, the last bit decides.
        assert is_close.mean() >= (0.999 if wanted.dtype.kind == "i" else 1)
