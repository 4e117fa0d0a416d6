"""What every schedule runs on: it says how many games each pairing should have, and gets them."""

import sqlite3
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np

from ibcore._core import checks
from ibcore._core.files import FilePath
from ibcore._core.progress import Progress
from ibcore._core.runner import Runner
from ibcore.agents import Agent, AgentError
from ibcore.arena import _openings
from ibcore.arena._blocks import Player
from ibcore.arena._entry import enter
from ibcore.arena._evidence import Evidence, Integers
from ibcore.arena._ledger import Ledger
from ibcore.arena._ratings import MAX_AGENTS
from ibcore.arena._result import Result
from ibcore.arena._schema import FORMAT, Tournament
from ibcore.arena._tally import Tally
from ibcore.io import sqlite
from ibcore.mnk import Game, require_game

MAX_GAMES = 10**9


class Venue(NamedTuple):
    """The checked options that all schedules share, with their workers and their store open."""

    tournament: Tournament
    runner: Runner
    database: sqlite3.Connection | None

    def play(self, pool: Mapping[str, Agent], pairs: Integers, games: int) -> Result:
        """Play so many games in each pairing."""
        engine = Engine(self, pool, pairs)
        engine.play(games)
        return engine.result()

    def with_seed(self, seed: int) -> "Venue":
        """Return the venue of another tournament, with fresh games."""
        return self._replace(tournament=self.tournament._replace(seed=seed))

    def from_empty_board(self) -> "Venue":
        """Return the venue of the same tournament without openings."""
        return self._replace(tournament=self.tournament._replace(openings=_openings.Openings()))


class Engine:
    """Plays the games of some pairs of places in a pool, or reads them from a store."""

    def __init__(self, venue: Venue, pool: Mapping[str, Agent], pairs: Integers) -> None:
        game, openings, seed, device = venue.tournament
        dealer = _openings.Dealer(game, openings, seed)
        self._runner = venue.runner
        self._player = Player(dealer, pool, device, keeps_moves=venue.database is not None)
        self._tally = Tally(list(pool), pairs, dealer)
        self._ledger = None
        if venue.database is not None:
            self._ledger = Ledger(venue.database, venue.tournament, mends=True)
            self._entrants = enter(self._ledger, dealer, pool)

    def play(self, wanted: Integers | int) -> None:
        """Bring each pairing up to this many games."""
        tally = self._tally
        self._runner.total += int(np.maximum(wanted - tally.games, 0).sum())
        if self._ledger:
            for played in self._ledger.read(self._entrants, tally.missing(wanted)):
                tally.add(played)
                tally.reused += len(played.winners)
                self._runner.advance(len(played.winners))
        tasks = self._player.tasks(tally.missing(wanted))
        try:
            for played in self._runner.map(self._player, tasks):
                if self._ledger:
                    self._ledger.write(self._entrants, played)
                tally.add(played)
        except AgentError as error:
            error.result = self.result()
            raise

    def play_couples(self, wanted: Integers) -> Evidence:
        """Bring each pairing up to this many couples, and return what they show."""
        self.play(2 * wanted)
        return self._tally.evidence()

    def result(self) -> Result:
        """Return the counts so far."""
        return self._tally.result()


@contextmanager
def opened(
    game: Game,
    openings: _openings.OpeningsLike,
    seed: int,
    store: FilePath | None,
    device: str,
    threads: int | None,
    executor: Executor | None,
    progress: Progress,
) -> Iterator[Venue]:
    """Check the options that all schedules share, and yield their venue."""
    tournament = Tournament(
        game=game,
        openings=_openings.checked(game, openings),
        seed=checks.integer("seed", seed),
        device=checks.device(device, is_local=executor is None),
    )
    runner = Runner(threads, executor=executor, progress=progress, label="Games")
    with ExitStack() as stack:
        database = None
        if store is not None:
            database = stack.enter_context(sqlite.connect(store, FORMAT, create=True))
        yield Venue(tournament, stack.enter_context(runner), database)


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
