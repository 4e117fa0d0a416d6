"""Rules for a reward function, from one rule up."""

import functools
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibcore._core import checks, seeds
from ibcore._core.runner import Runner
from ibcore.explain._groupings import Score, moments, score
from ibcore.explain._ladder import abstractions
from ibcore.explain._rewards import Rewards
from ibcore.explain._rules.ladders import ROUNDING, Rungs, encoded
from ibcore.explain._rules.values import Rules
from ibcore.explain._trees import features, fitting, tree
from ibcore_ext.trees.routing import Router

_FOLDS = 5
_SAME_VALUE = 1e-12  # of its size: a mean that is nearer to another differs only by rounding


def rules(
    rewards: Any,
    *,
    column: str = "reward",
    weights: Any = None,
    max_rules: int = 16,
    states: Any = None,
    batched: bool = False,
    threads: int | None = None,
) -> "RuleLadder":
    """Find, for each number of rules, the tree over the features with the least squared error.

    Args:
        rewards: A DataFrame whose other columns are the features, a grid, or a function of each of
            `states`. Columns of numbers are split at thresholds, and all others by subset.
        column: The DataFrame's column of rewards.
        weights: How often each state occurs: an array, or a column's name.
        max_rules: The size of the largest tree, up to 256.
        states: What to call a reward function on.
        batched: Whether that function takes all the states at once.
        threads: By default one for each core. The result does not depend on it.

    Returns:
        A ladder with a rung for each size. It ends early if some rules leave no error.

    Example:
        >>> import pandas as pd
        >>> from ibcore import explain
        >>> table = pd.DataFrame({"speed": [20, 27, 33, 41], "reward": [1.0, 1.0, -3.0, -5.0]})
        >>> print(explain.rules(table).best(max_rules=2).to_frame())
                 rule  value  share  group
        0  speed ≤ 30    1.0    0.5      1
        1  speed > 30   -4.0    0.5      0
    """
    most = checks.integer("max_rules", max_rules, 1, fitting.MAX_RULES)
    return RuleLadder(Rewards(rewards, weights, column, states, batched), most, threads)


class RuleLadder(Rungs[Rules]):
    """A sequence of `Rules` by rising size, as `rules` returns them.

    Index it, give `best` a budget, or take the rung that cross-validation has `suggested`.

    Example:
        >>> import pandas as pd
        >>> from ibcore import explain
        >>> table = pd.DataFrame({"speed": [20, 27, 33, 41], "reward": [1.0, 1.0, -3.0, -5.0]})
        >>> ladder = explain.rules(table)
        >>> [(rung.n_rules, rung.distortion) for rung in ladder]
        [(1, 6.75), (2, 0.5), (3, 0.0)]
        >>> ladder.best(max_distortion=1).n_rules
        2
    """

    def __init__(self, source: Rewards, most: int, threads: int | None) -> None:
        self._source = source
        self._most = most
        self._threads = threads
        self._features, states = encoded(source.table)
        occurs = slice(None) if source.weights is None else source.weights > 0
        self._weights = source.shares[occurs]
        self._values = source.values.ravel()[occurs]
        centred = self._values - np.median(self._values)
        self._problem = fitting.Problem(
            states=states[occurs],
            categories=features.category_counts(self._features),
            sums=fitting.sums_of(self._weights, centred[:, None]),
            chooses=False,
        )
        with Runner(threads) as runner:
            trees, is_exact = fitting.fit(self._problem, most, runner)
            self._rungs = list(runner.map(functools.partial(self._measured, is_exact), trees))

    def best(
        self,
        *,
        max_rules: int | None = None,
        max_groups: int | None = None,
        max_complexity: float | None = None,
        max_distortion: float | None = None,
    ) -> Rules:
        """Return the rules that fit the states best within a budget.

        Args:
            max_rules: The most rules.
            max_groups: The most different values. Rules then share groups.
            max_complexity: The most bits.
            max_distortion: Alone, it asks for the fewest rules with no more error than this.
        """
        limits_size = any(limit is not None for limit in (max_rules, max_groups, max_complexity))
        if not limits_size and max_distortion is None:
            raise TypeError("give a budget, such as max_rules, or take the ladder's `suggested`")
        within = self._within(max_rules)
        if max_groups is not None:
            within = [rung.merged(max_groups) for rung in within]
        if max_complexity is not None:
            bits = checks.real("max_complexity", max_complexity) * (1 + ROUNDING)
            within = [rung for rung in within if rung.complexity <= bits]
        least = min(rung.distortion for rung in within)
        enough = least
        if max_distortion is not None:
            if least > checks.real("max_distortion", max_distortion) * (1 + ROUNDING):
                raise ValueError(
                    f"no rules meet that budget: the least distortion within it is {least:.6g}. "
                    "Raise the budget, or make a longer ladder with rules(max_rules=...)"
                )
            if not limits_size:
                enough = max_distortion
        return next(rung for rung in within if rung.distortion <= enough * (1 + ROUNDING))

    @property
    def suggested(self) -> Rules:
        """The fewest rules whose cross-validated error is within a standard error of the least."""
        errors, standard_errors = self._cross_validation
        best = errors.argmin()
        is_near_best = errors <= errors[best] + standard_errors[best]
        return self[int(is_near_best.argmax())]

    def score(self, labels: Any) -> Score:
        """Return the bits and distortion of your own grouping.

        Args:
            labels: A label for each state. States with the same label are one group.
        """
        return score(self._source, labels)

    def to_frame(self, *, cross_validate: bool = True) -> pd.DataFrame:
        """Return each rung's figures.

        `least_distortion` is that of the best grouping into as many groups, readable or not.

        Args:
            cross_validate: Whether to add `cross_validated`, the error on held-out states. The
                first time that it is asked for, the ladder is fitted five more times.
        """
        table = self._columns("n_rules", "n_groups", "complexity", "distortion")
        sizes = table["n_groups"]
        free = abstractions(
            self._values, weights=self._weights, max_groups=sizes.max(), threads=self._threads
        )
        table["least_distortion"] = [free[min(size, len(free)) - 1].distortion for size in sizes]
        table["is_optimal"] = [rung.is_optimal for rung in self]
        if cross_validate:
            errors, _ = self._cross_validation
            table["cross_validated"] = errors
        return table

    def __repr__(self) -> str:
        rungs = self.to_frame().to_string(index=False, max_rows=16)
        return (
            f"<rules for {len(self._values):,} states; {self.suggested.n_rules} suggested>\n{rungs}"
        )

    def _measured(self, is_exact: bool, root: tree.Tree) -> Rules:
        leaves = Router(root).route(self._problem.states)
        shares, means, distortion = moments(leaves, self._weights, self._values)
        order = means.argsort(kind="stable")
        rising = means[order]
        is_new = np.append(True, np.diff(rising) > _SAME_VALUE * np.abs(rising[1:]))
        return Rules(
            root,
            self._features,
            groups=(is_new.cumsum() - 1)[order.argsort()],
            rule_shares=shares,
            is_optimal=is_exact or len(means) <= 2 or (len(means) == 3 and distortion == 0),
            values=rising[is_new],
            distortion=distortion,
            states=self._source.table,
        )

    @functools.cached_property
    def _cross_validation(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each rung's held-out error, and its standard error."""
        count = len(self._values)
        if count < 2:
            return np.zeros(1), np.zeros(1)
        folds = seeds.generator(0, "folds").permutation(count) % _FOLDS
        with Runner(self._threads) as runner:
            tests = (folds == fold for fold in range(min(_FOLDS, count)))
            sums = sum(runner.map(self._held_out, tests), np.zeros((2, len(self))))
        errors, squares = sums
        effective_sample_size = 1 / np.square(self._weights).sum()
        doubts = np.sqrt(np.maximum(squares - errors**2, 0) / effective_sample_size)
        return self._error_unit * errors, self._error_unit * doubts

    @functools.cached_property
    def _error_unit(self) -> float:
        """The largest squared error. In this unit, the squares of errors cannot overflow."""
        return float(np.ptp(self._values)) ** 2 or 1.0

    def _held_out(self, is_test: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Return the weighted sums of a fold's squared errors, and of their squares, by rung."""
        training = self._problem.take(~is_test)
        with Runner(1) as runner:
            trees = fitting.fit(training, self._most, runner).trees
        sums = []
        for rung in self:
            router = Router([one for one in trees if tree.size(one) <= rung.n_rules][-1])
            leaves = router.route(self._problem.states)
            means = moments(leaves[~is_test], self._weights[~is_test], self._values[~is_test]).means
            errors = np.square(self._values[is_test] - means[leaves[is_test]]) / self._error_unit
            sums.append([self._weights[is_test] @ errors, self._weights[is_test] @ errors**2])
        return np.transpose(sums)
