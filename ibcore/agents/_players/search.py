"""Tree search that a network guides."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks, seeds
from ibcore._core.runner import Runner, checkpoint
from ibcore.agents._contract.cache import Cache
from ibcore.agents._contract.scoring import ScoringAgent
from ibcore.agents._contract.stock import StockAgent
from ibcore.mnk import Game, Positions, PositionsLike, as_positions
from ibcore_ext.common.simd import LANES
from ibcore_ext.common.streams import split
from ibcore_ext.mnk import puct
from ibcore_ext.mnk.games import Kind

MAX_SIMULATIONS = 100_000
_FOREST_BYTES = 2**28  # on each thread
_MOST_TREES = 1024
_TREES_A_THREAD = 64  # fewer would leave the network's batches part empty
_VISIT_IN_PRIORS = 1e3  # so that priors only break ties, and choose if there was no visit


class Searched(NamedTuple):
    """What `SearchAgent.search` found. Each array is (positions, rows, columns).

    Example:
        >>> from ibcore import agents, mnk
        >>> game = mnk.Game(3, 3, 3)
        >>> searcher = agents.SearchAgent(agents.untrained(game), simulations=200)
        >>> found = searcher.search(game.position("A1 A2 B1 B2"))
        >>> float(found.values[0, 0, 2])  # C1 wins at once, whatever the network thinks
        1.0
    """

    visits: NDArray[np.int32]
    """The simulations that began with each square. The first one begins with none."""
    values: NDArray[np.float32]
    """Their mean result for the mover, from -1 to 1, or NaN for a square with no visit."""
    priors: NDArray[np.float32]
    """The network's policy."""


class SearchAgent(StockAgent):
    """Plays by a tree search that a network guides: AlphaZero's PUCT (Silver et al., 2018).

    Args:
        network: A scoring agent that `has_value`, so one with a policy and a value, or with
            outcomes.
        simulations: How many to run for each move.
        exploration: How far the network's policy outweighs the values found; c_puct.
        temperature: With 0 it takes the most visited square. Otherwise it draws one in proportion
            to visits ** (1 / temperature).

    Example:
        >>> from ibcore import agents, mnk
        >>> game = mnk.Game(9, 4, 4)
        >>> searcher = agents.SearchAgent(agents.pretrained(game))
        >>> visits = searcher.visits(game.position("A1 A4 B1 B4 C1"))
        >>> game.square_name(visits.argmax()), int(visits.sum())
        ('D1', 399)
    """

    game: Game
    _kind = Kind.ASKED

    def __init__(
        self,
        network: ScoringAgent,
        *,
        simulations: int = 400,
        exploration: float = 5.0,
        temperature: float = 0,
    ) -> None:
        if not isinstance(network, ScoringAgent):
            raise TypeError(
                "network must be an agent that gives scores, such as a ModuleAgent, "
                f"not {type(network).__name__}"
            )
        if not network.has_value:
            raise ValueError(
                f"{network!r} has no value to search with: return (policy, value), with one "
                "number from -1 to 1 for each position"
            )
        self.network = network
        self.game = network.game
        self.simulations = checks.integer("simulations", simulations, 1, MAX_SIMULATIONS)
        self.exploration = checks.real("exploration", exploration)
        self.temperature = checks.real("temperature", temperature)
        # A move costs far more, but its games must stay together for the network's batches.
        self.playouts = 16

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with {self.simulations:,} simulations on {self.network!r}>"

    @property
    def fingerprint(self) -> str:
        settings = self.simulations, self.exploration, self.temperature
        return seeds.digest("puct", settings, self.network.fingerprint)

    @property
    def _runs_user_code(self) -> bool:
        return self.network._runs_user_code or super()._runs_user_code

    def visits(
        self, positions: PositionsLike, *, device: str = "cpu", threads: int | None = None
    ) -> NDArray[np.int32]:
        """Return how many simulations began with each square, as (positions, rows, columns).

        Args:
            positions: Unfinished positions, or an array of boards.
            device: Where a network runs: "cpu", "cuda", "cuda:N" or "auto".
            threads: By default one for each core. The result does not depend on it.
        """
        return self.search(positions, device=device, threads=threads).visits

    def search(
        self, positions: PositionsLike, *, device: str = "cpu", threads: int | None = None
    ) -> Searched:
        """Return each square's visits, value and prior. Nothing is random, or depends on the batch.

        Args:
            positions: Unfinished positions, or an array of boards.
            device: Where a network runs: "cpu", "cuda", "cuda:N" or "auto".
            threads: By default one for each core. The result does not depend on it.
        """
        batch = as_positions(positions, self.game)
        batch.require_unfinished()
        shape = len(batch), self.game.rows, self.game.columns
        visits = np.zeros(shape, np.int32)
        totals = np.zeros(shape)
        priors = np.zeros(shape)
        grow = functools.partial(self._grow, device=checks.device(device))
        with Runner(threads) as runner:
            size = self._forest_size(len(batch), runner.threads)
            parts = [slice(start, start + size) for start in range(0, len(batch), size)]
            grown = runner.map(grow, (batch[rows] for rows in parts))
            for rows, roots in zip(parts, grown, strict=True):
                visits[rows], totals[rows], priors[rows] = np.reshape(roots, (3, -1, *shape[1:]))
        values = np.where(visits, totals / visits.clip(1), np.nan)
        return Searched(visits, values.astype(np.float32), priors.astype(np.float32))

    def _forest_size(self, trees: int, threads: int) -> int:
        """Return how many trees a task grows: a thread's share, within limits."""
        share = max(math.ceil(trees / threads), _TREES_A_THREAD)
        fitting = _FOREST_BYTES // (self._nodes * puct.NODE_BYTES)
        return max(min(share, _MOST_TREES, fitting), 1)

    @property
    def _nodes(self) -> int:
        """The most that one tree needs."""
        game = self.game
        return 1 + self.simulations * (game.columns if game.gravity else game.squares)

    def _grow(self, positions: Positions, device: str) -> tuple[NDArray, ...]:
        """Search, and return the visits, total values and priors of the roots' squares."""
        squares = self.game.squares
        # A row of the cache is a policy, and then a value.
        forest = puct.Forest(positions, self.simulations, self.exploration, self._nodes)
        cache = Cache(self.game, [self.network], len(positions) * self.simulations, squares + 1)
        while forest.growing:
            # Trees that would only start another vector wait for the next round.
            used = forest.advance(cache, max(forest.growing // LANES, 1) * LANES)
            checkpoint()
            if used == cache.ready:
                cache.empty_if_full()
                continue
            rows = np.arange(cache.ready, used)
            policy, value = self.network.evaluate(cache.positions(rows), device=device, threads=1)
            if np.isnan(policy).any() or np.isnan(value).any():
                raise ValueError("the network must give a finite policy and value")
            cache.table[rows, :squares] = policy.reshape(len(rows), squares)
            cache.table[rows, squares] = value.clip(-1, 1)
            cache.ready = used
        return forest.roots()

    def _search(
        self, positions: Positions, streams: NDArray[np.uint64], device: str
    ) -> NDArray[np.intp]:
        found = self.search(positions, device=device)
        legal = positions.legal.reshape(len(positions), -1)
        merit = (found.visits + found.priors.astype(float) / _VISIT_IN_PRIORS).reshape(legal.shape)
        shares = merit / merit.max(axis=1, keepdims=True)
        weights = shares ** (1 / self.temperature) if self.temperature else shares == 1
        sums = (weights * legal).cumsum(axis=1)
        random_bits = split(streams, np.zeros_like(streams))
        uniform = (random_bits >> np.uint64(11)) / 2**53  # a float64 holds 53 of the 64 bits
        return (sums > uniform[:, None] * sums[:, -1:]).argmax(axis=1)
