"""A study's analysis as tables, and as one HTML file with its figures."""

import base64
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ibcore import io
from ibcore.plot import MOST_PEOPLE
from ibcore.study import AbstractionStudy, RankingStudy, ranking_loss
from ibcore_web.pages import TEMPLATES

Study = RankingStudy | AbstractionStudy


class Section(NamedTuple):
    """A part of the report. `figure` draws with the module `ibcore.plot`."""

    title: str
    remark: str
    table: pd.DataFrame | None
    figure: Callable[[Any], Any] | None = None


def sections(study: Study, joined: pd.DataFrame | None = None) -> Iterator[Section]:
    """Yield every analysis that the study's tables allow. `joined` is its table of participants."""
    if joined is not None:
        remark = (
            "Everyone who consented. Those who failed a check, or left without giving their "
            "result, are not analysed below."
        )
        yield Section("Who took part", remark, _attendance(study, joined))
    if isinstance(study, AbstractionStudy):
        yield from _abstraction_sections(study)
    else:
        yield from _ranking_sections(study)


def _abstraction_sections(study: AbstractionStudy) -> Iterator[Section]:
    count = study.trials["participant"].nunique()
    remark = f"Spearman's, over {len(study.trials):,} trials of {count:,} participants."
    yield Section(
        "Correlations", remark, study.correlations(), lambda plot: plot.understanding(study)
    )
    remark = "With a random intercept for each participant, and the slope's 95% interval."
    yield Section("Mixed models", remark, study.mixed_models())
    if study.items:
        remark = "Each scale of the questionnaires, over all trials."
        yield Section("Items", remark, study.item_summary())


def _ranking_sections(study: RankingStudy) -> Iterator[Section]:
    people = study.participants()
    remark = "Mean ranking loss, with its 95% interval. Lower is better; chance is guessing."
    yield Section(
        "Explanation resolution", remark, study.resolution(), lambda plot: plot.resolution(study)
    )
    if len(comparison := study.comparison()):
        remark = (
            "The first condition's mean loss less the second's, with its 95% interval, Hedges's g, "
            "and a permutation test alone and with Holm's correction."
        )
        yield Section("Comparison of conditions", remark, comparison)
    if "treatment" in people:
        remark = "An explanation counts if it was on screen at least half as long as the favourite."
        remark += _note_on_people_shown(people)
        yield Section(
            "Resolution by use",
            remark,
            study.resolution("treatment"),
            lambda plot: plot.explanation_time(study),
        )
    remark = "The share of participants who put each agent in its true place."
    yield Section("Accuracy", remark, study.accuracy(), lambda plot: plot.accuracy(study))
    if "agent_rating" in study.games or "opponent_rating" in study.games:
        implied = study.implied_ranking()
        remark = "Agents in the order of their mean rating after games."
        if implied["rank"].is_unique and implied["rank"].notna().all():
            remark += f" Its loss is {ranking_loss(implied.index, study.truth)}."
        yield Section("The ranking that ratings imply", remark, implied)
    remark = "An underdog win is a game that the truly weaker agent won."
    pace = (lambda plot: plot.pace(study)) if "seconds_a_game" in people else None
    yield Section("Participants", remark if "underdog_wins" in people else "", people, pace)
    if len(study.games):
        paths = study.paths()
        changes = pd.crosstab(paths["participant"], paths["changed"])
        remark = "What each participant changed from one game to the next." + _note_on_people_shown(
            people
        )
        yield Section("Paths", remark, changes, lambda plot: plot.matchup_paths(study))
    if len(study.events) and {"time", "kind", "shown"} <= set(study.events):
        yield Section(
            "Timelines",
            _note_on_people_shown(people).strip(),
            None,
            lambda plot: plot.timelines(study),
        )


def _note_on_people_shown(people: pd.DataFrame) -> str:
    if len(people) <= MOST_PEOPLE:
        return ""
    return f" The figure shows only the first {MOST_PEOPLE} of {len(people):,} participants."


def _attendance(study: Study, joined: pd.DataFrame) -> pd.DataFrame:
    analysed = (
        study.misplacements.index
        if isinstance(study, RankingStudy)
        else study.trials["participant"]
    )
    has_failed = joined["excluded"].astype(bool)
    has_finished = joined["finished"].astype(bool)
    flags = pd.DataFrame(
        {
            "joined": True,
            "finished": has_finished & ~has_failed,
            "failed a check": has_failed,
            "left": ~has_finished & ~has_failed,
            "analysed": joined["participant"].isin(analysed),
        }
    )
    table = flags.sum().to_frame("all").T
    if "condition" in joined:
        table = pd.concat([flags.groupby(joined["condition"].astype(str)).sum(), table])
    return table.rename_axis("condition")


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table with its index as columns, and each cell as it is shown."""

    def text(cell: Any) -> str:
        if pd.isna(cell):
            return ""
        if isinstance(cell, float):
            return format(cell, ",.0f" if abs(cell) >= 1000 else ".3g")
        return str(cell)

    return table.reset_index().rename_axis(columns=None).astype(object).map(text)


def write_report(
    study: Study, path: Path, title: str = "Results", joined: pd.DataFrame | None = None
) -> None:
    """Write all of `sections` as one HTML file."""
    shown = [
        {
            "title": section.title,
            "remark": section.remark,
            "table": None if section.table is None else as_text(section.table),
            "picture": None if section.figure is None else _data_url(section.figure),
        }
        for section in sections(study, joined)
    ]
    page = TEMPLATES.get_template("report.html").render(title=title, sections=shown)
    with io.atomic_write(path) as file:
        file.write(page.encode())


def _data_url(draw: Callable[[Any], Any]) -> str:
    """Draw a section's figure, and return it as an SVG that needs no file of its own."""
    from matplotlib import pyplot

    from ibcore import plot

    figure = draw(plot)
    picture = BytesIO()
    figure.savefig(picture, format="svg")
    pyplot.close(figure)
    return f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
