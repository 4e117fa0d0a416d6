"""Rules that give actions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ibcore.explain._rules.book import RuleBook


@dataclass(frozen=True, eq=False, repr=False)
class Policy(RuleBook):
    """Rules over features, each of which gives its states an action. `print` shows them.

    Each rung of the ladder that `explain.policy` returns is one of these.

    Example:
        >>> import pandas as pd
        >>> from ibcore import explain
        >>> states = pd.DataFrame({"gap": [1, 4, 12, 30]})
        >>> q = pd.DataFrame({"brake": [0, 0, 0, 0], "cruise": [-9, -2, 1, 1]})
        >>> two = explain.policy(q, states=states).best(max_rules=2)
        >>> two.predict(pd.DataFrame({"gap": [2, 50]})).tolist(), two.regret
        (['brake', 'cruise'], 0.0)
    """

    actions: NDArray
    """All the actions: their numbers, or their names if the Q-table had names."""
    regret: float
    """The mean of V(s) - Q(s, a) over the expert's visits. It is not a loss of return."""
    true_return: float | None
    """The expected discounted return of following the rules, if the transitions were given."""
    ended: float | None
    """The share of episodes that ever end under the rules, if the transitions were given."""

    _KIND = "policy"
    _ANSWER = "action"

    @property
    def answers(self) -> NDArray:
        """The `actions`."""
        return self.actions

    @property
    def texts(self) -> list[str]:
        """The actions' names, or "action" and their numbers."""
        is_numbered = np.issubdtype(self.actions.dtype, np.number)
        return [f"action {action}" if is_numbered else str(action) for action in self.actions]

    def __repr__(self) -> str:
        figure = f"regret {self.regret:.4g}"
        if self.true_return is not None:
            figure = f"return {self.true_return:.4g}, {self.ended:.0%} of episodes end"
        return f"<policy of {self.n_rules} rules: {self.complexity:.3f} bits, {figure}>"
