"""Searches for noise that spaces mutants evenly, and keeps their order from the empty board.

Strength is not transitive, so after a rough bisection candidates are judged in the ladder itself:
by how even the ratings of its round robin would be with each of them in it. From the empty board,
near-greedy agents repeat a few games, and strength is a jagged function of scale. A rung that stays
out of order there takes another direction of noise.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ibcore import agents
from ibcore._core import seeds
from ibcore.arena._results.result import Result
from ibcore.arena._schedules.engine import Venue
from ibcore.arena._statistics import bradley_terry
from ibcore.arena._statistics.evidence import Floats

_OCTAVES = (-5.0, 6.0)  # the range of log2 of the noise, relative to the layer's spread
_BISECTIONS = 6  # they narrow the 11 octaves to a sixth of one
_BISECTION_GAMES = 240  # at each step, shared among the opponents
_GAMES = 400  # a pair, for candidates
_SLACK = np.array([0.9, 1.15])  # how far the common gap may drift from the one asked for
_ELO_AN_OCTAVE = 300  # roughly
_PATIENCE = 3  # rounds without gain, after which a rung tries another direction
_LEAST_STEP = 0.4  # of the gap: what each rung should be below the last from the empty board


class Mutation(NamedTuple):
    """A direction of noise, and how far to go in it. The base has no layer."""

    layer: str = ""
    seed: int = 0
    octave: float = 0

    def __str__(self) -> str:
        return f"{self.layer} seed {self.seed} octave {self.octave!r}" if self.layer else "base"


class _Scoreboard:
    """Every pairing of mutations that has been played at one venue."""

    def __init__(self, venue: Venue, agent: Callable[[Mutation], agents.Agent]) -> None:
        self._venue = venue
        self._agent = agent
        self._points: dict[tuple[Mutation, Mutation], float] = {}

    def play(self, rungs: Sequence[Mutation], pairs: NDArray[np.intp], games: int) -> Result:
        """Play some games, and do not record them."""
        pool = {str(mutation): self._agent(mutation) for mutation in rungs}
        return self._venue.play(pool, pairs, games)

    def record(self, rungs: Sequence[Mutation], result: Result) -> None:
        """Add the points of some games to what is known."""
        points = result.points
        for one, other in np.argwhere(points + points.T):
            key = rungs[one], rungs[other]
            self._points[key] = self._points.get(key, 0) + points[one, other]

    def ratings(self, rungs: Sequence[Mutation]) -> Floats:
        """Weigh every pair alike, as a round robin does, however many games each has had."""
        missing = [
            (one, other)
            for one, other in itertools.combinations(range(len(rungs)), 2)
            if (rungs[one], rungs[other]) not in self._points
        ]
        if missing:
            self.record(rungs, self.play(rungs, np.array(missing), _GAMES))
        points = np.array([[self._points.get((one, other), 1) for other in rungs] for one in rungs])
        pairs = bradley_terry.pairs_of(_GAMES * points / (points + points.T))
        return bradley_terry.ELO * bradley_terry.Fit(pairs).parameters[:-1]


class LadderSearch:
    """Holds the `rungs` so far, the base first."""

    def __init__(
        self,
        base: agents.WeightedAgent,
        count: int,
        gap: float,
        layers: Sequence[str],
        venue: Venue,
    ) -> None:
        self._base = base
        self._gap = gap
        self._generator = seeds.generator(venue.tournament.seed, "ladder")
        self._layers = itertools.cycle(self._generator.permutation(list(layers)).tolist())
        self._agents = {Mutation(): base}
        self._from_openings = _Scoreboard(venue, self.agent)
        self._from_empty_board = self._from_openings
        if venue.tournament.openings:
            self._from_empty_board = _Scoreboard(venue.from_empty_board(), self.agent)
        self._stuck = [0] * count  # each rung's candidates in a row that were no better
        self.rungs = [Mutation()]
        for place in range(1, count):
            self.rungs.append(self._bisect(self.rungs, gap * np.arange(-place, 0)))

    def agent(self, mutation: Mutation) -> agents.WeightedAgent:
        """Return the agent that a mutation makes."""
        if mutation not in self._agents:
            layer, seed, octave = mutation
            self._agents[mutation] = agents.mutate(
                self._base, layer=layer, sd=2**octave, relative=True, seed=seed
            )
        return self._agents[mutation]

    def improve(self, tolerance: float) -> bool:
        """Try to mend rungs that are out of place. Return False if none is."""
        order = np.argsort(-self._from_openings.ratings(self.rungs)[1:])
        self.rungs[1:] = [self.rungs[1 + place] for place in order]
        errors = self._errors(self.rungs)
        is_uneven = np.abs(np.diff(errors)) > tolerance * self._gap
        is_out_of_order = self._shortfalls(self.rungs) > 0
        if is_out_of_order.any():
            # Of the two rungs at such a step, the one further from its place is the likelier cause.
            drift = self._from_empty_board.ratings(self.rungs) - self._from_openings.ratings(
                self.rungs
            )
            for place in _suspects(is_out_of_order, drift - np.median(drift)):
                is_stuck = self._stuck[place] > 0
                self._try(place, self._redirected(place) if is_stuck else self._step(place))
        if is_uneven.any():
            for place in _suspects(is_uneven, errors):
                is_stuck = self._stuck[place] % _PATIENCE == _PATIENCE - 1
                self._try(place, self._redirected(place) if is_stuck else self._step(place))
        self._agents = {mutation: self.agent(mutation) for mutation in self.rungs}
        return bool(is_uneven.any() or is_out_of_order.any())

    def record(self, spaced: Result, empty_board: Result) -> None:
        """Add the games of a failed confirmation of the rungs to what is known."""
        self._from_openings.record(self.rungs, spaced)
        if self._from_empty_board is not self._from_openings:
            self._from_empty_board.record(self.rungs, empty_board)

    def _try(self, place: int, candidate: Mutation) -> None:
        self._stuck[place] += 1
        if candidate in self.rungs:
            return
        rungs = self.rungs.copy()
        rungs[place] = candidate
        if self._cost(rungs) < self._cost(self.rungs):
            self.rungs = rungs
            self._stuck[place] = 0

    def _step(self, place: int) -> Mutation:
        """Move the scale towards where the rung's error would vanish."""
        error = self._errors(self.rungs)[place]
        step = np.clip(error / _ELO_AN_OCTAVE, -1, 1) * self._generator.uniform(0.5, 1.5)
        rung = self.rungs[place]
        return rung._replace(octave=float(np.clip(rung.octave + step, *_OCTAVES)))

    def _redirected(self, place: int) -> Mutation:
        """Take a new direction, scaled to where the rung should be."""
        ratings = self._from_openings.ratings(self.rungs)
        aim = ratings[place] - self._errors(self.rungs)[place]
        others = self.rungs[:place] + self.rungs[place + 1 :]
        return self._bisect(others, np.delete(aim - ratings, place))

    def _bisect(self, others: Sequence[Mutation], leads: NDArray) -> Mutation:
        """Take a new direction, and scale it until it leads the `others` by about so many Elo."""
        reach = (_OCTAVES[1] - _OCTAVES[0]) / 4
        games = _BISECTION_GAMES // len(others) + 2
        found = Mutation(
            next(self._layers), int(self._generator.integers(2**31)), sum(_OCTAVES) / 2
        )
        pairs = np.array([(0, 1 + index) for index in range(len(others))])
        wanted = games * expit(leads / bradley_terry.ELO).sum()
        for _ in range(_BISECTIONS):
            points = self._from_openings.play([found, *others], pairs, games).points[0].sum()
            found = found._replace(octave=found.octave + (reach if points > wanted else -reach))
            reach = reach / 2
        return found

    def _errors(self, rungs: Sequence[Mutation]) -> Floats:
        """Return how much too strong each rung is, for the evenly spaced ladder nearest to them."""
        ratings = self._from_openings.ratings(rungs)
        places = np.arange(len(rungs))
        gap = np.clip(-ratings @ places / (places @ places), *_SLACK * self._gap)
        return ratings + gap * places

    def _shortfalls(self, rungs: Sequence[Mutation]) -> Floats:
        """Return how much too small each step down is from the empty board."""
        return np.maximum(
            _LEAST_STEP * self._gap + np.diff(self._from_empty_board.ratings(rungs)), 0
        )

    def _cost(self, rungs: Sequence[Mutation]) -> float:
        """Return what the search minimises: uneven gaps, and small steps from the empty board."""
        errors = self._errors(rungs)
        unevenness = np.sum(np.diff(errors) ** 2) + np.sum(errors**2) / 2
        shortfalls = self._shortfalls(rungs)
        return float(unevenness + np.sum(shortfalls * (shortfalls + self._gap)))


def _suspects(is_faulty: NDArray[np.bool_], errors: Floats) -> list[int]:
    """Return a few of the mutants beside the faulty steps: those with the largest errors."""
    beside = np.flatnonzero(is_faulty | np.append(is_faulty[1:], False)) + 1
    places = sorted(beside.tolist(), key=lambda place: -abs(errors[place]))
    return places[: max(1, len(errors) // 3)]
