"""The game viewer, the comparison of two agents, and in `ibcore_web.study` the study server."""

from ibcore_web.comparison import Comparison
from ibcore_web.own_explanations import occlusion
from ibcore_web.viewer import EXPLANATIONS, Viewer

__all__ = ["EXPLANATIONS", "Comparison", "Viewer", "occlusion"]
