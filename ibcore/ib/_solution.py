"""One encoder, with its figures."""

import functools
import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore._core.runner import Runner, checkpoint
from ibcore.ib._joint import BITS, MAX_ENTRIES, Joint
from ibcore.ib._points import CAPPED, CONVERGED, ENTROPY, MADE_AT, Points, cluster_count
from ibcore_ext.ib.pulse import Pulse
from ibcore_ext.ib.step import Step

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Solution:
    """A summary T of X. Its figures, in bits, are those of `encoder`, which is made on demand.

    An x that never occurs is encoded as the marginal q(t), or as the heaviest of hard clusters.
    """

    joint: Joint = field(repr=False)
    beta: float
    alpha: float
    complexity: float
    """I(X;T)."""
    informativeness: float
    """I(T;Y)."""
    entropy: float
    """H(T)."""
    cost: float
    """H(T) - alpha H(T|X) - beta I(T;Y)."""
    converged: bool
    capped: bool
    """Whether the search used all the clusters that it was allowed; more might do better."""
    _source: NDArray = field(repr=False)
    _made_at: float = field(repr=False)

    @property
    def n_clusters(self) -> int:
        """The number of values of T."""
        return cluster_count(self._source)

    @property
    def encoder(self) -> NDArray[np.float64]:
        """q(t|x), as (X, T)."""
        self._require_room("encoder", self.joint.shape[0])
        if self._source.ndim == 1:
            return (self.labels[:, None] == np.arange(self.n_clusters)).astype(np.float64)
        encoder = np.empty((self.joint._rows.count + 1, self.n_clusters))
        encoder[-1] = self._apply(encoder=encoder[:-1]).sum(axis=1)
        return encoder[self.joint._groups]

    @property
    def labels(self) -> NDArray[np.intp]:
        """The likeliest t for each x."""
        labels, table = self._source, None
        if labels.ndim == 2:
            labels = np.empty(self.joint._rows.count, np.intc)
            table = self._apply(labels=labels)
        mass = (
            np.bincount(labels, self.joint._rows.arrays[0]) if table is None else table.sum(axis=1)
        )
        return np.append(labels, mass.argmax())[self.joint._groups]

    @functools.cached_property
    def marginal(self) -> NDArray[np.float64]:
        """q(t)."""
        if self._source.ndim == 1:
            mass = np.bincount(self._source, self.joint._rows.arrays[0])
            return checks.frozen(mass.astype(np.float64, copy=False))
        return checks.frozen(self._apply().sum(axis=1))

    @property
    def decoder(self) -> NDArray[np.float64]:
        """q(y|t), as (T, Y)."""
        self._require_room("decoder", self.joint.shape[1])
        if self._source.ndim == 1:
            table = self.joint._rows.table(self._source, self.n_clusters)
        else:
            table = self._apply()
        return table / table.sum(axis=1, keepdims=True)

    def assignments(self) -> "pd.DataFrame":
        """Return each x's probability and likeliest cluster, by the joint's labels."""
        import pandas as pd

        return pd.DataFrame({"p": self.joint.px, "cluster": self.labels}, self.joint.x_labels)

    def encoder_frame(self) -> "pd.DataFrame":
        """Return `encoder` with the joint's labels on its rows."""
        import pandas as pd

        return pd.DataFrame(self.encoder, self.joint.x_labels).rename_axis(columns="cluster")

    def decoder_frame(self) -> "pd.DataFrame":
        """Return `decoder` with the joint's labels on its columns."""
        import pandas as pd

        return pd.DataFrame(self.decoder, columns=self.joint.y_labels).rename_axis(index="cluster")

    def _apply(self, **outputs: NDArray) -> NDArray[np.float64]:
        """Return q(t, y) of a soft encoder, and fill in the outputs asked for."""
        with Runner(1):
            step = Step(self.joint._rows, Pulse(checkpoint))
            return step.apply(self._source.astype(np.float64), self._made_at, self.alpha, **outputs)

    def _require_room(self, name: str, side: int) -> None:
        if side * self.n_clusters > MAX_ENTRIES:
            raise ValueError(
                f"the {name} would have {side:,} x {self.n_clusters:,} entries, over the limit of "
                f"{MAX_ENTRIES:,}: use `labels`, or solve with a smaller max_clusters"
            )


def solution_at(joint: Joint, alpha: float, beta: float, points: Points, place: int) -> Solution:
    """Return one of the points as the solution at this beta."""
    point = points.take(np.array([place]))
    figures = point.figures[0].tolist()
    complexity, informativeness, entropy = (nats * BITS for nats in figures[: ENTROPY + 1])
    cost = (
        point.costs(np.array([beta]), alpha).item() * BITS if beta < math.inf else -informativeness
    )
    flags = bool(figures[CONVERGED]), bool(figures[CAPPED])
    source = point.sources[0], figures[MADE_AT]
    return Solution(joint, beta, alpha, complexity, informativeness, entropy, cost, *flags, *source)
