"""The figures of Sanneman, Tucker and Shah 2024, by their method and with their smoothing."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ibcore import explain, plot
from ibcore.explain import Abstraction, Ladder, domains

Drawn = tuple[Figure, pd.DataFrame]

# The numbers of groups at low, medium and high complexity.
_GRID_SIZES = (2, 3, 5)
_COLOUR_SIZES = (2, 4, 8)


def draw_all(palette: domains.Palette) -> Iterator[tuple[int, Figure, pd.DataFrame]]:
    """Yield each figure's number, its picture and its numbers."""
    manhattan = domains.manhattan_grid()
    random = domains.random_grid()
    y, x = domains.coordinates()
    axes = {"x": _ladder(x, 0.5), "y": _ladder(y, 0.5)}
    on_manhattan = _scored({"Reward": _ladder(manhattan, 0.2)} | axes, manhattan)
    on_random = _scored({"Reward": _ladder(random, 0.2)} | axes, random)
    on_colour = _scored(
        {
            "Continuous blue": _ladder(palette.blue, 0.01, repeats=True),
            "Binned blue": _ladder(palette.binned_blue, 0.2),
            "Red": _ladder(palette.red, 0.01, repeats=True),
        },
        palette.blue,
    )
    yield 1, *_domains({"Manhattan grid": manhattan, "Random grid": random}, palette)
    yield 2, *_curves(on_manhattan, [("Reward", 2), ("Reward", 7), ("x", 5)])
    examples = [("Red", 4), ("Binned blue", 4), ("Continuous blue", 2), ("Continuous blue", 8)]
    yield 6, *_curves(on_colour, examples, palette)
    yield 8, *_rows(on_manhattan, _GRID_SIZES)
    yield 9, *_rows(on_random, _GRID_SIZES)
    yield 10, *_rows(on_colour, _COLOUR_SIZES, palette)


def _ladder(rewards: NDArray, smoothing: float, repeats: bool = False) -> Ladder:
    return explain.abstractions(
        rewards, objective="information", smoothing=smoothing, repeats=repeats
    )


def _scored(ladders: Mapping[str, Ladder], rewards: NDArray) -> dict[str, Ladder]:
    return {name: ladder.scored_against(rewards) for name, ladder in ladders.items()}


def _domains(grids: Mapping[str, NDArray], palette: domains.Palette) -> Drawn:
    figure, axes = pyplot.subplots(1, 3, figsize=(14, 3.9), layout="constrained")
    tables = {}
    for ax, (name, grid) in zip(axes, grids.items(), strict=False):
        plot.rewards(grid, ax=ax)
        ax.set_title(name)
        tables[name] = (
            pd.DataFrame(grid).stack().rename_axis(["row", "column"]).reset_index(name="reward")
        )
    plot.colours(palette, ax=axes[2])
    axes[2].set_title("Colours")
    chips = palette.chips.rename(columns={"hue": "column"})
    tables[f"Colours: {palette.source}"] = chips.assign(
        reward=palette.blue, binned_reward=palette.binned_blue, shown=palette.shown
    )
    return figure, pd.concat(tables, names=["domain"]).reset_index("domain")


def _curves(
    ladders: Mapping[str, Ladder],
    examples: Sequence[tuple[str, int]],
    palette: domains.Palette | None = None,
) -> Drawn:
    figure, axes = pyplot.subplots(
        1, 1 + len(examples), figsize=(4.4 * (1 + len(examples)), 3.8), layout="constrained"
    )
    plot.tradeoff(ladders, ax=axes[0])
    for ax, (name, size) in zip(axes[1:], examples, strict=True):
        plot.abstraction(ladders[name][size - 1], palette, ax=ax)
        ax.set_xlabel(f"Grouped by: {name}")
    return _credited(figure, palette), _numbers(ladders)


def _rows(
    ladders: Mapping[str, Ladder], sizes: Sequence[int], palette: domains.Palette | None = None
) -> Drawn:
    rows = {name: [ladder[size - 1] for size in sizes] for name, ladder in ladders.items()}
    return _credited(plot.ladder(rows, palette), palette), _numbers(rows)


def _credited(figure: Figure, palette: domains.Palette | None) -> Figure:
    if palette is not None:
        figure.supxlabel(f"Colours: {palette.source}", size=9)
    return figure


def _numbers(rows: Mapping[str, Sequence[Abstraction]]) -> pd.DataFrame:
    """Return a row for each group of each abstraction."""
    return pd.concat(
        pd.DataFrame(
            {"grouped_by": name, "n_groups": rung.n_groups, "complexity": rung.complexity}
            | {"distortion": rung.distortion, "value": rung.values, "share": rung.shares}
        )
        for name, rungs in rows.items()
        for rung in rungs
    )
