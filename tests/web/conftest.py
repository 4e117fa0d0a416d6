import shutil

import pytest

from ibcore import agents, mnk
from tests.web.simulated import Server

RANKING = """
[study]
completion_url = "https://example.org/done?code=SECRETCODE"
[ranking]
agents = ["hidden-*.safetensors"]
reveal = true
conditions = [
  { name = "all", explanations = ["through-time", "on-board", "best-to-worst", "groups"] },
  { name = "coarse", explanations = ["groups"], groups = 2, blunders = true },
  { name = "control", explanations = [] },
]
"""
ABSTRACTION = """
[abstraction]
groups = [2, 32]
scenarios = [
  { name = "own", rewards = "own.csv", objectives = ["reward", "x"] },
  { name = "colours", rewards = "binned-blue", objectives = ["reward", "red"] },
]
"""


@pytest.fixture
def ranking_file(tmp_path):
    base = agents.pretrained(mnk.Game(9, 4, 4))
    for name, sd in (("best", 0), ("middle", 1.5), ("worst", 30)):
        mutant = agents.mutate(base, layer="stem", sd=sd, relative=True)
        mutant.save(tmp_path / f"hidden-{name}.safetensors")
    (file := tmp_path / "study.toml").write_text(RANKING)
    return file


@pytest.fixture
def ranking_server(ranking_file):
    with Server(ranking_file) as server:
        yield server


@pytest.fixture
def abstraction_server(tmp_path):
    (tmp_path / "own.csv").write_text("0.1;0.9;-0.5\n0.3;-1;0.7\n")
    (file := tmp_path / "study.toml").write_text(ABSTRACTION)
    with Server(file) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A browser tab. A script's error fails the test."""
    errors = []
    context = browser.new_context(viewport={"width": 1366, "height": 850}, ignore_https_errors=True)
    context.set_default_timeout(10_000)
    context.on("weberror", lambda error: errors.append(error.error))
    yield context.new_page()
    context.close()
    assert not errors
