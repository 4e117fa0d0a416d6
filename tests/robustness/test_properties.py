"""Every public entry point, on what hypothesis finds. `make test-checked` adds bounds checks."""

import os

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import ibcore
from ibcore import agents, arena, embo, explain, ib, mnk, study
from ibcore_ext.common.streams import split
from ibcore_ext.ib.tables import measure_shares

ENTRIES = st.sampled_from([0, 0, 1, 2, 1e-300, 1e-9, 1e12]) | st.floats(0, 10)
TABLES = arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=ENTRIES).filter(
    np.any
)
BETAS = st.lists(st.sampled_from([0, 1, 1e12]) | st.floats(0, 200), min_size=1, max_size=5)
REWARDS = arrays(float, array_shapes(max_dims=2, max_side=7), elements=st.floats(-1e6, 1e6))
SIDES = st.integers(1, 6) | st.sampled_from([8, 11, 13, 19])
GAMES = st.builds(mnk.Game, SIDES, SIDES, st.integers(1, 6) | st.just(19))
SMALL_GAMES = st.builds(mnk.Game, st.integers(1, 9), st.integers(1, 8), st.integers(1, 5))
SEEDS = st.integers(0, 2**70)


@pytest.mark.skipif("NUMBA_BOUNDSCHECK" not in os.environ, reason="needs make test-checked")
def test_both_kinds_of_kernel_are_checked():
    assert "checked" in ibcore.__file__
    with pytest.raises(IndexError):
        split(np.zeros(2, np.uint64), np.zeros(1, np.uint64))
    with pytest.raises(IndexError):
        measure_shares(ib.Joint(np.eye(2))._rows, np.arange(3), np.zeros(1, np.intc), np.ones(1))


def assert_possible(solution, joint):
    assert -1e-9 <= solution.informativeness <= min(solution.complexity, joint.information) + 1e-7
    assert solution.complexity <= solution.entropy + 1e-7
    np.testing.assert_allclose(solution.encoder.sum(axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(solution.marginal @ solution.decoder, joint.py, atol=1e-6)
    assert 0 <= solution.labels.min() <= solution.labels.max() < solution.n_clusters


@given(
    TABLES,
    st.none() | BETAS,
    st.sampled_from([0, 0.3, 1]),
    st.none() | st.integers(1, 10),
    st.booleans(),
)
def test_curves(table, betas, alpha, most, is_sparse):
    wide = np.pad(table, [(0, 0), (0, 200 * is_sparse)])
    joint = ib.Joint(scipy.sparse.csr_array(wide) if is_sparse else wide)
    curve = ib.sweep(joint, betas=betas, alpha=alpha, max_clusters=most).with_betas([3.0])
    for solution in (*curve, curve.best(max_complexity=1e3), ib.solve(joint, beta=4, alpha=alpha)):
        assert_possible(solution, joint)
    assert curve.n_clusters.max() <= (most or len(table))
    assert (curve.splits(max_clusters=3)["beta"] >= 1).all()
    assert alpha or (curve.kinks()["entropy"] >= 0).all()
    assert curve.efficiency({"all": np.eye(len(table))})["complexity"].item() == pytest.approx(
        joint.entropy_x, abs=1e-7
    )


@given(TABLES, st.integers(1, 12), SEEDS)
def test_clusterings(table, count, seed):
    joint = ib.Joint(table)
    assert_possible(solution := ib.cluster(table, n_clusters=count, seed=seed), joint)
    assert solution.n_clusters <= count
    tree = ib.linkage(table)
    assert len(tree) == len(table) - 1
    assert tree[:, 2].max(initial=0) == pytest.approx(joint.information, abs=1e-7)
    np.testing.assert_array_equal(
        ib.sweep_many([table], betas=[5])[0].cost, ib.sweep(table, betas=[5]).cost
    )
    assert np.isfinite(
        embo.InformationBottleneck(pxy=table / table.sum(), numbeta=4).get_bottleneck()
    ).all()


@given(st.lists(st.tuples(st.integers(-3, 3), st.text(max_size=1)), min_size=6), st.integers(1, 3))
def test_samples(pairs, window):
    joint = ib.Joint.from_samples(*map(list, zip(*pairs, strict=True)), window_x=window)
    assert joint.n_samples == len(pairs) - window + 1
    assert joint.shuffled().entropy_y == pytest.approx(joint.entropy_y)


@given(REWARDS, st.sampled_from(["distortion", "information"]), st.floats(0, 4), st.data())
def test_abstractions(rewards, objective, bits, data):
    weights = data.draw(st.none() | arrays(float, rewards.shape, elements=ENTRIES).filter(np.any))
    ladder = explain.abstractions(rewards, weights=weights, objective=objective, max_groups=6)
    for rung in (
        *ladder.frontier(),
        ladder.best(max_complexity=bits),
        ladder.scored_against(-rewards)[-1],
    ):
        error = (rung.weights * (rung.believed - rung.rewards) ** 2).sum()
        assert rung.distortion == pytest.approx(error, rel=1e-6, abs=1e-6)
    assert len(rung.describe()) == rung.n_groups
    assert all(0 <= score <= 1 for score in study.ideal_scores(rung) if score is not None)


def some_position(game, seed):
    generator, position = np.random.default_rng(seed), game.position()
    for square in generator.permutation(game.squares)[: generator.integers(game.squares)]:
        if (after := position.play(square)).finished[0]:
            break
        position = after
    return position


def players(game, seed):
    net = agents.untrained(game, widths=(3, 1, 7, 2, 5), seed=seed)
    return {
        "random": agents.RandomAgent(),
        "chance": agents.RandomAgent(),
        "rollouts": agents.RolloutAgent(1 + seed % 20),
        "tree": agents.MCTSAgent(1 + seed % 50),
        "mutant": agents.mutate(net, layer="conv2", sd=5, seed=seed),
        "residual": agents.untrained(game, architecture="residual", widths=[2] * 8).with_policy(
            temperature=0
        ),
        "function": agents.FunctionAgent(lambda planes: planes[:, 0] - planes[:, 1], game),
    }


@given(GAMES, SEEDS, st.integers(1, 40))
def test_rollouts_and_moves(game, seed, rollouts):
    position = some_position(game, seed)
    np.testing.assert_allclose(
        mnk.rollout_values(position, rollouts=rollouts, seed=seed).sum(axis=1), 1, atol=1e-6
    )
    for agent in players(game, seed).values():
        assert position.boards.ravel()[agent.choose(position, [seed % 2**60])[0]] == 0
    assert len(agents.dataset(game, 3, seed=seed).targets) == 3
    assert (
        arena.round_robin(game, dict.fromkeys("ab", agents.RandomAgent()), games=rollouts).games
        == rollouts
    )


@given(SMALL_GAMES, SEEDS, st.integers(1, 5), st.sampled_from([None, "random", [[]]]))
def test_tournaments(tmp_path_factory, game, seed, games, openings):
    pool, path = players(game, seed), tmp_path_factory.mktemp("store") / "games"
    pool["mutant"] = pool["mutant"].with_policy(illegal_moves="forfeit")
    options = {"openings": openings, "seed": seed, "store": path}
    result = arena.round_robin(game, pool, games=games, **options)
    assert result.games == 21 * games == sum(1 for _ in arena.Store(path).games())
    assert np.isfinite(result.ratings()["elo"]).all()
    assert np.isfinite(result.ratings()).all(axis=None) != bool(result.repetitive_pairs)
    assert 0 <= result.rating_model().misfit().p_value <= 1
    assert sorted(arena.rank(game, pool, max_games=60, **options).order) == sorted(pool)
    two = {name: pool[name] for name in ("mutant", "tree")}
    assert arena.match(game, two, max_games=6, **options).result.games == 6
    assert arena.Store(path).replay(two, 3).finished
