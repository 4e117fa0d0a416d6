"""One encoder, with its figures."""

import functools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore.ib._input.joint import BITS, MAX_ENTRIES, Joint, as_joint
from ibcore.ib._solving.sources import Labels, Source
from ibcore_ext.ib.points import Point

if TYPE_CHECKING:
    import pandas as pd

    from ibcore.ib._curves.scoring import Score


@dataclass(frozen=True, eq=False)
class Solution:
    """A summary T of X: an encoder q(t|x), with its figures in bits.

    `solve`, `cluster` and `Curve.best` return one, and a `Curve` has one for each beta. The figures
    are those of `encoder`, which is made on demand. An x that never occurs is encoded as the
    marginal q(t), or as the heaviest of hard clusters.

    Example:
        >>> from ibcore import ib
        >>> solution = ib.solve([[9, 1], [8, 2], [2, 8], [1, 9]], beta=10)
        >>> solution.encoder.shape  # a row for each x, and a column for each cluster
        (4, 2)
        >>> first = solution.labels[0]
        >>> print(solution.labels == first)  # which rows share the first one's cluster
        [ True  True False False]
        >>> print(solution.decoder[first].round(2))  # what that cluster says about Y
        [0.85 0.15]
    """

    joint: Joint = field(repr=False)
    """The joint that was solved."""
    beta: float
    """How many bits of complexity one bit about Y was worth."""
    alpha: float
    """1 for the IB, 0 for the deterministic IB, or between them."""
    complexity: float
    """I(X;T): what T keeps of X."""
    informativeness: float
    """I(T;Y): what T keeps about Y."""
    entropy: float
    """H(T): what it takes to name a cluster."""
    cost: float
    """H(T) - alpha H(T|X) - beta I(T;Y)."""
    converged: bool
    """Whether the search met the tolerance within `max_iterations`."""
    capped: bool
    """Whether a limit on clusters may have raised the cost. A larger `max_clusters` lifts it."""
    _source: Source = field(repr=False)

    @property
    def n_clusters(self) -> int:
        """The number of values of T."""
        return self._source.clusters

    @property
    def encoder(self) -> NDArray[np.float64]:
        """q(t|x), as (X, T): the chance that each x goes to each cluster."""
        self._require_space("encoder", self.joint.shape[0])
        encoder = self._source.encoder(self.joint._rows)[self.joint._groups]
        if (is_unseen := self.joint._groups < 0).any():
            encoder[is_unseen] = self._unseen_encoder()
        return encoder

    @property
    def sparse_encoder(self) -> Any:
        """q(t|x) as a SciPy CSR array, (X, T): the way to read an encoder of many clusters."""
        from ibcore.ib._curves.scoring import with_row

        matrix = self._source.matrix(self.joint._rows)
        return with_row(matrix, self._unseen_encoder())[self.joint._groups]

    @property
    def labels(self) -> NDArray[np.intp]:
        """The likeliest t for each x."""
        labels = self._source.labels(self.joint._rows).astype(np.intp)[self.joint._groups]
        if (is_unseen := self.joint._groups < 0).any():
            labels[is_unseen] = self.marginal.argmax()
        return labels

    @functools.cached_property
    def marginal(self) -> NDArray[np.float64]:
        """q(t): the share of each cluster."""
        return checks.frozen(self._source.marginal(self.joint._rows))

    @property
    def decoder(self) -> NDArray[np.float64]:
        """q(y|t), as (T, Y): what each cluster predicts about Y."""
        self._require_space("decoder", self.joint.shape[1])
        table = self._source.joint(self.joint._rows)
        table[~table.any(axis=1)] = self.joint._rows.py  # a cluster that no x uses says nothing
        return self.joint._widened(table / table.sum(axis=1, keepdims=True))

    def score(self, pxy: Any, *, unseen: str = "marginal") -> "Score":
        """Measure this encoder on another joint, such as one of new samples.

        Args:
            pxy: A `Joint` or a table. If both joints have labels, rows are matched by those.
            unseen: For an x that the encoder has never seen: "marginal" encodes it as q(t), so that
                it tells nothing, and "refuse" raises.

        Returns:
            The `complexity` and `informativeness` on that joint, and the share of it that is
            `unseen`.
        """
        from ibcore.ib._curves import scoring

        return scoring.score(self.sparse_encoder, self.joint, self.marginal, as_joint(pxy), unseen)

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

    def _unseen_encoder(self) -> NDArray[np.float64]:
        if not isinstance(self._source, Labels):
            return self.marginal
        return (np.arange(self.n_clusters) == self.marginal.argmax()).astype(np.float64)

    def _require_space(self, name: str, side: int) -> None:
        if side * self.n_clusters > MAX_ENTRIES:
            raise ValueError(
                f"the {name} would have {side:,} x {self.n_clusters:,} entries, over the limit of "
                f"{MAX_ENTRIES:,}: use `labels` or `sparse_encoder`, or solve with a smaller "
                "max_clusters"
            )


def solution_of(joint: Joint, alpha: float, beta: float, point: Point) -> Solution:
    """Return a point as the solution at this beta."""
    return Solution(
        joint=joint,
        beta=beta,
        alpha=alpha,
        complexity=point.complexity * BITS,
        informativeness=point.informativeness * BITS,
        entropy=point.entropy * BITS,
        cost=point.cost(beta, alpha) * BITS,
        converged=point.converged,
        capped=point.capped,
        _source=point.source,
    )
