"""Options that the commands which play tournaments share."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from ibcore_cli import options, pool, terminal

DEFAULT_STORE = Path("ibcore-games.sqlite")
_STORAGE = "Keeping games"

Agents = Annotated[list[str], typer.Argument(help=pool.HELP, metavar="AGENT...")]
Openings = Annotated[
    str,
    typer.Option(
        help="random, a number of random moves, a file with one opening on each line, or none "
        "for the empty board."
    ),
]
Store = Annotated[
    Path,
    typer.Option(
        help="The file of games. Those in it are not played again.", rich_help_panel=_STORAGE
    ),
]
NoStore = Annotated[
    bool, typer.Option("--no-store", help="Keep no games.", rich_help_panel=_STORAGE)
]


class WithOpponents(TyperCommand):
    """A command whose `--against` takes all the words up to the next option."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Repeat `--against` before each of its words."""
        spelled, in_list = list[str](), False
        for word in args:
            if in_list and not word.startswith("-") and spelled[-1] != "--against":
                spelled.append("--against")
            spelled.append(word)
            in_list = word == "--against" or (in_list and not word.startswith("-"))
        return super().parse_args(ctx, spelled)


@contextmanager
def playing(
    agents: Sequence[str],
    outputs: Sequence[Path | None],
    openings: str,
    store: Path | None,
    scheduler: str | None,
    **others: Any,
) -> Iterator[dict[str, Any]]:
    """Check the outputs, and yield the options for a schedule of `ibcore.arena`."""
    options.check_outputs([*pool.files(agents), Path(openings)], None, store, *outputs)
    starts = parse_openings(openings)
    with options.executor(scheduler) as executor:
        shown = terminal.show_progress()
        yield others | {"openings": starts, "store": store, "executor": executor, "progress": shown}


def parse_openings(text: str) -> str | int | list[list[int]]:
    """Parse `--openings`."""
    if text in ("none", "random") or text.isdecimal():
        return text if text == "random" else 0 if text == "none" else int(text)
    if not Path(text).is_file():
        raise ValueError(f'--openings must be none, random, a number or a file, not "{text}"')
    book: list[list[int]] = []
    lines = Path(text).read_text("utf-8-sig", errors="replace").splitlines()
    for number, line in enumerate(lines, 1):
        cells = re.findall(r'[^\s,;|"]+', line)
        squares = [
            float(cell) for cell in cells if re.fullmatch(r"\d+(\.0*|\.\d+[eE]\+\d\d)?", cell)
        ]
        if cells and len(squares) == len(cells) and all(map(float.is_integer, squares)):
            book.append(list(map(int, squares)))
        elif cells and (book or 2 * len(squares) >= len(cells)):  # or else it is a title
            raise ValueError(f"{text}: line {number} must hold only the numbers of squares")
    if not book:
        raise ValueError(f"{text} has no line of square numbers, as UTF-8 text")
    return book
