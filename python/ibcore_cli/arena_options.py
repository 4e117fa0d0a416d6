"""Options that the commands which play tournaments share."""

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
    labels: str,
    sheet: str | None,
    **others: Any,
) -> Iterator[dict[str, Any]]:
    """Check the outputs, and yield the options for a schedule of `ibcore.arena`."""
    options.check_outputs([*pool.files(agents), Path(openings)], None, store, *outputs)
    starts = parse_openings(openings, labels, sheet)
    with options.executor(scheduler) as executor:
        shown = terminal.show_progress()
        yield others | {"openings": starts, "store": store, "executor": executor, "progress": shown}


def parse_openings(text: str, labels: str, sheet: str | None) -> str | int | list[list[int | str]]:
    """Parse `--openings`, with the options that say how to read its file."""
    from ibcore import io

    if text == "random":
        return text
    if text == "none" or text.isdecimal():
        return 0 if text == "none" else int(text)
    if not Path(text).is_file():
        raise ValueError(f'--openings must be none, random, a number or a file, not "{text}"')
    return io.read_lists(text, io.Options(labels=labels, sheet=sheet))
