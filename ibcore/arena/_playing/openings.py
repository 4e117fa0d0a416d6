"""Where games start."""

from collections.abc import Sequence
from dataclasses import dataclass

OpeningsLike = str | int | Sequence[Sequence[int | str]] | Sequence[int] | None
"""None for the empty board, "random", a number of random moves, or a book."""

MAX_BOOK = 100_000


@dataclass(frozen=True)
class Openings:
    """Where a tournament's games start, as `Result.openings` and `Store.openings` report it.

    Each opening is played as a couple: two games, with the seats swapped. With neither `plies` nor
    a `book`, games start from the empty board. To choose openings, see `Options`.

    Attributes:
        plies: The number of random moves that start each game.
        book: The openings that were given, each as the numbers of its squares.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> pool = {"solver": agents.SolverAgent(), "random": agents.RandomAgent()}
        >>> book = [["B2"], ["A1", "B2"]]
        >>> result = arena.round_robin(mnk.Game(3, 3, 3), pool, games=4, openings=book)
        >>> result.openings
        Openings(plies=0, book=((4,), (0, 4)))
        >>> print(result.openings)
        2 given openings
    """

    plies: int = 0
    book: tuple[tuple[int, ...], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.plies or self.book)

    def __str__(self) -> str:
        if not self:
            return "the empty board"
        count = len(self.book) or self.plies
        kind = "given opening" if self.book else "random move"
        plural = "s" if count > 1 else ""
        return f"{count:,} {kind}{plural}"


@dataclass(frozen=True)
class OpeningSeeds(Openings):
    """The openings of a `CustomGame`: a fresh seed for each couple, a `book` of seeds, or none."""

    are_fresh: bool = False

    def __bool__(self) -> bool:
        return self.are_fresh or bool(self.book)

    def __str__(self) -> str:
        if self.book:
            return super().__str__()
        return "random openings" if self.are_fresh else "its usual start"
