"""What both studies are: a list of pages for each participant, answered once each, in order."""

import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

from markdown_it import MarkdownIt

from ibcore_web.study.records import Participant, Records, RefusedError
from ibcore_web.study.settings import Question, Settings

# Raw HTML stays text, scripts cannot be linked to, and no image is fetched from elsewhere.
_MARKDOWN = MarkdownIt("js-default").disable(["image", "code"])
_PLACEHOLDER = re.compile(r"[%{}<>\[\]$]")  # as in {{%PROLIFIC_PID%}} and %SURVEY_CODE%


class Page(NamedTuple):
    """`content()` is what study.js draws, and `fault(answer)` says what is wrong, if anything."""

    id: str
    content: Callable[[], dict[str, Any]]
    fault: Callable[[Any], str | None]
    excludes: Callable[[Any], bool] = lambda answer: False


def unless(accepts: Callable[[Any], bool], message: str) -> Callable[[Any], str | None]:
    """Return a page's `fault`, for an answer that can be wrong in only one way."""
    return lambda answer: None if accepts(answer) else message


def form(page: str, title: str, questions: Sequence[Question], **more: Any) -> list[Page]:
    """Return a page of these questions, or none if there are none."""

    def content() -> dict[str, Any]:
        return {"kind": "form", "title": title, "questions": [q.public() for q in questions]} | more

    def fault(answer: Any) -> str | None:
        if not isinstance(answer, dict) or answer.keys() - {question.id for question in questions}:
            return "That answer is not for this page: please reload."
        for place, question in enumerate(questions, 1):
            if question.id not in answer or not question.accepts(answer[question.id]):
                return f"Please answer question {place}: {question.text.replace('{agent}', 'it')}"
        return None

    def excludes(answer: Any) -> bool:
        return any(question.is_failed_by(answer[question.id]) for question in questions)

    return [Page(page, content, fault, excludes)] if questions else []


class Protocol(ABC):
    """A study at work. `factors` are balanced over participants: each has a number of levels."""

    factors: dict[str, int]

    def __init__(self, settings: Settings, records: Records) -> None:
        self.common = settings.study
        self.records = records

    def _settle(
        self,
        design: dict[str, Any],
        forms: Mapping[str, Sequence[Question]],
        derive: Callable[[], dict[str, Any]] = dict,
    ) -> None:
        """Fix the design, with the questions of the task's `forms` and of those around it."""
        forms = {
            "demographics": self.common.demographics,
            "feedback": self.common.feedback,
            **forms,
        }
        questions = {page: [one.design() for one in asked] for page, asked in forms.items()}
        self.records.settle(design | {"questions": questions}, derive)
        # In format version 1, the only page that someone had left could be removed from the study.
        for who in self.records.unfinished():
            if not self.remaining(who):
                self.records.finish(who)

    @abstractmethod
    def _main_pages(self, who: Participant) -> list[Page]:
        """Return what comes between the demographics and the feedback."""

    def _drawn(self) -> dict[str, Any]:
        """Return the part of a new participant's assignment that is left to chance."""
        return {}

    def _farewell(self, who: Participant) -> dict[str, Any]:
        """Return anything more for the last page."""
        return {}

    def consent_page(self) -> dict[str, Any]:
        """Return the first page, which comes before anything is recorded."""
        return {
            "kind": "consent",
            "title": self.common.title,
            "markup": _markup(self.common.consent),
            "parameter": self.common.recruiter_parameter or "id",
        }

    def checked_id(self, recruiter: str | None) -> str | None:
        """Return the recruiter's id from a link, or refuse someone who could not be paid."""
        recruiter = (recruiter or "").strip()
        if recruiter and not _PLACEHOLDER.search(recruiter):
            return recruiter
        if recruiter or self.common.recruiter_parameter:
            raise RefusedError(
                "This link does not carry your participant id, so you could not be credited. "
                "Please open the study from the site that invited you, or tell the researcher."
            )
        return None

    def enrol(self, nonce: str, recruiter: str | None) -> str:
        """Return the token of someone who has consented."""
        recruiter = self.checked_id(recruiter)
        most = self.common.max_participants
        return self.records.enrol(nonce, recruiter, self.factors, self._drawn(), most)

    def remaining(self, who: Participant) -> list[Page]:
        """Return the pages that have no answer yet."""
        answered = self.records.answered(who)
        return [page for page in self._pages(who) if page.id not in answered]

    def page(self, who: Participant) -> dict[str, Any]:
        """Return the page that a participant is on."""
        if not (remaining := self.remaining(who)):
            url = self.common.completion_url.replace("{id}", quote(who.recruiter or "", safe=""))
            ending = {"markup": _markup(self.common.thanks), "url": url}
            return {"kind": "done", "title": self.common.title} | ending | self._farewell(who)
        progress = 1 - len(remaining) / len(self._pages(who))
        state = {"id": remaining[0].id, "progress": progress, "drafts": self.records.drafts(who)}
        return state | remaining[0].content()

    def answer(self, who: Participant, page: str, value: Any) -> None:
        """Keep the answer to the current page. Sending it again changes nothing."""
        if self.records.has_answer(who, page, value):
            return
        remaining = self.remaining(who)
        if not remaining or remaining[0].id != page:
            raise RefusedError("That is not the page that you are on: please reload.", 409)
        if fault := remaining[0].fault(value):
            raise RefusedError(fault)
        excludes = remaining[0].excludes(value)
        self.records.answer(who, page, value, is_last=len(remaining) == 1, excludes=excludes)

    def keep_draft(self, who: Participant, name: str, value: Any) -> None:
        """Keep what has been filled in so far, unless its form has been sent meanwhile."""
        if name in self._open_forms(who):
            self.records.put_draft(who, name, value)

    def _open_forms(self, who: Participant) -> list[str]:
        return [page.id for page in self.remaining(who)[:1]]

    def _pages(self, who: Participant) -> list[Page]:
        return [
            *form("demographics", "About you", self.common.demographics),
            *self._main_pages(who),
            *form("feedback", "Last questions", self.common.feedback),
        ]


def _markup(text: str) -> str:
    return _MARKDOWN.render(textwrap.dedent(text))
