"""Reads and writes the blocks of games in a tournament store.

A pairing's blocks always cover its games from 0, with no gap and no overlap.
"""

import sqlite3
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ibcore._core import notices
from ibcore.arena._playing.blocks import Blocks, Played
from ibcore.arena._playing.games import Tournament
from ibcore.arena._store.schema import Block, Entrant
from ibcore.io.sqlite import transaction

_GAMES_A_READ = 2**18
_KEY_BYTES = 8

Pairing = tuple[Entrant, Entrant]
"""The name that sorts first comes first."""


class _Piece(NamedTuple):
    """The part of a stored block that lies in one of the blocks wanted."""

    wanted: int
    start: int
    stop: int
    winners: bytes
    keys: bytes


class Ledger:
    """The stored games of one tournament.

    A damaged block is an error, unless the ledger `mends`: then it is dropped with the pairing's
    later ones, for the caller to play again.
    """

    def __init__(self, database: sqlite3.Connection, tournament: Tournament, mends: bool) -> None:
        self.database = database
        self.tournament = tournament
        self._mends = mends
        self._checksum = zlib.crc32("\n".join(tournament.as_row()).encode())

    def block_with(self, pairing: Pairing, number: int) -> Block | None:
        """Return the block that has this game, if there is one."""
        first, second = pairing
        later = "FROM blocks WHERE first = ? AND second = ? AND stop > ?"
        values = first.id, second.id, number
        row = self.database.execute(f"SELECT * {later} ORDER BY stop LIMIT 1", values).fetchone()
        if row is None:
            return None
        block = Block(*row[2:])
        is_intact = block.is_intact(self.tournament, self._checksum_of(pairing))
        if is_intact and block.start <= number < block.stop:
            return block
        fault = f"the stored games of {first.name!r} and {second.name!r} are damaged"
        if not self._mends:
            raise sqlite3.DatabaseError(f"{fault}: run their tournament again, which mends them")
        self.database.execute(f"DELETE {later}", values)
        notices.warn(f"From game {number:,} on, {fault}, so they are played again.")
        return None

    def read(self, entrants: list[Entrant], wanted: Blocks) -> Iterator[Played]:
        """Yield what is stored of these blocks, without the moves. `entrants` are by place."""
        pieces: list[_Piece] = []
        games = 0
        for index, (pairing, start, stop) in enumerate(_rows(entrants, wanted)):
            while start < stop and (block := self.block_with(pairing, start)):
                end = min(stop, block.stop)
                low, high = start - block.start, end - block.start
                keys = block.keys[_KEY_BYTES * low : _KEY_BYTES * high]
                pieces.append(_Piece(index, start, end, block.winners[low:high], keys))
                games += end - start
                start = end
                if games >= _GAMES_A_READ:
                    yield _joined(wanted, pieces)
                    pieces.clear()
                    games = 0
        if pieces:
            yield _joined(wanted, pieces)

    def write(self, entrants: list[Entrant], played: Played) -> None:
        """Commit a task's games, but for any that another writer has stored meanwhile."""
        assert played.lengths is not None
        assert played.moves is not None
        lengths = played.lengths.astype(self.tournament.move_type)
        moves = played.moves.astype(lengths.dtype)
        keys = played.keys.astype("<u8")
        offsets = np.append(0, lengths.cumsum(dtype=np.int64))
        high = 0
        with transaction(self.database):
            for pairing, start, stop in _rows(entrants, played.blocks):
                ids = [entrant.id for entrant in pairing]
                ((stored,),) = self.database.execute(
                    "SELECT IFNULL(MAX(stop), 0) FROM blocks WHERE first = ? AND second = ?", ids
                )
                high += stop - start
                if start <= stored < stop:
                    low = high - (stop - stored)
                    block = Block(
                        start=stored,
                        stop=stop,
                        winners=played.winners[low:high].tobytes(),
                        keys=keys[low:high].tobytes(),
                        lengths=lengths[low:high].tobytes(),
                        moves=moves[offsets[low] : offsets[high]].tobytes(),
                    )
                    block = block._replace(checksum=block.digest(self._checksum_of(pairing)))
                    self.database.execute(
                        "INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*ids, *block)
                    )

    def _checksum_of(self, pairing: Pairing) -> int:
        first, second = pairing
        return zlib.crc32(f"{first.name}\n{second.name}".encode(), self._checksum)


def _rows(entrants: list[Entrant], blocks: Blocks) -> Iterator[tuple[Pairing, int, int]]:
    columns = blocks.agents.tolist(), blocks.start.tolist(), blocks.stop.tolist()
    for (first, second), start, stop in zip(*columns, strict=True):
        yield (entrants[first], entrants[second]), start, stop


def _joined(wanted: Blocks, pieces: list[_Piece]) -> Played:
    index, start, stop, winners, keys = zip(*pieces, strict=True)
    return Played(
        wanted.take(np.array(index))._replace(start=np.array(start), stop=np.array(stop)),
        np.frombuffer(bytearray().join(winners), np.int8),
        np.frombuffer(bytearray().join(keys), "<u8"),
    )
