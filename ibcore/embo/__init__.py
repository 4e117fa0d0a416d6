"""embo's interface on ibcore's solver: replace `import embo` with `from ibcore import embo`."""

from ibcore.embo import utils
from ibcore.embo._bottleneck import InformationBottleneck
from ibcore.embo.utils import compute_upper_bound

__all__ = ["InformationBottleneck", "compute_upper_bound", "utils"]
