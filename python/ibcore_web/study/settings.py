"""The study file: its template, and what it may say."""

import json
import tomllib
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ibcore import io
from ibcore_web.viewer import EXPLANATIONS, MOST_GROUPS

KINDS = ("ranking", "abstraction")
VERSION = 2
MAX_TEXT = 5000
"""Characters in a participant's answer."""

_COLUMNS = (
    "participant recruiter joined finished excluded condition game agent opponent first winner "
    "moves seconds watched agent_rating opponent_rating scenario position objective groups "
    "complexity distortion feature_rank best_demonstration workload ranks path last_page "
    "ranking_loss pigeonhole_score unsent_notes ranked_items"
)
Name = Annotated[str, Field(min_length=1, max_length=100)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Question(_Table):
    """A choice among `options`, a scale of `points`, or else free text."""

    id: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,49}$")]
    text: str
    options: list[str] = []
    points: Annotated[int, Field(ge=2, le=101)] | None = None
    low: str = ""
    high: str = ""
    required: bool = True
    answer: str | int | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if self.options and self.points:
            raise ValueError("a question has options or points, not both")
        if self.answer is not None and not self.accepts(self.answer):
            raise ValueError(f"nobody could give the answer {self.answer!r}")
        return self

    def accepts(self, value: object) -> bool:
        """Say whether a participant could answer this."""
        if value is None or (isinstance(value, str) and not value.strip()):
            return not self.required
        if self.points:
            return type(value) is int and 1 <= value <= self.points
        return isinstance(value, str) and (
            value in self.options if self.options else len(value) <= MAX_TEXT
        )

    def is_failed_by(self, value: object) -> bool:
        """Say whether this is a check, and that is not its answer."""
        if self.answer is None:
            return False
        return str(value).strip().casefold() != str(self.answer).strip().casefold()

    def design(self) -> dict[str, Any]:
        """Return what decides the meaning of its answers, and so cannot change during a study."""
        return self.model_dump(include={"id", "options", "points", "answer"})

    def public(self) -> dict[str, Any]:
        """Return what a participant's browser is told."""
        return self.model_dump(exclude={"answer"}) | {"limit": MAX_TEXT}


class Common(_Table):
    """The table `[study]`."""

    title: str
    consent: Annotated[str, Field(min_length=1)]
    recruiter_parameter: str
    completion_url: Annotated[str, Field(pattern=r"^(https?://\S+)?$")]
    thanks: str
    max_participants: Annotated[int, Field(ge=1, le=100_000)]
    demographics: list[Question]
    feedback: list[Question]

    @model_validator(mode="after")
    def _has_an_id_to_send(self) -> Self:
        if "{id}" in self.completion_url and not self.recruiter_parameter:
            raise ValueError("completion_url has {id}, so recruiter_parameter must be set")
        return self


class Condition(_Table):
    """What some participants of a Ranking Task are shown."""

    name: Name
    explanations: list[str]
    groups: Annotated[int, Field(ge=1, le=MOST_GROUPS)] | None = None
    blunders: bool = False


class Rating(_Table):
    """The wording of the 1 to 5 rating of an agent."""

    text: str
    low: str
    high: str


class Ranking(_Table):
    """The table `[ranking]`."""

    agents: list[str]
    game: str | None = None
    temperature: float | Literal["paper"] | None = None
    illegal_moves: str | None = None
    truth_games: int
    minutes: Annotated[float, Field(gt=0, le=10**6)]
    reveal: bool
    conditions: Annotated[list[Condition], Field(min_length=1)]
    tutorial: str
    instructions: str
    review: list[Question]
    rating: Rating
    own_explanations: dict[str, str] = {}

    @model_validator(mode="after")
    def _knows_its_explanations(self) -> Self:
        known = [*EXPLANATIONS, *self.own_explanations]
        for condition in self.conditions:
            if unknown := [name for name in condition.explanations if name not in known]:
                raise ValueError(
                    f"the condition {condition.name!r} has the explanation {unknown[0]!r}, "
                    f"which is not among {', '.join(known)}"
                )
        return self


class Scenario(_Table):
    """A reward function, and what its states may be grouped by."""

    name: Name
    rewards: str
    objectives: Annotated[list[str], Field(min_length=1)] = ["reward"]
    labels: str = "auto"
    totals: str = "auto"
    sheet: str | None = None


class Abstraction(_Table):
    """The table `[abstraction]`."""

    scenarios: Annotated[list[Scenario], Field(min_length=1, max_length=20)]
    groups: Annotated[list[Annotated[int, Field(ge=1, le=32)]], Field(min_length=1, max_length=32)]
    method: Literal["distortion", "information"]
    chips: str | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    instructions: str
    rank: str
    path: str
    workload: list[Question]
    subjective: list[Question]
    attention: list[Question]


class Settings(_Table):
    """A checked study file, with the template's values for whatever it leaves out.

    Make one with `Settings.read`. The comments in `template` explain every key.

    Attributes:
        file: The study file. The paths in it start from its folder.
        version: The version of the file format.
        study: The table `[study]`: the title, the consent text and the general questions.
        ranking: The table `[ranking]`, if it is a Ranking Task (Dodge et al., 2022).
        abstraction: The table `[abstraction]`, if it studies abstractions (Sanneman et al., 2024).

    Example:
        >>> from pathlib import Path
        >>> from ibcore_web import study
        >>> _ = Path("short.toml").write_text("ranking.minutes = 20")
        >>> settings = study.Settings.read("short.toml")
        >>> settings.ranking.minutes, settings.study.max_participants, settings.database.name
        (20.0, 1000, 'short.sqlite')
    """

    file: Path
    version: int
    study: Common
    ranking: Ranking | None = None
    abstraction: Abstraction | None = None

    @classmethod
    def read(cls, path: Path | str) -> Self:
        """Read and check a study file.

        Args:
            path: A TOML file with one of the tables `[ranking]` and `[abstraction]`.
        """
        with io.naming(path) as file:
            given = tomllib.loads(file.read_text("utf-8-sig"))
            kinds = [kind for kind in KINDS if kind in given]
            if len(kinds) != 1:
                raise ValueError("it must have one of the tables [ranking] and [abstraction]")
            if given.get("version", VERSION) not in range(1, VERSION + 1):
                raise ValueError(f"it has format version {given['version']}: upgrade ibcore")
            if given.get("version") == 1:
                _upgrade_version_1(given)
            merged = given | {"file": file.resolve(), "version": VERSION}
            for name, usual in tomllib.loads(template(kinds[0])).items():
                if isinstance(usual, dict) and isinstance(own := given.get(name, {}), dict):
                    merged[name] = usual | own
            try:
                return cls.model_validate(merged)
            except ValidationError as error:
                fault = error.errors()[0]
                place = ".".join(map(str, fault["loc"])) or "the study"
                raise ValueError(f"{place}: {fault['msg'].removeprefix('Value error, ')}") from None

    @property
    def database(self) -> Path:
        """Where the answers are kept."""
        return self.file.with_suffix(".sqlite")

    @property
    def has_own_consent(self) -> bool:
        """Whether the template's consent text has been replaced."""
        return self.study.consent != tomllib.loads(template(KINDS[0]))["study"]["consent"]

    @model_validator(mode="after")
    def _has_distinct_names(self) -> Self:
        questions = [*self.study.demographics, *self.study.feedback]
        if self.ranking:
            questions += self.ranking.review
            _distinct("condition", (condition.name for condition in self.ranking.conditions))
        if task := self.abstraction:
            questions += [*task.workload, *task.subjective, *task.attention]
            _distinct("scenario", (scenario.name for scenario in task.scenarios))
            if not all(question.points for question in task.workload):
                raise ValueError("each workload question must be a scale, with points")
            if any(question.answer is None for question in task.attention):
                raise ValueError("each attention question must have its right answer")
        _distinct("column of the results", [*_COLUMNS.split(), *(one.id for one in questions)])
        return self


def template(kind: str, agents: Sequence[str] = ()) -> str:
    """Return the text of a new study file, with comments that explain every key.

    Args:
        kind: "ranking" for the Ranking Task of Dodge et al. (2022), or "abstraction" for the study
            of Sanneman et al. (2024).
        agents: For a Ranking Task, the agents to rank, named as for `ibcore tournament`.

    Returns:
        TOML, to save and edit.

    Example:
        >>> import tomllib
        >>> from ibcore_web import study
        >>> text = study.template("ranking", ["new.safetensors", "old.safetensors"])
        >>> tomllib.loads(text)["ranking"]["agents"]
        ['new.safetensors', 'old.safetensors']
    """
    if kind not in KINDS:
        raise ValueError(f"kind must be {' or '.join(KINDS)}, not {kind!r}")
    folder = resources.files("ibcore_web") / "templates"
    text = "".join((folder / f"{part}.toml").read_text("utf-8") for part in ("common", kind))
    listed = "".join(f"\n  {json.dumps(agent, ensure_ascii=False)}," for agent in agents)
    return text.replace("agents = []", f"agents = [{listed}\n]")


def _upgrade_version_1(given: dict[str, Any]) -> None:
    """Its template had recruiter_parameter = "id", which then let in a link without one."""
    common = given.get("study")
    if not isinstance(common, dict) or "{id}" in str(common.get("completion_url")):
        return
    if common.get("recruiter_parameter") == "id":
        common["recruiter_parameter"] = ""


def _distinct(what: str, names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{repeated[0]!r} names more than one {what}: choose another name")
