"""Figures of a study's results."""

import itertools
import math
import textwrap

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ibcore.plot import _style
from ibcore.study import AbstractionStudy, RankingStudy

MOST_PEOPLE = 24
"""Figures with a part for each participant show the first so many."""

_LINE_LENGTH = 36
_MOST_PANELS_A_ROW = 4
# The repeats of a pairing lie on a small circle. Steps of the golden angle keep them apart.
_GOLDEN_ANGLE = 2.4
_REPEAT_RADIUS = 0.18
_TICKS = {"hover": "hover", "step": "step", "game": "new game", "tab": "change agent"}


def resolution(study: RankingStudy, by: str = "condition", *, ax: Axes | None = None) -> Figure:
    """Draw the mean ranking loss with its 95% interval, for each condition or treatment.

    Args:
        study: The analysis of a Ranking Task.
        by: "condition" or "treatment", as for `RankingStudy.resolution`.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        The participants here are simulated.

        >>> import pandas as pd
        >>> from ibcore import plot, study
        >>> ranks = pd.DataFrame({"participant": ["p1", "p2"], "a": [1, 2], "b": [2, 1]})
        >>> ranks["condition"] = "board"
        >>> figure = plot.resolution(study.RankingStudy(ranks, ["a", "b"]))
        >>> figure.axes[0].get_yticklabels()[0].get_text()
        'board (n = 2)'
        >>> plot.save(figure, "resolution.png")
    """
    table = study.resolution(by)
    figure, ax = _style.axes(ax, 7, 1.5 + 0.5 * len(table))
    places = np.arange(len(table))
    ax.hlines(places, table["low"], table["high"], _style.BLUE)
    ax.plot(table["loss"], places, "o", color=_style.BLUE, clip_on=False)
    ax.axvline(study.chance_loss, color=_style.GREY, linestyle="dashed")
    labels = [_wrapped(f"{name} (n = {n})") for name, n in table["participants"].items()]
    ax.set_yticks(places, labels, parse_math=False)
    ax.set(xlim=(0, len(study.truth) ** 2 // 2), ylim=(len(table) - 0.5, -0.5))
    ax.set_xlabel("Ranking loss; the dashed line is guessing")
    return figure


def accuracy(study: RankingStudy, *, ax: Axes | None = None) -> Figure:
    """Draw the share of participants who put each agent in its true place.

    Args:
        study: The analysis of a Ranking Task.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        The participants here are simulated.

        >>> import pandas as pd
        >>> from ibcore import plot, study
        >>> ranks = pd.DataFrame({"participant": ["p1", "p2"], "a": [1, 2], "b": [2, 1]})
        >>> figure = plot.accuracy(study.RankingStudy(ranks, ["a", "b"]))
        >>> [float(bar.get_width()) for bar in figure.axes[0].patches]
        [0.5, 0.5]
        >>> plot.save(figure, "accuracy.png")
    """
    places = range(len(study.truth))
    figure, ax = _style.axes(ax, 7, 1.2 + 0.5 * len(places))
    ax.barh(places, study.accuracy()["right"], color=_style.BLUE)
    ax.set_yticks(places, map(_wrapped, study.truth), parse_math=False)
    ax.set(xlabel="Placed right", ylabel="Agents, best first", xlim=(0, 1))
    ax.invert_yaxis()
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def explanation_time(study: RankingStudy, *, ax: Axes | None = None) -> Figure:
    """Draw the minutes for which each participant had each explanation on screen.

    Args:
        study: The analysis of a Ranking Task whose events have `shown`. Its first `MOST_PEOPLE`
            participants are drawn.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        The participants here are simulated.

        >>> import pandas as pd
        >>> from ibcore import plot, study
        >>> ranks = pd.DataFrame({"participant": ["p1", "p2"], "a": [1, 2], "b": [2, 1]})
        >>> events = ranks.assign(seconds=[60, 90], shown=["board", "board + time"])
        >>> figure = plot.explanation_time(study.RankingStudy(ranks, ["a", "b"], events=events))
        >>> [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
        ['board', 'time']
        >>> plot.save(figure, "time.png")
    """
    minutes = study.explanation_time().head(MOST_PEOPLE) / 60
    figure, ax = _style.axes(ax, 7, 1.3 + 0.28 * len(minutes))
    lefts = minutes.cumsum(axis=1) - minutes
    places = range(len(minutes))
    bars = [
        ax.barh(places, minutes[name], left=lefts[name], color=colour)
        for name, colour in zip(minutes, itertools.cycle(_style.SERIES), strict=False)
    ]
    ax.set_yticks(places, minutes.index, parse_math=False)
    ax.set(xlabel="Minutes on screen", ylim=(len(minutes) - 0.4, -0.6))
    _legend(ax, bars, list(minutes))
    ax.set_title(_whom(len(study.misplacements)), size=10)
    return figure


def pace(study: RankingStudy, *, ax: Axes | None = None) -> Figure:
    """Draw each participant's number of games against their time for each, coloured by loss.

    Args:
        study: The analysis of a Ranking Task whose games have `seconds`.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        The participants here are simulated.

        >>> import pandas as pd
        >>> from ibcore import plot, study
        >>> ranks = pd.DataFrame({"participant": ["p1", "p2"], "a": [1, 2], "b": [2, 1]})
        >>> games = ranks.assign(agent="a", opponent="b", seconds=[60, 90])
        >>> figure = plot.pace(study.RankingStudy(ranks, ["a", "b"], games=games))
        >>> figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()
        ('Games watched', 'Minutes a game')
        >>> plot.save(figure, "pace.png")
    """
    table = study.participants()
    if "seconds_a_game" not in table:
        raise ValueError("the study's games have no column seconds")
    figure, ax = _style.axes(ax, 6.5, 4)
    dots = ax.scatter(table["games"], table["seconds_a_game"] / 60, s=50, c=table["loss"], vmin=0)
    ax.set(xlabel="Games watched", ylabel="Minutes a game", xlim=(0, None), ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.colorbar(dots, ax=ax, label="Ranking loss")
    return figure


def timelines(study: RankingStudy) -> Figure:
    """Draw, for each participant, which explanations were on screen and what they did when.

    Args:
        study: The analysis of a Ranking Task whose events have `time`, `kind` and `shown`. Its
            first `MOST_PEOPLE` participants are drawn.

    Returns:
        The figure.

    Example:
        The participants here are simulated.

        >>> import pandas as pd
        >>> from ibcore import plot, study
        >>> ranks = pd.DataFrame({"participant": ["p1", "p2"], "a": [1, 2], "b": [2, 1]})
        >>> events = ranks.assign(time=0, seconds=[60, 90], kind="step", shown="board")
        >>> figure = plot.timelines(study.RankingStudy(ranks, ["a", "b"], events=events))
        >>> [ax.get_title("left") for ax in figure.axes]
        ['p1', 'p2']
        >>> plot.save(figure, "timelines.png")
    """
    if missing := {"time", "kind", "shown"} - set(study.events):
        raise ValueError(f"the study's events have no column {min(missing)}")
    people = list(study.events.groupby("participant", sort=False))[:MOST_PEOPLE]
    names = list(study.explanation_time())
    lanes = [*names, *_TICKS.values()]
    size = 9, 0.6 + (0.3 + 0.16 * len(lanes)) * max(len(people), 1)
    figure = pyplot.figure(figsize=size, layout="constrained")
    axes = figure.subplots(max(len(people), 1), squeeze=False, sharex=True)[:, 0]
    for ax, (who, events) in zip(axes, people, strict=False):
        shown = events["shown"].fillna("").map(lambda text: [s.strip() for s in text.split("+")])
        for lane, (name, colour) in enumerate(zip(names, itertools.cycle(_style.SERIES))):
            spans = events.loc[[name in each for each in shown], ["time", "seconds"]] / 60
            ax.broken_barh(spans.to_numpy().tolist(), (lane - 0.4, 0.8), color=colour, lw=0)
        for lane, kind in enumerate(_TICKS, len(names)):
            times = events.loc[events["kind"] == kind, "time"] / 60
            ax.vlines(times, lane - 0.35, lane + 0.35, "#333333", lw=0.6)
        ax.set_yticks(range(len(lanes)), lanes, size=7, parse_math=False)
        ax.set_ylim(len(lanes) - 0.5, -0.5)
        ax.set_title(who, size=9, loc="left", parse_math=False)
    axes[-1].set_xlabel("Minutes into the task")
    figure.suptitle(_whom(study.events["participant"].nunique()), size=10)
    return figure


def matchup_paths(study: RankingStudy) -> Figure:
    """Draw the pairings that each participant watched, in order. The star is the first game.

    Args:
        study: The analysis of a Ranking Task, with its games. Its first `MOST_PEOPLE` participants
            are drawn.

    Returns:
        The figure.

    Example:
        The participants here are simulated.

        >>> import pandas as pd
        >>> from ibcore import plot, study
        >>> ranks = pd.DataFrame({"participant": ["p1", "p2"], "a": [1, 2], "b": [2, 1]})
        >>> games = pd.DataFrame({"participant": "p1", "agent": ["a", "b"], "opponent": ["b", "a"]})
        >>> figure = plot.matchup_paths(study.RankingStudy(ranks, ["a", "b"], games=games))
        >>> [ax.get_title() for ax in figure.axes]
        ['p1']
        >>> plot.save(figure, "paths.png")
    """
    people = list(study.paths().groupby("participant", sort=False))[:MOST_PEOPLE]
    count = len(study.truth)
    width = min(max(len(people), 2), _MOST_PANELS_A_ROW)
    height = max(math.ceil(len(people) / width), 1)
    figure = pyplot.figure(figsize=(2.3 * width + 0.4, 2.4 * height + 0.4), layout="constrained")
    for place, (who, path) in enumerate(people, 1):
        ax = figure.add_subplot(height, width, place)
        angles = _GOLDEN_ANGLE * np.arange(len(path))
        xs = path["opponent"] + _REPEAT_RADIUS * np.cos(angles)
        ys = path["agent"] + _REPEAT_RADIUS * np.sin(angles)
        ax.plot(xs, ys, "o-", color=_style.BLUE, lw=0.8, ms=3)
        ax.plot(xs.iloc[0], ys.iloc[0], "*", color=_style.RED, ms=11)
        ticks = range(1, count + 1)
        ax.set(xticks=ticks, yticks=ticks, xlim=(0.5, count + 0.5), ylim=(count + 0.5, 0.5))
        ax.set_title(who, size=9, parse_math=False)
    figure.suptitle(_whom(study.games["participant"].nunique()), size=10)
    figure.supxlabel("Opponent's true rank", size=10)
    figure.supylabel("Explaining agent's true rank", size=10)
    return figure


def understanding(study: AbstractionStudy) -> Figure:
    """Draw understanding against distortion, and workload against complexity, by scenario.

    Args:
        study: The analysis of an abstraction study. Each outcome that it has gets a panel.

    Returns:
        The figure.

    Example:
        The participants here are simulated.

        >>> import pandas as pd
        >>> from ibcore import plot, study
        >>> trials = pd.DataFrame({"participant": [1, 2], "complexity": [1, 3]})
        >>> trials = trials.assign(distortion=[4, 1], feature_rank=[0.4, 0.9], workload=[20, 60])
        >>> figure = plot.understanding(study.AbstractionStudy(trials))
        >>> [(ax.get_xlabel(), ax.get_ylabel()) for ax in figure.axes]
        [('Distortion', 'Feature rank'), ('Complexity', 'Workload')]
        >>> plot.save(figure, "understanding.png")
    """
    count = len(study.hypotheses)
    figure = pyplot.figure(figsize=(3.4 * count + 1.3, 3.3), layout="constrained")
    scenarios = study.trials.groupby("scenario", sort=False)
    for place, (outcome, cause) in enumerate(study.hypotheses.items(), 1):
        ax = figure.add_subplot(1, count, place)
        styles = zip(itertools.cycle(_style.SERIES), itertools.cycle("osD^v"), strict=False)
        dots = [
            ax.scatter(trials[cause], trials[outcome], 18, colour, marker=shape, alpha=0.6, lw=0)
            for (_, trials), (colour, shape) in zip(scenarios, styles, strict=False)
        ]
        ax.set(xlabel=cause.capitalize(), ylabel=outcome.replace("_", " ").capitalize())
    _legend(ax, dots, [name for name, _ in scenarios])
    return figure


def _whom(people: int) -> str:
    return f"The first {MOST_PEOPLE} of {people:,} participants" if people > MOST_PEOPLE else ""


def _wrapped(name: str) -> str:
    return textwrap.fill(name, _LINE_LENGTH, max_lines=3, placeholder="…")


def _legend(ax: Axes, handles: list, labels: list[str]) -> None:
    if handles:
        legend = ax.legend(
            handles, labels, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5)
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
