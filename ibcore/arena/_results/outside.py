"""Ratings of games that were played elsewhere: from counts, or from a table of games."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ibcore import io
from ibcore._core import checks
from ibcore._core.files import FilePath
from ibcore.arena._results.result import Result
from ibcore.arena._statistics import game_table
from ibcore.arena._statistics.bradley_terry import pairs_of
from ibcore.arena._statistics.evidence import Dependence, Floats
from ibcore.arena._statistics.ratings import MAX_AGENTS, RatingModel, from_seats

if TYPE_CHECKING:
    import pandas as pd

MAX_COUNT = 10**12


def rating_model(
    wins: Any, draws: ArrayLike | None = None, names: Sequence[str] | None = None
) -> RatingModel:
    """Fit ratings to counts or games that come from anywhere.

    Args:
        wins: Counts, where `wins[i, j]` is i's wins against j. A DataFrame is read by its labels,
            so `pd.crosstab(winner, loser)` will do. Or a DataFrame with a row for each game, and
            the columns `first`, `second` and `winner`: a name, or empty for a draw. If it has a
            column `opening`, the games with one opening count as one unit.
        draws: Symmetric counts of draws, to go with counts of wins.
        names: The agents, in order. The default is the labels, or else 0, 1, 2 and so on.

    Returns:
        A `RatingModel`: the model of Bradley and Terry (1952), on the Elo scale.

    Example:
        >>> from ibcore import arena
        >>> model = arena.rating_model([[0, 30], [20, 0]], names=["new", "old"])
        >>> print(model.elo(anchor="old").round())
        [70.  0.]
        >>> print(model.above().loc["new", "old"].round(2))  # the chance that new is stronger
        0.92
    """
    if game_table.is_game_table(wins):
        if draws is not None or names is not None:
            raise ValueError("a table of games has its own draws and names: give it alone")
        return from_seats(*game_table.count(wins))
    wins, draws, names = _aligned(wins, draws, names)
    points = _counts("wins", wins)
    labels: list = list(range(len(points)) if names is None else names)
    if len(labels) != len(points):
        raise ValueError(f"names must hold {len(points)} names, one a row, not {len(labels)}")
    _require_distinct("names", labels)
    _require_no_diagonal("wins", points, labels)
    if draws is None or not (drawn := _counts("draws", draws)).any():
        return RatingModel(labels, pairs_of(points), None, Dependence())
    if drawn.shape != points.shape or (drawn != drawn.T).any():
        raise ValueError("draws must be symmetric, with the shape of wins: use draws + draws.T")
    _require_no_diagonal("draws", drawn, labels)
    pairs = pairs_of(points + drawn / 2)
    return RatingModel(labels, pairs, drawn[pairs.first, pairs.second][None], Dependence())


def ratings(
    wins: Any,
    draws: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    *,
    anchor: str | None = None,
) -> "pd.DataFrame":
    """Rate agents on the Elo scale, from counts or games that come from anywhere.

    It is short for `rating_model(wins, draws, names).table(anchor)`.

    Args:
        wins: Counts, where `wins[i, j]` is i's wins against j, or a DataFrame with a row for each
            game. `rating_model` describes both forms.
        draws: Symmetric counts of draws, to go with counts of wins.
        names: The agents, in order. The default is the labels, or else 0, 1, 2 and so on.
        anchor: The name of the agent whose rating is 0. By default the mean rating is 0.

    Returns:
        A DataFrame by name, with `elo` and the `low` and `high` ends of its 95% interval.

    Example:
        >>> from ibcore import arena
        >>> wins = [[0, 60, 80], [40, 0, 70], [20, 30, 0]]
        >>> arena.ratings(wins, names=["a", "b", "c"], anchor="c").round().astype(int).reset_index()
          agent  elo  low  high
        0     a  231  167   296
        1     b  155   93   216
        2     c    0    0     0
    """
    return rating_model(wins, draws, names).table(anchor)


def read_games(path: FilePath, *, sheet: str | None = None) -> Result:
    r"""Return the result of games that were logged elsewhere. It has no `game` or `openings`.

    Args:
        path: A PGN file, or a table with the columns `first`, `second` and `winner`. For those,
            `white`, `black` and a `result` such as 1-0 will also do.
        sheet: A workbook's sheet, if not the first.

    Returns:
        A `Result`, with standings and ratings like those of a tournament that was played here.

    Example:
        >>> from pathlib import Path
        >>> from ibcore import arena
        >>> rows = ["first,second,winner", "a,b,a", "b,a,a", "a,b,"]  # the last is a draw
        >>> _ = Path("played.csv").write_text("\n".join(rows))
        >>> arena.read_games("played.csv").matchups().round(2)
          agent opponent  wins  losses  draws  score
        0     a        b     2       0      1   0.83
        1     b        a     0       2      1   0.17
    """
    games = io.read_games(path, sheet)
    with io.naming(path):
        names, by_seat, dependence = game_table.count(games)
    return Result(
        game=None,
        names=names,
        by_seat=checks.frozen(by_seat),
        evaluations=0,
        openings=None,
        distinct_games=None,
        reused_games=0,
        _dependence=dependence,
    )


def _aligned(wins: Any, draws: Any, names: Sequence[str] | None) -> tuple[Any, Any, Any]:
    """Give labelled tables the union of their labels as both rows and columns."""
    if not _is_frame(wins):
        if _is_frame(draws):
            draws = _labelled("draws", draws)
            is_named = names is not None and {*draws.index, *draws.columns} <= set(names)
            draws = _over(draws, names if is_named else _union(draws))
        return wins, draws, names
    wins = _labelled("wins", wins)
    if _is_frame(draws):
        draws = _labelled("draws", draws)
    elif draws is not None:
        if np.shape(draws) != wins.shape or set(wins.index) != set(wins.columns):
            raise ValueError("draws needs labels, since the rows and columns of wins differ")
        draws = type(wins)(draws, wins.index, wins.index)
    labels = _union(wins) if draws is None else _union(wins, draws)
    if names is None:
        names = labels
    elif set(labels) <= set(names):
        labels = list(names)
    return _over(wins, labels), None if draws is None else _over(draws, labels), names


def _is_frame(table: Any) -> bool:
    return hasattr(table, "columns") and hasattr(table, "index")


def _labelled(name: str, table: "pd.DataFrame") -> "pd.DataFrame":
    """Return the table with rows and columns that call an agent by the same label."""
    import pandas as pd

    rows = table.index
    columns = table.columns
    _require_distinct(f"the index of {name}", list(rows))
    _require_distinct(f"the header of {name}", list(columns))
    # A CSV file's header is read as text, though its first column is read as numbers.
    by_text = {str(label): label for label in rows}
    columns = pd.Index([by_text.get(str(label), label) for label in columns])
    if len(rows) == len(columns) and set(rows) != set(columns):
        if isinstance(table.columns, pd.RangeIndex):
            columns = rows
        elif isinstance(rows, pd.RangeIndex) and rows.intersection(columns).empty:
            rows = columns
    return table.set_axis(list(rows), axis=0).set_axis(list(columns), axis=1)


def _union(*tables: "pd.DataFrame") -> list:
    labels = (label for table in tables for label in (*table.index, *table.columns))
    return list(dict.fromkeys(labels))


def _over(table: "pd.DataFrame", labels: Any) -> "pd.DataFrame":
    if len(labels) > MAX_AGENTS:
        raise ValueError(
            f"the table has {len(labels):,} labels, but ratings take up to {MAX_AGENTS:,} agents. "
            "If it has a row for each game, name its columns first, second and winner"
        )
    return table.reindex(index=labels, columns=labels, fill_value=0)


def _counts(name: str, values: Any) -> Floats:
    counts = checks.numbers(name, values, MAX_AGENTS**2)
    is_square = counts.ndim == 2 and counts.shape[0] == counts.shape[1]
    if not is_square or not 2 <= len(counts) <= MAX_AGENTS:
        raise ValueError(
            f"{name} must be square, for 2 to {MAX_AGENTS:,} agents, not {counts.shape}"
        )
    if counts.min() < 0 or counts.max() > MAX_COUNT:
        raise ValueError(f"{name} must hold counts from 0 to {MAX_COUNT:,}")
    return counts


def _require_distinct(name: str, labels: list) -> None:
    if repeated := [label for label, count in Counter(labels).items() if count > 1]:
        raise ValueError(f"{name} holds {repeated[0]!r} twice: give each agent a name of its own")


def _require_no_diagonal(name: str, counts: Floats, labels: list) -> None:
    if len(places := np.flatnonzero(counts.diagonal())):
        raise ValueError(
            f"the diagonal of {name} must be zero, but {labels[places[0]]!r} has games against "
            "itself: leave out totals and self-play, and give rows and columns the same order"
        )
