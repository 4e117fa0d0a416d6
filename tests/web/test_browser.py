"""Both studies, driven in headless Chromium as a person would."""

import numpy as np
import pytest
from playwright.sync_api import expect

from ibcore_web import study
from tests.web.clicking import fill, join, practise, submit

MARKUP = "</script><img src=x onerror=alert(1)>"


def test_the_ranking_task_from_consent_to_completion(page, ranking_server):
    join(page, ranking_server)
    practise(page)
    page.get_by_label("against", exact=False).first.select_option("Green")
    submit(page, "Start a game")
    for _ in range(3):
        page.get_by_label("Step", exact=True).click()
    page.get_by_label("Pink against Green").click()
    page.get_by_label("First move").select_option("opponent")
    submit(page, "Start a game")
    expect(page.locator(".status")).to_have_text("Green to move.")

    ranking_server.kill()
    page.get_by_role("tab", name="Orange").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    ranking_server.start()
    expect(page.get_by_role("alert")).to_be_hidden(timeout=20_000)
    page.reload()
    expect(page.locator(".status")).to_contain_text("Move 3: Orange")

    page.keyboard.press("End")
    page.locator("textarea").first.fill("A draft")
    page.wait_for_function(
        "fetch(`${location.pathname}/page`).then(r => r.json()).then(p => p.games[0].watched)"
    )
    page.reload()
    expect(page.locator("textarea").first).to_have_value("A draft")
    fill(page, "Save my notes", MARKUP)
    expect(page.locator(".notes")).to_contain_text(MARKUP)
    expect(page.get_by_label("Orange against Green")).not_to_have_text("·")
    expect(page.get_by_role("timer")).to_contain_text("119:")

    page.get_by_role("button", name="Give my ranking").click()
    for colour in ("Green", "Orange", "Pink"):
        page.locator(".unranked").get_by_text(colour).click()
    submit(page, "Submit my ranking")
    fill(page)
    expect(page.get_by_role("link")).to_have_attribute(
        "href", "https://example.org/done?code=SECRETCODE"
    )

    tables = study.tables(ranking_server.file.with_suffix(".sqlite"))
    true_colours = page.locator("li").all_inner_texts()
    assert tables["participants"][["recruiter", "finished"]].to_numpy().tolist() == [["R-17", True]]
    names = tables["rankings"].set_index("colour")["agent"]
    assert names.index.tolist() == ["Green", "Orange", "Pink"]
    assert names[true_colours].tolist() == ["hidden-best", "hidden-middle", "hidden-worst"]
    games = tables["games"]
    assert games["first"].tolist() == names[["Orange", "Green"]].tolist()
    assert (games["happened"][0], games["watched"].tolist()) == (MARKUP, [True, False])
    assert study.analysis(tables).participants().loc["P001", "seconds_a_game"] > 1


def test_the_abstraction_study_from_consent_to_completion(page, abstraction_server):
    join(page, abstraction_server)
    submit(page, "I understand")
    fill(page)
    for _ in range(2):
        page.locator(".ranks").wait_for()
        for place, field in enumerate(page.locator(".ranks input").all()):
            field.fill(str(place + 1))
        submit(page, "Continue")
        page.get_by_role("button", name="Continue").click()
        expect(page.get_by_role("alert")).to_contain_text("not reached")
        last = page.locator("[data-step]").last.get_attribute("data-step")
        rows, columns = map(int, last.split(","))
        page.locator('[data-step="0,1"]').click()
        for step in [f"{r + 1},0" for r in range(rows)] + [
            f"{rows},{c + 1}" for c in range(columns)
        ]:
            page.locator(f'[data-step="{step}"]').click()
        page.reload()
        submit(page, "Continue")
        for count in (6, 7):
            expect(page.locator("fieldset")).to_have_count(count)
            fill(page)
    fill(page)
    fill(page)
    expect(page.locator("main")).to_contain_text("Thank you")
    trials = study.tables(abstraction_server.file.with_suffix(".sqlite"))["trials"]
    own = trials.set_index("scenario").loc["own"]
    # Its three paths collect 0.1 (this one), 0.7 and 1.2. Of its 15 pairs, 5 are ranked rightly.
    np.testing.assert_allclose(own[["best_demonstration", "workload"]].tolist(), [0, 5], atol=1e-9)
    assert own["feature_rank"] == pytest.approx(5 / 25)
    assert not trials["excluded"].any()
