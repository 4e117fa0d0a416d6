"""Error rates under repeated looking, by simulation; then the schedules with real agents."""

import numpy as np
import pytest
from scipy.special import expit

from ibcore import agents, arena, mnk
from ibcore.arena._results.tally import all_pairs
from ibcore.arena._statistics import doubt, sprt
from tests.arena import simulated
from tests.arena.simulated import ELO, Couples, couples_of

GAME = mnk.Game(5, 4, 4)
RANDOM, FAIR, STRONG = agents.RandomAgent(), agents.RolloutAgent(2), agents.RolloutAgent(30)


def decided_by_openings(score):
    """In most couples the opening wins, from either seat."""
    return 0.2 * couples_of(0.5 + (score - 0.5) / 0.2) + 0.8 * np.eye(5)[2]


@pytest.mark.parametrize(
    "model", [couples_of, lambda score: couples_of(score, draws=0.7), decided_by_openings]
)
@pytest.mark.parametrize("lead", [0, 30])
def test_the_sprt_keeps_its_error_rates(model, lead):
    test, generator = sprt.Test(0, 30, 0.05, 0.1), np.random.default_rng(0)
    chances = model(expit(lead / ELO))
    ratios = np.array(
        [test.run(Couples(chances, generator), 1, 10**6).log_ratios[0] for _ in range(250)]
    )
    accepts_h1 = ratios >= test.bounds[1]
    assert (accepts_h1 | (ratios <= test.bounds[0])).all()
    assert np.mean(~accepts_h1 if lead else accepts_h1) <= (0.1 if lead else 0.05) + 0.015


@pytest.mark.parametrize(("score", "sign"), [(4, 1), (0, -1), (2, -1)])
def test_the_sprt_ends_on_one_sided_scores(score, sign):
    play = Couples(np.eye(5)[score], np.random.default_rng(0))
    assert sign * sprt.Test(0, 20, 0.05, 0.05).run(play, 1, 10**6).log_ratios[0] >= np.log(20)
    assert play.counts.sum() < 100


CIRCLE = 0.5 + 0.4 * (np.roll(np.eye(5), 1, axis=1) - np.roll(np.eye(5), -1, axis=1))


@pytest.mark.parametrize(
    "chances",
    [
        simulated.chances_of([0, 0]),
        simulated.chances_of([0] * 6),
        simulated.chances_of([600, 600, 200, 199, -300, -300]),
        CIRCLE,
    ],
)
def test_rank_keeps_its_confidence_where_agents_tie(chances):
    pairs = all_pairs(len(chances))
    generator = np.random.default_rng(0)
    scores = chances.sum(axis=1)
    couples, wrong = couples_of(chances[*pairs.T]), 0
    for _ in range(200):
        play = Couples(couples, generator)
        above = doubt.settle(play, pairs, 0.9, 50_000).above
        wrong += (above & (scores[:, None] <= scores + 1e-12)).any()
        assert play.counts.sum() <= 50_000
    assert wrong <= 20


def test_rank_needs_fewer_games_than_uniform_play():
    generator, pairs = np.random.default_rng(0), all_pairs(32)
    couples = couples_of(simulated.chances_of(simulated.uneven_elo(32, generator))[*pairs.T])
    games = []
    for allocate in (doubt.where_in_doubt, simulated.everywhere):
        play = Couples(couples, generator)
        above = doubt.settle(play, pairs, 0.95, 10**12, allocate).above
        np.testing.assert_array_equal(above, np.triu(np.ones((32, 32), bool), 1))
        games.append(play.counts.sum())
    assert games[0] < games[1] / 2


def test_rank_orders_real_agents_and_names_the_ties():
    pool = {"twin": RANDOM, "strong": STRONG, "random": RANDOM, "fair": FAIR}
    ranking = arena.rank(GAME, pool, max_games=6000)
    assert [sorted(tier) for tier in ranking.tiers] == [["strong"], ["fair"], ["random", "twin"]]
    assert (ranking.result.games, ranking.settled) == (6000, False)
    assert " = ".join(ranking.ties[0]) in ranking.verdict()
    assert ranking.result.standings().index.tolist() == ranking.order
    assert list(ranking.rank_ranges.values()) == [(1, 1), (2, 2), (3, 4), (3, 4)]
    del pool["twin"]
    assert (easy := arena.rank(GAME, pool)).settled
    assert easy.result.games < 2000
    assert str(easy.result.openings) == "4 random moves"


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_match_tests_the_first_agent_whatever_its_name(names):
    ahead = arena.match(GAME, dict(zip(names, [STRONG, RANDOM], strict=True)))
    behind = arena.match(GAME, dict(zip(names, [RANDOM, STRONG], strict=True)))
    assert (ahead.decision, behind.decision) == ("H1", "H0")
    assert ahead.to_frame().loc[names[1], "low"] > 100
    assert arena.match(GAME, dict.fromkeys(names, RANDOM), max_games=40).decision == "undecided"


def test_a_gate_fails_on_any_stronger_opponent():
    assert arena.gate(GAME, {"new": FAIR}, {"random": RANDOM, "same": FAIR}).decision == "H1"
    assert arena.gate(GAME, {"new": FAIR}, {"random": RANDOM, "strong": STRONG}).decision == "H0"
    with pytest.raises(ValueError, match="both sides"):
        arena.gate(GAME, {"new": FAIR}, {"new": RANDOM})
