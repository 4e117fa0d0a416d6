"""What the two ladders of rules share."""

from collections.abc import Sequence
from typing import TypeVar, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore.explain._rules.book import RuleBook
from ibcore.explain._trees import features

Rung = TypeVar("Rung", bound=RuleBook)
ROUNDING = 1e-9


class Rungs(Sequence[Rung]):
    """Rules by rising size."""

    _rungs: list[Rung]

    def __len__(self) -> int:
        return len(self._rungs)

    @overload
    def __getitem__(self, index: int) -> Rung: ...
    @overload
    def __getitem__(self, index: slice) -> list[Rung]: ...
    def __getitem__(self, index: int | slice) -> Rung | list[Rung]:
        return self._rungs[index]

    def _within(self, max_rules: int | None) -> list[Rung]:
        if max_rules is None:
            return self._rungs
        most = checks.integer("max_rules", max_rules, 1)
        return [rung for rung in self._rungs if rung.n_rules <= most]

    def _columns(self, *names: str) -> pd.DataFrame:
        return pd.DataFrame({name: [getattr(rung, name) for rung in self] for name in names})


def encoded(table: pd.DataFrame) -> tuple[list[features.Feature], NDArray[np.float64]]:
    """Return the features of a table, and its states as the kernels take them."""
    known = features.learn(table)
    if not known:
        raise ValueError(
            "rules need features to ask about: give a table with other columns than the rewards, "
            "their weights and the states' names"
        )
    return known, features.encode(table, known, set(range(len(known))))
