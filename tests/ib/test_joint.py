from collections import Counter

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from ibcore import ib
from tests import truth

symbols = st.sampled_from(
    [[0, 1], [-3, 7, 9], [0, 2**62], list("abc"), [(1, 2), "x", 0.5], [True, False]]
)


@given(symbols, st.integers(1, 3), st.integers(1, 3), st.data())
def test_words_are_counted_within_trials(alphabet, window_x, window_y, data):
    pair = st.tuples(st.sampled_from(alphabet), st.sampled_from(alphabet))
    trials = data.draw(st.lists(st.lists(pair, max_size=12), min_size=1, max_size=3))
    xs, ys = ([[pair[side] for pair in trial] for trial in trials] for side in (0, 1))

    def word(letters):
        return tuple(letters) if len(letters) > 1 else letters[0]

    expected = Counter(
        (word(x[t - window_x + 1 : t + 1]), word(y[t : t + window_y]))
        for x, y in zip(xs, ys, strict=True)
        for t in range(window_x - 1, len(x) - window_y + 1)
    )
    if not expected:
        with pytest.raises(ValueError, match="too short"):
            ib.Joint.from_trials(xs, ys, window_x=window_x, window_y=window_y)
        return
    joint = ib.Joint.from_trials(xs, ys, window_x=window_x, window_y=window_y)
    counts = np.rint(joint.to_array() * joint.n_samples)
    assert {
        (joint.x_labels[i], joint.y_labels[j]): counts[i, j] for i, j in np.argwhere(counts)
    } == expected
    assert counts.any(axis=0).all()
    assert counts.any(axis=1).all()


def test_long_windows_store_only_the_words_that_occur():
    x = np.random.default_rng(0).integers(-100, 100, 3000).astype(np.int8)
    joint = ib.Joint.from_samples(x, x, window_x=40, window_y=40)
    assert joint.shape == (2922, 2922)
    assert joint.x_labels.tolist() == sorted(tuple(x[t : t + 40]) for t in range(2922))


def test_coin_flips_show_no_more_than_their_shuffled_baseline():
    x, y = np.random.default_rng(0).integers(2, size=(2, 2000))
    flips = ib.sweep(ib.Joint.from_samples(x, y, window_x=8, window_y=8)).to_frame().iloc[-1]
    assert flips["informativeness"] > 4.5
    assert flips["baseline"] == pytest.approx(flips["informativeness"], rel=0.05)
    copies = ib.sweep(ib.Joint.from_samples(x, x)).to_frame().iloc[-1]
    assert copies["baseline"] < 0.01 < 0.99 < copies["informativeness"]


def test_labels_reach_the_results():
    table = pd.DataFrame([[9, 1], [1, 9], [0, 0], [18, 2]], list("abcd"), ["yes", "no"])
    solution = ib.solve(table, beta=50, alpha=0)
    clusters = solution.assignments()["cluster"]
    assert clusters["a"] == clusters["d"] == clusters["c"] != clusters["b"]
    assert solution.decoder_frame().loc[clusters["b"], "no"] == pytest.approx(0.9)
    assert solution.encoder_frame().loc["b", clusters["b"]] == 1


@pytest.mark.parametrize(
    "form", [scipy.sparse.coo_array, scipy.sparse.csc_matrix, np.asfortranarray]
)
@pytest.mark.parametrize("alpha", [0, 1])
def test_every_form_of_a_sparse_table_gives_one_right_result(form, alpha):
    generator = np.random.default_rng(0)
    counts = generator.poisson(0.03, (150, 200))
    counts[5], counts[6] = 0, 2 * counts[7]
    assert ib.Joint(counts)._rows.is_sparse
    curve = ib.sweep(form(counts), betas=[1.3, 4], alpha=alpha)
    np.testing.assert_array_equal(curve.cost, ib.sweep(counts, betas=[1.3, 4], alpha=alpha).cost)
    for solution in curve:
        assert solution.cost == pytest.approx(
            truth.cost(counts, solution.encoder, solution.beta, alpha)
        )


@given(st.integers(0, 1000), st.sampled_from([0, 1]), st.floats(0.01, 0.99))
def test_scaling_splitting_a_row_and_permuting_change_nothing(seed, alpha, share):
    pxy, generator = truth.random_joint(seed, 7, 4), np.random.default_rng(seed)
    changed = 1e200 * np.vstack([share * pxy[:1], (1 - share) * pxy[:1], pxy[1:]])
    changed = generator.permutation(generator.permutation(changed), axis=1)
    before, after = (ib.sweep(p, betas=[1.5, 3, 20], alpha=alpha) for p in (pxy, changed))
    np.testing.assert_allclose(after.cost, before.cost, atol=1e-6)
    assert (after.informativeness <= np.minimum(after.complexity, after.joint.information)).all()
    assert (after.complexity <= after.entropy).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ib.Joint.from_samples([1, 2], [1]), "paired"),
        (lambda: ib.Joint.from_samples([1, None], [1, 2]), "x is missing sample 1"),
        (lambda: ib.Joint.from_samples([[1], [2]], [1, 2]), "hashable"),
        (lambda: ib.Joint.from_samples(np.eye(2), [1, 2]), "tuple"),
        (lambda: ib.Joint(scipy.sparse.csr_array([[1, -1]])), "negative"),
        (lambda: ib.Joint(scipy.sparse.csr_array((3, 3))), "all zero"),
        (lambda: ib.sweep(scipy.sparse.eye_array(10**5), max_clusters=5000), "too much memory"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
