"""The Ranking Task. Only colours leave this module: no name, rank or file of an agent."""

import functools
import json
import pkgutil
import secrets
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ibcore import agents, arena, mnk
from ibcore_web import own_explanations
from ibcore_web.own_explanations import Explainer
from ibcore_web.study import true_order
from ibcore_web.study.protocol import Page, Protocol, form, unless
from ibcore_web.study.records import PRACTICE, GameRow, Participant, Records, RefusedError
from ibcore_web.study.settings import Condition, Question, Ranking, Settings
from ibcore_web.viewer import EXPLANATIONS, JERSEYS, blunders_of, record_of

MAX_GAMES = 500
"""For one participant."""

_PRACTICE_COLOURS = "#FFFFFF", "#777777"
_LEARNER = "Your side"
_COACH = "Practice agent"
_FALLING = "\n\nIn this game, a piece falls to the lowest empty square of its column."
_PRACTICE_ROLLOUTS = 200
_LEADS = 12  # picks the explanation shown first; it divides evenly among 1, 2, 3 or 4 of them
Made = tuple[GameRow, dict[str, Any]]


class RankingTask(Protocol):
    """The methods named `make_` only compute, and may run on another thread."""

    def __init__(
        self, settings: Settings, records: Records, game: mnk.Game, pool: Mapping[str, agents.Agent]
    ) -> None:
        super().__init__(settings, records)
        assert settings.ranking is not None
        self._task = settings.ranking
        self._game = game
        self._pool = dict(pool)
        _check(self._task, pool)
        self._explainers = _explainers(self._task.own_explanations, settings.file.parent)
        self._practice_explainers = self._explainers
        self.factors = {"condition": len(self._task.conditions)}
        self._practice_agent = agents.FunctionAgent(
            functools.partial(_rollout_outcomes, game), game
        )
        marks, identities = true_order.recognise(records, pool)
        design: dict[str, Any] = {
            "kind": "ranking",
            "game": str(game),
            "agents": marks,
            "conditions": [_as_designed(condition) for condition in self._task.conditions],
        }
        if self._task.own_explanations:
            design["own explanations"] = self._task.own_explanations
        most = self._task.truth_games
        self._settle(
            design, {"review": self._task.review}, lambda: true_order.measure(game, pool, most)
        )
        records.put("identities", identities)
        self._openings = records.get("openings")
        self._rehearse()

    def _rehearse(self) -> None:
        """Compile, load and try everything now, rather than while someone waits."""
        for place in range(len(self._task.conditions)):
            anyone = Participant(0, {"condition": place} | self._drawn())
            colours = list(anyone.assignment["jerseys"])
            for colour, opponent in zip(colours, [*colours[1:], colours[0]], strict=True):
                self.make_game(anyone, 1, colour, opponent, agent_first=True)
            try:
                self.make_practice(anyone, [self._game.squares - 1])
            except ValueError:  # the researcher's function may need a network of their own
                self._practice_explainers = {}
                self.make_practice(anyone, [self._game.squares - 1])

    def _drawn(self) -> dict[str, Any]:
        names = secrets.SystemRandom().sample(list(self._pool), len(self._pool))
        jerseys = dict(zip(JERSEYS, names, strict=False))
        return {"jerseys": jerseys, "lead": secrets.randbelow(_LEADS)}

    def _main_pages(self, who: Participant) -> list[Page]:
        def is_order(answer: Any) -> bool:
            colours = sorted(who.assignment["jerseys"])
            return isinstance(answer, list) and sorted(answer, key=str) == colours

        return [
            Page(
                "tutorial",
                lambda: self._tutorial(who),
                unless(
                    lambda ok: ok is True and self._practice(who)["finished"],
                    "First finish the practice game.",
                ),
            ),
            Page(
                "ranking", lambda: self._overview(who), unless(is_order, "Please rank every agent.")
            ),
        ]

    def _farewell(self, who: Participant) -> dict[str, Any]:
        colours = {name: colour for colour, name in who.assignment["jerseys"].items()}
        order = [(colours[name], JERSEYS[colours[name]]) for name in self.records.get("truth")]
        return {"order": order} if self._task.reveal else {}

    def _condition(self, who: Participant) -> Condition:
        return self._task.conditions[who.assignment["condition"]]

    def _offered(self, who: Participant) -> Sequence[str]:
        """The first is on screen at the start, so it varies: a default would get the most use."""
        names = self._condition(who).explanations
        start = who.assignment["lead"] % max(len(names), 1)
        return names[start:] + names[:start]

    def _for_viewer(
        self,
        who: Participant,
        replay: arena.Replay,
        colours: Sequence[str],
        own: Mapping[str, Explainer],
    ) -> dict:
        condition = self._condition(who)
        record = record_of(replay, colours, condition.explanations, condition.groups, own)
        if condition.blunders and replay.finished:  # in a game under way they would be hints
            record["blunders"] = blunders_of(replay)
        return record

    def _open_forms(self, who: Participant) -> list[str]:
        """Notes on a game can arrive just after the ranking, which is no reason to lose them."""
        answered = self.records.answered(who)
        reviews = [f"review-{row.number}" for row in self.records.games(who)]
        return [*super()._open_forms(who), "view", *(one for one in reviews if one not in answered)]

    def _is_on(self, who: Participant, page: str) -> bool:
        return [one.id for one in self.remaining(who)[:1]] == [page]

    def _require_page(self, who: Participant, page: str) -> None:
        if not self._is_on(who, page):
            raise RefusedError("That part of the study is not open: please reload.", 409)

    # The tutorial

    def _tutorial(self, who: Participant) -> dict[str, Any]:
        text = self._task.tutorial.replace("{k}", str(self._game.k))
        if self._game.gravity:
            text += _FALLING
        return {
            "kind": "tutorial",
            "title": "Practice",
            "text": text,
            "explanations": [
                name
                for name in self._offered(who)
                if name in EXPLANATIONS or name in self._practice_explainers
            ],
            "record": self._practice(who),
        }

    def _practice(self, who: Participant) -> dict[str, Any]:
        if stored := self.records.record(who, PRACTICE):
            return json.loads(stored)
        _, record = self.make_practice(who, [])
        return record

    def practice_moves(self, who: Participant, ply: int, square: int) -> list[int] | None:
        """Return the practice game's moves with this one, or None if that ply has been played."""
        self._require_page(who, "tutorial")
        record = self._practice(who)
        if ply != len(record["moves"]) or record["finished"]:
            return None
        if square not in np.flatnonzero(self._game.position(record["moves"]).legal):
            raise RefusedError("A piece cannot go there.")
        return [*record["moves"], square]

    def make_practice(self, who: Participant, moves: list[int]) -> Made:
        """Add the practice agent's reply, if it is due."""
        if len(moves) % 2 and not (position := self._game.position(moves)).finished[0]:
            moves = [*moves, int(self._practice_agent.choose(position, [who.id])[0])]
        players = {_LEARNER: None, _COACH: self._practice_agent}
        replay = arena.Replay.of(self._game, players, moves)
        row = GameRow(PRACTICE, _COACH, _LEARNER, _LEARNER, replay.winner, len(moves))
        return row, self._for_viewer(who, replay, _PRACTICE_COLOURS, self._practice_explainers)

    # The task

    def _seconds_left(self, who: Participant, until: float | None = None) -> float:
        return max(60 * self._task.minutes - self.records.seconds_spent(who, until), 0)

    def _overview(self, who: Participant) -> dict[str, Any]:
        answers = self.records.answers(who)
        games = [
            row._asdict()
            | {
                "winner": row.winner if row.watched else None,
                "review": answers.get(f"review-{row.number}"),
            }
            for row in self.records.games(who)
        ]
        return {
            "kind": "ranking",
            "title": "Rank the agents",
            "text": self._task.instructions,
            "jerseys": {colour: JERSEYS[colour] for colour in who.assignment["jerseys"]},
            "explanations": self._offered(who),
            "seconds": self._seconds_left(who),
            "questions": [question.public() for question in self._review],
            "games": games,
        }

    @functools.cached_property
    def _review(self) -> list[Question]:
        """The browser puts each side's colour for {agent}."""
        wording = self._task.rating.model_dump()
        ratings = [
            Question(id=f"{side}_rating", points=5, **wording) for side in ("agent", "opponent")
        ]
        return [*self._task.review, *ratings]

    def is_new_game(self, who: Participant, number: int, agent: str, opponent: str) -> bool:
        """Say whether this game has yet to be made, or raise if it may not be."""
        self._require_page(who, "ranking")
        games = self.records.games(who)
        answered = self.records.answered(who)
        if number <= len(games):
            made = games[number - 1]
            if made.agent != agent or made.opponent != opponent:
                raise RefusedError("You have started another game in another window.", 409)
            return False
        jerseys = who.assignment["jerseys"]
        are_two_agents = agent != opponent and agent in jerseys and opponent in jerseys
        if number > len(games) + 1 or not are_two_agents:
            raise RefusedError("Choose two different agents.")
        if not self._seconds_left(who, time.time()) or number > MAX_GAMES:
            raise RefusedError("No more games can start: please give your ranking.", 409)
        if any(row.agent == agent and f"review-{row.number}" not in answered for row in games):
            raise RefusedError(f"First finish {agent}'s game, and answer its questions.", 409)
        return True

    def make_game(
        self, who: Participant, number: int, agent: str, opponent: str, agent_first: bool
    ) -> Made:
        """Play a game. Only the explaining agent's scores are kept."""
        colours = (agent, opponent) if agent_first else (opponent, agent)
        seated = {colour: self._pool[who.assignment["jerseys"][colour]] for colour in colours}
        played = arena.replay(
            self._game, seated, openings=self._openings, seed=secrets.randbits(62)
        )
        explained = {agent: seated[agent]} if self._condition(who).explanations else {}
        players = {colour: explained.get(colour) for colour in colours}
        replay = arena.Replay.of(self._game, players, played.moves, opening=played.opening)
        row = GameRow(number, agent, opponent, colours[0], replay.winner, len(replay.moves))
        return row, self._for_viewer(
            who, replay, [JERSEYS[colour] for colour in colours], self._explainers
        )

    def review(self, who: Participant, number: int, value: Any) -> None:
        """Keep the first answers about a game whose end was seen."""
        (page,) = form(f"review-{number}", "", self._review)
        if self.records.has_answer(who, page.id, value):
            return
        self._require_page(who, "ranking")
        if not any(row.number == number and row.watched for row in self.records.games(who)):
            raise RefusedError("First step to the end of the game.", 409)
        if fault := page.fault(value):
            raise RefusedError(fault)
        self.records.answer(who, page.id, value, excludes=page.excludes(value))

    def log(self, who: Participant, events: Sequence[Any]) -> None:
        """Keep what happened on screen during the task."""
        offered = self._condition(who).explanations
        if any(name not in offered for event in events for name in event.shown):
            raise RefusedError("That request is malformed.")
        if self._is_on(who, "ranking"):
            self.records.log(who, events)


def _as_designed(condition: Condition) -> dict[str, Any]:
    """A stored design names `blunders` only if they are shown."""
    return condition.model_dump(exclude=None if condition.blunders else {"blunders"})


def _check(task: Ranking, pool: Mapping[str, agents.Agent]) -> None:
    if not 2 <= len(pool) <= len(JERSEYS):
        raise ValueError(f"a Ranking Task has from 2 to {len(JERSEYS)} agents, not {len(pool)}")
    silent = [name for name, agent in pool.items() if not isinstance(agent, agents.ScoringAgent)]
    if silent and any(set(one.explanations) & set(EXPLANATIONS) for one in task.conditions):
        raise ValueError(f"{silent[0]} gives no scores to explain: use networks or functions")


def _explainers(specifications: Mapping[str, str], folder: Path) -> dict[str, Explainer]:
    """Import the researcher's functions, whose modules may lie beside the study file."""
    if specifications and str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    explainers = {}
    for name, specification in specifications.items():
        try:
            explainers[name] = pkgutil.resolve_name(specification)
        except (ImportError, AttributeError, ValueError) as error:
            raise ValueError(f"the explanation {specification} is not there: {error}") from None
    own_explanations.check(explainers, EXPLANATIONS)
    return explainers


def _rollout_outcomes(game: mnk.Game, planes: np.ndarray) -> np.ndarray:
    """The practice agent: it has scores on any board, and says nothing about the pool."""
    boards = planes[:, 0] - planes[:, 1]
    each = [
        mnk.rollout_values(board[None], game=game, rollouts=_PRACTICE_ROLLOUTS, threads=1)
        for board in boards
    ]
    return np.concatenate(each)
