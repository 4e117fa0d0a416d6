"""A user's rewards, checked: what each state is worth, how often it occurs, and what it is like."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibcore import io
from ibcore._core import checks

MAX_STATES = 10**8
_LARGEST = 1e150  # so that squares are finite


class Rewards:
    """Rewards as given, and their `levels`: the distinct values that occur, rising, with `mass`.

    A hole is a state that is masked, or has no finite reward and weight 0. It gets weight 0 and
    some other state's value, so that it changes no figure.
    """

    def __init__(self, rewards: Any, weights: Any, column: str, states: Any, batched: bool) -> None:
        self.column = column
        self.function: Callable | None = None
        self.features: pd.DataFrame | None = None
        if callable(rewards):
            self.function = functools.partial(evaluated, rewards, batched=batched)
            rewards, self.features = self.function(states)
            if np.shape(rewards) != (len(self.features),):
                raise ValueError(
                    "the reward function must give one number for each of "
                    f"{len(self.features):,} states"
                )
        elif states is not None:
            raise ValueError("states goes with a reward function: drop it, or give the function")
        elif isinstance(rewards, pd.DataFrame):
            rewards, weights, self.features = _split(rewards, column, weights)
        elif isinstance(rewards, pd.Series):
            self.features = pd.DataFrame(index=rewards.index)
        self.values, is_masked = _as_floats("rewards", rewards)
        self.weights: NDArray[np.float64] | None = None
        self.holes: NDArray[np.bool_] | None = None
        if weights is not None or is_masked.any():
            given = (
                np.ones(self.values.shape) if weights is None else self.aligned("weights", weights)
            )
            is_out = is_masked | np.ma.getmask(given) if np.ma.isMA(given) else is_masked
            given = checks.weights("weights", np.where(is_out, 0, given))
            self.weights = given.ravel() / given.sum()
            is_hole = (is_masked | ~np.isfinite(self.values)) & (given == 0)
            self.holes = is_hole if is_hole.any() else None
        self.values = self._filled("rewards", self.values, self.holes)

    @functools.cached_property
    def _sorted(self) -> tuple[NDArray, NDArray]:
        return _levels(self.values.ravel(), self.weights)

    @property
    def levels(self) -> NDArray[np.float64]:
        """The distinct values that occur, rising."""
        return self._sorted[0]

    @property
    def mass(self) -> NDArray[np.float64]:
        """Each level's share of the weight."""
        return self._sorted[1]

    @property
    def shares(self) -> NDArray[np.float64]:
        """Each state's share of the weight."""
        size = self.values.size
        return np.full(size, 1 / size) if self.weights is None else self.weights

    def aligned(self, name: str, values: Any) -> Any:
        """Return one value for each state, matching a Series to the states by its labels."""
        index = None if self.features is None else self.features.index
        if isinstance(values, pd.Series) and index is not None and not values.index.equals(index):
            if not (index.is_unique and index.sort_values().equals(values.index.sort_values())):
                raise ValueError(f"{name} has other labels than the rewards: give the same states")
            values = values.reindex(index)
        if np.shape(values) != self.values.shape:
            raise ValueError(
                f"{name} has shape {np.shape(values)}: it needs the rewards' {self.values.shape}"
            )
        return values

    def target(self, rewards: Any) -> NDArray[np.float64]:
        """Return other rewards of the same states. They may lack any that never occur."""
        values, is_masked = _as_floats("rewards", self.aligned("rewards", rewards))
        values[is_masked] = np.nan
        if self.weights is None:
            return self._filled("rewards", values, None)
        is_absent = self.weights.reshape(values.shape) == 0
        return self._filled("rewards", values, is_absent & ~np.isfinite(values))

    @staticmethod
    def _filled(name: str, values: NDArray, holes: NDArray[np.bool_] | None) -> NDArray[np.float64]:
        """Fill in the holes of some rewards, check them, and make them read-only."""
        if holes is not None:
            values[holes] = values.flat[holes.argmin()]
        checks.numbers(name, values)
        if max(values.max(), -values.min()) > _LARGEST:
            raise ValueError(f"{name} must hold no number beyond {_LARGEST:g}")
        return checks.frozen(values)

    def intervals_of_states(self, edges: NDArray[np.int64]) -> NDArray[np.intp]:
        """Return the interval of levels that each state lies in or, if it never occurs, nearest."""
        return np.searchsorted(self.borders(edges), self.values, side="right")

    def borders(self, edges: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return the least reward of each interval but the first: halfway between two levels."""
        below = self.levels[edges[1:-1] - 1]
        above = self.levels[edges[1:-1]]
        return np.maximum(below / 2 + above / 2, np.nextafter(below, np.inf))

    @functools.cached_property
    def table(self) -> pd.DataFrame:
        """The features of the states. Those of a bare array are their places in it."""
        if self.features is not None:
            return self.features
        shape = self.values.shape
        names = {1: [], 2: ["row", "column"]}.get(
            len(shape), [f"axis {i}" for i in range(len(shape))]
        )
        places = np.indices(shape, np.int32).reshape(len(shape), -1)[: len(names)]
        return pd.DataFrame(dict(zip(names, places, strict=True)), pd.RangeIndex(self.values.size))


def _as_floats(name: str, rewards: Any) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Return a copy of some rewards, and which of them are masked, or a lone False."""
    if not 0 < np.prod(getattr(rewards, "shape", 1), dtype=float) <= MAX_STATES:
        raise ValueError(f"{name} must have from 1 to {MAX_STATES:,} states")
    values = np.array(checks.floats(name, rewards), ndmin=1, order="C")
    if not values.size:
        raise ValueError(f"{name} must hold at least one number")
    return values, np.asarray(np.ma.getmask(rewards) if np.ma.isMA(rewards) else False)


def _split(table: pd.DataFrame, column: str, weights: Any) -> tuple[Any, Any, pd.DataFrame]:
    """Take the rewards, and weights that are given by name, out of a table."""
    if pd.api.types.is_list_like(column) and not isinstance(column, tuple):
        raise TypeError(
            f"column must name one column of rewards, not be {column!r}: make a ladder for each, "
            "or score one against another with scored_against"
        )
    places = [io.find_column(table, column)]
    if isinstance(weights, str):
        places.append(io.find_column(table, weights))
        weights = table.iloc[:, places[1]]
    others = [place for place in range(table.shape[1]) if place not in places]
    return table.iloc[:, places[0]], weights, table.iloc[:, others].copy()


def evaluated(function: Callable, states: Any, batched: bool) -> tuple[Any, pd.DataFrame]:
    """Return what a function gives for each of some states, and their features."""
    if states is None:
        raise ValueError("a reward function needs states=, the states to evaluate it on")
    states = states if hasattr(states, "__len__") else list(states)
    is_table = isinstance(states, pd.DataFrame)
    if batched:
        rewards = function(states)
    else:
        rewards = [function(state) for state in (states.to_dict("records") if is_table else states)]
    return rewards, as_table(states)


def as_table(states: Any) -> pd.DataFrame:
    """Return a table with a row of features for each state."""
    if isinstance(states, pd.DataFrame):
        return states.copy()
    rows = states.reshape(len(states), -1) if isinstance(states, np.ndarray) else list(states)
    features = pd.DataFrame(rows, copy=True)
    return features.rename(
        columns=lambda name: name if isinstance(name, str) else f"feature {name}"
    )


def _levels(
    values: NDArray[np.float64], weights: NDArray[np.float64] | None
) -> tuple[NDArray, NDArray]:
    if weights is None:
        ordered = np.sort(values)
    else:
        order = np.flatnonzero(weights)
        order = order[values[order].argsort()]
        ordered = values[order]
        weights = weights[order]
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    if weights is None:
        return ordered[starts], np.diff(starts, append=len(values)) / len(values)
    return ordered[starts], np.add.reduceat(weights, starts)
