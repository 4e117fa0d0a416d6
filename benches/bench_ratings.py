import choix
import numpy as np
import pytest

from ibcore import arena
from ibcore.arena._results.tally import all_pairs
from ibcore.arena._statistics import doubt
from tests.arena import simulated


def test_a_thousand_agents(race):
    generator = np.random.default_rng(0)
    elo = generator.normal(0, 200, 1000)
    wins = simulated.wins_of(simulated.chances_of(elo), 20, generator).astype(float)
    ours = race.ours("Ratings of 1,000 agents", lambda: arena.rating_model(wins).elo())
    theirs = race.against("choix", lambda: choix.ilsr_pairwise_dense(wins), goal=2, rounds=5)
    np.testing.assert_allclose(ours, simulated.ELO * theirs, atol=0.01)


def test_their_intervals(race):
    generator = np.random.default_rng(1)
    elo = generator.normal(0, 200, 1000)
    wins = simulated.wins_of(simulated.chances_of(elo), 20, generator).astype(float)
    table = race.ours("The same, with intervals", lambda: arena.ratings(wins))
    race.against("choix, without", lambda: choix.ilsr_pairwise_dense(wins), goal=1, rounds=5)
    share = ((table["low"] < elo - elo.mean()) & (elo - elo.mean() < table["high"])).mean()
    race.note("coverage", f"{share:.1%}", "93% to 97%", 0.93 <= share <= 0.97)


@pytest.mark.parametrize(
    ("kind", "draw"),
    [
        ("normal ratings, SD 200", lambda count, generator: generator.normal(0, 200, count)),
        ("log-uniform gaps, 3 to 100 Elo", simulated.uneven_elo),
    ],
)
def test_rank_against_uniform_play(race, kind, draw):
    pairs = all_pairs(32)

    def games(allocate):
        counts = []
        for seed in range(20):
            generator = np.random.default_rng(seed)
            chances = simulated.chances_of(draw(32, generator))
            play = simulated.Couples(simulated.couples_of(chances[*pairs.T]), generator)
            doubt.settle(play, pairs, 0.95, 10**14, allocate)
            counts.append(2 * play.counts.sum())
        return np.array(counts)

    ours = race.ours(
        f"Ranking 20 pools of 32: {kind}", lambda: games(doubt.where_in_doubt), rounds=1
    )
    shares = ours / games(simulated.everywhere)
    for name, share in (("median", np.median(shares)), ("worst", shares.max())):
        race.note(f"games, of uniform play's: {name}", f"{share:.2f}", "0.33", share <= 1 / 3)
