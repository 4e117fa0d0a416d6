"""Falling stones in the viewer and the Ranking Task."""

from playwright.sync_api import expect

from ibcore import agents, arena, mnk
from ibcore_web import EXPLANATIONS, Viewer
from tests.web.simulated import Participant, Server

GAME = mnk.Game(7, 6, 4, gravity=True)
STUDY = """
[ranking]
agents = ["*.safetensors"]
truth_games = 1000
"""


def test_the_viewer_shows_the_scores_of_legal_squares(page, tmp_path):
    pool = {"network": agents.untrained(GAME, architecture="residual"), "tree": agents.MCTSAgent()}
    replay = arena.replay(GAME, pool)
    Viewer(replay, EXPLANATIONS).save(file := tmp_path / "game.html")
    page.goto(file.as_uri())
    expect(page.locator(".board .stone")).to_have_count(len(replay.moves))
    expect(page.locator(".board .won")).to_have_count(len(replay.line))
    last = replay.moves[replay.decisions("network")[-1]]
    page.locator(f'.board [data-square="{last}"]').hover()
    expect(page.locator(".readout")).to_contain_text(GAME.square_name(last))


def test_a_participant_practises_and_ranks(tmp_path):
    for seed in range(2):
        agents.untrained(GAME, widths=[4] * 5, seed=seed).save(tmp_path / f"{seed}.safetensors")
    (file := tmp_path / "study.toml").write_text(STUDY)
    with Server(file) as server:
        person = Participant(server)
        practice = person.go_to("tutorial")
        assert "falls to the lowest empty square" in practice["text"]
        assert practice["record"]["legal"] == list(range(35, 42))
        assert "cannot go there" in person.call("practice", {"ply": 0, "square": 3}, status=400)
        task = person.go_to("ranking")
        person.watch(task, *task["jerseys"])
        assert GAME.position(person.call("games/1")["moves"]).finished[0]
        assert person.go_to()["kind"] == "done"
