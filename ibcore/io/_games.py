"""Reads a log of games between two players: a table, or chess's PGN."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ibcore._core.files import FilePath
from ibcore.io import _sources
from ibcore.io._cells import is_gap
from ibcore.io._columns import columns_of, find_column, select_columns
from ibcore.io._table import LOG, Options, Table, opened, quoted, span

if TYPE_CHECKING:
    import pandas as pd

LOG_FORMATS = ".csv", ".tsv", ".txt", ".pgn", *_sources.WORKBOOKS, *_sources.PARQUET

_SYNONYMS = {"white": "first", "black": "second"}
_COLUMNS = "first", "second", "winner", "result", "opening", "moves"
_DRAWS = "draw", "drawn", "tie"
_WINNING_SEAT = {"1-0": "first", "0-1": "second", "1/2-1/2": None, "½-½": None, "0.5-0.5": None}
_UNFINISHED = "*"
_TAG = re.compile(r'\[\s*(\w+)\s*"((?:[^"\\]|\\.)*)"\s*\]')
_TAG_SECTION = re.compile(rf"^((?:[ \t]*{_TAG.pattern}[ \t]*\n?)+)", re.M)
_COMMENT = re.compile(r"\{[^}]*\}|;.*")
_ESCAPED_FORMULA = r"^'(?=[=+\-@])"


def is_game_log(path: FilePath) -> bool:
    """Say whether a file's name is that of a log of games."""
    return _sources.format_of(path) in LOG_FORMATS


def read_games(path: FilePath, sheet: str | None = None) -> "pd.DataFrame":
    """Return the finished games' `first`, `second` and `winner`, and any `opening` and `moves`.

    The index is each game's row in a table, or its number in a PGN file.
    """
    import pandas as pd

    if _sources.format_of(path) != ".pgn":
        with opened(path, Options(totals="keep", sheet=sheet)) as table:
            return _finished(_columns(table), table.report)
    with _sources.naming(path) as file:
        games = pd.DataFrame(_pgn_games(_sources.read_text(file).decode()))
        if games.empty:
            raise ValueError('it has no games, which start with tags such as [White "name"]')
        games.index += 1
        report = [f"Read {span(len(games), 'game')}."]
        games = _finished(games, report)
    LOG.info("%s: %s", path, " ".join(report))
    return games


def _columns(table: Table) -> "pd.DataFrame":
    frame = columns_of(table, text=[*_COLUMNS, *_SYNONYMS])
    frame = frame.rename(columns=lambda name: _SYNONYMS.get(name.casefold(), name.casefold()))
    outcome = "result" if "result" in frame and "winner" not in frame else "winner"
    names = ["first", "second", outcome, *(name for name in ("opening", "moves") if name in frame)]
    games = frame.iloc[:, [find_column(frame, name) for name in names]].astype("string")
    for name in ("first", "second", outcome):
        games[name] = games[name].str.replace(_ESCAPED_FORMULA, "", regex=True)
    return games


def _finished(games: "pd.DataFrame", report: list[str]) -> "pd.DataFrame":
    """Return the games with a `winner` that is a player's name, or missing for a draw."""
    players = select_columns(games, ["first", "second"])
    if "winner" in games:
        winners = games["winner"].fillna("")
        is_player = winners.eq(players["first"]) | winners.eq(players["second"])
        draws = [one for one in winners.unique() if is_gap(one) or one.casefold() in _DRAWS]
        # pandas writes whole numbers as 1.0 in a column that has gaps.
        names = winners.where(is_player, winners.str.replace(r"^(\d+)\.0$", r"\1", regex=True))
        return games.assign(winner=names.mask(winners.isin(draws) & ~is_player))
    results = games["result"].fillna("").str.replace(" ", "")
    if not (is_known := results.isin([*_WINNING_SEAT, _UNFINISHED])).all():
        row = is_known.idxmin()
        raise ValueError(
            f"game {row} has the result {quoted([results[row]])}, not 1-0, 0-1, 1/2-1/2 or *"
        )
    if unfinished := int(results.eq(_UNFINISHED).sum()):
        report.append(f"Left out {span(unfinished, 'unfinished game')}.")
    seats = results.map(_WINNING_SEAT)
    winners = players["first"].where(seats == "first", players["second"].where(seats == "second"))
    return games.assign(winner=winners).drop(columns="result")[results != _UNFINISHED]


def _pgn_games(text: str) -> Iterator[dict[str, str | None]]:
    """Yield each game's tags. Its opening is its start, with any moves that are marked as book."""
    sections = list(_TAG_SECTION.finditer(text))
    ends = [section.start() for section in sections[1:]] + [len(text)]
    for section, end in zip(sections, ends, strict=False):
        tags = {name: re.sub(r"\\(.)", r"\1", value) for name, value in _TAG.findall(section[0])}
        movetext = text[section.end() : end]
        start = tags.get("FEN", "")
        moves = _bare(movetext).removesuffix(tags.get("Result", ""))
        yield {
            "first": tags.get("White"),
            "second": tags.get("Black"),
            "result": tags.get("Result"),
            "opening": start + _bare(movetext.rpartition("{book}")[0]),
            "moves": start + moves if moves else None,
        }


def _bare(movetext: str) -> str:
    return " ".join(_COMMENT.sub(" ", movetext).split())
