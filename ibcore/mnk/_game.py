"""A game, and batches of its positions."""

import functools
import math
import operator
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore._core import checks
from ibcore_ext.mnk import rules
from ibcore_ext.mnk.geometry import Geometry, geometry, words

MAX_SIDE = 19
ILLEGAL_MOVES = ("exclude", "forfeit")
"""What an agent may do about illegal squares: never choose one, or lose the turn if it does."""
NO_MOVE = -1
UNKNOWN_MOVE = -2

_NAMED_GAMES = {"connect-four": "7,6,4,gravity"}
_SQUARE_NAME = re.compile(r"([A-Z])([0-9]{0,2})")
_geometry = functools.lru_cache(maxsize=64)(geometry)


@dataclass(frozen=True)
class Game:
    """The rules of an m,n,k game, such as tic-tac-toe or Connect Four.

    Two players take turns to place stones, and `k` or more in a row, column or diagonal wins. After
    `columns * rows` turns the game is drawn. Squares are numbered `row * columns + column`, and
    named from "A1" at the top left.

    Args:
        columns: The width of the board, from 1 to 19.
        rows: Its height, from 1 to 19.
        k: How many stones in a line win.
        gravity: Whether stones fall towards the last row, so that only the lowest empty square of
            each column is legal. `Game(7, 6, 4, gravity=True)` is Connect Four.

    Example:
        >>> from ibcore import mnk
        >>> game = mnk.Game(4, 3, 3, gravity=True)
        >>> game.position("B B C")
        <position of 4,3,3,gravity at ply 3, X to move>
        . . . .
        . X . .
        . O O .
    """

    columns: int
    rows: int
    k: int
    gravity: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        for name in ("columns", "rows", "k"):
            object.__setattr__(self, name, checks.integer(name, getattr(self, name), 1, MAX_SIDE))
        if not isinstance(self.gravity, bool):
            raise TypeError(f"gravity must be True or False, not {self.gravity!r}")

    def __str__(self) -> str:
        sizes = f"{self.columns},{self.rows},{self.k}"
        return f"{sizes},gravity" if self.gravity else sizes

    @classmethod
    def parse(cls, text: str) -> "Game":
        """Return the game that a text names.

        Args:
            text: Columns, rows and k, as in "9,4,4" or "7,6,4,gravity", or else "connect-four".
        """
        parts = _NAMED_GAMES.get(text.lower(), text.lower()).replace(",", " ").split()
        sizes, rest = parts[:3], parts[3:]
        has_sizes = len(sizes) == 3 and all(size.isdecimal() for size in sizes)
        if not has_sizes or rest not in ([], ["gravity"]):
            raise ValueError(
                "a game must be columns,rows,k such as 9,4,4, or that and ,gravity, "
                f'or connect-four, not "{text}"'
            )
        return cls(*map(int, sizes), gravity=bool(rest))

    def square_name(self, square: int) -> str:
        """Return a square's column letter and its row, counted from 1 at the top.

        Args:
            square: Its number. Square 0 is "A1".
        """
        row, column = divmod(checks.integer("square", square, 0, self.squares - 1), self.columns)
        return f"{ascii_uppercase[column]}{row + 1}"

    def squares_of(self, moves: Any) -> NDArray[np.int64]:
        """Return the numbers of the squares that the moves of one game take.

        Args:
            moves: Numbers or names, in a list or in one text such as "B2 A1". Under gravity a
                column's letter alone means the square that a stone would fall to.
        """
        if isinstance(moves, str):
            moves = moves.replace(",", " ").split()
        if np.asarray(moves).dtype.kind not in "UO" or np.ndim(moves) != 1:
            return _checked_squares("moves", moves, self)
        squares: list[int] = []
        for move in moves:
            squares.append(self._square_called(move, squares) if isinstance(move, str) else move)
        return _checked_squares("moves", squares, self)

    def _square_called(self, name: str, earlier: Sequence[int]) -> int:
        if name.isdecimal():
            return int(name)
        if match := _SQUARE_NAME.fullmatch(name.upper()):
            letter, digits = match.groups()
            column = ascii_uppercase.index(letter)
            if column < self.columns:
                if self.gravity and not digits:
                    empty = set(range(column, self.squares, self.columns)).difference(earlier)
                    return max(empty, default=column)
                if digits and 1 <= int(digits) <= self.rows:
                    return (int(digits) - 1) * self.columns + column
        last = self.square_name(self.squares - 1)
        raise ValueError(f"{name!r} is not a square of {self}, whose names run from A1 to {last}")

    @property
    def squares(self) -> int:
        """The number of squares."""
        return self.columns * self.rows

    @property
    def geometry(self) -> Geometry:
        """The winning lines, as the kernels take them."""
        return _geometry(self.columns, self.rows, self.k, self.gravity)

    def position(self, moves: ArrayLike = (), *, illegal_moves: str = "exclude") -> "Positions":
        """Return the position after some moves, as a batch of one.

        Args:
            moves: The squares played from the empty board, as numbers or as names like "D2".
            illegal_moves: With "exclude" an illegal move is an error. With "forfeit" it is a lost
                turn.
        """
        forfeit = checks.one_of("illegal_moves", illegal_moves, ILLEGAL_MOVES) == "forfeit"
        squares = self.squares_of(moves)
        stones = np.zeros((1, 2, words(self.squares)), np.uint64)
        last_move = np.full(1, NO_MOVE, np.int16)
        length = min(rules.play_all(self.geometry, stones, squares[None], last_move), self.squares)
        if not forfeit and _count_stones(stones)[0] < len(squares):
            self._refuse_the_first_illegal(squares)
        if length < len(squares):
            raise ValueError(f"moves goes on after the game ends: keep the first {length} moves")
        return Positions(self, stones, np.array([length], np.int16), last_move)

    def _refuse_the_first_illegal(self, squares: NDArray[np.int64]) -> None:
        position = self.position()
        for ply, square in enumerate(squares.tolist()):
            if position.finished[0]:
                return
            if not position.legal.flat[square]:
                raise ValueError(
                    f"moves[{ply}] is illegal: {position.why_illegal(square)}. Remove it, or pass "
                    'illegal_moves="forfeit" if it lost the turn'
                )
            position = position.play(square)

    def positions(self, boards: ArrayLike, *, last_moves: ArrayLike | None = None) -> "Positions":
        """Return a batch of positions from their boards.

        Args:
            boards: An (N, rows, columns) array, with +1 for the mover's stones, -1 for the
                opponent's and 0 for an empty square.
            last_moves: For each board, the square of the latest stone, or -1 for none. Only a
                network that sees the last move needs them.
        """
        array = np.asarray(boards)
        if array.shape[-2:] != (self.rows, self.columns) or array.ndim > 3:
            raise ValueError(
                f"boards has shape {array.shape}, but the game {self} needs "
                f"(N, {self.rows}, {self.columns}): rows come before columns"
            )
        array = array.reshape(-1, self.squares)
        planes = np.zeros((len(array), 2, 64 * words(self.squares)), bool)
        planes[:, 0, : self.squares] = array == 1
        planes[:, 1, : self.squares] = array == -1
        if array.dtype.kind not in "iuf" or np.count_nonzero(planes) != np.count_nonzero(array):
            raise ValueError("boards must hold only +1 (the mover), -1 (the opponent) and 0")
        if self.gravity:
            is_filled = array.reshape(-1, self.rows, self.columns) != 0
            if (is_floating := is_filled[:, :-1] & ~is_filled[:, 1:]).any():
                board, row, column = np.argwhere(is_floating)[0]
                raise ValueError(
                    f"boards[{board}] has a floating stone on "
                    f"{self.square_name(row * self.columns + column)}: stones fall to the last row"
                )
        packed = np.packbits(planes, bitorder="little").view("<u8")
        stones = packed.reshape(len(array), 2, words(self.squares))
        ply = _count_stones(stones)
        if last_moves is None:
            last_moves = np.where(ply == 0, NO_MOVE, UNKNOWN_MOVE)
        else:
            last_moves = _checked_last_moves(last_moves, array)
        return Positions(self, stones, ply, last_moves.astype(np.int16))


class Positions:
    """An immutable batch of positions, each seen by its player to move, the *mover*.

    `Game.position` and `Game.positions` make one. Indexing gives a smaller batch.

    Attributes:
        game: The game that they belong to.
        stones: The bitboards that the kernels read. `boards` and `planes` show them as arrays.
        ply: How many turns each has had. It is kept beside the stones because a turn can be lost.
        last_move: The square of each one's latest stone. It is -1 at the start or after a lost
            turn, and -2 if the position was made from a bare board.

    Example:
        >>> from ibcore import mnk
        >>> position = mnk.Game(3, 3, 3).position("A1 A2 B1 B2")
        >>> position.boards[0].tolist()
        [[1, 1, 0], [-1, -1, 0], [0, 0, 0]]
        >>> twice = position[[0, 0]]
        >>> twice.play(["C1", "C3"]).finished.tolist()  # only C1 completes the row
        [True, False]
    """

    __slots__ = ("game", "last_move", "ply", "stones")

    def __init__(
        self,
        game: Game,
        stones: NDArray[np.uint64],
        ply: NDArray[np.int16],
        last_move: NDArray[np.int16],
    ) -> None:
        self.game = game
        self.stones = checks.frozen(np.ascontiguousarray(stones))
        self.ply = checks.frozen(np.ascontiguousarray(ply))
        self.last_move = checks.frozen(np.ascontiguousarray(last_move))

    def __reduce__(self) -> tuple[type, tuple]:
        return Positions, (self.game, self.stones, self.ply, self.last_move)

    def __len__(self) -> int:
        return len(self.ply)

    def __getitem__(self, index: Any) -> "Positions":
        if isinstance(index, int | np.integer):
            index = [index]
        return Positions(self.game, self.stones[index], self.ply[index], self.last_move[index])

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
        """(N,): +1 where the mover has a line, -1 where the opponent has, else 0.

        It is not a seat. After a winning move the loser is to move, so it is then -1.
        """
        return rules.winners(self.game.geometry, self.stones)

    @property
    def legal(self) -> NDArray[np.bool_]:
        """(N, rows, columns): the squares that the mover may take. A finished game has none."""
        legal = rules.legal(self.game.geometry, self.stones)
        legal[self.finished] = False
        return legal.reshape(len(self), self.game.rows, self.game.columns)

    @property
    def winning_line(self) -> NDArray[np.bool_]:
        """(N, rows, columns): the squares of every complete line."""
        lines = self.game.geometry.lines
        squares = np.zeros((len(self), self.game.squares), bool)
        for index in np.flatnonzero(self.winner):
            is_complete = self[index].planes.reshape(2, -1)[:, lines].all(axis=2).any(axis=0)
            squares[index, lines[is_complete]] = True
        return squares.reshape(len(self), self.game.rows, self.game.columns)

    def why_illegal(self, square: int) -> str:
        """Say why the mover of the first position may not take a square.

        Args:
            square: The number of a square that is not `legal`.
        """
        game = self.game
        board = self.boards[0]
        name = game.square_name(square)
        if game.gravity and board[:, square % game.columns].all():
            return f"column {name[0]} is full"
        if board.flat[square]:
            return f"square {square} ({name}) is occupied, and cannot be played more than once"
        return f"a stone on square {square} ({name}) would float, with nothing under it"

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

    def require_last_move(self) -> None:
        """Raise `ValueError` unless every position's last move is known."""
        if (self.last_move == UNKNOWN_MOVE).any():
            raise ValueError(
                "this agent sees the last move, which a bare board does not show: use "
                "game.position(moves), or game.positions(boards, last_moves=...)"
            )

    def play(self, squares: ArrayLike) -> "Positions":
        """Return the positions that follow some moves. This batch is not changed.

        Args:
            squares: One legal move for each position, or a row of moves for each, as numbers or
                names.
        """
        given = np.atleast_1d(squares)
        if given.dtype.kind == "U":
            given = np.vectorize(self._square_named, [int])(given)
        flat = _checked_squares("squares", given.ravel() if given.ndim == 2 else given, self.game)
        if len(given) != len(self):
            raise ValueError(f"squares has {len(given)} moves: give one for each of {len(self)}")
        self.require_unfinished()
        turns = math.prod(given.shape[1:])
        moves = flat.reshape(len(self), turns)
        stones = self.stones.copy()
        last_move = self.last_move.copy()
        played = rules.play_all(self.game.geometry, stones, moves, last_move)
        placed = _count_stones(stones) - _count_stones(self.stones)
        if (passed := placed < turns).any():
            index = int(passed.argmax())
            row = moves[index].tolist()
            cause = self[index].why_illegal(row[0]) if turns == 1 else "one is occupied, or floats"
            raise ValueError(f"squares[{index}] is illegal: {cause}")
        if played < turns or (self.ply + turns > self.game.squares).any():
            raise ValueError("squares goes on after a game ends: give fewer moves")
        return Positions(self.game, stones, self.ply + turns, last_move)

    def _square_named(self, name: str) -> int:
        if name.isalpha():
            raise ValueError(f"give the whole name of a square, such as {name.upper()}1")
        return int(self.game.squares_of([name])[0])


PositionsLike = Positions | Sequence[Positions] | ArrayLike
"""What `as_positions` takes: a batch, a list of batches, or an array of boards."""


def as_positions(positions: PositionsLike, game: Game | None = None) -> Positions:
    """Make one batch of whatever ibcore accepts as positions.

    Args:
        positions: A batch, a list of positions, or an array of boards.
        game: The game that they must belong to. An array of boards needs it.

    Returns:
        The positions as one batch, in the order given.

    Example:
        >>> from ibcore import mnk
        >>> game = mnk.Game(3, 3, 3)
        >>> mnk.as_positions([game.position("A1"), game.position("B2 C3")])
        <2 positions of 3,3,3>
    """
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
    """Check an argument that should be a game.

    Args:
        game: Anything.

    Returns:
        The same object, if it is a `Game`. Otherwise it raises `TypeError`.

    Example:
        >>> from ibcore import mnk
        >>> mnk.require_game((3, 3, 3))
        Traceback (most recent call last):
        TypeError: game must be an mnk.Game(columns, rows, k), not (3, 3, 3)
    """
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
    last_move = np.frombuffer(b"".join(map(operator.attrgetter("last_move"), batches)), np.int16)
    return Positions(game, stones.reshape(len(ply), 2, words(game.squares)), ply, last_move)


def _checked_last_moves(last_moves: ArrayLike, boards: NDArray) -> NDArray:
    """`boards` is (N, squares)."""
    squares = np.atleast_1d(last_moves)
    if squares.shape != (len(boards),) or squares.dtype.kind not in "iu":
        raise ValueError(f"last_moves must be {len(boards)} squares' numbers, one for each board")
    inside = squares.clip(0, boards.shape[1] - 1)
    is_opponents = (inside == squares) & (boards[np.arange(len(boards)), inside] == -1)
    if not (is_opponents | (squares == NO_MOVE)).all():
        raise ValueError("each of last_moves must be the square of an opponent's stone, or -1")
    return squares


def _checked_squares(name: str, values: ArrayLike, game: Game) -> NDArray[np.int64]:
    squares = np.asarray(values)
    if squares.ndim != 1 or (squares.size and squares.dtype.kind not in "iu"):
        raise TypeError(
            f"{name} must be a list of square numbers, row * columns + column, or names"
        )
    if (outside := (squares < 0) | (squares >= game.squares)).any():
        raise ValueError(
            f"{name} names square {squares[outside][0]}, but the squares of {game} are "
            f"0 to {game.squares - 1}"
        )
    return squares.astype(np.int64)
