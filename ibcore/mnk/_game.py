"""A game, and batches of its positions."""

import functools
import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore._core import checks
from ibcore_ext.mnk import rules

MAX_SIDE = 19
ILLEGAL_MOVES = ("exclude", "forfeit")

_geometry = functools.lru_cache(maxsize=64)(rules.geometry)


@dataclass(frozen=True)
class Game:
    """Two players take turns to place stones; `k` or more in a row, column or diagonal wins.

    Squares are numbered `row * columns + column`. After `columns * rows` turns the game is drawn.
    """

    columns: int
    rows: int
    k: int

    def __post_init__(self) -> None:
        for name in ("columns", "rows", "k"):
            object.__setattr__(self, name, checks.integer(name, getattr(self, name), 1, MAX_SIDE))

    def __str__(self) -> str:
        return f"{self.columns},{self.rows},{self.k}"

    @property
    def squares(self) -> int:
        """The number of squares."""
        return self.columns * self.rows

    @property
    def geometry(self) -> rules.Geometry:
        """The winning lines, as the kernels take them."""
        return _geometry(self.columns, self.rows, self.k)

    def position(self, moves: ArrayLike = (), *, illegal_moves: str = "exclude") -> "Positions":
        """Return the position after `moves`, as a batch of one.

        A move to an occupied square is an error, or with `illegal_moves="forfeit"` a lost turn.
        """
        forfeit = checks.one_of("illegal_moves", illegal_moves, ILLEGAL_MOVES) == "forfeit"
        squares = _checked_squares("moves", moves, self)
        if not forfeit and len(set(squares.tolist())) < len(squares):
            raise ValueError(
                f"moves names square {np.bincount(squares).argmax()} more than once: "
                'remove the repeat, or pass illegal_moves="forfeit" if it lost the turn'
            )
        stones = np.zeros((1, 2, rules.words(self.squares)), np.uint64)
        length = min(rules.play_all(self.geometry, stones, squares[None]), self.squares)
        if length < len(squares):
            raise ValueError(f"moves goes on after the game ends: keep the first {length} moves")
        return Positions(self, stones, np.array([length], np.int16))

    def positions(self, boards: ArrayLike) -> "Positions":
        """Return a batch from (N, rows, columns) boards: +1 the mover, -1 the opponent."""
        array = np.asarray(boards)
        if array.shape[-2:] != (self.rows, self.columns) or array.ndim > 3:
            raise ValueError(
                f"boards has shape {array.shape}, but the game {self} needs "
                f"(N, {self.rows}, {self.columns}): rows come before columns"
            )
        array = array.reshape(-1, self.squares)
        planes = np.zeros((len(array), 2, 64 * rules.words(self.squares)), bool)
        planes[:, 0, : self.squares], planes[:, 1, : self.squares] = array == 1, array == -1
        if array.dtype.kind not in "iuf" or np.count_nonzero(planes) != np.count_nonzero(array):
            raise ValueError("boards must hold only +1 (the mover), -1 (the opponent) and 0")
        words = np.packbits(planes, bitorder="little").view("<u8")
        stones = words.reshape(len(array), 2, rules.words(self.squares))
        return Positions(self, stones, _count_stones(stones))


class Positions:
    """An immutable batch of positions, each seen by its player to move.

    Make one with `Game.position` or `Game.positions`. Indexing gives a smaller batch. The ply is
    kept beside the stones because a turn can be lost.
    """

    __slots__ = ("game", "ply", "stones")

    def __init__(self, game: Game, stones: NDArray[np.uint64], ply: NDArray[np.int16]) -> None:
        self.game = game
        self.stones = checks.frozen(np.ascontiguousarray(stones))
        self.ply = checks.frozen(np.ascontiguousarray(ply))

    def __reduce__(self) -> tuple[type, tuple]:
        return Positions, (self.game, self.stones, self.ply)

    def __len__(self) -> int:
        return len(self.ply)

    def __getitem__(self, index: Any) -> "Positions":
        if isinstance(index, int | np.integer):
            index = [index]
        return Positions(self.game, self.stones[index], self.ply[index])

    def __iter__(self) -> Iterator["Positions"]:
        return (self[index : index + 1] for index in range(len(self)))

    def __repr__(self) -> str:
        if len(self) != 1:
            return f"<{len(self):,} positions of {self.game}>"
        rows = "\n".join(" ".join(".XO"[stone] for stone in row) for row in self.boards[0])
        return f"<position of {self.game} at ply {self.ply[0]}, X to move>\n{rows}"

    @property
    def planes(self) -> NDArray[np.uint8]:
        """(N, 2, rows, columns) of 0 and 1: the mover's stones, then the opponent's."""
        octets = self.stones.view(np.uint8)
        bits = np.unpackbits(octets, axis=2, count=self.game.squares, bitorder="little")
        return bits.reshape(len(self), 2, self.game.rows, self.game.columns)

    @property
    def boards(self) -> NDArray[np.int8]:
        """(N, rows, columns): +1 for the mover, -1 for the opponent, 0 for empty."""
        planes = self.planes.view(np.int8)
        return planes[:, 0] - planes[:, 1]

    @property
    def winner(self) -> NDArray[np.int8]:
        """(N,): +1 where the mover has a line, -1 where the opponent has, else 0."""
        return rules.winners(self.game.geometry, self.stones)

    @property
    def finished(self) -> NDArray[np.bool_]:
        """(N,): whether the game is won or drawn."""
        return (self.winner != 0) | (self.ply >= self.game.squares)

    def require_unfinished(self) -> None:
        """Raise `ValueError` unless every position has a move to make."""
        if (finished := self.finished).any():
            raise ValueError(
                f"positions[{finished.argmax()}] is a finished game, so it has no moves: "
                "leave out the positions whose `finished` is true"
            )

    def play(self, squares: ArrayLike) -> "Positions":
        """Return the positions after one move each, or a row of moves each, to empty squares."""
        given = np.atleast_1d(squares)
        flat = _checked_squares("squares", given.ravel() if given.ndim == 2 else given, self.game)
        if len(given) != len(self):
            raise ValueError(f"squares has {len(given)} moves: give one for each of {len(self)}")
        self.require_unfinished()
        turns, stones = math.prod(given.shape[1:]), self.stones.copy()
        played = rules.play_all(self.game.geometry, stones, flat.reshape(len(self), turns))
        placed = _count_stones(stones) - _count_stones(self.stones)
        if (passed := placed < turns).any():
            raise ValueError(f"squares[{passed.argmax()}] is occupied: choose an empty square")
        if played < turns or (self.ply + turns > self.game.squares).any():
            raise ValueError("squares goes on after a game ends: give fewer moves")
        return Positions(self.game, stones, self.ply + turns)


PositionsLike = Positions | Sequence[Positions] | ArrayLike


def as_positions(positions: PositionsLike, game: Game | None = None) -> Positions:
    """Coerce a batch, a list of positions or an array of boards to a batch of one game."""
    if game is not None:
        require_game(game)
    if isinstance(positions, Sequence) and set(map(type, positions)) == {Positions}:
        positions = _concatenate(positions)  # type: ignore[arg-type]
    if isinstance(positions, Positions):
        if game is not None and positions.game != game:
            raise ValueError(f"positions are from the game {positions.game}, not {game}")
        return positions
    if game is None:
        raise TypeError(
            "positions must come from game.position(moves); boards in an array do not say what k "
            "is, so pass game=Game(columns, rows, k) with them"
        )
    if isinstance(positions, Sequence) and not positions:
        positions = np.zeros((0, game.rows, game.columns))
    return game.positions(positions)  # type: ignore[arg-type]


def require_game(game: object) -> Game:
    """Return `game` if it is one."""
    if not isinstance(game, Game):
        raise TypeError(f"game must be an mnk.Game(columns, rows, k), not {game!r}")
    return game


def _count_stones(stones: NDArray[np.uint64]) -> NDArray[np.int16]:
    return np.bitwise_count(stones).sum(axis=(1, 2), dtype=np.int16)


def _concatenate(batches: Sequence[Positions]) -> Positions:
    """Join batches with no Python code run per batch; `bytes.join` is the fastest way."""
    game = batches[0].game
    if operator.countOf(map(operator.attrgetter("game"), batches), game) < len(batches):
        raise ValueError("positions come from different games: make one call for each game")
    stones = np.frombuffer(b"".join(map(operator.attrgetter("stones"), batches)), np.uint64)
    ply = np.frombuffer(b"".join(map(operator.attrgetter("ply"), batches)), np.int16)
    return Positions(game, stones.reshape(len(ply), 2, rules.words(game.squares)), ply)


def _checked_squares(name: str, values: ArrayLike, game: Game) -> NDArray[np.int64]:
    squares = np.asarray(values)
    if squares.ndim != 1 or (squares.size and squares.dtype.kind not in "iu"):
        raise TypeError(f"{name} must be a list of square numbers, row * columns + column")
    if (outside := (squares < 0) | (squares >= game.squares)).any():
        raise ValueError(
            f"{name} names square {squares[outside][0]}, but the squares of {game} are "
            f"0 to {game.squares - 1}"
        )
    return squares.astype(np.int64)
