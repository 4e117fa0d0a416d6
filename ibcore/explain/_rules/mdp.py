"""A Markov decision process, and what a policy does in it."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy.sparse import csgraph, linalg

from ibcore._core import checks

_ROUNDING = 1e-6
_MOST_DISCOUNT = 1 - 1e-9  # so that a policy which loops still has a return
_MOST_DIRECT_STATES = 2000  # beyond it, a factorisation may fill up


class Behaviour(NamedTuple):
    """What a policy does."""

    true_return: float
    visits: NDArray[np.float64]
    """Each state's share of the discounted time."""
    q: NDArray[np.float64]
    """(states, actions): the return of an action, and of following the policy after it."""


class MDP:
    """What a row of transitions lacks of 1 is the chance that the episode ends."""

    def __init__(
        self, shape: tuple[int, ...], transitions: Any, rewards: Any, start: Any, discount: Any
    ) -> None:
        """`shape` is the Q-table's."""
        given = {"rewards": rewards, "start": start, "discount": discount}
        if missing := [name for name, value in given.items() if value is None]:
            raise ValueError(f"with transitions, also give {' and '.join(missing)}")
        self.count, self.actions = shape
        self.discount = min(checks.real("discount", discount, 0, 1), _MOST_DISCOUNT)
        self.rewards = _shaped("rewards", checks.numbers("rewards", rewards), shape)
        start = _shaped("start", checks.weights("start", start), shape[:1])
        self.start = start / start.sum()
        self._moves = self._without_traps(self._checked(transitions))

    def _checked(self, transitions: Any) -> scipy.sparse.csr_array:
        """Return the transitions with a row for each state and action."""
        flat = self.count * self.actions, self.count
        if scipy.sparse.issparse(transitions):
            moves = scipy.sparse.csr_array(_shaped("transitions", transitions, flat), dtype=float)
        else:
            dense = checks.floats("transitions", transitions)
            shape = self.count, self.actions, self.count
            moves = scipy.sparse.csr_array(_shaped("transitions", dense, shape).reshape(flat))
        if (checks.numbers("transitions", moves.data) < 0).any():
            raise ValueError("transitions holds a negative entry: give probabilities")
        totals = moves.sum(axis=1)
        if totals.max() > 1 + _ROUNDING:
            state, action = divmod(int(totals.argmax()), self.actions)
            raise ValueError(
                f"transitions[{state}, {action}] sums to {totals.max():.6g}, which is over 1: its "
                "axes must be (state, action, next state)"
            )
        return scipy.sparse.diags_array(1 / np.where(totals > 1 - _ROUNDING, totals, 1)) @ moves

    def _without_traps(self, moves: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
        """A state that no action leaves, and that has no reward, is an end."""
        rows = np.arange(moves.shape[0])
        stays = moves[rows, rows // self.actions].reshape(self.rewards.shape) > 1 - _ROUNDING
        is_end = (stays & (self.rewards == 0)).all(axis=1)
        moves = scipy.sparse.diags_array(1.0 - is_end.repeat(self.actions)) @ moves
        moves.eliminate_zeros()
        return moves

    def follow(self, chances: NDArray[np.float64]) -> Behaviour:
        """Evaluate a policy that is given as (states, actions) probabilities."""
        steps = self.discount * self._steps(chances)
        values = _resolve(steps, (chances * self.rewards).sum(axis=1))
        visits = np.maximum(_resolve(steps.T, self.start), 0)
        q = self.rewards + self.discount * (self._moves @ values).reshape(self.rewards.shape)
        return Behaviour(float(self.start @ values), visits / visits.sum(), q)

    def ended(self, chances: NDArray[np.float64]) -> float:
        """Return the share of episodes that end, however late."""
        steps = self._steps(chances)
        ending = 1 - steps.sum(axis=1)
        if not (ends := np.flatnonzero(ending > _ROUNDING / 2)).size:
            return 0.0
        distances = csgraph.dijkstra(steps.T, indices=ends, unweighted=True, min_only=True)
        can_end = np.isfinite(distances)
        chance = _resolve(steps[can_end][:, can_end], ending[can_end])
        return float(np.clip(self.start[can_end] @ chance, 0, 1).round(12))

    def _steps(self, chances: NDArray[np.float64]) -> scipy.sparse.csr_array:
        states, actions = np.nonzero(chances)
        picks = scipy.sparse.csr_array(
            (chances[states, actions], (states, states * self.actions + actions)),
            shape=(self.count, self._moves.shape[0]),
        )
        return picks @ self._moves


def _resolve(steps: Any, gains: NDArray[np.float64]) -> NDArray[np.float64]:
    """Solve x = gains + steps x."""
    system = scipy.sparse.eye_array(len(gains), format="csc") - steps.tocsc()
    if len(gains) > _MOST_DIRECT_STATES:
        solution, has_failed = linalg.bicgstab(system, gains, rtol=1e-11, maxiter=300)
        if not has_failed:
            return solution
    return np.atleast_1d(linalg.spsolve(system, gains))


def _shaped(name: str, array: Any, shape: tuple[int, ...]) -> Any:
    if array.shape != shape:
        raise ValueError(f"{name} has the shape {array.shape}, but the Q-table needs {shape}")
    return array
