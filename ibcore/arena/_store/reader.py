"""Reads a tournament store: its results, its games and their moves."""

import dataclasses
import functools
import itertools
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ibcore import io
from ibcore._core import checks
from ibcore._core.files import FilePath
from ibcore.agents import Agent
from ibcore.arena._playing.blocks import MAX_GAMES, pairing_streams
from ibcore.arena._playing.boards import BoardReferee
from ibcore.arena._playing.games import (
    AnyGame,
    Tournament,
    check_two,
    checked_openings,
    require_board,
)
from ibcore.arena._playing.referee import Referee
from ibcore.arena._replays.replay import Replay, checked_number, opening_length
from ibcore.arena._results.result import Result
from ibcore.arena._results.tally import Tally
from ibcore.arena._store.ledger import Ledger
from ibcore.arena._store.lookup import Found, Lookup
from ibcore.arena._store.schema import FORMAT, Entrant
from ibcore.io import sqlite

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = {
    "first": "string",
    "second": "string",
    "number": "int64",
    "winner": "string",
    "moves": "string",
}
_ROWS_A_TABLE = 2**16


class StoredGame(NamedTuple):
    """One game of a stored tournament, as `Store.fetch` and `Store.games` return it.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> pool = {"solver": agents.SolverAgent(), "random": agents.RandomAgent()}
        >>> _ = arena.round_robin(mnk.Game(3, 3, 3), pool, games=10, store="games.sqlite")
        >>> game = arena.Store("games.sqlite").fetch("solver", "random", number=1)
        >>> game.names, game.winner, game.moves
        (('solver', 'random'), 'solver', [1, 2, 4, 5, 7])
    """

    game: AnyGame
    """What was played: an `mnk.Game` or a `CustomGame`."""
    names: tuple[str, str]
    """By seat: the first has the stones of the even plies."""
    fingerprints: tuple[str, str]
    """By seat: what tells each player from other agents of the same name."""
    number: int
    """Which game of these two it is, from 0."""
    moves: list[int]
    """All of them, the opening's too. An illegal move lost its turn."""
    winner: str | None
    """The winner's name, or None for a draw."""


class Store:
    """Reads one tournament from a file that the option `store=` wrote.

    A tournament is all the games with one game, kind of opening, seed and device. An entrant is an
    agent as it was when it played. If different agents have played under one name, the name means
    the latest. An earlier one is called by the name, "@" and the start of its fingerprint.

    Args:
        path: The file.
        tournament: The tournament's number, as `tournaments()` lists it. By default it is the one
            that was last played in.

    Attributes:
        tournament: The number of the tournament that is being read.
        game: Its game.
        openings: Where its games start.
        seed: Its seed.
        device: Where its networks ran.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> pool = {"solver": agents.SolverAgent(), "random": agents.RandomAgent()}
        >>> _ = arena.round_robin(mnk.Game(3, 3, 3), pool, games=10, store="games.sqlite")
        >>> store = arena.Store("games.sqlite")
        >>> store.describe()
        'tournament 1 of games.sqlite (3,3,3 from 2 random moves, seed 0)'
        >>> store.result().games, store.pairings()
        (10, [('random', 'solver')])
    """

    def __init__(self, path: FilePath, tournament: int | None = None) -> None:
        self._path = path
        rows = self._query("SELECT id, game, openings, seed, device FROM tournaments ORDER BY used")
        self._tournaments = {number: Tournament.from_row(*settings) for number, *settings in rows}
        if not rows or tournament not in (None, *self._tournaments):
            raise ValueError(f"{path} holds only the tournaments {sorted(self._tournaments)}")
        last_played = list(self._tournaments)[-1]
        self.tournament = last_played if tournament is None else tournament
        self.game, self.openings, self.seed, self.device = self._tournaments[self.tournament]
        self._entrants: dict[str, Entrant] = {}
        listing = (
            "SELECT id, name, fingerprint FROM entrants WHERE tournament = ? ORDER BY used DESC"
        )
        for entrant in itertools.starmap(Entrant, self._query(listing, self.tournament)):
            is_replaced = entrant.name in self._entrants
            label = f"{entrant.name}@{entrant.fingerprint[:8]}" if is_replaced else entrant.name
            self._entrants[label] = entrant
        self._entrants = dict(sorted(self._entrants.items(), key=lambda item: item[1].id))

    def matching(
        self, *, game: AnyGame | None = None, openings: Any = ..., seed: int | None = None
    ) -> list[int]:
        """Return the numbers of the file's tournaments with these settings, the latest first.

        Args:
            game: Their game. By default any.
            openings: Their openings, as in `Options`. By default any, since None is the empty
                board.
            seed: Their seed. By default any.
        """

        def fits(one: Tournament) -> bool:
            if game not in (None, one.game) or seed not in (None, one.seed):
                return False
            try:
                return openings is ... or checked_openings(one.game, openings) == one.openings
            except ValueError:  # they do not suit its game
                return False

        return [number for number, one in reversed(self._tournaments.items()) if fits(one)]

    def describe(self) -> str:
        """Name the tournament, with its settings."""
        settings = f"{self.game} from {self.openings}, seed {self.seed}"
        return f"tournament {self.tournament} of {Path(self._path).name} ({settings})"

    def tournaments(self) -> "pd.DataFrame":
        """Return the settings of all the file's tournaments, by number."""
        import pandas as pd

        rows = [
            (key, str(game), str(starts), *rest)
            for key, (game, starts, *rest) in self._tournaments.items()
        ]
        table = pd.DataFrame(rows, columns=["tournament", "game", "openings", "seed", "device"])
        return table.set_index("tournament").sort_index()

    @property
    def names(self) -> list[str]:
        """All the entrants, the replaced ones too."""
        return list(self._entrants)

    def result(self, names: Sequence[str] | None = None) -> Result:
        """Return the counts of all games among some entrants.

        Args:
            names: The entrants to include. By default the latest of each name.
        """
        chosen = self._chosen(names)
        pairs = [places for places, _ in self._pairings(chosen)]
        own_names = [entrant.name for entrant in chosen.values()]
        tally = Tally(own_names, np.array(pairs, np.int64).reshape(-1, 2), self._referee)
        tally.names = list(chosen)
        self._require_whole()
        with self._ledger() as ledger:
            for played in ledger.read(list(chosen.values()), tally.missing(MAX_GAMES)):
                tally.add(played)
        return tally.result()

    def fetch(self, agent: str, opponent: str, number: int = 0) -> StoredGame:
        """Return one game between two entrants.

        Args:
            agent: The name of one.
            opponent: The name of the other.
            number: Which of their games, from 0. The seats alternate from one game to the next.
        """
        chosen = self._chosen([agent, opponent])
        number = checks.integer("number", number)
        for places, games in self._pairings(chosen):
            if number >= games:
                raise ValueError(f"number must be below {games:,}, their number of games")
            names = [list(chosen)[place] for place in places]
            return next(self._games(names, number))
        raise ValueError(f"{agent!r} and {opponent!r} have not played each other")

    def as_played(self, agents: Mapping[str, Agent], **policy: Any) -> dict[str, Agent]:
        """Return two agents with the names and policies that they had when they met.

        Args:
            agents: Two agents, which are found among the entrants by their weights.
            **policy: Parts of the policy that they must have had, as for `with_policy`.
        """
        check_two(self.game, agents)
        return {one.label: one.agent for one in self._find(agents, policy)}

    def replay(self, agents: Mapping[str, Agent], number: int | None = None) -> Replay:
        """Return a stored game with its players' scores, for which it needs the agents.

        Args:
            agents: Two agents. They are found by their weights and policies, so their names need
                not be the stored ones.
            number: Which of their games, from 0. By default it is the first in which the first of
                `agents` moves first.
        """
        check_two(self.game, agents)
        found = {one.label: one for one in self._find(agents, None)}
        names = [one.entrant.name for one in found.values()]
        number = checked_number(names, number)
        first, second = found
        stored = self.fetch(first, second, number)
        seated = {label: found[label].agent for label in stored.names}
        opening = opening_length(self._board_referee, names, number)
        replay = Replay.of(self._board_referee.game, seated, stored.moves, opening=opening)
        return dataclasses.replace(replay, source=f"Game {number:,} of {self.describe()}")

    def games(self, names: Sequence[str] | None = None) -> Iterator[StoredGame]:
        """Yield all games among some entrants.

        Args:
            names: The entrants to include. By default the latest of each name.
        """
        chosen = self._chosen(names)
        labels = list(chosen)
        self._require_whole()
        for places, _ in self._pairings(chosen):
            yield from self._games([labels[place] for place in places], 0)

    def pairings(self) -> list[tuple[str, str]]:
        """Return the pairs that have played, among each name's latest entrants."""
        chosen = self._chosen(None)
        labels = list(chosen)
        return [(labels[first], labels[second]) for (first, second), _ in self._pairings(chosen)]

    def export(self, path: FilePath, names: Sequence[str] | None = None) -> None:
        """Write `games` as .csv or .parquet: `first`, `second`, `number`, `winner` and `moves`.

        Games from a book also have the number of their `opening`, which ratings take as the unit.

        Args:
            path: The file to write. Its suffix chooses the format.
            names: The entrants to include. By default the latest of each name.
        """
        import pandas as pd

        io.check_outputs([self._path], path)
        rows = (
            (*game.names, game.number, game.winner, " ".join(map(str, game.moves)))
            for game in self.games(names)
        )

        def tables() -> Iterator["pd.DataFrame"]:
            while True:
                chunk = list(itertools.islice(rows, _ROWS_A_TABLE))
                table = pd.DataFrame(chunk, columns=list(_COLUMNS)).astype(_COLUMNS)
                if self.openings.book:
                    table["opening"] = self._openings_of(table)
                yield table
                if len(chunk) < _ROWS_A_TABLE:
                    return

        io.write_table(tables(), path)

    def _openings_of(self, games: "pd.DataFrame") -> np.ndarray:
        streams = self._streams_of(games[["first", "second"]].to_numpy(object))
        lines = self._referee.lines(streams, games["number"].to_numpy(np.uint64) // 2)
        return self._referee.positions[lines]

    def _opening_lengths(self, games: Sequence[StoredGame]) -> np.ndarray:
        streams = self._streams_of(np.array([game.names for game in games], object))
        couples = np.array([game.number // 2 for game in games], np.uint64)
        return self._board_referee.deal(streams, couples)[0].ply

    def _streams_of(self, labels: np.ndarray) -> np.ndarray:
        """Return the stream of the pairing in each row."""
        own_names = [self._entrants[label].name for label in labels.ravel()]
        names, places = np.unique(own_names, return_inverse=True)
        return pairing_streams(names.tolist(), np.sort(places.reshape(-1, 2)), self.seed)

    def _find(self, agents: Mapping[str, Agent], policy: dict | None) -> list[Found]:
        labels = list(self._entrants)
        met = {frozenset(labels[at] for at in two) for two, _ in self._pairings(self._entrants)}
        with self._ledger() as ledger:
            lookup = Lookup(ledger, self._board_referee, self.tournament, self._entrants)
            return lookup.pairing(agents, met, policy, self.describe())

    def _chosen(self, names: Sequence[str] | None) -> dict[str, Entrant]:
        if names is None:
            latest = {label: one for label, one in self._entrants.items() if label == one.name}
            active = {place for places, _ in self._pairings(latest) for place in places}
            with_games = dict(item for place, item in enumerate(latest.items()) if place in active)
            return with_games or latest
        if unknown := [name for name in names if name not in self._entrants]:
            raise ValueError(
                f"{unknown[0]!r} is not in tournament {self.tournament} of {self._path}, whose "
                f"entrants include {', '.join(self.names[:8])}"
            )
        return {name: self._entrants[name] for name in names}

    def _pairings(self, chosen: dict[str, Entrant]) -> list[tuple[tuple[int, int], int]]:
        """Return the places of each two that met, and their number of games."""
        places = {entrant.id: place for place, entrant in enumerate(chosen.values())}
        rows = self._query(
            "SELECT first, second, MAX(stop) FROM blocks WHERE first IN "
            "(SELECT id FROM entrants WHERE tournament = ?) GROUP BY first, second",
            self.tournament,
        )
        return [
            ((places[first], places[second]), games)
            for first, second, games in rows
            if first in places and second in places
        ]

    def _games(self, labels: list[str], number: int) -> Iterator[StoredGame]:
        """Yield a pairing's games from this number on. No lock is held between blocks."""
        first, second = (self._entrants[label] for label in labels)
        move_type = self._tournaments[self.tournament].move_type
        seatings = [
            ((labels[0], labels[1]), (first.fingerprint, second.fingerprint)),
            ((labels[1], labels[0]), (second.fingerprint, first.fingerprint)),
        ]
        while True:
            with self._ledger() as ledger:
                block = ledger.block_with((first, second), number)
            if block is None:
                return
            offsets = [0, *np.frombuffer(block.lengths, move_type).cumsum().tolist()]
            squares = np.frombuffer(block.moves, move_type)
            seats_won = np.frombuffer(block.winners, np.int8).tolist()
            for at in range(number - block.start, len(seats_won)):
                players, fingerprints = seatings[(block.start + at) % 2]
                moves = squares[offsets[at] : offsets[at + 1]].tolist()
                winner = None if seats_won[at] < 0 else players[seats_won[at]]
                yield StoredGame(self.game, players, fingerprints, block.start + at, moves, winner)
            number = block.stop

    @functools.cached_property
    def _referee(self) -> Referee:
        return self._tournaments[self.tournament].referee()

    @functools.cached_property
    def _board_referee(self) -> BoardReferee:
        return BoardReferee(require_board(self.game), self.openings, self.seed)

    @contextmanager
    def _ledger(self) -> Iterator[Ledger]:
        with sqlite.connect(self._path, FORMAT) as database:
            yield Ledger(database, self._tournaments[self.tournament], mends=False)

    def _require_whole(self) -> None:
        """A checksum cannot show that a block has gone missing from the index."""
        with sqlite.connect(self._path, FORMAT) as database:
            ((report,),) = database.execute("PRAGMA integrity_check(1)")
            if report != "ok":
                raise sqlite3.DatabaseError(f"it is damaged ({' '.join(report.split())})")

    def _query(self, statement: str, *values: object) -> list[tuple]:
        with sqlite.connect(self._path, FORMAT) as database:
            return database.execute(statement, values).fetchall()
