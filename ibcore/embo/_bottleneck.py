"""embo's one class."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore import ib
from ibcore.embo import utils

_NAMES_ON_JOINT = {"mixy": "information", "hx": "entropy_x", "hy": "entropy_y"}


class _Results(NamedTuple):
    i_x: NDArray
    i_y: NDArray
    h_m: NDArray
    beta: NDArray
    solutions: list[ib.Solution]

    @property
    def figures(self) -> tuple[NDArray, NDArray, NDArray, NDArray]:
        return self.i_x, self.i_y, self.h_m, self.beta


class InformationBottleneck:
    """The IB curve of samples or of a joint, behind the interface of the embo package.

    It lets code that was written for embo (Piasini et al. 2021) run on ibcore's solver. New code is
    better served by `ib.sweep`. The summary that `ibcore.ib` calls T is called M here, information
    is in bits, and betas are on embo's scale, which is that of `ib.sweep` times ln 2. The curve is
    solved when a result is first asked for.

    Args:
        x: A sequence of samples. Every distinct value is a symbol, even a float.
        y: The sample that goes with each of those.
        alpha: From 0, for the deterministic IB, to 1, for the IB.
        window_size_x: How many successive samples of x, up to the present, make one word.
        window_size_y: How many successive samples of y, from the present on, make one word.
        pxy: In place of `x` and `y`, a table of probabilities or counts with a row for each x.
        **kwargs: Options of the solver. It solves `numbeta` (30) evenly spaced betas from `minbeta`
            (0.01) to `maxbeta` (5), on `processes` (1) threads. `minsize=True` limits M to as many
            values as the smaller of X and Y has. `ensure_monotonic_bound` keeps only the points
            that `compute_upper_bound` keeps, with I(M;X) across if it is "information" and H(M) if
            "entropy". False keeps all, and the default "auto" means "information" for alpha 1,
            "entropy" for alpha 0 and otherwise False. `iterations`, `restarts` and `rtol` are
            accepted and have no effect: the solver always runs to convergence.

    Example:
        Y is the parity of X, so one of X's two bits says all that there is to say about it.

        >>> from ibcore import embo
        >>> bottleneck = embo.InformationBottleneck([0, 1, 2, 3] * 5, [0, 1, 0, 1] * 5)
        >>> i_x, i_y, h_m, beta = bottleneck.get_bottleneck()
        >>> print(i_x[-1].round(2), i_y[-1].round(2))
        1.0 1.0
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
        has_only_samples = pxy is None and x is not None and y is not None
        has_only_table = pxy is not None and x is None and y is None
        if not (has_only_samples or has_only_table):
            raise ValueError("give either pxy, or both x and y")
        if has_only_samples:
            if _has_nan_or_infinity(x) or _has_nan_or_infinity(y):
                raise ValueError("x or y holds NaN or infinity: remove those pairs")
            self._joint = ib.Joint.from_samples(
                _symbols(x), _symbols(y), window_x=window_size_x, window_y=window_size_y
            )
        else:
            self._joint = ib.Joint(pxy)
        self.x = x
        self.y = y
        self.alpha = alpha
        self.kwargs_IB = kwargs
        self.window_size_x = window_size_x
        self.window_size_y = window_size_y

    @functools.cached_property
    def _results(self) -> _Results:
        return _solve(self._joint, self.alpha, **self.kwargs_IB)

    def __getattr__(self, name: str) -> Any:
        """Give the attributes in which embo leaves its results."""
        if name in ("i_x", "i_y", "h_m", "beta"):
            return getattr(self._results, name)
        if name in _NAMES_ON_JOINT:
            return getattr(self._joint, _NAMES_ON_JOINT[name])
        if name == "pxy_j":
            return self._joint.to_array()
        raise AttributeError(name)

    def compute_IB_curve(self) -> None:  # noqa: N802
        """Compute the curve now; otherwise the first getter does."""
        self._results = _solve(self._joint, self.alpha, **self.kwargs_IB)

    def get_bottleneck(self, return_entropies: bool = False) -> tuple:
        """Return the curve's figures.

        Args:
            return_entropies: Whether to add the figures of the joint itself.

        Returns:
            The arrays I(M;X), I(M;Y), H(M) and beta, with an entry for each point that was kept.
            If they were asked for, the numbers I(X;Y), H(X) and H(Y) follow.
        """
        if return_entropies:
            return (*self._results.figures, self.mixy, self.hx, self.hy)
        return self._results.figures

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
        """Solve the curve of a joint that is given as p(x) and p(y|x).

        Args:
            px: p(x).
            py: Not used, since the other two determine it.
            pyx_c: p(y|x), as (Y, X).
            *args: In order: `alpha`, `minsize`, `maxbeta`, `minbeta`, `numbeta`, `iterations`,
                `restarts`, `processes`, `ensure_monotonic_bound` and `rtol`, as for the class.
            **kwargs: The same options, by name.

        Returns:
            The arrays I(M;X), I(M;Y), H(M) and beta, and then the numbers I(X;Y) and H(X).
        """
        joint = ib.Joint((np.asarray(pyx_c) * px).T)
        return (*_solve(joint, *args, **kwargs).figures, joint.information, joint.entropy_x)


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
        plane = {1.0: "information", 0.0: "entropy"}.get(curve.alpha, False)
    kept = list(range(numbeta))
    if plane in ("information", "entropy"):
        across = curve.complexity if plane == "information" else curve.entropy
        _, kept = utils.compute_upper_bound(across, curve.informativeness)
    return _Results(
        i_x=curve.complexity[kept],
        i_y=curve.informativeness[kept],
        h_m=curve.entropy[kept],
        beta=betas[kept],
        solutions=[curve[place] for place in kept],
    )


def _has_nan_or_infinity(samples: Any) -> bool:
    return np.asarray(samples).dtype.kind == "f" and not np.isfinite(samples).all()


def _symbols(samples: Any) -> Any:
    """embo counts every distinct float as a symbol, where `Joint.from_samples` would refuse."""
    array = np.asarray(samples)
    return np.unique(array, return_inverse=True)[1] if array.dtype.kind == "f" else samples
