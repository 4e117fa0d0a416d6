"""Options that several commands share."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from ibcore.mnk import Game

Number = TypeVar("Number", int, float)

Board = Annotated[
    str,
    typer.Option(
        "--game", help="Columns, rows and k; add ,gravity, or give connect-four.", metavar="M,N,K"
    ),
]
AgentBoard = Annotated[
    str | None,
    typer.Option(
        "--game",
        help="Columns, rows and k, with ,gravity if stones fall; connect-four; or "
        "package.module:name for a game of your own.",
        metavar="M,N,K",
        show_default="the agents' own, or 9,4,4",
    ),
]
Temperature = Annotated[
    str | None,
    typer.Option(
        help="Draw moves from softmax(score / T); 0 is greedy. paper is the policy of Dodge et al.",
        metavar="T",
        show_default="the agent's own",
    ),
]
IllegalMoves = Annotated[
    str | None,
    typer.Option(
        help="exclude: agents never choose one. forfeit: it loses the turn, as in Dodge et al.",
        show_default="exclude",
    ),
]
Moves = Annotated[str, typer.Option(help="The squares played so far, by name (D2) or by number.")]
Seed = Annotated[int, typer.Option(help="The random seed. The same seed gives the same result.")]
Threads = Annotated[int | None, typer.Option(help="Threads to use.", show_default="all cores")]
Device = Annotated[str, typer.Option(help="cpu, cuda, cuda:N or auto.")]
Scheduler = Annotated[
    str | None, typer.Option(help="Work on the Dask cluster at this address.", metavar="ADDRESS")
]
StoredTournament = Annotated[
    int | None,
    typer.Option(help="The tournament's number in the store.", show_default="the last played in"),
]
_READING = "Reading a file"
Labels = Annotated[
    str,
    typer.Option(
        help="Which of the table's axes have labels: auto, none, rows, columns or both.",
        rich_help_panel=_READING,
    ),
]
Totals = Annotated[
    str,
    typer.Option(
        help="What to do with a line that could be a total: auto, drop or keep.",
        rich_help_panel=_READING,
    ),
]
Sheet = Annotated[
    str | None,
    typer.Option(
        help="A workbook's sheet, by name or number.",
        show_default="the first",
        rich_help_panel=_READING,
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what is already there.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
FigurePath = Annotated[Path | None, typer.Option(help="Write a figure: .png, .svg or .pdf.")]

PAPER_GAME = "9,4,4"


def numbers(name: str, text: str, kind: Callable[[str], Number]) -> list[Number]:
    """Parse a list with commas or spaces between its numbers."""
    try:
        return [kind(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise ValueError(f'{name} must be numbers with commas between, not "{text}"') from None


def parse_game(text: str) -> "Game":
    """Parse `--game`."""
    from ibcore.mnk import Game

    return Game.parse(text)


def check_outputs(inputs: Iterable[Path], figure: Path | None, *others: Path | None) -> None:
    """Before any work, refuse outputs that cannot be written or would replace another file."""
    from ibcore import io

    if figure and figure.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"a figure must end in .png, .svg or .pdf, not {figure.name}")
    io.check_outputs(inputs, figure, *others)


def unused_name(stem: str, suffix: str) -> Path:
    """Name a file here. The user did not choose the name, so it replaces nothing."""
    safe = re.sub(r'[\\/:*?"<>|]', "_", stem)[:200]
    numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    return next(path for n in numbers if not (path := Path(f"{safe}{n}{suffix}")).exists())


def check_new(outputs: Iterable[Path], overwrite: bool) -> None:
    """Refuse to replace what took long to make, unless told to."""
    for path in outputs:
        if path.exists() and not overwrite:
            raise ValueError(f"{path} exists: choose another place, or pass --overwrite")


def check_tables(*paths: Path | None) -> None:
    """Before any work, refuse a table whose format is unknown or cannot be written."""
    from ibcore import io

    for path in filter(None, paths):
        io.check_table_format(path)


@contextmanager
def executor(scheduler: str | None) -> Iterator["Executor | None"]:
    """Yield the executor of the Dask cluster at `--scheduler`, if there is one."""
    if scheduler is None:
        yield None
        return
    from ibcore import io

    distributed = io.import_extra("distributed", "--scheduler", "dask")
    with distributed.Client(scheduler, timeout=10, set_as_default=False) as client:
        yield client.get_executor()
