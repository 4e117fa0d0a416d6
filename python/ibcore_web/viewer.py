"""A game and its explanations, as data for the browser and as one self-contained page."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ibcore import explain
from ibcore.arena import Replay
from ibcore_web import own_explanations, pages
from ibcore_web.own_explanations import Explainer

EXPLANATIONS = "through-time", "on-board", "best-to-worst", "groups"
VISITS = "visits"
MOST_GROUPS = 8
JERSEYS = {
    "Orange": "#E69F00",
    "Pink": "#CC79A7",
    "Green": "#009E73",
    "Vermilion": "#D55E00",
    "Sky": "#56B4E9",
    "Blue": "#0072B2",
    "Yellow": "#F0E442",
    "Black": "#222222",
}
"""Okabe and Ito's colours, which colour-blind people can tell apart."""
COLOURS = JERSEYS["Blue"], JERSEYS["Orange"]


class Viewer(pages.Page):
    """A web page that steps through a game, with charts of what its agents thought of each move.

    It shows itself in a notebook, and `save` writes it as one file that needs no network. The
    charts "through-time", "on-board" and "best-to-worst" follow Dodge et al. (2022). The chart
    "groups" shows the scores as an abstraction, after Sanneman et al. (2024).

    Args:
        replay: The game, such as `arena.replay` returns.
        show: The explanations on screen at first. By default they are your own, or else
            "through-time" and a searching agent's "visits".
        explanations: Your own, by name. Each is a function of an agent and a position that
            returns a number for each square and a caption, as `occlusion` does.
        blunders: Whether to mark proved blunders on the time line.

    Example:
        >>> from pathlib import Path
        >>> from ibcore import agents, arena, mnk
        >>> from ibcore_web import Viewer
        >>> game = mnk.Game(9, 4, 4)
        >>> pool = {"network": agents.pretrained(game), "random": agents.RandomAgent()}
        >>> Viewer(arena.replay(game, pool), show=["on-board", "groups"]).save("game.html")
        >>> "<title>network v random</title>" in Path("game.html").read_text()
        True
    """

    def __init__(
        self,
        replay: Replay,
        show: str | Sequence[str] | None = None,
        *,
        explanations: Mapping[str, Explainer] | None = None,
        blunders: bool = True,
    ) -> None:
        self._marks_blunders = blunders
        self._replay = replay
        self._own = dict(explanations or {})
        own_explanations.check(self._own, (*EXPLANATIONS, VISITS))
        searched = [] if replay.visits is None else [VISITS]
        self._offered = [*EXPLANATIONS, *searched, *self._own]
        if show is None:
            show = list(self._own) or [EXPLANATIONS[0], *searched]
        self._show = [show] if isinstance(show, str) else list(show)
        if unknown := [name for name in self._show if name not in self._offered]:
            raise ValueError(f"show must be some of {', '.join(self._offered)}, not {unknown[0]!r}")

    def html(self) -> str:
        """Return the page."""
        record = record_of(self._replay, COLOURS, self._offered, own=self._own)
        if self._marks_blunders:
            record["blunders"] = blunders_of(self._replay)
        options = {"offered": self._offered, "shown": self._show}
        return pages.render(
            title=" v ".join(self._replay.names),
            source=self._replay.source,
            module="viewer",
            data={"record": record, "options": options},
        )


def blunders_of(replay: Replay) -> list[dict[str, int]]:
    """Return the part of a record that marks the time line."""
    return [blunder._asdict() for blunder in replay.blunders()]


def record_of(
    replay: Replay,
    colours: Sequence[str],
    explanations: Collection[str] = EXPLANATIONS,
    groups: int | None = None,
    own: Mapping[str, Explainer] | None = None,
) -> dict[str, Any]:
    """Return what viewer.js shows: no more than these explanations need, at this many groups."""
    has_scores = any(name in explanations for name in EXPLANATIONS if name != "groups")
    explainers = {name: one for name, one in (own or {}).items() if name in explanations}
    players = []
    for seat, (name, colour) in enumerate(zip(replay.names, colours, strict=True)):
        decisions = defaultdict[int, dict[str, Any]](dict)
        for ply in replay.decisions(name):
            if has_scores:
                decisions[ply]["scores"] = pages.rounded(replay.scores[ply].ravel())
            if "groups" in explanations:
                decisions[ply]["groups"] = _groups(replay, ply, groups)
        if explainers and replay.agents[seat] is not None:
            for ply in range(replay.opening, len(replay.moves)):
                if ply % 2 == seat:
                    decisions[ply]["maps"] = _maps(replay, ply, explainers)
        if VISITS in explanations:
            for ply, decision in decisions.items():
                decision.setdefault("maps", {})[VISITS] = _visits(replay, ply)
        listed = [{"ply": ply} | decisions[ply] for ply in sorted(decisions)]
        axis = {"range": replay.score_range_of(name)} if has_scores else {}
        players.append({"name": name, "colour": colour, "decisions": listed} | axis)
    return {
        "columns": replay.game.columns,
        "rows": replay.game.rows,
        "moves": replay.moves,
        "opening": replay.opening,
        "finished": replay.finished,
        "line": replay.line,
        "lost": replay.lost_turns,
        "legal": np.flatnonzero(replay.positions[-1].legal).tolist(),
        "gravity": replay.game.gravity,
        "players": players,
    }


def _maps(replay: Replay, ply: int, explainers: Mapping[str, Explainer]) -> dict[str, Any]:
    agent = replay.agents[ply % 2]
    assert agent is not None
    position = replay.positions[ply]
    maps = {}
    for name, explainer in explainers.items():
        values, caption = own_explanations.explained(name, explainer, agent, position)
        maps[name] = {"values": pages.rounded(values), "caption": caption}
    return maps


def _visits(replay: Replay, ply: int) -> dict[str, Any]:
    assert replay.visits is not None
    visits = replay.visits[ply].ravel()
    caption = (
        f"How many of its {visits.sum():,} simulations began with each square. Its scores are "
        "their mean results."
    )
    return {
        "values": [count or None for count in visits.tolist()],
        "caption": caption if visits.any() else "This agent does not search.",
        "areCounts": True,
    }


def _groups(replay: Replay, ply: int, only: int | None) -> dict[str, Any]:
    squares, ladder = replay.groups(ply, only or MOST_GROUPS)
    rungs = [
        {
            "labels": rung.labels.tolist(),
            "values": pages.rounded(rung.values),
            "legend": explain.legend(rung.values, rung.rewards.min(), rung.rewards.max())._asdict(),
            "bits": rung.complexity,
            "distortion": rung.distortion,
        }
        for rung in ladder[-1 if only else 0 :]
    ]
    return {"squares": squares.tolist(), "rungs": rungs}
