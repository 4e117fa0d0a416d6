"""`ib.cluster` as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from ibcore._core.runner import checkpoint
from ibcore.ib._cluster import cluster
from ibcore.ib._input.joint import Joint
from ibcore_ext.ib.partition import nearest_clusters


class SequentialIB(ClusterMixin, BaseEstimator):
    """Clusters rows of counts so as to keep the most information about the columns.

    After `fit`, `labels_` are the rows' clusters, `cluster_centers_` the clusters' distributions
    over columns, `weights_` their shares of all counts, and `information_` is I(T;Y) in bits.
    A row weighs as much as its counts; normalise the rows first to weigh them equally.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_init: int = 10,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters, self.n_init = n_clusters, n_init
        self.random_state, self.n_jobs = random_state, n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:  # noqa: N803
        """Cluster the rows of X. `y` is ignored."""
        counts, seed = self._checked(X, reset=True), self.random_state
        if not isinstance(seed, int | np.integer):
            is_legacy = isinstance(seed, np.random.RandomState)
            source = seed if is_legacy else np.random.default_rng(seed)
            seed = int.from_bytes(source.bytes(7))
        threads = None if self.n_jobs is None or self.n_jobs < 0 else self.n_jobs
        solution = cluster(
            counts, n_clusters=self.n_clusters, starts=self.n_init, seed=int(seed), threads=threads
        )
        self.labels_, self.information_ = solution.labels, solution.informativeness
        self.cluster_centers_, self.weights_ = solution.decoder, solution.marginal
        self._total = counts.sum()
        return self

    def predict(self, X: Any) -> NDArray[np.intp]:  # noqa: N803
        """Return the cluster that each row can join at the least loss of information."""
        check_is_fitted(self)
        counts, heaviest = self._checked(X, reset=False), self.weights_.argmax()
        totals = np.asarray(counts.sum(axis=1)).ravel() / self._total
        labels = np.full(len(totals), heaviest)
        if totals.any():
            joint = Joint(counts)
            table = self.weights_[:, None] * self.cluster_centers_.take(joint._columns, axis=1)
            occurs = joint._groups >= 0
            labels[occurs] = nearest_clusters(
                joint._rows, joint._groups[occurs], totals[occurs], table, self.weights_, checkpoint
            )
        return labels

    def _checked(self, counts: Any, *, reset: bool) -> Any:
        counts = validate_data(self, counts, accept_sparse="csr", dtype=np.float64, reset=reset)
        check_non_negative(counts, type(self).__name__)
        return counts
