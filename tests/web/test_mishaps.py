"""What goes wrong for participants: time running out, second windows, phones and bad networks."""

import json
import os
import signal

import pytest
from playwright.sync_api import expect

from ibcore_web import study
from tests.web.clicking import fill, submit
from tests.web.simulated import Participant, Server


def tables_of(server):
    return study.tables(server.file.with_suffix(".sqlite"))


def arrive(page, server, at):
    (person := Participant(server)).go_to(at)
    page.goto(person.link)
    return person


def watch_a_game(page):
    submit(page, "Start a game")
    page.keyboard.press("End")
    expect(page.locator("textarea").first).to_be_attached()


def test_time_running_out_lets_the_notes_be_finished_and_invents_no_ranking(page, ranking_server):
    page.clock.install()
    arrive(page, ranking_server, "ranking")
    watch_a_game(page)
    page.locator("textarea").first.click()
    page.clock.fast_forward("02:01:00")
    expect(page.get_by_role("timer")).to_have_text("Time is up")
    page.keyboard.type("a b c d e f g")
    expect(page.locator("textarea").first).to_have_value("a b c d e f g")
    expect(page.locator(".cue[role=status]")).to_contain_text("Finish and save your notes")

    page.get_by_role("button", name="Give my ranking").click()
    page.keyboard.type("      ")
    page.locator(".unranked").get_by_text("Orange").dblclick()
    assert page.locator("dialog li").all_inner_texts() == ["Orange"]
    for colour in ("Pink", "Green"):
        page.locator(".unranked").get_by_text(colour).click()
    page.keyboard.type("  \n")
    assert tables_of(ranking_server)["rankings"].empty
    submit(page, "Submit my ranking")
    unsent = json.loads(tables_of(ranking_server)["games"]["unsent_notes"][0])
    assert unsent["happened"] == "a b c d e f g"


def test_a_second_windows_answer_is_refused_aloud_and_drafts_follow_the_person(
    page, browser, abstraction_server
):
    person = arrive(page, abstraction_server, "feedback")
    with page.expect_response("**/drafts/feedback"):
        page.locator("textarea").first.fill("First thoughts")
    with browser.new_page() as other:
        other.goto(person.link)
        expect(other.locator("textarea").first).to_have_value("First thoughts")
        fill(other, text="Second thoughts")
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_role("alert")).to_contain_text("has not been saved")
    expect(page.locator("textarea").first).to_have_value("First thoughts")
    page.get_by_role("button", name="Go on").click()
    expect(page.locator("main")).to_contain_text("Thank you")


def test_ranks_and_scales_on_a_phone_record_what_was_meant(page, abstraction_server):
    page.set_viewport_size({"width": 390, "height": 700})
    person = arrive(page, abstraction_server, "ranks-1")
    box = page.locator(".ranks input").first
    box.fill("3")
    box.hover()
    page.mouse.wheel(0, -100)
    box.click(position={"x": box.bounding_box()["width"] - 4, "y": 4})
    expect(box).to_have_value("3")
    page.close()
    page = page.context.new_page()
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(person.link)
    expect(page.locator(".ranks input").first).to_have_value("3")

    person.go_to("workload-1")
    page.reload()
    scale = page.locator(".scale").first
    scale.wait_for()
    points = [radio.bounding_box() for radio in scale.locator("input").all()]
    assert (len(points), len({point["y"] for point in points})) == (21, 1)
    assert scale.get_by_text("Very little").bounding_box()["x"] <= points[0]["x"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_every_group_of_a_map_has_its_own_text_and_shade(page, tmp_path):
    (tmp_path / "own.csv").write_text("1003,1001,1004\n1000,-100,1002\n")
    scenario = '[abstraction]\ngroups = [6]\nscenarios = [{ name = "own", rewards = "own.csv" }]'
    (tmp_path / "study.toml").write_text(scenario)
    with Server(tmp_path / "study.toml") as server:
        arrive(page, server, "ranks-1")
        expected = ["+1003", "+1001", "+1004", "+1000", "\N{MINUS SIGN}100", "+1002"]
        expect(page.locator(".map .layout b")).to_have_text(expected)
        colours = page.locator(".map .layout > div").evaluate_all(
            "all => all.map(e => e.style.background)"
        )
        assert len(set(colours)) == 6


def test_only_what_is_in_the_window_is_on_screen_and_questions_have_a_cue(page, ranking_file):
    (ranking_file.parent / "mine.py").write_text(
        "def explain(agent, position):\n return position.boards[0], 'Mine'"
    )
    text = ranking_file.read_text().partition("conditions")[0]
    text += 'own_explanations = { stones = "mine:explain" }\n'
    ranking_file.write_text(text + 'conditions = [{ name = "own", explanations = ["stones"] }]')
    page.set_viewport_size({"width": 390, "height": 520})
    with Server(ranking_file) as server:
        arrive(page, server, "ranking")
        watch_a_game(page)
        page.evaluate("scrollTo(0, 0)")
        expect(page.locator(".cue[role=status]")).to_contain_text("The game has ended")
        for action, shown in (
            (page.locator("[data-explanation=stones]").scroll_into_view_if_needed, "stones"),
            (page.locator(".aids").scroll_into_view_if_needed, ""),
        ):
            with page.expect_response("**/events"):
                action()
            page.wait_for_timeout(200)
            assert tables_of(server)["events"]["shown"].iloc[-1] == shown
        page.evaluate("scrollTo(0, 0)")
        page.get_by_role("button", name="Go to its questions").click()
        expect(page.locator("textarea").first).to_be_in_viewport()


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs POSIX signals")
def test_a_busy_proxy_loses_no_event_and_a_frozen_server_is_noticed(page, ranking_server):
    arrive(page, ranking_server, "ranking")
    submit(page, "Start a game")
    page.route("**/events", lambda route: route.fulfill(status=429, body="<h1>Busy</h1>"), times=2)
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_role("alert")).to_be_hidden()
    os.kill(ranking_server.pid, signal.SIGSTOP)
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached", timeout=10_000)
    os.kill(ranking_server.pid, signal.SIGCONT)
    expect(page.get_by_role("alert")).to_be_hidden()
    assert tables_of(ranking_server)["events"].query("kind == 'step'")["moves"].tolist() == [
        1,
        2,
        3,
        4,
    ]


def test_opening_the_invitation_again_does_not_join_twice(page, abstraction_server):
    for choice, people in ((None, 1), ("Go on where I was", 1), ("I am someone else", 2)):
        page.goto(abstraction_server.invitation)
        if choice:
            page.get_by_role("button", name=choice).click()
        if choice != "Go on where I was":
            page.get_by_role("checkbox").check()
            page.get_by_role("button", name="Begin").click()
        expect(page.get_by_role("heading")).to_have_text("About you")
        assert len(tables_of(abstraction_server)["participants"]) == people
