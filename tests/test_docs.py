"""Runs the manual: each page's Python in order, then its `ibcore` commands.

On the worked pages, docs/first-*.md, each block of Python must print exactly the text block that
follows it, and the code must draw every picture. To redraw those pictures in docs/, run

    IBCORE_REDRAW=1 .venv/bin/pytest tests/test_docs.py -k worked
"""

import doctest
import importlib
import inspect
import os
import re
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from ibcore import agents, mnk
from tests.web.simulated import Participant, Server

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WORKED_PAGES = sorted(ROOT.glob("docs/first-*.md"))
MY_NETS = "import torch\ndef build(): return torch.nn.Conv2d(2, 1, 3, padding=1)"
SHORTER = {"train": ["--steps=50"], "rank": ["--max-games=600"]}


def snippets(page, language):
    return "\n".join(re.findall(f"```{language}\n(.*?)```", page.read_text(), re.S))


def commands(page):
    in_a_shell = re.findall("^ibcore (.*)", snippets(page, "sh"), re.M)
    in_a_workflow = re.findall("run: ibcore (.*)", snippets(page, "yaml"))
    return in_a_shell + in_a_workflow


def examples(page):
    """Return each block of Python with the text block just after it, or "" if there is none."""
    return re.findall(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", page.read_text(), re.S)


def stripped_lines(text):
    return [line.rstrip() for line in text.splitlines()]


def copy_small(picture, target):
    """Copy a picture with a palette, which takes about a third of the space."""
    with Image.open(picture) as image:
        image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(target, optimize=True)


def pages_with(content):
    """Run a test on the reference pages with this content. Worked pages have their own test."""
    chosen = [page for page in PAGES if content(page) and page not in WORKED_PAGES]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pages_with(lambda page: snippets(page, "python"))
def test_the_python_of_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(snippets(page, "python"), names)
    assert len(names) > 2


@pytest.mark.parametrize(
    "module",
    sorted(
        ".".join(file.relative_to(folder).with_suffix("").parts)
        for folder in (ROOT, ROOT / "python")
        for file in folder.glob("ibcore*/**/*.py")
        if ">>> " in file.read_text()
    ),
)
def test_the_examples_in_docstrings_print_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = doctest.testmod(importlib.import_module(module))
    assert (result.failed, result.attempted > 0) == (0, True)


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    """The files that the commands suppose their reader to have."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    generator, base = np.random.default_rng(0), agents.pretrained(mnk.Game(9, 4, 4))

    def table(columns, rows=60):
        return pd.DataFrame(generator.integers(1, 9, (rows, len(columns))), columns=columns)

    table(["a", "b", "c"], 6).to_csv("counts.csv", index=False)
    table(["a", "b", "c"], 6).to_excel("counts.xlsx", index=False)
    table(["stimulus", "response", "session"]).to_csv("samples.csv", index=False)
    table(["stimulus", "response", "n"]).to_csv("pairs.csv", index=False)
    table(["x", "reward", "visits"]).to_csv("rewards.csv", index=False)
    table(["speed", "cruise", "brake"]).to_csv("q.csv", index=False)
    measured = pd.DataFrame(generator.normal(size=(300, 2)), columns=["rate", "phase"])
    measured.assign(choice=measured["rate"] > 0).to_csv("measured.csv", index=False)
    np.savetxt("source.csv", [5, 3, 2])
    np.savetxt("costs.csv", 1 - np.eye(3), delimiter=",")
    table(["participant", "complexity", "distortion", "workload"]).to_csv("trials.csv", index=False)
    Path("rankings.csv").write_text("participant,a,b,c\n1,1,2,3\n2,2,1,3\n")
    Path("games.csv").write_text("participant,agent,opponent,winner\n1,a,b,b\n2,a,c,a\n")
    Path("played.csv").write_text("first,second,winner\na,b,a\nb,a,\n")
    Path("events.csv").write_text("participant,seconds,shown\n1,9,groups\n2,5,on-board\n")
    Path("my_nets.py").write_text(MY_NETS)
    for number, sd in enumerate((0, 0.5, 1, 1.5, 3, 30), 1):
        mutant = agents.mutate(base, layer="stem", sd=sd, relative=True)
        torch.save({k: torch.tensor(w) for k, w in mutant.weights.items()}, f"agent{number}.pth")
        if name := {1: "new", 4: "best", 6: "old"}.get(number):
            mutant.save(f"runs/{name}.safetensors")
            torch.save(torch.nn.Conv2d(2, 1, 3).state_dict(), f"runs/{name}.pt")


@pages_with(commands)
@pytest.mark.usefixtures("readers_files")
def test_the_commands_of_a_page_run(page, run, request):
    run_commands(page, run, request)


@pytest.mark.parametrize("page", WORKED_PAGES, ids=lambda page: page.name)
def test_a_worked_page_shows_what_its_code_makes(page, run, request, capsys):
    """It starts in an empty folder, so its commands have only the files that the page makes."""
    assert len([shown for _, shown in examples(page) if shown]) == page.read_text().count("```text")
    names = {}
    for code, shown in examples(page):
        exec(code, names)
        assert stripped_lines(capsys.readouterr().out) == stripped_lines(shown), code

    pictures = re.findall(r"!\[.*?\]\((.*?)\)", page.read_text())
    assert pictures
    assert sorted(pictures) == sorted(file.name for file in Path().glob("*.png"))
    if os.environ.get("IBCORE_REDRAW"):
        for picture in pictures:
            copy_small(picture, page.parent / picture)

    run_commands(page, run, request)


def run_commands(page, run, request):
    for command in commands(page):
        words = []
        for word in shlex.split(command, comments=True):
            if word.startswith("tcp://"):
                word = request.getfixturevalue("cluster").scheduler.address
            elif word.startswith("cnum-"):
                word = str(request.getfixturevalue("data") / "colour" / word)
            words += (
                sorted(map(str, Path().glob(word))) if re.match(r"[\w/]+[*?]", word) else [word]
            )
        if words[:2] == ["study", "serve"]:
            with Server(words[2]) as server:
                assert Participant(server).go_to()["kind"] == "done"
        else:
            assert any(run(*words, *SHORTER.get(words[0], []))), command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_of_a_page_lead_somewhere(page):
    for target, section in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / target).is_file()
        if section:
            headings = re.findall("^#+ (.*)", (page.parent / target).read_text(), re.M)
            assert section in [heading.lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "script", sorted(ROOT.glob("python/examples/*.py")), ids=lambda script: script.name
)
def test_an_example_runs(script, capsys):
    runpy.run_path(script, run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize(
    "package", ["ib", "embo", "explain", "mnk", "agents", "arena", "study", "plot"]
)
def test_every_public_function_and_class_has_an_example(package):
    module = importlib.import_module(f"ibcore.{package}")
    public = {name: getattr(module, name) for name in module.__all__}
    documented = {
        name: ">>> " in (one.__doc__ or "")
        for name, one in public.items()
        if inspect.isclass(one) or inspect.isfunction(one)
    }
    assert documented
    assert [name for name, has_example in documented.items() if not has_example] == []
