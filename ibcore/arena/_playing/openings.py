"""Where games start."""

from collections.abc import Sequence
from dataclasses import dataclass

OpeningsLike = str | int | Sequence[Sequence[int | str]] | Sequence[int] | None
"""None for the empty board, "random", a number of random moves, or a book."""

MAX_BOOK = 100_000


@dataclass(frozen=True)
class Openings:
    """The empty board, a number of random `plies`, or a `book` of lists of moves."""

    plies: int = 0
    book: tuple[tuple[int, ...], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.plies or self.book)

    def __str__(self) -> str:
        count, kind = (
            (len(self.book), "given opening") if self.book else (self.plies, "random move")
        )
        return f"{count:,} {kind}{'s' * (count > 1)}" if self else "the empty board"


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
