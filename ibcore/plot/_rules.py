"""Figures of explanations with any number of features."""

import itertools
import math
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ibcore import explain, io
from ibcore.explain import Abstraction, Legend, Policy, RuleBook, Rules
from ibcore.plot import _groups, _style

_INCHES_A_LETTER = 0.075
_LONGEST_QUESTION = 34  # letters
_MOST_CELLS = 40  # along an axis of a map
_MOST_FACETS = 8  # along a side
_MOST_TICKS = 6
_STATES_A_CELL = 4  # so that few are empty


class _Axis(NamedTuple):
    """A feature, cut into cells."""

    name: Any
    cells: NDArray[np.intp]  # of each state
    labels: list[str]


def tree(rules: RuleBook, *, ax: Axes | None = None) -> Figure:
    """Draw rules as a tree that is read from left to right, with each rule's answer and share.

    Args:
        rules: `Rules` or a `Policy`.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        >>> from ibcore import explain, plot
        >>> figure = plot.tree(explain.rules([[0, 1], [9, 10]]).best(max_rules=2))
        >>> figure.axes[0].get_title()
        '2 rules in 2 groups: 1.000 bits, distortion 0.25'
        >>> plot.save(figure, "tree.png")
    """
    steps = [
        tuple(textwrap.shorten(step, 2 * _LONGEST_QUESTION, placeholder=" ...") for step in path)
        for path in rules.steps
    ]
    widths = [
        _INCHES_A_LETTER * min(max(map(len, level)), _LONGEST_QUESTION) + 0.25
        for level in itertools.zip_longest(*steps, fillvalue="")
    ]
    edges = np.cumsum([0, *widths])
    legend = _legend(rules)
    right = edges[-1] + _INCHES_A_LETTER * max(map(len, legend.texts)) + 1.5
    figure, ax = _style.axes(ax, max(right + 0.3, 4), 0.42 * len(steps) + 0.7)

    def draw(leaves: list[int], depth: int) -> float:
        """Draw what lies below a node, and return the node's height."""
        if len(leaves) == 1 and len(steps[leaves[0]]) == depth:
            (leaf,) = leaves
            ax.plot([edges[depth], edges[-1]], [leaf, leaf], color="#bbbbbb", linestyle=":")
            return leaf
        first = [
            leaf for leaf in leaves if rules.steps[leaf][depth] == rules.steps[leaves[0]][depth]
        ]
        heights = []
        second = leaves[len(first) :]
        for side in (first, second):
            height = draw(side, depth + 1)
            heights.append(height)
            ax.plot(edges[depth : depth + 2], [height] * 2, color=_style.GREY, linewidth=1)
            text = textwrap.fill(steps[side[0]][depth], _LONGEST_QUESTION)
            ax.text(edges[depth] + 0.06, height - 0.04, text, va="bottom", size=8, parse_math=False)
        ax.plot([edges[depth]] * 2, heights, color=_style.GREY, linewidth=1)
        return sum(heights) / 2

    draw(list(range(len(steps))), 0)
    for leaf, (group, share) in enumerate(zip(rules.groups, rules.rule_shares, strict=True)):
        colour = _groups.MAP(legend.shades[group])
        box = {"boxstyle": "round", "facecolor": colour, "linewidth": 0}
        style: dict[str, Any] = {"va": "center", "size": 9, "parse_math": False}
        ax.text(
            edges[-1] + 0.08,
            leaf,
            legend.texts[group],
            color=_style.ink_on(colour),
            bbox=box,
            **style,
        )
        ax.text(right, leaf, f"{share:.1%} of states", color=_style.GREY, ha="right", **style)
    ax.set(xlim=(-0.05, right), ylim=(len(steps) - 0.5, -0.9))
    ax.set_title(repr(rules).strip("<>"), size=10)
    ax.set_axis_off()
    return figure


def feature_map(
    explanation: RuleBook | Abstraction,
    x: Any = None,
    y: Any = None,
    *,
    facets: Sequence[Any] = (),
    states: pd.DataFrame | None = None,
) -> Figure:
    """Draw the groups over two features. A cell shows the commonest group of its states.

    Args:
        explanation: `Rules`, a `Policy` or an `Abstraction`.
        x: The feature along the bottom. By default, the first that the rules ask about.
        y: The feature up the side. By default, the next.
        facets: Up to two more features, with a panel for each of their values or ranges.
        states: The states to draw. By default, those that the explanation was made from.

    Returns:
        The figure.

    Example:
        >>> from ibcore import explain, plot
        >>> rules = explain.rules(explain.domains.manhattan_grid()).best(max_rules=4)
        >>> figure = plot.feature_map(rules, x="column", y="row")
        >>> figure.axes[0].get_legend().get_title().get_text()
        'Value'
        >>> plot.save(figure, "map.png")
    """
    table, groups = _states_and_groups(explanation, states)
    facets = [facets] if isinstance(facets, str) else list(facets)
    asked = explanation.features_used if isinstance(explanation, RuleBook) else []
    spare = (name for name in dict.fromkeys([*asked, *table]) if name not in (x, y, *facets))
    x = next(spare, None) if x is None else x
    y = next(spare, None) if y is None else y
    if y is None or len(facets) > 2:
        raise ValueError("a map needs two features, x and y, and takes up to two facets")
    sides = [_axis(table, name, _MOST_FACETS, bins=3, as_ranges=True) for name in facets]
    states_a_panel = len(table) / math.prod(len(side.labels) for side in sides)
    bins = int(np.clip(math.sqrt(states_a_panel / _STATES_A_CELL), 8, _MOST_CELLS))
    across = _axis(table, x, _MOST_CELLS, bins)
    up = _axis(table, y, _MOST_CELLS, bins)
    undivided = _Axis(None, np.zeros(len(table), np.intp), [""])
    columns = sides[0] if sides else undivided
    rows = sides[1] if len(sides) == 2 else undivided
    grids = _commonest_groups(groups, [rows, columns, up, across])
    n_rows, n_columns, height, width = grids.shape

    legend = _legend(explanation)
    inches = 2.1 if facets else 4.2  # along a panel's side
    figure, panels = pyplot.subplots(
        n_rows,
        n_columns,
        figsize=(inches * n_columns + 2.5, inches * n_rows + 0.4),
        layout="constrained",
        squeeze=False,
        sharex=True,
        sharey=True,
    )
    origin: Any = "upper" if str(y).casefold() == "row" else "lower"
    has_keys = False
    for (row, column), ax in np.ndenumerate(panels):
        grid = grids[row, column]
        shades = _groups.shades_of(legend, grid)
        ax.imshow(shades, _groups.MAP, vmin=0, vmax=1, origin=origin, aspect="auto")
        has_keys = _groups.write_keys(ax, legend, grid, range(width), range(height))
        titles = [
            f"{side.name}: {side.labels[at]}"
            for side, at in zip(sides, (column, row), strict=False)
        ]
        ax.set_title(", ".join(titles), size=9, parse_math=False)
        for line, axis in ((ax.xaxis, across), (ax.yaxis, up)):
            step = _style.stride(len(axis.labels), _MOST_TICKS)
            line.set_ticks(
                range(len(axis.labels))[::step], axis.labels[::step], size=8, parse_math=False
            )
            line.set_label_text(str(axis.name), parse_math=False)
        ax.label_outer()
    title = "Action" if isinstance(explanation, Policy) else "Value"
    _groups.add_swatches(panels[0, -1], legend, title, has_keys)
    return figure


def _commonest_groups(groups: NDArray[np.intp], axes: list[_Axis]) -> NDArray[np.intp]:
    """Return the commonest group in each cell that some axes make, or -1 if it has no state."""
    places = pd.DataFrame({f"axis {number}": axis.cells for number, axis in enumerate(axes)})
    by_falling_count = places.assign(group=groups)[groups >= 0].value_counts().reset_index()
    commonest = by_falling_count.drop_duplicates(list(places))
    grids = np.full([len(axis.labels) for axis in axes], -1)
    grids[tuple(commonest[list(places)].to_numpy().T)] = commonest["group"]
    return grids


def _states_and_groups(
    explanation: RuleBook | Abstraction, states: pd.DataFrame | None
) -> tuple[pd.DataFrame, NDArray[np.intp]]:
    if isinstance(explanation, Abstraction):
        if states is None:
            return explanation.features, explanation.labels.ravel()
        return states, explanation.intervals.assign(states)
    states = explanation.states if states is None else states
    if states is None:
        raise ValueError("a loaded explanation has no states: give states=, a table to draw")
    return states, explanation.assign(states)


def _legend(explanation: RuleBook | Abstraction) -> Legend:
    if isinstance(explanation, Rules | Abstraction):
        return explain.legend(explanation.values, explanation.values[0], explanation.values[-1])
    count = len(explanation.answers)
    return explain.legend(-np.arange(count), 1 - count, 0)._replace(texts=explanation.texts)


def _axis(table: pd.DataFrame, name: Any, most: int, bins: int, as_ranges: bool = False) -> _Axis:
    """Give each value a cell or, if there are too many, each range of numbers. Missing is last."""
    column = table.iloc[:, io.find_column(table, name)]
    if column.dtype.kind in "iuf" and column.nunique() > min(most, 2 * bins + 2):
        column = pd.cut(column, bins)
        names = [
            f"{span.left:.3g} to {span.right:.3g}" if as_ranges else f"{span.mid:.3g}"
            for span in column.cat.categories
        ]
        cells = column.cat.codes.to_numpy(np.intp)
    elif column.nunique() > most:
        raise ValueError(f"{name!r} has {column.nunique():,} categories: a map has room for {most}")
    else:
        cells, values = column.factorize(sort=True)
        names = [f"{value:.4g}" if isinstance(value, float) else str(value) for value in values]
    missing = ["missing"] if (cells < 0).any() else []
    return _Axis(name, np.where(cells < 0, len(names), cells), names + missing)
