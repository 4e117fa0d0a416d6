"""The reward functions of an abstraction study, and their abstractions, as plain data."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibcore import explain, io
from ibcore.explain import domains
from ibcore_web.study.settings import Abstraction, Scenario

MAX_SIDE = 12
_COLOUR_REWARDS = ("blue", "binned-blue")
_RANKED_SQUARES = 25  # the most that a participant is asked to rank: all of a 5 x 5 grid
_RANKED_COLOURS = 8  # one from each band of blueness
_SAMPLE_SIDE = 5  # of the grid of sampled colours in which a participant marks a route

Plan = dict[str, Any]
"""A scenario: the true `rewards` of its states, and its `cells`, an abstraction each.

`chart` lays the states out for the map, with -1 for gaps, and `route` for the path question.
`ranked` lists those to be ranked, and `paints` has each one's colour if they are colours.
"""


def plan(scenario: Scenario, task: Abstraction, folder: Path) -> Plan:
    """Return a scenario with an abstraction for each of its objectives and levels."""
    generator = np.random.default_rng(task.seed)
    if scenario.rewards in _COLOUR_REWARDS:
        layout, targets = _colours(task, folder, generator)
        targets["reward"] = targets[scenario.rewards]
    else:
        layout, targets = _grid(_rewards(scenario, task.seed, folder), generator)
    cells = []
    for objective in scenario.objectives:
        if objective not in targets:
            raise ValueError(
                f"the objectives of {scenario.name} must be among {', '.join(targets)}"
            )
        ladder = explain.abstractions(
            targets[objective], objective=task.method, max_groups=max(task.groups)
        )
        rungs = ladder.scored_against(targets["reward"])
        cells += [
            {"objective": objective} | _cell(rungs[min(size, len(rungs)) - 1])
            for size in task.groups
        ]
    return {"name": scenario.name, "rewards": _plain(targets["reward"]), "cells": cells} | layout


def example(is_of_colours: bool, task: Abstraction, folder: Path) -> Plan:
    """Return a scenario like none in the study, whose one abstraction is exact, and its answers."""
    generator = np.random.default_rng([task.seed, 1])
    if is_of_colours:
        layout, _ = _colours(task, folder, generator)
        rows = np.argwhere(np.array(layout["chart"]) >= 0)[:, 0]
        rewards = np.empty(len(rows))
        rewards[[state for row in layout["chart"] for state in row if state >= 0]] = np.select(
            [rows < 3, rows < 7], [0.5, -1], 0.2
        )
    else:
        grid = np.array([[0, 0, -1, -1], [0.5, 0, -1, 0], [0.5, 0.5, 0.5, 0]])
        layout, _ = _grid(grid, generator)
        rewards = grid.ravel()
    sizes = -np.abs(rewards[layout["ranked"]])
    answers = {"ranks": (np.unique(sizes, return_inverse=True)[1] + 1).tolist()}
    answers["path"] = _best_path(rewards[np.array(layout["route"])])
    cells = [_cell(explain.abstractions(rewards)[-1])]
    return {"rewards": _plain(rewards), "cells": cells, "answers": answers} | layout


def _rewards(scenario: Scenario, seed: int, folder: Path) -> NDArray[np.float64]:
    source = scenario.rewards
    if source in ("manhattan", "random"):
        return domains.manhattan_grid() if source == "manhattan" else domains.random_grid(seed=seed)
    options = io.Options(scenario.labels, scenario.totals, scenario.sheet)
    header = [name.casefold() for name in io.header_of(folder / source, options)]
    if scenario.labels == "auto" and "reward" in header:
        grid = _listed_grid(folder / source, options, header)
    else:
        grid = io.read_matrix(folder / source, **dataclasses.asdict(options))
    if grid.ndim != 2 or not all(2 <= side <= MAX_SIDE for side in grid.shape):
        raise ValueError(
            f"{source} must be a grid of rows and columns, with sides from 2 to {MAX_SIDE}, "
            f"not of the shape {grid.shape}"
        )
    return np.asarray(grid.toarray() if hasattr(grid, "toarray") else grid, float)


def _listed_grid(path: Path, options: io.Options, header: list[str]) -> pd.DataFrame:
    """Return the grid of a table that has a row for each square. Rows are y, and columns x."""
    across = next((name for name in ("column", "col") if name in header), "x")
    down = "row" if "row" in header and "y" not in header else "y"
    with io.opened(path, options) as table:
        cells = io.select_columns(io.columns_of(table), [down, across, "reward"])
        squares = pd.DataFrame(table.marks.numbers(cells), cells.index, cells.columns)
        if (is_repeat := squares.duplicated([down, across])).any():
            raise ValueError(f"row {is_repeat.idxmax()} gives a square's reward a second time")
        if max(squares[down].nunique(), squares[across].nunique()) > MAX_SIDE:
            raise ValueError(f"a grid has at most {MAX_SIDE} values of {across} and of {down}")
        grid = squares.pivot(index=down, columns=across, values="reward")
        if grid.isna().any(axis=None):
            row, column = grid.isna().stack().idxmax()
            raise ValueError(f"it has no reward for {across} {column:g}, {down} {row:g}: add one")
        return grid


def _grid(grid: NDArray, generator: np.random.Generator) -> tuple[Plan, dict[str, NDArray]]:
    chart = np.arange(grid.size).reshape(grid.shape).tolist()
    y, x = domains.coordinates(*grid.shape)
    ranked = np.sort(generator.permutation(grid.size)[:_RANKED_SQUARES]).tolist()
    layout = {"chart": chart, "route": chart, "ranked": ranked, "paints": None}
    return layout, {"reward": grid.ravel(), "x": x.ravel(), "y": y.ravel()}


def _colours(
    task: Abstraction, folder: Path, generator: np.random.Generator
) -> tuple[Plan, dict[str, NDArray]]:
    """The states are the chips that Sanneman et al. show. Those to rank span the blues."""
    palette = domains.palette(folder / task.chips if task.chips else None)
    shown = palette.shown
    rgb = palette.chips[["red", "green", "blue"]].to_numpy()[shown]
    octets = (255 * rgb).round().astype(np.uint8)
    bands = np.array_split(palette.blue[shown].argsort(kind="stable"), _RANKED_COLOURS)
    route = generator.choice(len(octets), (_SAMPLE_SIDE, _SAMPLE_SIDE), replace=False)
    layout = {
        "chart": np.nan_to_num(palette.chart(shown.cumsum() - 1), nan=-1).astype(int).tolist(),
        "route": route.tolist(),
        "ranked": generator.permutation([generator.choice(band) for band in bands]).tolist(),
        "paints": [f"#{bytes(colour).hex()}" for colour in octets],
    }
    targets = {"blue": palette.blue, "binned-blue": palette.binned_blue, "red": palette.red}
    return layout, {name: values[shown] for name, values in targets.items()}


def _cell(rung: explain.Abstraction) -> dict[str, Any]:
    figures = {"complexity": _plain(rung.complexity), "distortion": _plain(rung.distortion)}
    return {"labels": rung.labels.tolist(), "values": _plain(rung.values)} | figures


def _plain(values: Any) -> Any:
    """Drop the last digits, so that a design is the same on any machine."""
    rounded = np.char.mod("%.10g", np.round(values, 13)).astype(float)
    return (rounded + 0).tolist()  # adding zero turns -0.0 into 0.0


def _best_path(rewards: NDArray) -> list[list[int]]:
    """Return the squares of the most rewarding route across a grid, by steps right and down."""
    best: dict[tuple[int, int], tuple[float, list[list[int]]]] = {}
    for (row, column), reward in np.ndenumerate(rewards):
        before = [best[key] for key in ((row - 1, column), (row, column - 1)) if key in best]
        total, path = max(before, default=(0, []))
        best[row, column] = total + reward, [*path, [row, column]]
    _, path = best[row, column]
    return path
