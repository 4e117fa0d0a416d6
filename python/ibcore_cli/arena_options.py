"""Options that the commands which play tournaments share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from ibcore_cli import networks, options, own_game, pool, terminal

if TYPE_CHECKING:
    from ibcore.arena import Options

DEFAULT_STORE = Path("ibcore-games.sqlite")
_STORAGE = "Keeping games"
_STORE = typer.Option(
    help="The file that keeps the games, so that none is played twice.", rich_help_panel=_STORAGE
)

Agents = Annotated[list[str], typer.Argument(help=pool.HELP, metavar="AGENT...")]
Openings = Annotated[
    str,
    typer.Option(
        help="random, a number of random moves, a file with one opening on each line, or none "
        "for the empty board."
    ),
]


@dataclass(frozen=True)
class Players:
    """The options that say what the agents play, and how."""

    game: options.AgentBoard = None
    temperature: options.Temperature = None
    illegal_moves: options.IllegalMoves = None
    planes: Annotated[
        str | None,
        typer.Option(
            help="The input planes of your modules, such as mover,opponent,last_move,mover_began.",
            show_default="mover,opponent",
        ),
    ] = None
    search: Annotated[
        int | None,
        typer.Option(
            help="Let networks search, with this many simulations for each move.", metavar="N"
        ),
    ] = None

    @property
    def policy(self) -> dict[str, Any]:
        """The arguments of `with_policy` that were given."""
        return pool.parse_policy(self.temperature, self.illegal_moves)

    def load(self, agents: Sequence[str]) -> tuple[Any, dict[str, Any]]:
        """Return the game, and its players by name."""
        if self.game and own_game.is_named_by(self.game):
            if self != Players(self.game):
                raise ValueError(
                    "--temperature, --illegal-moves, --planes and --search are only for m,n,k games"
                )
            return own_game.load(self.game, agents)
        game, named = pool.load(
            agents, self.game, self.temperature, self.illegal_moves, self.planes
        )
        return game, networks.with_search(named, self.search, self.policy)

    def make(self, agents: Sequence[str], game: Any, known_as: Sequence[str]) -> dict[str, Any]:
        """Return the players of a known game, as `pool.make` does."""
        named = pool.make(agents, game, self.policy, self.planes, known_as)
        return networks.with_search(named, self.search, self.policy)


@dataclass(frozen=True)
class Playing:
    """The options of every schedule."""

    openings: Openings = "random"
    labels: options.Labels = "auto"
    sheet: options.Sheet = None
    seed: options.Seed = 0
    store: Annotated[Path | None, _STORE] = None
    device: options.Device = "cpu"
    threads: options.Threads = None
    scheduler: options.Scheduler = None

    @property
    def kept_in(self) -> Path | None:
        """The store, if there is to be one."""
        return self.store

    @contextmanager
    def opened(
        self, game: object, agents: Sequence[str], outputs: Sequence[Path | None] = ()
    ) -> Iterator["Options"]:
        """Check the outputs, and yield the options for a schedule of `ibcore.arena`."""
        from ibcore.arena import CustomGame, Options

        inputs = [*pool.files(agents), Path(self.openings)]
        options.check_outputs(inputs, None, self.kept_in, *outputs)
        openings: Any = parse_openings(self.openings, self.labels, self.sheet)
        if isinstance(game, CustomGame) and isinstance(openings, list):
            openings = [seed for line in openings for seed in line]
        with options.executor(self.scheduler) as executor:
            yield Options(
                openings=openings,
                seed=self.seed,
                store=self.kept_in,
                device=self.device,
                threads=self.threads,
                executor=executor,
                progress=terminal.show_progress(),
            )


@dataclass(frozen=True)
class PlayingAndKeeping(Playing):
    """The options of a schedule that keeps its games unless it is told not to."""

    store: Annotated[Path, _STORE] = DEFAULT_STORE
    no_store: Annotated[
        bool,
        typer.Option(
            "--no-store", help="Do not keep the games in a file.", rich_help_panel=_STORAGE
        ),
    ] = False

    @property
    def kept_in(self) -> Path | None:
        """The store, if there is to be one."""
        return None if self.no_store else self.store


class WithOpponents(TyperCommand):
    """A command whose `--against` takes all the words up to the next option."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Repeat `--against` before each of its words."""
        spelled: list[str] = []
        in_list = False
        for word in args:
            if in_list and not word.startswith("-") and spelled[-1] != "--against":
                spelled.append("--against")
            spelled.append(word)
            in_list = word == "--against" or (in_list and not word.startswith("-"))
        return super().parse_args(ctx, spelled)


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
