"""The Information Bottleneck: the simplest summaries T of X that keep what it says about Y."""

from typing import TYPE_CHECKING, Any

from ibcore._core import checks
from ibcore.ib._cluster import cluster, linkage
from ibcore.ib._curves.curve import Curve
from ibcore.ib._curves.solution import Solution
from ibcore.ib._input.joint import Joint
from ibcore.ib._sweep import solve, sweep, sweep_many

if TYPE_CHECKING:
    from ibcore.ib._estimator import SequentialIB as SequentialIB

__all__ = ["Curve", "Joint", "Solution", "cluster", "linkage", "solve", "sweep", "sweep_many"]


def __getattr__(name: str) -> Any:
    """Import scikit-learn only for those who use the estimator."""
    if name != "SequentialIB":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    checks.extra("sklearn", "ib.SequentialIB")
    from ibcore.ib._estimator import SequentialIB

    return SequentialIB
