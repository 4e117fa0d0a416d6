"""The tables of a tournament store, and reading and writing blocks of games.

A pairing's blocks always cover its games from 0, with no gap and no overlap.
"""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np

from ibcore.agents import Agent, AgentError
from ibcore.arena._blocks import Blocks, Played
from ibcore.arena._openings import Openings
from ibcore.io.sqlite import Format, transaction
from ibcore.mnk import Game

FORMAT = Format(
    "tournament store",
    application_id=int.from_bytes(b"ibTS"),
    version=1,
    schema="""
    CREATE TABLE tournaments (
        id INTEGER PRIMARY KEY, game TEXT, openings TEXT, seed TEXT, device TEXT, used INTEGER,
        UNIQUE (game, openings, seed, device)
    );
    CREATE TABLE entrants (
        id INTEGER PRIMARY KEY, tournament INTEGER REFERENCES tournaments, name TEXT,
        fingerprint TEXT, used INTEGER,
        UNIQUE (tournament, name, fingerprint)
    );
    CREATE TABLE blocks (
        first INTEGER REFERENCES entrants, second INTEGER REFERENCES entrants,
        start INTEGER, stop INTEGER, winners BLOB, keys BLOB, lengths BLOB, moves BLOB,
        PRIMARY KEY (first, second, stop)
    )
    """,
)
_GAMES_A_READ = 2**18


def square_type(game: Game) -> np.dtype:
    """Return how a stored move, or the length of a game, is written."""
    return np.dtype("<u1" if game.squares < 256 else "<u2")


class Ledger:
    """The stored games of some entrants. `entrants[i]` is the row of place i in a pool."""

    def __init__(self, database: sqlite3.Connection, game: Game, entrants: Sequence[int]) -> None:
        self._database, self._entrants = database, np.array(entrants)
        self._square_type = square_type(game)

    @classmethod
    def enter(
        cls,
        database: sqlite3.Connection,
        game: Game,
        openings: Openings,
        seed: int,
        device: str,
        pool: Mapping[str, Agent],
    ) -> Self:
        """Find or add the tournament with these settings, and the pool's entrants in it."""
        fingerprints = {name: _fingerprint(name, agent) for name, agent in pool.items()}
        settings = str(game), json.dumps(openings.book or openings.plies), str(seed)
        with transaction(database):
            ((used,),) = database.execute("SELECT 1 + IFNULL(MAX(used), 0) FROM tournaments")
            upsert = "ON CONFLICT DO UPDATE SET used = excluded.used RETURNING id"
            ((tournament,),) = database.execute(
                f"INSERT INTO tournaments VALUES (NULL, ?, ?, ?, ?, ?) {upsert}",
                (*settings, device.partition(":")[0], used),
            )
            insert = f"INSERT INTO entrants VALUES (NULL, ?, ?, ?, ?) {upsert}"
            entrants = [
                database.execute(insert, (tournament, *identity, used)).fetchall()[0][0]
                for identity in fingerprints.items()
            ]
        return cls(database, game, entrants)

    def read(self, wanted: Blocks) -> Iterator[Played]:
        """Yield what is stored of these blocks, without the moves."""
        found: list[tuple[int, int, int, bytes, bytes]] = []
        games = 0
        for block, (pairing, start, stop) in enumerate(self._rows(wanted)):
            while start < stop and (row := self._block_with(pairing, start)):
                first, last, winners, keys = row
                low, high = start - first, min(stop, last) - first
                found.append(
                    (block, start, first + high, winners[low:high], keys[8 * low : 8 * high])
                )
                start, games = first + high, games + high - low
                if games >= _GAMES_A_READ:
                    yield _joined(wanted, found)
                    found, games = [], 0
        if found:
            yield _joined(wanted, found)

    def write(self, played: Played) -> None:
        """Commit a task's games, but for any that another writer has stored meanwhile."""
        assert played.lengths is not None
        assert played.moves is not None
        lengths, moves = (part.astype(self._square_type) for part in (played.lengths, played.moves))
        keys, offsets = played.keys.astype("<u8"), np.append(0, lengths.cumsum(dtype=np.int64))
        high = 0
        with transaction(self._database):
            for pairing, start, stop in self._rows(played.blocks):
                ((stored,),) = self._database.execute(
                    "SELECT IFNULL(MAX(stop), 0) FROM blocks WHERE first = ? AND second = ?",
                    pairing,
                )
                high += stop - start
                if start <= stored < stop:
                    low = high - (stop - stored)
                    parts = (part[low:high].data for part in (played.winners, keys, lengths))
                    self._database.execute(
                        "INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                        (*pairing, stored, stop, *parts, moves[offsets[low] : offsets[high]].data),
                    )

    def _rows(self, blocks: Blocks) -> Iterator[tuple[list[int], int, int]]:
        columns = self._entrants[blocks.agents], blocks.start, blocks.stop
        return zip(*(column.tolist() for column in columns), strict=True)

    def _block_with(self, pairing: list[int], number: int) -> tuple[int, int, bytes, bytes] | None:
        return self._database.execute(
            "SELECT start, stop, winners, keys FROM blocks "
            "WHERE first = ? AND second = ? AND stop > ? ORDER BY stop LIMIT 1",
            (*pairing, number),
        ).fetchone()


def _joined(wanted: Blocks, found: list[tuple[int, int, int, bytes, bytes]]) -> Played:
    block, start, stop, winners, keys = zip(*found, strict=True)
    return Played(
        wanted.take(np.array(block))._replace(start=np.array(start), stop=np.array(stop)),
        np.frombuffer(bytearray().join(winners), np.int8),
        np.frombuffer(bytearray().join(keys), "<u8"),
    )


def _fingerprint(name: str, agent: Agent) -> str:
    with AgentError.blaming(f"the agent {name!r}"):
        return agent.fingerprint
