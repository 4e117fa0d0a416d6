"""What every schedule runs on: it says how many games each pairing should have, and gets them."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np

from ibcore._core import checks
from ibcore._core.runner import Runner
from ibcore.agents import AgentError
from ibcore.arena._playing.custom import CustomGame
from ibcore.arena._playing.games import AnyGame, Pool, Tournament, checked_openings
from ibcore.arena._playing.openings import Openings
from ibcore.arena._results.result import Result
from ibcore.arena._results.tally import Tally
from ibcore.arena._schedules.options import Options, with_defaults
from ibcore.arena._statistics.evidence import Evidence, Integers
from ibcore.arena._store.entry import enter
from ibcore.arena._store.ledger import Ledger
from ibcore.arena._store.schema import FORMAT
from ibcore.io import sqlite


class Venue(NamedTuple):
    """The checked options that all schedules share, with their workers and their store open."""

    tournament: Tournament
    runner: Runner
    database: sqlite3.Connection | None

    def play(self, pool: Pool, pairs: Integers, games: int) -> Result:
        """Play so many games in each pairing."""
        engine = Engine(self, pool, pairs)
        engine.play(games)
        return engine.result()

    def with_seed(self, seed: int) -> "Venue":
        """Return the venue of another tournament, with fresh games."""
        return self._replace(tournament=self.tournament._replace(seed=seed))

    def from_empty_board(self) -> "Venue":
        """Return the venue of the same tournament without openings."""
        return self._replace(tournament=self.tournament._replace(openings=Openings()))


class Engine:
    """Plays the games of some pairs of places in a pool, or reads them from a store."""

    def __init__(self, venue: Venue, pool: Pool, pairs: Integers) -> None:
        referee = venue.tournament.referee()
        self._runner = venue.runner
        self._table = referee.table(
            pool, venue.tournament.device, keeps_moves=venue.database is not None
        )
        self._tally = Tally(list(pool), pairs, referee)
        self._ledger = None
        if venue.database is not None:
            self._ledger = Ledger(venue.database, venue.tournament, mends=True)
            self._entrants = enter(self._ledger, referee, pool)

    def play(self, wanted: Integers | int) -> None:
        """Bring each pairing up to this many games."""
        tally = self._tally
        self._runner.total += int(np.maximum(wanted - tally.games, 0).sum())
        if self._ledger:
            for played in self._ledger.read(self._entrants, tally.missing(wanted)):
                tally.add(played)
                tally.reused += len(played.winners)
                self._runner.advance(len(played.winners))
        tasks = self._table.tasks(tally.missing(wanted))
        try:
            for played in self._runner.map(self._table, tasks):
                if self._ledger:
                    self._ledger.write(self._entrants, played)
                tally.add(played)
                self._table.note(played)
                if played.fault:
                    raise played.fault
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
def opened(game: AnyGame, options: Options) -> Iterator[Venue]:
    """Check the options that all schedules share, and yield their venue."""
    options = with_defaults(options)
    executor = options["executor"]
    threads = options["threads"]
    if isinstance(game, CustomGame) and threads is None and executor is None:
        threads = 1
    runner = Runner(threads, executor=executor, progress=options["progress"], label="Games")
    tournament = Tournament(
        game=game,
        openings=checked_openings(game, options["openings"]),
        seed=checks.integer("seed", options["seed"]),
        device=checks.device(options["device"], executor),
    )
    with ExitStack() as stack:
        database = None
        if options["store"] is not None:
            database = stack.enter_context(sqlite.connect(options["store"], FORMAT, create=True))
        yield Venue(tournament, stack.enter_context(runner), database)
