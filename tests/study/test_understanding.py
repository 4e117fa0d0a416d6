import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ibcore import explain, study
from ibcore.explain import domains


def test_figure_eleven_is_a_perfect_answer():
    true = np.repeat([[1, 1, 0.5, 0.5, 0.5], [0] * 5, [-0.5, -0.5, -1, -1, -1]], [2, 1, 2], axis=0)
    ranks = np.repeat([[1, 1, 2, 2, 2], [3] * 5, [2, 2, 1, 1, 1]], [2, 1, 2], axis=0)
    assert study.feature_rank_score(true, ranks=ranks) == 1
    assert study.feature_rank_score(true, ranks=4 - ranks) == 0


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(-3, 3)), min_size=1, max_size=12))
def test_feature_rank_is_the_jaccard_index(pairs):
    true, believed = zip(*pairs, strict=True)
    places = list(itertools.permutations(range(len(pairs)), 2))
    first, second = ({(a, b) for a, b in places if abs(w[a]) > abs(w[b])} for w in (true, believed))
    expected = len(first & second) / len(first | second) if first | second else 1
    assert study.feature_rank_score(true, weights=believed) == pytest.approx(expected)


def test_rounding_makes_no_order_and_names_are_matched():
    assert (
        study.feature_rank_score([1 - 2 / 3, -1 / 3, 0.1 + 0.2 - 0.3, 0], ranks=[1, 1, 2, 2]) == 1
    )
    assert study.feature_rank_score([1e9, 2, 1], ranks=[1, 2, 3]) == 1
    assert study.feature_rank_score({"a": 3, "b": 1}, ranks={"b": 2, "a": 1}) == 1


def shortest_paths(start, goal):
    down, across = np.subtract(goal, start)
    steps = [(np.sign(down), 0)] * abs(down) + [(0, np.sign(across))] * abs(across)
    return [np.cumsum([start, *order], axis=0) for order in set(itertools.permutations(steps))]


square = st.tuples(st.integers(0, 3), st.integers(0, 3))


@given(arrays(float, (4, 4), elements=st.integers(-3, 3).map(lambda n: n / 3)), square, square)
def test_demonstrations_and_the_ideal_reader_match_enumeration(grid, start, goal):
    paths, chosen = shortest_paths(start, goal), explain.abstractions(grid).best(max_groups=2)
    totals, believed = (
        np.array([g[tuple(path.T)].sum() for path in paths]) for g in (grid, chosen.believed)
    )
    scores = (
        (totals - totals.min()) / np.ptp(totals) if np.ptp(totals) > 1e-9 else np.ones(len(paths))
    )
    assert [study.best_demonstration_score(grid, path) for path in paths] == pytest.approx(scores)
    ideal = study.ideal_scores(chosen, start=start, goal=goal).best_demonstration
    assert ideal == pytest.approx(scores[believed > believed.max() - 1e-9].mean())


def test_a_reader_of_the_whole_reward_is_perfect():
    assert study.ideal_scores(explain.abstractions(domains.manhattan_grid())[-1]) == pytest.approx(
        (1, 1)
    )
    colours = explain.abstractions(domains.palette().binned_blue)[-1]
    assert study.ideal_scores(colours) == (1, None)
    assert study.ideal_scores(
        colours, samples=np.arange(0, 325, 13).reshape(5, 5)
    ) == pytest.approx((1, 1))


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ([(0, 0), (1, 1)], "jumps"),
        ([(0, 0), (0, 1), (1, 1), (1, 0)], "shortest take 1"),
        ([(0, -1)], "leaves"),
        ([], "pairs"),
    ],
)
def test_a_bad_path_is_named(path, message):
    with pytest.raises(ValueError, match=message):
        study.best_demonstration_score(np.eye(3), path)
