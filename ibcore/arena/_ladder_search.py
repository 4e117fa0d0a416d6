"""Searches for noise scales that space mutants evenly in strength.

Strength is a jagged function of scale, since near-greedy agents repeat a few games, and it is not
transitive. So after a rough bisection, candidates are judged in the ladder itself:
by how even the ratings of its round robin would be with each of them in it.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ibcore import agents
from ibcore._core import seeds
from ibcore._core.runner import Runner
from ibcore.arena import _bradley_terry
from ibcore.arena._engine import play_pairs

_OCTAVES = (-5.0, 6.0)  # the range of log2 of the noise, relative to the layer's spread
_BISECTIONS, _BISECTION_GAMES = 6, 240
_GAMES = 400  # a pair, for candidates
_SLACK = np.array([0.95, 1.15])  # how far the common gap may drift from the one asked for
_ELO_AN_OCTAVE = 400  # roughly
_PATIENCE = 3  # rounds without gain, after which a rung tries another direction


class Mutation(NamedTuple):
    """A direction of noise, and how far to go in it. The base has no layer."""

    layer: str = ""
    seed: int = 0
    octave: float = 0


class LadderSearch:
    """Holds the `rungs` so far, the base first, and every pairing that has been played."""

    def __init__(
        self,
        base: agents.WeightedAgent,
        count: int,
        gap: float,
        layers: Sequence[str],
        seed: int,
        device: str,
        runner: Runner,
    ) -> None:
        self._base = base
        self._gap = gap
        self._seed = seed
        self._device = device
        self._runner = runner
        self._generator = seeds.generator(seed, "ladder")
        self._layers = itertools.cycle(self._generator.permutation(list(layers)).tolist())
        self._agents = {Mutation(): base}
        self._scores: dict[tuple[Mutation, Mutation], tuple[float, int]] = {}  # points and games
        self._stuck = [0] * count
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
        """Try to mend rungs that are out of place. Return False if all gaps are near enough."""
        self._play_missing(list(itertools.combinations(self.rungs, 2)))
        self.rungs[1:] = [
            self.rungs[1 + place] for place in np.argsort(-self._ratings(self.rungs)[1:])
        ]
        errors = self._errors(self.rungs)
        misfits = np.abs(np.diff(errors)) > tolerance * self._gap
        if not misfits.any():
            return False
        beside_misfit = np.flatnonzero(misfits | np.append(misfits[1:], False)) + 1
        places = sorted(beside_misfit.tolist(), key=lambda place: -abs(errors[place]))
        for place in places[: max(1, len(errors) // 3)]:
            rungs = self.rungs.copy()
            rungs[place] = self._propose(place, self._errors(rungs)[place])
            self._play_missing(list(itertools.combinations(rungs, 2)))
            self._stuck[place] += 1
            if self._unevenness(rungs) < self._unevenness(self.rungs):
                self.rungs, self._stuck[place] = rungs, 0
        self._agents = {mutation: self._agents[mutation] for mutation in (Mutation(), *self.rungs)}
        return True

    def record(
        self, rungs: Sequence[Mutation], points: NDArray[np.float64], pairs: NDArray[np.intp]
    ) -> None:
        """Add the points of some games to what is known."""
        for i, j in itertools.chain(pairs.tolist(), pairs[:, ::-1].tolist()):
            scored, played = self._scores.get((rungs[i], rungs[j]), (0, 0))
            self._scores[rungs[i], rungs[j]] = (
                scored + points[i, j],
                played + points[i, j] + points[j, i],
            )

    def _propose(self, place: int, error: float) -> Mutation:
        """Step the scale towards where the error would vanish or, if stuck, try a new direction."""
        if self._stuck[place] % _PATIENCE == _PATIENCE - 1:
            ratings = self._ratings(self.rungs)
            leads = np.delete(ratings[place] - error - ratings, place)
            return self._bisect(self.rungs[:place] + self.rungs[place + 1 :], leads)
        step = np.clip(error / _ELO_AN_OCTAVE, -1, 1) * self._generator.uniform(0.5, 1.5)
        rung = self.rungs[place]
        return rung._replace(octave=float(np.clip(rung.octave + step, *_OCTAVES)))

    def _bisect(self, others: Sequence[Mutation], leads: NDArray) -> Mutation:
        """Take a new direction, and scale it until it leads the `others` by about so many Elo."""
        reach, games = (_OCTAVES[1] - _OCTAVES[0]) / 4, _BISECTION_GAMES // len(others) + 2
        found = Mutation(
            next(self._layers), int(self._generator.integers(2**31)), sum(_OCTAVES) / 2
        )
        pairs = np.array([(0, 1 + index) for index in range(len(others))])
        wanted = games * expit(leads / _bradley_terry.ELO).sum()
        for _ in range(_BISECTIONS):
            is_too_strong = self._play([found, *others], pairs, games)[0].sum() > wanted
            found = found._replace(octave=found.octave + (reach if is_too_strong else -reach))
            reach = reach / 2
        return found

    def _play(
        self, rungs: Sequence[Mutation], pairs: NDArray[np.intp], games: int
    ) -> NDArray[np.float64]:
        pool = {repr(tuple(mutation)): self.agent(mutation) for mutation in rungs}
        return play_pairs(
            self._base.game, pool, pairs, games, self._seed, self._device, self._runner
        ).points

    def _play_missing(self, wanted: list[tuple[Mutation, Mutation]]) -> None:
        if wanted := [
            pair
            for pair in dict.fromkeys(wanted)
            if pair not in self._scores and pair[0] != pair[1]
        ]:
            rungs = list(dict.fromkeys(itertools.chain(*wanted)))
            pairs = np.array([[rungs.index(one) for one in pair] for pair in wanted])
            self.record(rungs, self._play(rungs, pairs, _GAMES), pairs)

    def _ratings(self, rungs: Sequence[Mutation]) -> NDArray[np.float64]:
        """Weigh every pair alike, as a round robin does, however many games each has had."""
        known = np.array([[self._scores.get((a, b), (1, 2)) for b in rungs] for a in rungs])
        pairs = _bradley_terry.pairs_of(_GAMES * known[..., 0] / known[..., 1])
        return _bradley_terry.ELO * _bradley_terry.Fit(pairs).parameters[:-1]

    def _errors(self, rungs: Sequence[Mutation]) -> NDArray[np.float64]:
        """Return how much too strong each rung is, for the evenly spaced ladder nearest to them."""
        ratings, places = self._ratings(rungs), np.arange(len(rungs))
        gap = np.clip(-ratings @ places / (places @ places), *_SLACK * self._gap)
        return ratings + gap * places

    def _unevenness(self, rungs: Sequence[Mutation]) -> float:
        errors = self._errors(rungs)
        return float(np.sum(np.diff(errors) ** 2) + np.sum(errors**2) / 2)
