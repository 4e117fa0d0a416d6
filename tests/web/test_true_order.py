"""A Ranking Task's true order, and its agents after a restart."""

from pathlib import Path

import pytest

from ibcore import agents, arena, mnk
from ibcore_web.study import Settings, records
from ibcore_web.study.ranking_task import RankingTask
from tests.arena import whole_numbers
from tests.arena.test_recognition import Rounding
from tests.arena.whole_numbers import GAME, Bookish


@pytest.fixture
def start(ranking_file):
    """Start the study with a pool, let one person join, and return its values and their game."""

    def start(pool, change=lambda stored: None):
        settings = Settings.read(ranking_file)
        with records.opened(settings.database, create=True) as stored:
            task = RankingTask(settings, stored, next(iter(pool.values())).game, pool)
            who = stored.find(stored.enrol("nonce", None, task.factors, task._drawn(), 9))
            change(stored)
            return stored.get("truth"), task.make_game(who, 1, "Pink", "Orange", True)[1]

    return start


def test_the_true_order_of_greedy_agents_comes_from_random_openings(start):
    base = agents.pretrained(mnk.Game(9, 4, 4)).with_policy(temperature=0)
    pool = {"mutant": agents.mutate(base, layer="conv1", sd=1, relative=True), "base": base}
    with pytest.warns(UserWarning, match="only repeat a few games"):
        truth, record = start(pool)
    assert truth == arena.rank(base.game, pool).result.standings()["score"].to_dict()
    assert record["opening"] == 4


def test_a_study_goes_on_after_rounding_but_not_after_a_change(start, monkeypatch):
    bookish = Bookish()

    def pool():
        return {
            "net": agents.ModuleAgent(Rounding(3), GAME),
            "book": agents.FunctionAgent(bookish, GAME),
        }

    truth, record = start(pool())
    assert record["opening"] == 0
    monkeypatch.setattr(Rounding, "error", 1e-6)
    assert start(pool())[0] == truth
    bookish.book = {(): 7}
    with pytest.raises(ValueError, match="agents changed"):
        start(pool())


def test_a_version_1_study_goes_on_with_users_agents(start):
    pool = whole_numbers.pool(Bookish())
    del pool["random"]
    store = arena.Store(Path(whole_numbers.__file__).with_name("users-format-1.sqlite"))
    played = store.fetch("bookish", "module")

    def make_version_1(stored):
        marks = dict(zip(played.names, played.fingerprints, strict=True))
        stored.put("design", stored.get("design") | {"agents": marks})
        stored.rows("DELETE FROM study WHERE key IN ('identities', 'openings')")

    truth, _ = start(pool, make_version_1)
    assert start(pool)[0] == start(pool)[0] == truth
