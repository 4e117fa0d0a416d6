"""The objective "information": the deterministic IB, as in Sanneman, Tucker and Shah 2024."""

from collections.abc import Sequence

import numpy as np

from ibcore import ib
from ibcore._core import intervals
from ibcore._core.runner import Runner, checkpoint
from ibcore.explain._groupings import Atoms, Grouping
from ibcore.explain._least_error import LeastError
from ibcore.explain._rewards import Rewards

MOST_BINS = 400
_SMOOTHING = 0.5  # the default w, in variances; the three of Sanneman et al. are 0.1 to 0.8
_FARTHEST = 30  # widths of the blur: it is 0 by then, and larger distances could overflow


class MostInformation:
    """Groups rewards by what they say about a blurred reward: p(y|x) ~ exp(-(r(x) - y)^2 / w).

    y runs over the distinct rewards or, with `repeats`, over every state's.
    """

    def __init__(self, rewards: Rewards, smoothing: float | None, repeats: bool) -> None:
        self._rewards = rewards
        self._curve: ib.Curve | None = None
        running_weight = np.append(0, rewards.mass.cumsum())
        self._edges = intervals.allowed_cuts(rewards.levels, running_weight, MOST_BINS)
        atoms = Atoms(rewards, self._edges)
        shares, levels, _ = atoms.moments
        if smoothing is None:
            whole = atoms.measure(Grouping.of_intervals(self._edges[[0, -1]]))
            smoothing = _SMOOTHING * whole.distortion or 1
        counts = np.diff(self._edges)
        if repeats:
            states = rewards.intervals_of_states(self._edges)
            counts = np.bincount(
                states.ravel() if rewards.holes is None else states[~rewards.holes]
            )
        distances = np.minimum(np.abs(levels[:, None] - levels) / np.sqrt(smoothing), _FARTHEST)
        blurred = counts * np.exp(-(distances**2))
        self._joint = ib.Joint(shares[:, None] * blurred / blurred.sum(axis=1, keepdims=True))

    def by_size(self, sizes: Sequence[int], runner: Runner) -> list[Grouping]:
        """Return a grouping of each size: the curve's if it has one, else the most informative."""
        found = {grouping.size: grouping for grouping in self.by_bits(0, np.inf, runner)}
        missing = [size for size in sizes if size not in found and size <= self._joint.shape[0]]
        runner.total += len(missing)
        found = {grouping.size: grouping for grouping in runner.map(self._cluster, missing)} | found
        # Rewards that blur into the same distribution can be told apart only by their error.
        if missing := [size for size in sizes if size not in found]:
            found |= zip(missing, LeastError(self._rewards).by_size(missing, runner), strict=True)
        return [found[size] for size in sizes]

    def by_bits(self, low: float, high: float, runner: Runner) -> list[Grouping]:
        """Return the groupings on the deterministic IB curve, from the simplest."""
        if self._curve is None:
            self._curve = ib.sweep(self._joint, alpha=0, threads=runner.threads)
        return [Grouping(self._edges, solution.labels) for solution in self._curve]

    def _cluster(self, size: int) -> Grouping:
        labels = ib.cluster(self._joint, n_clusters=size, starts=1, threads=1).labels
        checkpoint(1)
        return Grouping(self._edges, labels)
