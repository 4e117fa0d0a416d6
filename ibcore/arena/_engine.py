"""What every schedule runs on: it says how many games each pairing should have, and gets them."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager

import numpy as np

from ibcore._core import checks
from ibcore._core.files import FilePath
from ibcore._core.progress import Progress
from ibcore._core.runner import Runner
from ibcore.agents import Agent, AgentError
from ibcore.arena import _openings
from ibcore.arena._blocks import Integers, Player
from ibcore.arena._ledger import FORMAT, Ledger
from ibcore.arena._ratings import MAX_AGENTS
from ibcore.arena._result import Result
from ibcore.arena._tally import Tally
from ibcore.io import sqlite
from ibcore.mnk import Game, require_game

MAX_GAMES = 10**9


class Engine:
    """Plays the games of some pairs of places in a pool, or reads them from a store."""

    def __init__(
        self,
        game: Game,
        pool: Mapping[str, Agent],
        pairs: Integers,
        runner: Runner,
        seed: int,
        device: str,
        openings: _openings.Openings | None = None,
        ledger: Ledger | None = None,
    ) -> None:
        self._game, self._runner, self._ledger = game, runner, ledger
        self._openings = openings or _openings.Openings()
        self._player = Player(game, pool, self._openings, seed, device, ledger is not None)
        self.tally = Tally(list(pool), pairs, seed)

    def play(self, wanted: Integers | int) -> None:
        """Bring each pairing up to this many games."""
        self._runner.total += int(np.maximum(wanted - self.tally.games, 0).sum())
        if self._ledger:
            for played in self._ledger.read(self.tally.missing(wanted)):
                self.tally.add(played)
                self._runner.advance(len(played.winners))
        tasks = self._player.tasks(self.tally.missing(wanted))
        try:
            for played in self._runner.map(self._player, tasks):
                if self._ledger:
                    self._ledger.write(played)
                self.tally.add(played)
        except AgentError as error:
            error.result = self.result()
            raise

    def play_couples(self, wanted: Integers) -> Integers:
        """Bring each pairing up to this many couples, and return `tally.couples()`."""
        self.play(2 * wanted)
        return self.tally.couples()

    def result(self) -> Result:
        """Return the counts so far."""
        return self.tally.result(self._game, self._openings)


@contextmanager
def running(
    game: Game,
    pool: Mapping[str, Agent],
    pairs: Integers,
    openings: _openings.OpeningsLike,
    seed: int,
    store: FilePath | None,
    device: str,
    threads: int | None,
    executor: Executor | None,
    progress: Progress,
) -> Iterator[Engine]:
    """Check the options that all schedules share, and yield their engine."""
    starts, seed = _openings.checked(game, openings), checks.integer("seed", seed)
    device = checks.device(device, is_local=executor is None)
    with ExitStack() as stack:
        runner = Runner(threads, executor=executor, progress=progress, label="Games")
        ledger = None
        if store is not None:
            database = stack.enter_context(sqlite.connect(store, FORMAT, create=True))
            ledger = Ledger.enter(database, game, starts, seed, device, pool)
        stack.enter_context(runner)
        yield Engine(game, pool, pairs, runner, seed, device, starts, ledger)


def check_pool(game: Game, agents: Mapping[str, Agent], fewest: int = 2) -> None:
    """Raise unless `agents` maps names to agents that can play the game."""
    require_game(game)
    if not isinstance(agents, Mapping) or not all(isinstance(name, str) for name in agents):
        raise TypeError('agents must map names to agents, as in {"base": base, "mutant": mutant}')
    if not fewest <= len(agents) <= MAX_AGENTS:
        raise ValueError(
            f"agents must hold from {fewest} to {MAX_AGENTS:,} agents, not {len(agents):,}"
        )
    for name, agent in agents.items():
        if not isinstance(agent, Agent):
            raise TypeError(f"agents[{name!r}] must be an agent, not {agent!r}")
        if agent.game not in (None, game):
            raise ValueError(f"agents[{name!r}] plays {agent.game}, not {game}: leave it out")


def check_two(game: Game, agents: Mapping[str, Agent]) -> None:
    """Raise unless `agents` is a pool of two."""
    check_pool(game, agents)
    if len(agents) != 2:
        raise ValueError(f"agents must hold two agents, not {len(agents)}")


def play_pairs(
    game: Game,
    pool: Mapping[str, Agent],
    pairs: Integers,
    games: int,
    seed: int,
    device: str,
    runner: Runner,
) -> Result:
    """Play games from the empty board, as one step of a longer call."""
    engine = Engine(game, pool, pairs, runner, seed, device)
    engine.play(games)
    return engine.result()
