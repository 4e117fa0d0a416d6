"""How the commands show a tournament's result."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ibcore_cli import options, terminal

if TYPE_CHECKING:
    from ibcore.arena import Result

_MOST_OPPONENTS = 8  # columns of wins that fit beside the standings
_FILES = "Writing files"

Ranges = dict[str, tuple[int, int]]  # the best and worst ranks that each agent could have
Anchor = Annotated[
    str | None, typer.Option(help="The agent whose rating is 0.", show_default="the mean")
]
HeatMap = Annotated[
    Path | None,
    typer.Option(
        help="Draw who beat whom as a heat map: .png, .svg or .pdf.", rich_help_panel=_FILES
    ),
]
RatingsFigure = Annotated[
    Path | None, typer.Option(help="Draw the ratings with their intervals.", rich_help_panel=_FILES)
]
StandingsTable = Annotated[
    Path | None, typer.Option(help="Write the standings: .csv or .parquet.", rich_help_panel=_FILES)
]
MatchupsTable = Annotated[
    Path | None,
    typer.Option(help="Write each pair's counts: .csv or .parquet.", rich_help_panel=_FILES),
]


@dataclass(frozen=True)
class Report:
    """What was asked to be shown and written. Bad suffixes are refused before any game."""

    anchor: Anchor = None
    figure: HeatMap = None
    ratings_figure: RatingsFigure = None
    standings: StandingsTable = None
    matchups: MatchupsTable = None
    json: options.Json = False

    def __post_init__(self) -> None:
        for figure in (self.figure, self.ratings_figure):
            options.check_outputs([], figure)
        options.check_tables(self.standings, self.matchups)

    @property
    def files(self) -> list[Path | None]:
        """What it will write."""
        return [self.figure, self.ratings_figure, self.standings, self.matchups]

    def give(self, result: "Result", ranges: Ranges | None = None, **more: Any) -> None:
        """Print the result, with `more` in its JSON, and write the files."""
        from ibcore import io

        table = result.standings(anchor=self.anchor)
        if ranges:
            table[["best_rank", "worst_rank"]] = [ranges[name] for name in table.index]
        say_reuse(result)
        if self.json:
            terminal.print_json(_record(result, table.reset_index()) | more)
        else:
            show(result, table)
        terminal.save(self.standings, lambda path: io.write_table(table.reset_index(), path))
        terminal.save(self.matchups, lambda path: io.write_table(result.matchups(), path))
        terminal.save_figure(self.figure, "matchups", result)
        terminal.save_figure(self.ratings_figure, "ratings", table)


def settings(result: "Result") -> dict[str, Any]:
    """Return what every result's JSON says about its games."""
    counts = {"games": result.games, "distinct_games": result.distinct_games}
    known = {"game": result.game, "openings": result.openings}
    texts = {name: None if value is None else str(value) for name, value in known.items()}
    return texts | counts | {"caveats": result.caveats()}


def say_reuse(result: "Result") -> None:
    """Say how many of the games came from the store, if any did."""
    if result.reused_games:
        terminal.remark(result.remarks()[0])


def _record(result: "Result", table: Any) -> dict[str, Any]:
    record = settings(result) | {"standings": terminal.records(table)}
    if table["elo"].notna().all():
        model = result.rating_model()
        misfit = model.misfit()
        record["first_move"] = model.first_move and {
            name: None if math.isnan(value) else value
            for name, value in model.first_move._asdict().items()
        }
        record["misfit"] = {"p_value": misfit.p_value, "cycles": misfit.cycles}
    return record | {name: getattr(result, name) for name in ("names", "wins", "draws", "by_seat")}


def interval(low: float, high: float) -> str:
    """Write an interval in Elo, which games that only repeat a few do not have."""
    return "none" if math.isnan(low) else f"{low:+z.0f} to {high:+z.0f}"


def show(result: "Result", table: Any) -> None:
    """Print the standings, for a small pool each agent's wins against each, and any misfit."""
    is_rated = table["elo"].notna().all()
    columns = [
        ("rank", [str(rank) for rank in table["rank"]]),
        ("agent", list(table.index)),
        ("score", [f"{score:.1%}" for score in table["score"]]),
    ]
    if "best_rank" in table and (table["best_rank"] < table["worst_rank"]).any():
        spans = zip(table["best_rank"], table["worst_rank"], strict=True)
        columns.insert(1, ("could be", [f"{a} to {b}" if a < b else "" for a, b in spans]))
    if is_rated:
        columns += [
            ("Elo", [f"{elo:+z.0f}" for elo in table["elo"]]),
            ("95% interval", list(map(interval, table["low"], table["high"]))),
        ]
    columns += [(name, [f"{n:,}" for n in table[name]]) for name in ("wins", "losses", "draws")]
    if len(table) <= _MOST_OPPONENTS:
        places = [result.names.index(name) for name in table.index]
        met = result.points + result.points.T > 0
        columns += [
            (f"v {rank}", [f"{result.wins[i, j]:,}" if met[i, j] else "-" for i in places])
            for rank, j in zip(table["rank"], places, strict=True)
        ]
    print(f"{result.describe()}. A draw scores half.")
    terminal.print_table(columns, left=["agent"])
    for caveat in result.caveats():
        print(caveat)
    if not is_rated:
        print("There are no ratings, since some groups of these agents never met.")
        return
    model = result.rating_model()
    if first := model.first_move:
        span = "" if math.isnan(first.low) else f" ({interval(first.low, first.high)})"
        print(f"The first seat is worth {first.elo:+z.0f} Elo{span}.")
    if (misfit := model.misfit()).misleads:
        print(misfit)
