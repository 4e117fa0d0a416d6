"""Reads a tournament store: its results, its games and their moves."""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ibcore import io
from ibcore._core import checks
from ibcore._core.files import FilePath
from ibcore.agents import Agent
from ibcore.arena._engine import MAX_GAMES, check_two
from ibcore.arena._ledger import FORMAT, Ledger, square_type
from ibcore.arena._openings import Openings
from ibcore.arena._replay import Replay, checked_number, opening_length
from ibcore.arena._result import Result
from ibcore.arena._tally import Tally
from ibcore.io import sqlite
from ibcore.mnk import Game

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
    """One game of a stored tournament."""

    game: Game
    names: tuple[str, str]
    """By seat: the first has the stones of the even plies."""
    fingerprints: tuple[str, str]
    number: int
    moves: list[int]
    """All of them, the opening's too. A move to an occupied square lost its turn."""
    winner: str | None


class _Entrant(NamedTuple):
    id: int
    name: str
    fingerprint: str


class Store:
    """One tournament in a file that `store=` wrote: by default, the one last played in.

    A tournament is all the games with one board, kind of opening, seed and device. A name means its
    latest entrant; an earlier one is called by the name, "@" and the start of its fingerprint.
    """

    def __init__(self, path: FilePath, tournament: int | None = None) -> None:
        self._path = path
        rows = self._query("SELECT id, game, openings, seed, device FROM tournaments ORDER BY used")
        self._tournaments = {row[0]: _settings(*row[1:]) for row in rows}
        if not rows or tournament not in (None, *self._tournaments):
            raise ValueError(f"{path} holds only the tournaments {sorted(self._tournaments)}")
        self.tournament = rows[-1][0] if tournament is None else tournament
        self.game, self.openings, self.seed, self.device = self._tournaments[self.tournament]
        self._entrants: dict[str, _Entrant] = {}
        listing = (
            "SELECT id, name, fingerprint FROM entrants WHERE tournament = ? ORDER BY used DESC"
        )
        for entrant in itertools.starmap(_Entrant, self._query(listing, self.tournament)):
            suffix = f"@{entrant.fingerprint[:8]}" * (entrant.name in self._entrants)
            self._entrants[entrant.name + suffix] = entrant
        self._entrants = dict(sorted(self._entrants.items(), key=lambda item: item[1].id))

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
        """Return the counts of all games among these entrants: by default each name's latest."""
        chosen = self._chosen(names)
        pairs = [places for places, _ in self._pairings(chosen)]
        own_names = [entrant.name for entrant in chosen.values()]
        tally = Tally(own_names, np.array(pairs, np.int64).reshape(-1, 2), self.seed)
        tally.names = list(chosen)
        with sqlite.connect(self._path, FORMAT) as database:
            ledger = Ledger(database, self.game, [entrant.id for entrant in chosen.values()])
            for played in ledger.read(tally.missing(MAX_GAMES)):
                tally.add(played)
        return tally.result(self.game, self.openings)

    def fetch(self, agent: str, opponent: str, number: int = 0) -> StoredGame:
        """Return a game between two entrants. They are numbered from 0, and seats alternate."""
        chosen, number = self._chosen([agent, opponent]), checks.integer("number", number)
        for places, games in self._pairings(chosen):
            if number >= games:
                raise ValueError(f"number must be below {games:,}, their number of games")
            names = [list(chosen)[place] for place in places]
            return next(self._games(names, number))
        raise ValueError(f"{agent!r} and {opponent!r} have not played each other")

    def replay(self, agents: Mapping[str, Agent], number: int | None = None) -> Replay:
        """Return a game between two entrants with their scores, for which it needs the agents."""
        check_two(self.game, agents)
        number = checked_number(agents, number)
        known = {(one.name, one.fingerprint): label for label, one in self._entrants.items()}
        labels = {}
        for name, agent in agents.items():
            if (label := known.get((name, agent.fingerprint))) is None:
                raise ValueError(
                    f"{name!r}, with these weights and this policy, did not play in tournament "
                    f"{self.tournament} of {self._path}"
                )
            labels[label] = name
        first, second = labels
        stored = self.fetch(first, second, number)
        seated = {labels[label]: agents[labels[label]] for label in stored.names}
        opening = opening_length(self.game, self.openings, self.seed, list(agents), number)
        return Replay.of(self.game, seated, stored.moves, opening=opening)

    def games(self, names: Sequence[str] | None = None) -> Iterator[StoredGame]:
        """Yield all games among these entrants: by default each name's latest."""
        chosen = self._chosen(names)
        labels = list(chosen)
        for places, _ in self._pairings(chosen):
            yield from self._games([labels[place] for place in places], 0)

    def export(self, path: FilePath, names: Sequence[str] | None = None) -> None:
        """Write `games` as .csv or .parquet: `first`, `second`, `number`, `winner` and `moves`."""
        import pandas as pd

        io.check_outputs([self._path], path)
        rows = (
            (*game.names, game.number, game.winner, " ".join(map(str, game.moves)))
            for game in self.games(names)
        )

        def tables() -> Iterator["pd.DataFrame"]:
            while True:
                chunk = list(itertools.islice(rows, _ROWS_A_TABLE))
                yield pd.DataFrame(chunk, columns=list(_COLUMNS)).astype(_COLUMNS)
                if len(chunk) < _ROWS_A_TABLE:
                    return

        io.write_table(tables(), path)

    def _chosen(self, names: Sequence[str] | None) -> dict[str, _Entrant]:
        if names is None:
            latest = {label: one for label, one in self._entrants.items() if label == one.name}
            active = {place for places, _ in self._pairings(latest) for place in places}
            return (
                dict(item for place, item in enumerate(latest.items()) if place in active) or latest
            )
        if unknown := [name for name in names if name not in self._entrants]:
            raise ValueError(
                f"{unknown[0]!r} is not in tournament {self.tournament} of {self._path}, whose "
                f"entrants include {', '.join(self.names[:8])}"
            )
        return {name: self._entrants[name] for name in names}

    def _pairings(self, chosen: dict[str, _Entrant]) -> list[tuple[tuple[int, int], int]]:
        """Return the places of each two that met, and their number of games."""
        places = {entrant.id: place for place, entrant in enumerate(chosen.values())}
        rows = self._query(
            "SELECT first, second, MAX(stop) FROM blocks WHERE first IN "
            "(SELECT value FROM json_each(?)) GROUP BY first, second",
            json.dumps(list(places)),
        )
        return [((places[a], places[b]), games) for a, b, games in rows if b in places]

    def _games(self, names: list[str], number: int) -> Iterator[StoredGame]:
        """Yield a pairing's games from this number on. No lock is held between blocks."""
        entrants, dtype = [self._entrants[name] for name in names], square_type(self.game)
        seats = [
            ((names[a], names[b]), (entrants[a].fingerprint, entrants[b].fingerprint))
            for a, b in ((0, 1), (1, 0))
        ]
        while rows := self._query(
            "SELECT start, winners, lengths, moves FROM blocks "
            "WHERE first = ? AND second = ? AND stop > ? ORDER BY stop LIMIT 1",
            *(entrant.id for entrant in entrants),
            number,
        ):
            start, winners, lengths, moves = rows[0]
            offsets = [0, *np.frombuffer(lengths, dtype).cumsum().tolist()]
            squares = np.frombuffer(moves, dtype)
            seats_won = np.frombuffer(winners, np.int8).tolist()
            for at in range(number - start, len(seats_won)):
                players, fingerprints = seats[(start + at) % 2]
                played = squares[offsets[at] : offsets[at + 1]].tolist()
                winner = (*players, None)[seats_won[at]]
                yield StoredGame(self.game, players, fingerprints, start + at, played, winner)
            number = start + len(seats_won)

    def _query(self, statement: str, *values: object) -> list[tuple]:
        with sqlite.connect(self._path, FORMAT) as database:
            return database.execute(statement, values).fetchall()


def _settings(game: str, openings: str, seed: str, device: str) -> tuple[Game, Openings, int, str]:
    given = json.loads(openings)
    starts = Openings(given) if isinstance(given, int) else Openings(book=tuple(map(tuple, given)))
    return Game(*map(int, game.split(","))), starts, int(seed), device
