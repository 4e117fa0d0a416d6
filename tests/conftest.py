import os
import sys
from pathlib import Path

import hypothesis
import matplotlib
import pytest
from matplotlib import pyplot

import ibcore_cli
from ibcore import agents, mnk

matplotlib.use("Agg")
hypothesis.settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True)
hypothesis.settings.register_profile(
    "thorough", max_examples=1500, deadline=None, derandomize=False
)
hypothesis.settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def data():
    if "IBCORE_DATA" not in os.environ:
        pytest.skip("IBCORE_DATA does not name the folder with the papers' data")
    return Path(os.environ["IBCORE_DATA"])


@pytest.fixture(scope="session")
def paper_files(data):
    return sorted((data / "ranking-mutants").glob("agent?.pth"))


@pytest.fixture(scope="session")
def small_network():
    return agents.untrained(mnk.Game(5, 4, 3), widths=(7, 6, 5, 8, 4), seed=1)


@pytest.fixture(scope="session")
def cluster():
    """The client of a Dask cluster of two worker processes."""
    from distributed import Client

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with Client(n_workers=2, threads_per_worker=1, set_as_default=False, **options) as client:
        yield client


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Run the command in a scratch folder, check its exit status, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["ibcore", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            ibcore_cli.main()
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed

    return run
