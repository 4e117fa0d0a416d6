"""A study's analysis as tables, and as one HTML file with its figures."""

import base64
import html
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ibcore import io
from ibcore.plot import MOST_PEOPLE
from ibcore.study import AbstractionStudy, RankingStudy, ranking_loss

Study = RankingStudy | AbstractionStudy
_STYLE = """
body { max-width: 1000px; margin: auto; padding: 16px; font: 15px/1.45 system-ui, sans-serif }
table { border-collapse: collapse; margin: 8px 0 } img { max-width: 100% }
td, th { padding: 3px 10px; border-bottom: 1px solid #ddd; text-align: right }
td { overflow-wrap: break-word; max-width: 20em }
"""


class Section(NamedTuple):
    """A part of the report. `figure` draws with the module `ibcore.plot`."""

    title: str
    remark: str
    table: pd.DataFrame | None
    figure: Callable[[Any], Any] | None = None


def sections(study: Study, joined: pd.DataFrame | None = None) -> Iterator[Section]:
    """Yield every analysis that the study's tables allow. `joined` is its table of participants."""
    if joined is not None:
        remark = "Everyone who consented. Those who failed a check, or left without giving their "
        remark += "result, are not analysed below."
        yield Section("Who took part", remark, _attendance(study, joined))
    if isinstance(study, AbstractionStudy):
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
        return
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
        remark += _figure_of(people)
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
        changes = pd.crosstab(*(study.paths()[column] for column in ("participant", "changed")))
        remark = "What each participant changed from one game to the next." + _figure_of(people)
        yield Section("Paths", remark, changes, lambda plot: plot.matchup_paths(study))
    if len(study.events) and {"time", "kind", "shown"} <= set(study.events):
        yield Section(
            "Timelines", _figure_of(people).strip(), None, lambda plot: plot.timelines(study)
        )


def _figure_of(people: pd.DataFrame) -> str:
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
    from matplotlib import pyplot

    from ibcore import plot

    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{html.escape(title)}</title>',
        f"<style>{_STYLE}</style><h1>{html.escape(title)}</h1>",
    ]
    for section in sections(study, joined):
        parts.append(f"<h2>{section.title}</h2><p>{section.remark}</p>")
        if section.table is not None:
            parts.append(as_text(section.table).to_html(index=False, border=0))
        if section.figure:
            figure, picture = section.figure(plot), BytesIO()
            figure.savefig(picture, format="svg")
            pyplot.close(figure)
            source = f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
            parts.append(f'<img alt="{section.title}" src="{source}">')
    with io.atomic_write(path) as file:
        file.write("\n".join(parts).encode())
