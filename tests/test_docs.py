import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_snippets_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.S)), names)
    assert len(names) > 2


@pytest.mark.parametrize(
    "script", sorted(ROOT.glob("python/examples/*.py")), ids=lambda script: script.name
)
def test_an_example_runs(script, capsys):
    runpy.run_path(script)
    assert capsys.readouterr().out
