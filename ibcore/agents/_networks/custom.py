"""What agents that run a user's own module or function share."""

import functools
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks, seeds
from ibcore._core.runner import uncounted
from ibcore.agents._contract import rounding
from ibcore.agents._contract.loop import play
from ibcore.agents._contract.scoring import Evaluation, ScoringAgent, softmax
from ibcore.agents._networks import planes as input_planes
from ibcore.agents._networks.heads import Heads, on_the_board
from ibcore.agents._players.builtin import RandomAgent
from ibcore.mnk import Game, Positions, PositionsLike, as_positions, require_game
from ibcore.mnk._turns import turns

Answer = list[NDArray[np.float32]]
"""A network's policy, and its value if it has one."""

_FORMAT_1_PROBES = 256
_PROBES = 16
_ASKED_TWICE = 32  # positions with stones on them
_DEPTHS_TRIED = 32
_SIZES_DIFFER = RuntimeError, IndexError, ValueError, AssertionError  # as users' code says it


class CustomAgent(ScoringAgent):
    """Takes planes to outcomes, or to one score a square and perhaps a value."""

    def __init__(
        self, game: Game, planes: Sequence[str], temperature: float | None, illegal_moves: str
    ) -> None:
        self.planes = input_planes.checked(planes)
        self._sees_history = not input_planes.HISTORY.isdisjoint(self.planes)
        self._checked_batches: list[int] = []  # the sizes of those that were asked twice
        given = input_planes.planes_of(self.planes, require_game(game).position()[[0, 0]])
        try:
            result = self._call(given)
        except _SIZES_DIFFER as error:
            raise ValueError(self._why_it_fails(game, error)) from error
        self._heads = Heads.find(result, game, len(given))
        policy = np.asarray(self._heads.pick(result)[0], np.float32)
        self.has_outcomes = on_the_board(policy, game, len(given)).shape[1] == 3
        self.has_value = self.has_outcomes or self._heads.has_value
        super().__init__(game, temperature, illegal_moves)
        self._require_repeatable(game.position()[[0, 0]], "cpu")

    @abstractmethod
    def _call(self, planes: NDArray[np.float32]) -> Any:
        """Return just what the user's code returns, on the CPU."""

    @abstractmethod
    def _apply(self, positions: Positions, device: str, threads: int | None) -> Answer:
        """Run the user's code."""

    def _answer(self, positions: Positions, device: str, threads: int | None) -> Answer:
        """Return what `_apply` does, in the fastest way."""
        self._require_repeatable(positions, device)
        return self._apply(positions, device, threads)

    def _why_it_fails(self, game: Game, error: Exception) -> str:
        for depth in range(1, _DEPTHS_TRIED + 1):
            try:
                self._call(np.zeros((2, depth, game.rows, game.columns), np.float32))
            except _SIZES_DIFFER:
                continue
            if depth != len(self.planes):
                noun = "plane" if depth == 1 else "planes"
                return (
                    f"the agent takes {depth} input {noun}, but is given "
                    f"{len(self.planes)} ({', '.join(self.planes)}): name its planes in order "
                    f"with planes= or --planes, from {', '.join(input_planes.NAMES)}"
                )
        return (
            f"the agent fails on planes of the game {game} ({error}): "
            "if it plays another board, give that game"
        )

    @property
    def _runs_user_code(self) -> bool:
        return True

    @property
    def _default_temperature(self) -> float | None:
        """Scores of an unknown scale have only one policy that does not depend on it."""
        return None if self.has_outcomes else 0.0

    def _policy(self) -> tuple:
        is_usual = self.planes == input_planes.USUAL
        return super()._policy() if is_usual else (*super()._policy(), self.planes)

    def _format_1_answers(self) -> NDArray[np.float32]:
        """Return its answers on the positions that were part of a fingerprint in that format."""
        game = self.game
        generator = seeds.generator(0, "probes")
        if game.gravity or self.planes != input_planes.USUAL:  # which that format did not have
            return np.empty(0, np.float32)
        times = generator.permuted(np.tile(np.arange(game.squares), (_FORMAT_1_PROBES, 1)), axis=1)
        plies = np.arange(_FORMAT_1_PROBES)[:, None] ** 2 * game.squares // _FORMAT_1_PROBES**2
        boards = np.where(times < plies, 1 - 2 * ((plies - times) % 2), 0)
        probes = game.positions(boards.reshape(-1, game.rows, game.columns))
        probes = probes[~probes.finished]
        return on_the_board(self._apply(probes, "cpu", 1)[0], game, len(probes))

    def _require_repeatable(self, positions: Positions, device: str) -> None:
        """Ask twice about the first positions that it is shown. Caches and stores rely on this."""
        if sum(self._checked_batches) >= _ASKED_TWICE:
            return
        sample = positions[:_ASKED_TWICE]
        # Each is copied, since the user's code may return the same buffer twice.
        once = np.concatenate(self._apply(sample, device, 1), axis=None)
        again = np.concatenate(self._apply(sample, device, 1), axis=None)
        size = rounding.usual_size(once)
        if once.shape != again.shape or not rounding.are_close(once, again, size).all():
            raise ValueError(
                "the agent answers differently when asked twice about one position. Remove its "
                "randomness (F.dropout needs training=self.training), and use temperature= for "
                "varied play"
            )
        self._checked_batches.append(int(np.count_nonzero(sample.ply)))

    @functools.cached_property
    def _gives_probabilities(self) -> bool:
        """Whether its policy is probabilities. Their logarithms would serve as logits."""
        policy = self._answer(probes_of(self.game), "cpu", 1)[0]
        totals = policy.reshape(len(policy), -1).sum(axis=1)
        sums_to_one = 0.5 < totals.max() < 1.001  # or to less, if illegal squares were masked
        return bool(policy.min() >= 0 and sums_to_one)

    def _results(
        self, positions: PositionsLike, device: str, threads: int | None
    ) -> NDArray[np.float32]:
        """Return (positions, 1 or 3, rows, columns)."""
        batch = as_positions(positions, self.game)
        policy = self._answer(batch, checks.device(device), threads)[0]
        return on_the_board(policy, self.game, len(batch))

    def _as_scores(self, results: NDArray[np.float32]) -> NDArray[np.float32]:
        return results[:, 0] - results[:, 1] if self.has_outcomes else results[:, 0]

    def outcomes(
        self, positions: PositionsLike, *, device: str = "cpu", threads: int | None = None
    ) -> NDArray[np.float32]:
        """Return the mover's chances to win, lose and draw, as (positions, 3, rows, columns).

        Args:
            positions: A batch, a list of positions, or an array of boards.
            device: Where a network runs: "cpu", "cuda", "cuda:N" or "auto".
            threads: By default one for each core. The result does not depend on it.
        """
        if not self.has_outcomes:
            raise TypeError("this agent gives one score a square, not outcomes: use scores()")
        return self._results(positions, device, threads)

    def scores(
        self, positions: PositionsLike, *, device: str = "cpu", threads: int | None = None
    ) -> NDArray[np.float32]:
        """Return its scores, or else win minus loss, as (positions, rows, columns).

        Args:
            positions: A batch, a list of positions, or an array of boards.
            device: Where a network runs: "cpu", "cuda", "cuda:N" or "auto".
            threads: By default one for each core. The result does not depend on it.
        """
        return self._as_scores(self._results(positions, device, threads))

    def evaluate(
        self, positions: PositionsLike, *, device: str = "cpu", threads: int | None = None
    ) -> Evaluation:
        if not self._heads.has_value:
            return super().evaluate(positions, device=device, threads=threads)
        batch = as_positions(positions, self.game)
        batch.require_unfinished()
        policy, value = self._answer(batch, checks.device(device), threads)
        scores = self._as_scores(on_the_board(policy, self.game, len(batch)))
        if self.has_outcomes:
            return Evaluation.of_outcomes(scores, batch)._replace(value=value.ravel())
        if self._gives_probabilities:
            scores = np.log(np.maximum(scores, np.finfo(np.float32).tiny))
        return Evaluation(softmax(scores, batch.legal), value.ravel())


@functools.lru_cache(maxsize=16)
def probes_of(game: Game) -> Positions:
    """Return some positions from every stage of a few random games."""
    starts = game.position()[np.zeros(_PROBES, int)]
    with uncounted():
        records = play(starts, [RandomAgent()], np.zeros((_PROBES, 2), int), np.arange(_PROBES))
    positions = turns(game, records.moves).positions
    return positions[np.linspace(0, len(positions) - 1, _PROBES).astype(int)]
