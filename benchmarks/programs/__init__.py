"""Whole programs in plain NumPy, written from their mathematics."""

from programs import algebra, formulas, learning, scalars, stencils
from programs.corpus import CORPUS

__all__ = ["CORPUS", "algebra", "formulas", "learning", "scalars", "stencils"]
