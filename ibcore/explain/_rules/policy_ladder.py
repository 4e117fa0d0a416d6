"""Rules for a policy, from one rule up.

A policy's loss of return is its regret summed over its *own* visits (Kakade and Langford 2002).
Those are not known before it is, so with transitions the trees are fitted again, on the visits of
the rungs that fall short.
"""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore._core.runner import Runner, checkpoint
from ibcore.explain._rewards import as_table, evaluated
from ibcore.explain._rules.ladders import ROUNDING, Rungs, encoded
from ibcore.explain._rules.mdp import MDP, Behaviour
from ibcore.explain._rules.policy import Policy
from ibcore.explain._trees import features, fitting, tree
from ibcore_ext.trees.routing import Router

if TYPE_CHECKING:
    from ibcore.ib import DistortionCurve

MAX_ACTIONS = 1024
_TIE = 1e-7  # of a state's largest value: actions that are nearer are equally good
_UNVISITED = 1e-6  # of the weight is spread over all states, so that every one gets an action
# A refit takes one of these shares of its weight from the rung's own visits. With the second, it
# also takes its regrets from the rung's own values, which is a step of policy iteration.
_MIXING_SHARE = 0.5
_ITERATION_SHARE = 0.9
_OWN_SHARES = _MIXING_SHARE, _ITERATION_SHARE
_REFIT_CELLS = 15_000  # states x features x actions, over all refits
_FEWEST_REFITS = 2
_MOST_REFITS = 32
_REFITS_A_ROUND = 8
_GOLDEN = 0.618  # steps of the golden ratio spread the rounds evenly over the rungs
_FORBIDDEN_REGRET = 1000  # times the largest regret of an action that is allowed


class PolicyScore(NamedTuple):
    """The figures of your own policy, as `PolicyLadder.score` returns them.

    Example:
        >>> import pandas as pd
        >>> from ibcore import explain
        >>> states = pd.DataFrame({"gap": [1, 4, 12, 30]})
        >>> q = pd.DataFrame({"brake": [0, 0, 0, 0], "cruise": [-9, -2, 1, 1]})
        >>> explain.policy(q, states=states).score(["cruise"] * 4)
        PolicyScore(regret=2.75, true_return=None, ended=None)
    """

    regret: float
    """The mean of V(s) - Q(s, a) over the expert's visits."""
    true_return: float | None
    """The policy's expected discounted return, if the transitions were given."""
    ended: float | None
    """The share of its episodes that ever end, if the transitions were given."""


class _Candidate(NamedTuple):
    tree: tree.Tree
    actions: NDArray[np.intp]  # of each leaf
    leaves: NDArray[np.intp]  # of each state
    behaviour: Behaviour | None
    is_least_regret: bool


def policy(
    q: Any,
    *,
    states: Any = None,
    weights: Any = None,
    transitions: Any = None,
    rewards: Any = None,
    start: Any = None,
    discount: float | None = None,
    max_rules: int = 64,
    batched: bool = False,
    threads: int | None = None,
) -> "PolicyLadder":
    """Find, for each number of rules, a tree of actions that loses little against a Q-table.

    Args:
        q: (states, actions) values, where minus infinity forbids an action. A DataFrame's columns
            name the actions. Or a function that gives a state's values, or only its action.
        states: A DataFrame of features, with a row for each state.
        weights: How often each state is visited. By default that is measured from the transitions,
            and without them all rows count alike.
        transitions: (states, actions, states) probabilities, or a sparse matrix with a row for each
            state and action. What a row lacks of 1 is the chance that the episode ends.
        rewards: (states, actions) expected rewards. It goes with `transitions`, as the next two do.
        start: Each state's chance of beginning an episode.
        discount: From 0 to 1.
        max_rules: The size of the largest tree, up to 256.
        batched: Whether a function `q` takes all the states at once.
        threads: By default one for each core. The result does not depend on it.

    Returns:
        A ladder with a rung for each size. It ends early if some rules have no regret.

    Example:
        >>> import pandas as pd
        >>> from ibcore import explain
        >>> states = pd.DataFrame({"gap": [1, 4, 12, 30]})
        >>> q = pd.DataFrame({"brake": [0, 0, 0, 0], "cruise": [-9, -2, 1, 1]})
        >>> print(explain.policy(q, states=states).best(max_rules=2))
        gap ≤ 8: brake (50% of states)
        gap > 8: cruise (50% of states)
    """
    most = checks.integer("max_rules", max_rules, 1, fitting.MAX_RULES)
    if states is None:
        raise ValueError("give states=, a table of features with a row for each state")
    values, actions, table = _q_table(q, states, batched)
    mdp = None
    if transitions is not None:
        mdp = MDP(values.shape, transitions, rewards, start, discount)
    elif any(part is not None for part in (rewards, start, discount)):
        raise ValueError("rewards, start and discount go with transitions: give those too")
    if weights is not None:
        weights = checks.weights("weights", weights)
        if weights.shape != (len(values),):
            raise ValueError(f"weights must have one number for each of {len(values):,} states")
    return PolicyLadder(values, actions, table, weights, mdp, most, threads)


def _q_table(q: Any, states: Any, batched: bool) -> tuple[NDArray, NDArray, pd.DataFrame]:
    """Return the values, the actions and the features."""
    if callable(q):
        q, table = evaluated(q, states, batched)
        if np.ndim(q) == 1:  # only the chosen action is known, so any other has a regret of 1
            q = pd.get_dummies(pd.Series(np.asarray(q)), dtype=float)
    else:
        table = as_table(states)
        is_labelled = isinstance(q, pd.DataFrame) and q.index.is_unique
        if is_labelled and q.index.sort_values().equals(table.index.sort_values()):
            q = q.reindex(table.index)
    values = checks.floats("q", q)
    if values.ndim != 2 or len(values) != len(table) or not values.size:
        raise ValueError(
            f"q has the shape {values.shape}: it must be (states, actions), with a row for each of "
            f"the {len(table):,} states"
        )
    checks.integer("the number of actions", values.shape[1], 1, MAX_ACTIONS)
    names = q.columns if isinstance(q, pd.DataFrame) else range(values.shape[1])
    return values, np.array(list(map(features.plain, names))), table


def _regrets(q: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return V(s) - Q(s, a). A forbidden action costs far more than any other."""
    best = checks.numbers("q", q.max(axis=1, keepdims=True))
    regrets = best - q
    regrets[regrets <= _TIE * np.abs(best)] = 0
    is_forbidden = np.isinf(regrets)
    regrets[is_forbidden] = _FORBIDDEN_REGRET * (regrets[~is_forbidden].max() or 1)
    return regrets


class PolicyLadder(Rungs[Policy]):
    """A sequence with a `Policy` of each size, as `policy` returns them.

    Example:
        >>> import pandas as pd
        >>> from ibcore import explain
        >>> states = pd.DataFrame({"gap": [1, 4, 12, 30]})
        >>> q = pd.DataFrame({"brake": [0, 0, 0, 0], "cruise": [-9, -2, 1, 1]})
        >>> ladder = explain.policy(q, states=states)
        >>> [(rung.n_rules, rung.regret) for rung in ladder]
        [(1, 0.5), (2, 0.0)]
    """

    optimal_return: float | None
    """That of always taking the Q-table's best action, if the transitions were given."""

    def __init__(
        self,
        q: NDArray[np.float64],
        actions: NDArray,
        table: pd.DataFrame,
        weights: NDArray[np.float64] | None,
        mdp: MDP | None,
        most: int,
        threads: int | None,
    ) -> None:
        self._regrets = regrets = _regrets(q)
        self._is_allowed = np.isfinite(q)
        self._actions = actions
        self._table = table
        self._mdp = mdp
        self._features, self._states = encoded(table)
        is_best = regrets == 0
        expert = mdp.follow(is_best / is_best.sum(axis=1, keepdims=True)) if mdp else None
        self.optimal_return = expert.true_return if expert else None
        if weights is None:
            weights = expert.visits if expert else np.ones(len(table))
        self._visits = weights / weights.sum()
        with Runner(threads) as runner:
            found = self._fit(self._visits, regrets, most, runner)
            best = {tree.size(one.tree): one for one in found}
            if mdp:
                self._refit(best, runner)
        self._rungs = [self._measured(best[size]) for size in sorted(best)]

    def best(self, *, max_rules: int | None = None) -> Policy:
        """Return the rules with the highest true return or, without transitions, the least regret.

        Args:
            max_rules: The most rules. Of two policies that are as good, the smaller is returned.
        """
        within = self._within(max_rules)
        merits = [-rung.regret if rung.true_return is None else rung.true_return for rung in within]
        enough = max(merits) - ROUNDING * abs(max(merits))
        return next(rung for rung, merit in zip(within, merits, strict=True) if merit >= enough)

    def score(self, actions: Any) -> PolicyScore:
        """Return the regret and return of your own policy.

        Args:
            actions: An action for each state: its name if the Q-table has names, else its number.
        """
        chosen = pd.Index(self._actions).get_indexer(np.ravel(actions))
        if np.shape(actions) != (len(self._table),) or (chosen < 0).any():
            raise ValueError(
                f"actions must hold one of {self._actions.tolist()} for each of "
                f"{len(self._table):,} states"
            )
        return self._score(chosen, self._follow(chosen))

    def rate_distortion(self, *, betas: Any = None) -> "DistortionCurve":
        """Return the least regret for each number of bits of the state that a policy may use.

        No rules with that complexity have less. See `ib.rate_distortion`.

        Args:
            betas: The trade-offs to solve at. By default they are chosen to cover the curve.
        """
        from ibcore import ib

        return ib.rate_distortion(self._visits, self._regrets, betas=betas)

    def to_frame(self) -> pd.DataFrame:
        """Return each rung's figures. Only with transitions are there `true_return` and `ended`."""
        measured = ("true_return", "ended") if self._mdp else ()
        return self._columns("n_rules", "n_groups", "complexity", "regret", *measured, "is_optimal")

    def __repr__(self) -> str:
        rungs = self.to_frame().to_string(index=False, max_rows=16)
        return f"<policies for {len(self._table):,} states>\n{rungs}"

    def _fit(
        self, visits: NDArray[np.float64], regrets: NDArray[np.float64], most: int, runner: Runner
    ) -> list[_Candidate]:
        sums = fitting.sums_of(visits + _UNVISITED / len(visits), regrets)
        categories = features.category_counts(self._features)
        problem = fitting.Problem(self._states, categories, sums, chooses=True)
        trees, is_exact = fitting.fit(problem, most, runner)
        found = []
        for root in trees:
            checkpoint()
            leaves = Router(root).route(self._states)
            actions = np.argmin([np.bincount(leaves, loss) for loss in sums.T[1:-1]], axis=0)
            is_proved = (is_exact or root is None) and visits is self._visits
            found.append(
                _Candidate(root, actions, leaves, self._follow(actions[leaves]), is_proved)
            )
        return found

    def _refit(self, best: dict[int, _Candidate], runner: Runner) -> None:
        """Replace rungs by those with a higher return, from fits on the visits of others."""
        cells = self._states.size * len(self._actions)
        refits = int(np.clip(_REFIT_CELLS // cells, _FEWEST_REFITS, _MOST_REFITS))
        assert self.optimal_return is not None
        enough = self.optimal_return - ROUNDING * abs(self.optimal_return)

        def refit(job: tuple[int, float]) -> list[_Candidate]:
            size, share = job
            behaviour = best[size].behaviour
            assert behaviour is not None
            visits = share * behaviour.visits + (1 - share) * self._visits
            regrets = self._regrets
            if share == _ITERATION_SHARE:
                regrets = _regrets(np.where(self._is_allowed, behaviour.q, -np.inf))
            with Runner(1) as serial:
                return self._fit(visits, regrets, max(best), serial)

        margin = ROUNDING * abs(enough)
        for round_number in range(math.ceil(refits / _REFITS_A_ROUND)):
            short = [size for size in sorted(best) if _return(best[size]) < enough]
            if not short:
                return
            count = min(refits, _REFITS_A_ROUND) // len(_OWN_SHARES)
            # Each round takes other rungs, and more of the small ones.
            places = (np.arange(count) + (0.5 + _GOLDEN * round_number) % 1) / count
            sizes = dict.fromkeys(short[int(len(short) * place**2)] for place in places)
            jobs = [(size, share) for size in sizes for share in _OWN_SHARES]
            for found in list(runner.map(refit, jobs)):
                for one in found:
                    size = tree.size(one.tree)
                    if size not in best or _return(one) > _return(best[size]) + margin:
                        best[size] = one

    def _follow(self, chosen: NDArray[np.intp]) -> Behaviour | None:
        return self._mdp.follow(self._chances(chosen)) if self._mdp else None

    def _chances(self, chosen: NDArray[np.intp]) -> NDArray[np.float64]:
        return np.eye(len(self._actions))[chosen]

    def _score(self, chosen: NDArray[np.intp], behaviour: Behaviour | None) -> PolicyScore:
        regret = float(self._visits @ self._regrets[np.arange(len(chosen)), chosen])
        if self._mdp is None or behaviour is None:
            return PolicyScore(regret, None, None)
        return PolicyScore(regret, behaviour.true_return, self._mdp.ended(self._chances(chosen)))

    def _measured(self, one: _Candidate) -> Policy:
        return Policy(
            one.tree,
            self._features,
            groups=one.actions,
            rule_shares=np.bincount(one.leaves, self._visits).astype(float),
            is_optimal=one.is_least_regret,
            actions=self._actions,
            states=self._table,
            **self._score(one.actions[one.leaves], one.behaviour)._asdict(),
        )


def _return(one: _Candidate) -> float:
    assert one.behaviour is not None
    return one.behaviour.true_return
