"""The abstraction study. A participant is sent an abstraction, and never the true rewards."""

import itertools
from typing import Any

from ibcore import explain
from ibcore_web.study import scenarios
from ibcore_web.study.protocol import Page, Protocol, form, unless
from ibcore_web.study.records import Participant, Records
from ibcore_web.study.settings import Settings


class AbstractionTask(Protocol):
    """The factor `order` picks a row of a Latin square, and `cell<i>` scenario i's abstraction."""

    def __init__(self, settings: Settings, records: Records) -> None:
        super().__init__(settings, records)
        assert settings.abstraction is not None
        self._task = settings.abstraction
        folder = settings.file.parent
        self._plans = [scenarios.plan(one, self._task, folder) for one in self._task.scenarios]
        kinds = dict.fromkeys(plan["paints"] is not None for plan in self._plans)
        examples = [scenarios.example(kind, self._task, folder) for kind in kinds]
        self._examples = [_shown(plan, 0) | plan["answers"] for plan in examples]
        self._orders = orders(len(self._plans))
        self._shown = [
            [_shown(plan, cell) for cell in range(len(plan["cells"]))] for plan in self._plans
        ]
        self.factors = {"order": len(self._orders)}
        self.factors |= {
            f"cell{place}": len(plan["cells"]) for place, plan in enumerate(self._plans)
        }
        scales = {question.id: question.points for question in self._task.workload}
        design = {"kind": "abstraction", "scenarios": self._plans, "workload": scales}
        task = self._task
        forms = {
            "workload": task.workload,
            "subjective": task.subjective,
            "attention": task.attention,
        }
        self._settle(design, forms)

    def _main_pages(self, who: Participant) -> list[Page]:
        task = self._task
        texts = {"rank": task.rank, "path": task.path}
        content = {"kind": "examples", "title": "How it works", "text": task.instructions}
        pages = [
            Page(
                "examples",
                lambda: content | texts | {"examples": self._examples},
                unless(lambda ok: ok is True, "Please read the examples."),
            )
        ]
        pages += form("attention-before", "Before you start", task.attention[:1])
        for position, place in enumerate(self._orders[who.assignment["order"]], 1):
            shown = self._shown[place][who.assignment[f"cell{place}"]]
            pages += self._scenario(position, shown)
        return pages + form("attention-after", "Nearly done", task.attention[1:])

    def _scenario(self, position: int, shown: dict[str, Any]) -> list[Page]:
        task = self._task
        title = f"Map {position} of {len(self._plans)}"
        count = len(shown["ranked"])
        route = shown["route"]

        def is_ranks(answer: Any) -> bool:
            if not isinstance(answer, list) or len(answer) != count:
                return False
            return all(type(rank) is int and 1 <= rank <= count for rank in answer)

        def is_path(answer: Any) -> bool:
            if not isinstance(answer, list) or answer[:1] != [[0, 0]]:
                return False
            for (row, column), after in itertools.pairwise(answer):
                if after not in ([row + 1, column], [row, column + 1]):
                    return False
            return answer[-1] == [len(route) - 1, len(route[0]) - 1]

        def content(kind: str, text: str) -> Any:
            return lambda: {"kind": kind, "title": title, "text": text, "scenario": shown}

        return [
            Page(
                f"ranks-{position}",
                content("ranks", task.rank),
                unless(is_ranks, f"Give each a rank from 1 to {count}."),
            ),
            Page(
                f"path-{position}",
                content("path", task.path),
                unless(is_path, "Your route has not reached the goal."),
            ),
            *form(f"workload-{position}", f"{title}: how was it?", task.workload),
            *form(
                f"subjective-{position}", f"{title}: your opinion", task.subjective, scenario=shown
            ),
        ]


def orders(count: int) -> list[list[int]]:
    """Return Williams's Latin square, which balances both places and neighbours."""
    first = [(place + 1) // 2 * (1 if place % 2 else -1) for place in range(count)]
    rows = [[(item + shift) % count for item in first] for shift in range(count)]
    if count % 2 == 1:  # an odd square balances neighbours only together with its mirror image
        rows += [row[::-1] for row in rows]
    return rows


def _shown(plan: scenarios.Plan, cell: int) -> dict[str, Any]:
    layout = {key: plan[key] for key in ("chart", "route", "ranked", "paints")}
    groups = {key: plan["cells"][cell][key] for key in ("labels", "values")}
    legend = explain.legend(groups["values"], min(plan["rewards"]), max(plan["rewards"]))
    return layout | groups | {"legend": legend._asdict()}
