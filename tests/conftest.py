import os
from pathlib import Path

import hypothesis
import matplotlib
import pytest

from ibcore import agents, mnk

matplotlib.use("Agg")
hypothesis.settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True)
hypothesis.settings.load_profile("quick")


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
