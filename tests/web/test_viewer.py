"""The viewer, driven in headless Chromium as a person would."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from ibcore import agents, arena, mnk
from ibcore_web import EXPLANATIONS, Comparison, Viewer, occlusion

GAME = mnk.Game(9, 4, 4)
MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def replay():
    base = agents.pretrained(GAME)
    pool = {MARKUP: base, "other": agents.mutate(base, layer="stem", sd=0.3)}
    return arena.replay(GAME, pool, openings=None)


def test_the_viewer_steps_links_and_groups_with_no_network(page, replay, tmp_path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    Viewer(replay, EXPLANATIONS).save(file := tmp_path / "game.html")
    page.goto(file.as_uri())
    expect(page.locator(".board .stone")).to_have_count(len(replay.moves))
    expect(page.locator(".board .won")).to_have_count(len(replay.line))
    expect(page.locator(".players")).to_contain_text(MARKUP)
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]

    for key in ["Home", *["ArrowRight"] * 6, "ArrowLeft"]:
        page.keyboard.press(key)
    expect(page.locator(".board .stone")).to_have_count(5)
    page.locator('.board [data-square="8"]').hover()
    for name in ("through-time", "best-to-worst"):
        expect(page.locator(f'[data-explanation={name}] [data-mark="8"]')).to_have_count(3)
    expect(page.locator("[data-explanation=on-board] .lit")).to_have_attribute("data-square", "8")
    said = page.locator(".readout").inner_text().replace("\N{MINUS SIGN}", "-").split()
    assert float(said[2]) == pytest.approx(replay.scores[4, 0, 8], rel=0.01)

    best = replay.scores[4].argmax()
    page.locator(f'.board [data-square="{best}"]').hover()
    mark = page.locator("[data-explanation=best-to-worst] .lit").last.bounding_box()
    page.locator('.board [data-square="0"]').hover()
    page.mouse.move(mark["x"] + mark["width"] / 2, mark["y"] + mark["height"] / 2)
    expect(page.locator(".board .lit")).to_have_attribute("data-square", str(best))

    page.get_by_label("Detail").fill("5")
    expect(page.locator("output")).to_contain_text(
        f"5 groups, {replay.groups(4)[1][4].complexity:.2f} bits"
    )
    page.get_by_label("Scores of").select_option("other")
    expect(page.locator("[data-explanation=groups]")).to_contain_text("chosen at move 4")
    page.locator('.board [tabindex="0"]').focus()
    for key in ("ArrowDown", "2"):
        page.keyboard.press(key)
    expect(page.locator(".board .lit")).to_have_attribute("data-square", "9")
    expect(page.locator("figure")).to_have_count(3)


def test_the_viewer_shows_in_a_notebooks_frame(page, replay):
    page.set_content(Viewer(replay)._repr_html_())
    expect(page.frame_locator("iframe").locator(".status")).to_contain_text("wins")


def open_viewer(page, tmp_path, *arguments, **options):
    Viewer(*arguments, **options).save(file := tmp_path / "game.html")
    page.goto(file.as_uri())


def point_at(page, element, x, y):
    to_screen = "(e, [x, y]) => new DOMPoint(x, y).matrixTransform(e.getScreenCTM()).toJSON()"
    at = element.evaluate(to_screen, [x, y])
    page.mouse.move(at["x"], at["y"])


def test_pointing_at_a_choice_gives_that_square_move_and_agent(page, replay, tmp_path):
    open_viewer(page, tmp_path, replay, ["through-time", "on-board"])
    for name in replay.names:
        page.get_by_label("Scores of").select_option(index=replay.names.index(name))
        for place, ply in enumerate(replay.decisions(name)):
            square = replay.moves[ply]
            called = f"{'ABCDEFGHI'[square % 9]}{square // 9 + 1}"
            said = f"{called} scored .* for {re.escape(name)} at move {ply + 1}\\."
            bar = page.locator(".chosen").nth(place)
            x, y, width = map(float, re.split("[ h]", bar.get_attribute("d")[1:]))
            for offset in (-2, 0, 2):
                point_at(page, bar, x + width / 2, y + offset)
                assert re.fullmatch(said, page.locator(".readout").inner_text())
            page.locator(f'[data-explanation=on-board] [data-square="{square}"] circle').hover(
                force=True
            )
            assert re.fullmatch(said, page.locator(".readout").inner_text())


def test_a_large_board_fits_a_low_window_legibly_and_arrows_always_step(page, tmp_path):
    game = mnk.Game(15, 15, 5)
    faint = agents.FunctionAgent(lambda p: 1e-3 * np.roll(p[:, 0], 1, 2) - p.sum(axis=1), game)
    replay = arena.replay(game, {"a": faint, "b": faint})
    assert replay.score_range_of("a") == pytest.approx((0, 1e-3))
    page.set_viewport_size({"width": 1366, "height": 650})
    open_viewer(page, tmp_path, replay, ["best-to-worst", "groups"])
    page.locator('.board [data-square="3"]').hover()
    readout = page.locator(".readout").bounding_box()
    assert readout["y"] + readout["height"] <= 650
    scale = "e.ownerSVGElement.getScreenCTM().a"
    sizes = f"all => all.map(e => parseFloat(getComputedStyle(e).fontSize) * {scale})"
    assert min(page.locator("svg text").evaluate_all(sizes)) >= 10
    assert page.locator("rect.lit").first.bounding_box()["width"] >= 5
    for moves, control in enumerate(["Scores of", "Detail"], 1):
        before = page.get_by_label(control).input_value()
        page.get_by_label(control).focus()
        page.keyboard.press("ArrowLeft")
        expect(page.locator(".status")).to_contain_text(f"Move {len(replay.moves) - moves}:")
        assert page.get_by_label(control).input_value() == before


def test_occlusion_is_the_fall_of_the_best_score():
    weights = np.arange(36).reshape(4, 9)
    counting = agents.FunctionAgent(
        lambda p: (p[:, 0] * weights).sum((1, 2))[:, None, None] + 0 * p[:, 0], GAME
    )
    saliency, _ = occlusion(counting, GAME.position([5, 20, 7, 21]))
    assert saliency.ravel()[[5, 20, 7, 21]].tolist() == [5, 0, 7, 0]
    assert np.isnan(saliency).sum() == 32


def test_an_explanation_of_ones_own_is_shown_for_any_agent_and_checked(page, tmp_path):
    def stones(agent, position):
        return position.boards[0], f"{MARKUP} at ply {position.ply[0]}"

    replay = arena.replay(GAME, {"a": agents.MCTSAgent(9), "b": agents.RandomAgent()})
    open_viewer(page, tmp_path, replay, explanations={"my map": stones})
    for key in ["Home", *["ArrowRight"] * 5]:
        page.keyboard.press(key)
    expect(page.locator('[data-explanation="my map"]')).to_contain_text(f"{MARKUP} at ply 4")
    page.locator(f'.board [data-square="{replay.moves[1]}"]').hover()
    expect(page.locator(".readout")).to_contain_text("has \N{MINUS SIGN}1 for a at move 5")
    with pytest.raises(ValueError, match=r"'turned' gave the shape \(9, 4\)"):
        Viewer(replay, explanations={"turned": lambda a, p: (p.boards[0].T, "")}).html()


def test_a_searching_agent_shows_its_values_and_visits(page, tmp_path):
    network = agents.pretrained(GAME)
    replay = arena.replay(GAME, {"search": agents.SearchAgent(network), "bare": network})
    Viewer(replay).save(file := tmp_path / "game.html")
    page.goto(file.as_uri())
    page.get_by_label("Scores of").select_option("search")
    ply = replay.decisions("search")[-1]
    visits = page.locator("[data-explanation=visits]")
    expect(visits).to_contain_text("399 simulations")
    expect(visits).to_contain_text(str(replay.visits[ply].flat[replay.moves[ply]]))
    assert np.array_equal(np.isfinite(replay.scores[ply]), replay.visits[ply] > 0)


def test_blunders_are_marked_and_a_key_visits_them(page, tmp_path):
    game = mnk.Game(3, 3, 3)
    replay = arena.Replay.of(game, {"x": None, "o": None}, "A1 B1 C1 B2 A2 B3")
    Viewer(replay).save(file := tmp_path / "game.html")
    page.goto(file.as_uri())
    expect(page.locator(".marks button")).to_have_count(3)
    for said in (
        "Move 2: .* not lost, and is now lost",
        "Move 3: .* forced win",
        "Move 5",
        "Move 2",
    ):
        page.keyboard.press("b")
        expect(page.locator(".status")).to_contain_text(re.compile(said))
    assert '"blunders":' not in Viewer(replay, blunders=False).html()


def test_a_comparison_steps_through_its_proofs(page, tmp_path):
    base = agents.pretrained(GAME)
    pool = {MARKUP: base, "other": agents.mutate(base, layer="stem", sd=1, relative=True)}
    comparison = Comparison(arena.audit(GAME, pool, positions=300), MARKUP, "other", count=2)
    comparison.save(file := tmp_path / "two.html")
    page.goto(file.as_uri())
    expect(page.locator("h1")).to_contain_text(MARKUP)
    expect(page.locator(".difference .grid")).to_have_count(8)
    panel = page.locator("figure").nth(1)
    panel.get_by_label("To the end").click()
    line = comparison.differences[0].lines[1]
    expect(panel.locator(".board .stone")).to_have_count(len(line.moves))
