"""The volatility that gives each option its market price, by Newton's method kept within a bracket.

python implied_volatility.py
"""

import math

import flopwise as fw
import numpy as np
from scipy.special import ndtr


def call_and_vega(
    spot: float, strike: float, years: float, rate: float, vol: float
) -> tuple[float, float]:
    spread = vol * math.sqrt(years)
    d1 = (math.log(spot / strike) + rate * years) / spread + spread / 2
    call = spot * ndtr(d1) - strike * math.exp(-rate * years) * ndtr(d1 - spread)
    return call, spot * math.sqrt(years / math.tau) * math.exp(-d1 * d1 / 2)


@fw.kernel
def implied_volatility(
    price: float, spot: float, strike: float, years: float, rate: float = 0.03
) -> float:
    """NaN where no volatility up to 500% gives that price."""
    low, high, vol = 0.0, 5.0, 0.3
    for _ in range(60):
        call, vega = call_and_vega(spot, strike, years, rate, vol)
        if abs(call - price) < 1e-12 * spot:
            return vol
        low, high = (low, vol) if call > price else (vol, high)
        vol -= (call - price) / max(vega, 1e-300)
        if not low < vol < high:
            vol = (low + high) / 2
    return math.nan


if __name__ == "__main__":
    strikes = np.linspace(70, 140, 1_000_000)
    smile = 0.2 + 0.5 * np.log(strikes / 100) ** 2
    prices, _ = fw.kernel(call_and_vega)(100, strikes, 0.5, 0.03, smile)
    found = implied_volatility(prices, 100, strikes, 0.5)
    print(f"{found.size:,} volatilities, within {np.abs(found - smile).max():.1e}")
