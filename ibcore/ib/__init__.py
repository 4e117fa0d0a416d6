"""The Information Bottleneck: the simplest summaries T of X that keep what it says about Y.

The method is that of Tishby, Pereira and Bialek (1999). An *encoder* q(t|x) assigns each x to
clusters t. Its *complexity* I(X;T) is what it keeps of X, and its *informativeness* I(T;Y) is what
it keeps of Y. The best encoder at a given *beta* has the least I(X;T) - beta I(T;Y), so beta is the
bits of complexity that one bit about Y is worth. All information is in bits.

Start with `sweep`, which solves a whole curve of betas.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ibcore._core import checks
from ibcore.ib._cluster import cluster, linkage
from ibcore.ib._curves.curve import Curve
from ibcore.ib._curves.solution import Solution
from ibcore.ib._input.joint import Joint
from ibcore.ib._sweep import solve, sweep, sweep_many
from ibcore.ib._tradeoffs.gaussian import GaussianCurve, GaussianSolution, gaussian
from ibcore.ib._tradeoffs.rate_distortion import (
    DistortionCurve,
    DistortionSolution,
    rate_distortion,
)

if TYPE_CHECKING:
    from ibcore.ib._estimator import SequentialIB as SequentialIB
    from ibcore.ib._learning.curve import LearnedCurve, LearnedSolution
    from ibcore.ib._learning.learn import learn
    from ibcore.ib._loading import load

__all__ = [
    "Curve",
    "DistortionCurve",
    "DistortionSolution",
    "GaussianCurve",
    "GaussianSolution",
    "Joint",
    "LearnedCurve",
    "LearnedSolution",
    "Solution",
    "cluster",
    "gaussian",
    "learn",
    "linkage",
    "load",
    "rate_distortion",
    "solve",
    "sweep",
    "sweep_many",
]

# These need pandas, SciPy or scikit-learn, which take longer to import than a small curve takes.
_ON_DEMAND = {
    "LearnedCurve": "_learning.curve",
    "LearnedSolution": "_learning.curve",
    "SequentialIB": "_estimator",
    "learn": "_learning.learn",
    "load": "_loading",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "SequentialIB":
        checks.extra("sklearn", "ib.SequentialIB")
    return getattr(importlib.import_module(f"{__name__}.{_ON_DEMAND[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
