"""A small study with simulated participants, so that the examples in docstrings need no server."""

from pathlib import Path

from ibcore_web.study.abstraction_task import AbstractionTask
from ibcore_web.study.records import opened
from ibcore_web.study.settings import Settings

_STUDY_FILE = """
study = { demographics = [], feedback = [] }
abstraction = { workload = [], subjective = [], attention = [] }
"""
_SIDE = 5  # of the template's grids
_RANKS = list(range(1, _SIDE**2 + 1))
_TOP_EDGE = [[0, column] for column in range(_SIDE)]
_RIGHT_EDGE = [[row, _SIDE - 1] for row in range(1, _SIDE)]
_ANSWERS = {"examples": True, "ranks": _RANKS, "path": _TOP_EDGE + _RIGHT_EDGE}


def simulated_database(name: str) -> Path:
    """Write a study of abstractions in the current folder, and return its database.

    The simulated participant with the recruiter's id "sim-1" has finished, and "sim-2" left after
    consenting.
    """
    file = Path(f"{name}.toml")
    with file.open("x") as new:  # never over a real study
        new.write(_STUDY_FILE)
    settings = Settings.read(file)
    with opened(settings.database, create=True) as records:
        task = AbstractionTask(settings, records)
        finisher = records.find(task.enrol(nonce="1", recruiter="sim-1"))
        for page in task.remaining(finisher):
            task.answer(finisher, page.id, _ANSWERS[page.content()["kind"]])
        task.enrol(nonce="2", recruiter="sim-2")
    return settings.database
