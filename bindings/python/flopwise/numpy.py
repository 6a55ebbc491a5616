"""NumPy's names, on flopwise's arrays. It meets the Python array API standard."""

from typing import Any as _Any

import numpy as _numpy

from ._namespace import member_of as _member_of

__all__ = _numpy.__all__


def __getattr__(name: str) -> _Any:
    globals()[name] = _member_of(_numpy, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
