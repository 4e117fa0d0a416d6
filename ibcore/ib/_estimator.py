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

    This is `ib.cluster`, the sequential IB of Slonim, Friedman and Tishby (2002), as a scikit-learn
    estimator. A row weighs as much as its counts; normalise the rows first to weigh them equally.

    Args:
        n_clusters: How many clusters to make. Proportional rows always share one, so there may be
            fewer.
        n_init: How many random partitions to start from.
        random_state: An integer seed, a NumPy `Generator` or `RandomState`, or None for a new
            seed at each fit.
        n_jobs: The number of threads. None or a negative number means one for each core. The
            result does not depend on it.

    Attributes:
        labels_: After `fit`, each row's cluster.
        cluster_centers_: Each cluster's distribution over the columns, as (clusters, columns).
        weights_: Each cluster's share of all the counts.
        information_: I(T;Y) in bits: what a row's cluster says about its columns.

    Example:
        Four documents, as counts of three words, and then a new one that is like the first two.

        >>> from ibcore import ib
        >>> documents = [[8, 1, 0], [6, 2, 1], [0, 2, 7], [1, 1, 9]]
        >>> model = ib.SequentialIB(n_clusters=2).fit(documents)
        >>> print(model.labels_ == model.predict([[5, 1, 0]]))
        [ True  True False False]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_init: int = 10,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:  # noqa: N803
        """Cluster the rows of X.

        Args:
            X: Counts or other weights that are not negative, as a dense or sparse (rows, columns).
            y: Ignored. Pipelines pass it.

        Returns:
            This estimator, fitted.
        """
        counts = self._checked(X, reset=True)
        seed = _seed_of(self.random_state)
        threads = None if self.n_jobs is None or self.n_jobs < 0 else self.n_jobs
        solution = cluster(
            counts, n_clusters=self.n_clusters, starts=self.n_init, seed=seed, threads=threads
        )
        self.labels_ = solution.labels
        self.information_ = solution.informativeness
        self.cluster_centers_ = solution.decoder
        self.weights_ = solution.marginal
        self._total = counts.sum()
        return self

    def predict(self, X: Any) -> NDArray[np.intp]:  # noqa: N803
        """Assign new rows to the fitted clusters, which do not change.

        Args:
            X: Counts, with the columns that `fit` saw.

        Returns:
            The cluster that each row can join at the least loss of information. A row of zeros
            gets the heaviest cluster.
        """
        check_is_fitted(self)
        counts = self._checked(X, reset=False)
        heaviest = self.weights_.argmax()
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


def _seed_of(random_state: Any) -> int:
    """Return a seed for any of the things that scikit-learn takes as a `random_state`."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    is_legacy = isinstance(random_state, np.random.RandomState)
    source = random_state if is_legacy else np.random.default_rng(random_state)
    return int.from_bytes(source.bytes(7))  # which fits a signed 64-bit integer
