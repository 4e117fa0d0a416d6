"""What both studies are: a list of pages for each participant, answered once each, in order."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ibcore_web.study.records import Participant, Records, RefusedError
from ibcore_web.study.settings import Question, Settings


class Page(NamedTuple):
    """`content()` is what study.js draws, and `accepts(answer)` says whether that can be kept."""

    id: str
    content: Callable[[], dict[str, Any]]
    accepts: Callable[[Any], bool]
    excludes: Callable[[Any], bool] = lambda answer: False


def form(page: str, title: str, questions: Sequence[Question], **more: Any) -> list[Page]:
    """Return a page of these questions, or none if there are none."""

    def content() -> dict[str, Any]:
        return {"kind": "form", "title": title, "questions": [q.public() for q in questions]} | more

    def accepts(answer: Any) -> bool:
        if not isinstance(answer, dict) or answer.keys() != {question.id for question in questions}:
            return False
        return all(question.accepts(answer[question.id]) for question in questions)

    def excludes(answer: Any) -> bool:
        return any(q.answer not in (None, answer[q.id]) for q in questions)

    return [Page(page, content, accepts, excludes)] if questions else []


class Protocol(ABC):
    """A study at work. `factors` are balanced over participants: each has a number of levels."""

    factors: dict[str, int]

    def __init__(self, settings: Settings, records: Records) -> None:
        self.common, self.records = settings.study, records

    @abstractmethod
    def _main_pages(self, who: Participant) -> list[Page]:
        """Return what comes between the demographics and the feedback."""

    def _drawn(self) -> dict[str, Any]:
        """Return the part of a new participant's assignment that is left to chance."""
        return {}

    def _farewell(self, who: Participant) -> dict[str, Any]:
        """Return anything more for the last page."""
        return {}

    def enrol(self, nonce: str, recruiter: str | None) -> str:
        """Return the token of someone who has consented."""
        most = self.common.max_participants
        return self.records.enrol(nonce, recruiter, self.factors, self._drawn(), most)

    def remaining(self, who: Participant) -> list[Page]:
        """Return the pages that have no answer yet."""
        answered = self.records.answered(who)
        return [page for page in self._pages(who) if page.id not in answered]

    def page(self, who: Participant) -> dict[str, Any]:
        """Return the page that a participant is on."""
        if not (remaining := self.remaining(who)):
            ending = {"text": self.common.thanks, "url": self.common.completion_url}
            return {"kind": "done", "title": self.common.title} | ending | self._farewell(who)
        progress = 1 - len(remaining) / len(self._pages(who))
        return {"id": remaining[0].id, "progress": progress} | remaining[0].content()

    def answer(self, who: Participant, page: str, value: Any) -> None:
        """Keep the answer to the current page. One to a page that has its answer is ignored."""
        if page not in self.records.answered(who):
            remaining = self.remaining(who)
            if not remaining or remaining[0].id != page:
                raise RefusedError("That is not the page that you are on: please reload.", 409)
            if not remaining[0].accepts(value):
                raise RefusedError("That answer is not complete.")
            self.records.answer(who, page, value, len(remaining) == 1, remaining[0].excludes(value))

    def _pages(self, who: Participant) -> list[Page]:
        return [
            *form("demographics", "About you", self.common.demographics),
            *self._main_pages(who),
            *form("feedback", "Last questions", self.common.feedback),
        ]
