"""What rules for rewards and for policies share: a tree whose leaves belong to groups."""

import functools
import keyword
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibcore import io
from ibcore._core.files import FilePath
from ibcore.explain import _saving
from ibcore.explain._rewards import as_table
from ibcore.explain._trees import features, tree, wording
from ibcore.explain._trees.features import Feature
from ibcore_ext.trees.routing import Router


@dataclass(frozen=True, eq=False, repr=False)
class RuleBook(ABC):
    """Rules of which exactly one fits each state. Rules with the same answer are one group.

    This is what `Rules`, from `explain.rules`, and a `Policy`, from `explain.policy`, have in
    common. The rules are the leaves of a decision tree.

    Example:
        >>> import pandas as pd
        >>> from ibcore import explain
        >>> table = pd.DataFrame({"speed": [20, 27, 33, 41], "reward": [1.0, 1.0, -3.0, -5.0]})
        >>> book = explain.rules(table).best(max_rules=2)
        >>> book.conditions, book.features_used
        (['speed ≤ 30', 'speed > 30'], ['speed'])
        >>> book.rule_of(pd.DataFrame({"speed": [50, 10]})).tolist()
        [1, 0]
    """

    _tree: tree.Tree
    _features: Sequence[Feature]
    groups: NDArray[np.intp]
    """Each rule's group."""
    rule_shares: NDArray[np.float64]
    """Each rule's share of the weight."""
    is_optimal: bool
    """Whether it is proved that no tree of as many rules has less loss on the states given."""
    states: pd.DataFrame | None = field(default=None, kw_only=True)
    """The features that it was made from. They are not saved."""

    _KIND: ClassVar[str]
    _ANSWER: ClassVar[str]

    @property
    @abstractmethod
    def answers(self) -> NDArray:
        """What each group says."""

    @property
    @abstractmethod
    def texts(self) -> list[str]:
        """The answers, as they are shown."""

    @property
    def n_rules(self) -> int:
        """The number of rules."""
        return len(self.groups)

    @property
    def n_groups(self) -> int:
        """The number of different answers."""
        return len(np.unique(self.groups))

    @property
    def shares(self) -> NDArray[np.float64]:
        """Each group's share of the weight."""
        return np.bincount(self.groups, self.rule_shares, len(self.answers)).astype(float)

    @property
    def complexity(self) -> float:
        """The entropy of the groups, in bits."""
        shares = self.shares[self.shares > 0]
        return float(abs(shares @ np.log2(shares))) if len(shares) > 1 else 0.0

    @functools.cached_property
    def conditions(self) -> list[str]:
        """What each rule asks of a state."""
        return [wording.in_words(path, self._features) for path in tree.paths(self._tree)]

    @functools.cached_property
    def steps(self) -> list[tuple[str, ...]]:
        """For each rule, the answers to the tree's questions on the way to it, one by one."""
        return [
            tuple(wording.in_words((step,), self._features) for step in path)
            for path in tree.paths(self._tree)
        ]

    @property
    def features_used(self) -> list[Any]:
        """The names of the features that the rules ask about, from the top of the tree."""
        asked = sorted(
            (depth, split.feature)
            for path in tree.paths(self._tree)
            for depth, (split, _) in enumerate(path)
        )
        return list(dict.fromkeys(self._features[place].name for _, place in asked))

    def rule_of(self, states: Any) -> NDArray[np.intp]:
        """Return the number of the rule that fits each row of a table.

        A category that the rules have never met, or a missing value in a feature that had none,
        raises `ValueError` if a rule asks about it.

        Args:
            states: A DataFrame with the features that the rules ask about, or an array with a
                column for every feature that they were made from.
        """
        table = states if isinstance(states, pd.DataFrame) else self._as_table(states)
        used = {split.feature for split in tree.splits(self._tree)}
        leaves = Router(self._tree).route(features.encode(table, self._features, used))
        if (leaves < 0).any():
            row = int((leaves < 0).argmax())
            name = self._features[~leaves[row]].name
            value = table.iloc[row, io.find_column(table, name)]
            what = (
                "a missing value" if pd.isna(value) else f"the category {features.plain(value)!r}"
            )
            raise ValueError(
                f"the state {table.index[row]!r} has {what} in {name!r}, which the rules never "
                "met: leave it out, or make the rules from states that include it"
            )
        return leaves

    def assign(self, states: Any) -> NDArray[np.intp]:
        """Return the group of each row of a table.

        Args:
            states: A table of features, as for `rule_of`.
        """
        return self.groups[self.rule_of(states)]

    def predict(self, states: Any) -> NDArray:
        """Return the answer for each row of a table: a value, or a policy's action.

        Args:
            states: A table of features, as for `rule_of`.
        """
        return self.answers[self.assign(states)]

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each rule: its conditions, answer, share and group."""
        columns = {
            "rule": self.conditions,
            self._ANSWER: self.answers[self.groups],
            "share": self.rule_shares,
            "group": self.groups,
        }
        return pd.DataFrame(columns)

    def to_text(self) -> str:
        """Return a line for each rule."""
        rows = self._readable().itertuples(index=False)
        return "\n".join(f"{rule}: {answer} ({share} of states)" for rule, answer, share in rows)

    def to_latex(self) -> str:
        """Return a booktabs table of the rules."""
        return io.latex_of(self._readable())

    def to_python(self, name: str = "rules") -> str:
        """Return the source of a plain function of one state, which needs no library.

        Args:
            name: What to call the function.
        """
        if not name.isidentifier() or keyword.iskeyword(name):
            raise ValueError(f"name must be a name for a Python function, not {name!r}")
        answers = self.answers[self.groups].tolist()
        return wording.as_python(self._tree, self._features, answers, name)

    def save(self, path: FilePath) -> None:
        """Write it as JSON, which `explain.load` reads.

        Args:
            path: The file to write.
        """
        kept = {one.name.lstrip("_"): getattr(self, one.name) for one in fields(self)}
        del kept["states"]
        _saving.write(path, self._KIND, kept)

    def __str__(self) -> str:
        return self.to_text()

    def _readable(self) -> pd.DataFrame:
        texts = self.texts
        columns = {
            "rule": self.conditions,
            self._ANSWER: [texts[group] for group in self.groups],
            "share": [f"{share:.{0 if share >= 0.095 else 1}%}" for share in self.rule_shares],
        }
        return pd.DataFrame(columns)

    def _as_table(self, states: Any) -> pd.DataFrame:
        table = as_table(states)
        if isinstance(states, np.ndarray) or list(table.columns[:1]) == ["feature 0"]:
            if table.shape[1] != len(self._features):
                raise ValueError(
                    f"states has {table.shape[1]} columns, but the rules were made from "
                    f"{len(self._features)} features: give a DataFrame with their names"
                )
            table.columns = [feature.name for feature in self._features]
        return table

    @classmethod
    def _read(cls, record: dict[str, Any]) -> Self:
        """Rebuild one that was saved, checking every index that a kernel will trust."""
        known = [
            Feature(name, tuple(kinds), bool(lacks))
            for name, kinds, lacks in record.pop("features")
        ]
        root = tree.as_tree(record.pop("tree"))
        for split in tree.splits(root):
            if split.feature < 0 or len(split.goes_left) != len(known[split.feature].categories):
                raise ValueError("a split does not fit its feature")
        arrays: dict[str, Any] = {
            name: np.array(part) for name, part in record.items() if isinstance(part, list)
        }
        book = cls(root, known, **record | arrays)
        if book.answers[book.groups].shape != (tree.size(root),):
            raise ValueError("its groups do not fit its tree")
        return book
