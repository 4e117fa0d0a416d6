"""Holes, and rewards of wildly different sizes."""

import itertools
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ibcore import explain, plot

GRID = np.array([[1, 2, -9999], [8, -9999, 9]], float)
IS_HOLE = GRID < 0


@pytest.mark.parametrize("objective", ["distortion", "information"])
@pytest.mark.parametrize(
    ("rewards", "weights"),
    [
        (np.ma.array(GRID, mask=IS_HOLE), None),
        (np.ma.array(GRID, mask=IS_HOLE), np.ones((2, 3))),
        (np.where(IS_HOLE, np.nan, GRID), ~IS_HOLE),
        (np.where(IS_HOLE, -np.inf, GRID), np.ma.array(np.ones((2, 3)), mask=IS_HOLE)),
    ],
)
def test_holes_are_left_out_and_drawn_as_holes(rewards, weights, objective):
    ladder = explain.abstractions(rewards, weights=weights, objective=objective)
    chosen = ladder.best(max_groups=2)
    assert (chosen.values.tolist(), chosen.distortion, chosen.complexity) == ([1.5, 8.5], 0.25, 1)
    assert chosen.labels.tolist() == [[0, 0, -1], [1, -1, 1]]
    assert chosen.describe()["states"].tolist() == [2, 2]
    assert ladder.scored_against(2 * rewards)[1].values.tolist() == [3, 17]
    for figure in (plot.abstraction(chosen), plot.rewards(chosen.rewards)):
        np.testing.assert_array_equal(figure.axes[0].images[0].get_array().mask, IS_HOLE)


def test_a_missing_reward_that_occurs_is_refused():
    with pytest.raises(ValueError, match="NaN"):
        explain.abstractions([1, np.nan, 3], weights=[1, 1, 0])
    with pytest.raises(ValueError, match="NaN"):
        explain.abstractions([1, 2]).scored_against(np.ma.array([1, 2], mask=[0, 1]))
    with pytest.raises(TypeError, match="one column"):
        explain.abstractions(pd.DataFrame({"a": [1], "b": [2]}), column=["a", "b"])


@pytest.mark.parametrize("penalty", [-1e12, -1e17, -1e40, 1e150])
def test_one_large_penalty_leaves_the_least_error(penalty):
    ladder = explain.abstractions([penalty, 1, 2, 3, 11, 12, 13, 21, 22, 23], max_groups=4)
    assert ladder[3].distortion == pytest.approx(0.6)
    rewards = np.random.default_rng(0).normal(size=30)
    mild, wild = (explain.abstractions([size, *rewards]) for size in (1e3, penalty))
    for bits in (1.2, 2.2, 3.1):
        expected = mild.best(max_complexity=bits).distortion
        assert wild.best(max_complexity=bits).distortion == pytest.approx(expected)


def exact_error(groups):
    squares = (
        (Fraction(value) - sum(map(Fraction, group)) / len(group)) ** 2
        for group in groups
        for value in group
    )
    return sum(squares) / sum(map(len, groups))


@given(
    st.lists(
        st.tuples(st.integers(-30, 30), st.sampled_from([-60, 0, 0, 9, 20, 148])),
        min_size=2,
        max_size=8,
    )
)
def test_every_size_matches_brute_force_over_the_whole_range(parts):
    rewards = np.sort([digits * 10.0**exponent for digits, exponent in parts])
    for rung in explain.abstractions(rewards):
        cuts = itertools.combinations(range(1, len(rewards)), rung.n_groups - 1)
        least = min(exact_error(np.split(rewards, cut)) for cut in cuts)
        ours = exact_error([rewards[rung.labels == group] for group in range(rung.n_groups)])
        assert ours <= least * Fraction(1 + 1e-6)
