"""A short rule for each group of states, on the features that tell it from the others."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibcore._core import seeds
from ibcore._core.runner import uncounted
from ibcore.explain._trees import features, fitting, tree, wording
from ibcore_ext.trees.routing import Router

_MOST_ROWS = 5000
_MOST_LEAVES = 4
_LEAST_LIFT = 1.25  # times the group's share of all states, for a rule to be worth telling


def telling_rules(table: pd.DataFrame, labels: NDArray, weights: NDArray) -> list[str]:
    """Return a text for each group, or none at all if there is nothing to tell them apart by."""
    count = int(labels.max()) + 1
    if len(table) > _MOST_ROWS:
        rows = seeds.generator(0, "telling").choice(
            len(table), _MOST_ROWS, p=weights / weights.sum()
        )
        rows, draws = np.unique(rows, return_counts=True)
        table = table.iloc[rows]
        labels = labels[rows]
        weights = draws.astype(float)
    is_usable = np.array([kind.kind not in "mMc" for kind in table.dtypes], bool)
    is_usable &= np.array([_is_shared(column) for _, column in table.items()], bool)
    is_usable &= ~table.columns.duplicated()
    table = table.loc[:, is_usable]
    known = features.learn(table)
    if not known or count == 1:
        return []
    states = features.encode(table, known, set(range(len(known))))
    return [_rule_for(known, states, labels == group, weights) for group in range(count)]


def _is_shared(column: pd.Series) -> bool:
    """Say whether a column holds more than the states' names."""
    return column.dtype.kind in "iuf" or not column.is_unique


def _rule_for(
    known: list[features.Feature], states: NDArray, is_member: NDArray[np.bool_], weights: NDArray
) -> str:
    sums = fitting.sums_of(weights, is_member[:, None].astype(float))
    problem = fitting.Problem(states, features.category_counts(known), sums, chooses=False)
    with uncounted() as runner:
        grown = fitting.fit(problem, _MOST_LEAVES, runner, is_quick=True).trees[-1]
    if grown is None:
        return ""
    leaves = Router(grown).route(states)
    sizes = np.bincount(leaves, weights)
    members = np.bincount(leaves, weights * is_member)
    precision = members / sizes
    recall = members / members.sum()
    best = int((members / (sizes + members.sum())).argmax())  # the F-score
    usual = members.sum() / sizes.sum()
    if precision[best] < min(_LEAST_LIFT * usual, (1 + usual) / 2):
        return ""
    rule = wording.in_words(list(tree.paths(grown))[best], known)
    return f"{rule} (covers {recall[best]:.0%}, {precision[best]:.0%} right)"
