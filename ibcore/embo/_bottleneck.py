"""embo's one class."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore import ib
from ibcore.embo import utils


class _Results(NamedTuple):
    i_x: NDArray
    i_y: NDArray
    h_m: NDArray
    beta: NDArray
    solutions: list[ib.Solution]


class InformationBottleneck:
    """The IB curve of samples `x` and `y`, or of a joint `pxy`, with embo's arguments.

    Betas are on embo's scale, which is the textbook's times ln 2. `iterations`, `restarts` and
    `rtol` are accepted and have no effect: the solver always runs to convergence.
    """

    def __init__(
        self,
        x: Any = None,
        y: Any = None,
        alpha: float = 1,
        window_size_x: int = 1,
        window_size_y: int = 1,
        pxy: Any = None,
        **kwargs: Any,
    ) -> None:
        if (pxy is None) != (x is not None) or (x is None) != (y is None):
            raise ValueError("give either pxy, or both x and y")
        if pxy is None:
            if any(np.asarray(s).dtype.kind == "f" and not np.isfinite(s).all() for s in (x, y)):
                raise ValueError("x or y holds NaN or infinity: remove those pairs")
            self._joint = ib.Joint.from_samples(
                _symbols(x), _symbols(y), window_x=window_size_x, window_y=window_size_y
            )
        else:
            self._joint = ib.Joint(pxy)
        self.x, self.y, self.alpha, self.kwargs_IB = x, y, alpha, kwargs
        self.window_size_x, self.window_size_y = window_size_x, window_size_y

    @functools.cached_property
    def _results(self) -> _Results:
        return _solve(self._joint, self.alpha, **self.kwargs_IB)

    def __getattr__(self, name: str) -> Any:
        """Give the attributes in which embo leaves its results."""
        if name in ("i_x", "i_y", "h_m", "beta"):
            return getattr(self._results, name)
        if name in ("mixy", "hx", "hy"):
            return getattr(
                self._joint, {"mixy": "information", "hx": "entropy_x", "hy": "entropy_y"}[name]
            )
        if name == "pxy_j":
            return self._joint.to_array()
        raise AttributeError(name)

    def compute_IB_curve(self) -> None:  # noqa: N802
        """Compute the curve now; otherwise the first getter does."""
        self._results = _solve(self._joint, self.alpha, **self.kwargs_IB)

    def get_bottleneck(self, return_entropies: bool = False) -> tuple:
        """Return I(M;X), I(M;Y), H(M) and beta; then, if asked, I(X;Y), H(X) and H(Y)."""
        return self._results[:4] + ((self.mixy, self.hx, self.hy) if return_entropies else ())

    get_empirical_bottleneck = get_bottleneck

    def get_ix(self) -> NDArray:
        """Return I(M;X)."""
        return self.i_x

    def get_iy(self) -> NDArray:
        """Return I(M;Y)."""
        return self.i_y

    def get_hm(self) -> NDArray:
        """Return H(M)."""
        return self.h_m

    def get_beta_values(self) -> NDArray:
        """Return the betas of the points that were kept."""
        return self.beta

    def get_saturation_point(self) -> float:
        """Return I(X;Y)."""
        return self.mixy

    def get_entropies(self) -> tuple[float, float]:
        """Return H(X) and H(Y)."""
        return self.hx, self.hy

    def get_encs_decs(self) -> tuple[list[NDArray], list[NDArray], list[NDArray]]:
        """Return, for each point, p(m), p(m|x) as (M, X), and p(y|m) as (Y, M)."""
        solutions = self._results.solutions
        return (
            [s.marginal for s in solutions],
            [s.encoder.T for s in solutions],
            [s.decoder.T for s in solutions],
        )

    @staticmethod
    def IB(px: ArrayLike, py: ArrayLike, pyx_c: ArrayLike, *args: Any, **kwargs: Any) -> tuple:  # noqa: N802
        """Return I(M;X), I(M;Y), H(M), beta, I(X;Y) and H(X). `pyx_c` is p(y|x), as (Y, X)."""
        joint = ib.Joint((np.asarray(pyx_c) * px).T)
        return (*_solve(joint, *args, **kwargs)[:4], joint.information, joint.entropy_x)


def _solve(
    joint: ib.Joint,
    alpha: float = 1,
    minsize: bool = False,
    maxbeta: float = 5,
    minbeta: float = 0.01,
    numbeta: int = 30,
    iterations: int = 100,
    restarts: int = 3,
    processes: int = 1,
    ensure_monotonic_bound: str | bool = "auto",
    rtol: float = 1e-3,
) -> _Results:
    betas = np.linspace(minbeta, maxbeta, numbeta)
    limit = min(joint.shape) if minsize else None
    curve = ib.sweep(
        joint, betas=betas / math.log(2), alpha=alpha, max_clusters=limit, threads=processes
    )
    plane = ensure_monotonic_bound
    if plane == "auto":
        plane = "information" if alpha == 1 else "entropy" if alpha == 0 else False
    kept = list(range(numbeta))
    if plane in ("information", "entropy"):
        across = curve.complexity if plane == "information" else curve.entropy
        kept = utils.compute_upper_bound(across, curve.informativeness)[1]
    figures = curve.complexity, curve.informativeness, curve.entropy, betas
    i_x, i_y, h_m, beta = (figure[kept] for figure in figures)
    return _Results(i_x, i_y, h_m, beta, [curve[place] for place in kept])


def _symbols(samples: Any) -> Any:
    """embo counts every distinct float as a symbol, where `Joint.from_samples` would refuse."""
    array = np.asarray(samples)
    return np.unique(array, return_inverse=True)[1] if array.dtype.kind == "f" else samples
