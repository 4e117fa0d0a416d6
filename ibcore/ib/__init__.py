"""The Information Bottleneck: the simplest summaries T of X that keep what it says about Y."""

from ibcore.ib._curve import Curve
from ibcore.ib._joint import Joint
from ibcore.ib._solution import Solution
from ibcore.ib._sweep import solve, sweep

__all__ = ["Curve", "Joint", "Solution", "solve", "sweep"]
