"""An exponential moving average, a rolling mean and means by key.

python series.py
"""

from typing import Any

import flopwise as fw
import numpy as np


@fw.kernel
def then(a1: float, b1: float, a2: float, b2: float) -> tuple[float, float]:
    """The step y -> a1*y + b1, and then the step y -> a2*y + b2, as one."""
    return a1 * a2, b1 * a2 + b2


def moving_average(x: Any, alpha: float) -> Any:
    """y[i] = (1 - alpha)*y[i - 1] + alpha*x[i], from 0. The steps are grouped, not swapped."""
    return fw.scan(then, (np.broadcast_to(1 - alpha, x.shape), alpha * x))[1]


# It costs the same for any window. In float64, a long series keeps the digits of its differences.
rolling_mean = fw.kernel("""
    _total = cumsum(float64(x))
    _before = _total - x
    mean = (_total[window - 1:] - _before[::-1][window - 1:][::-1]) / window
""")

means_by_key = fw.kernel("bincount(key, x) / bincount(key)")

if __name__ == "__main__":
    prices = np.array([3.0, 5, 4, 8, 6, 10])
    print(moving_average(prices, 0.5))
    print(rolling_mean(prices, window=3))
    print(means_by_key(np.array([0, 1, 0, 1, 2, 2]), prices))
