"""Finds the stored entrants that two agents are, whatever they are called now."""

import itertools
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from ibcore.agents import Agent, Identity, ScoringAgent
from ibcore.arena._playing.boards import BoardReferee
from ibcore.arena._store.entry import identities
from ibcore.arena._store.ledger import Ledger
from ibcore.arena._store.schema import Entrant
from ibcore.arena._store.spot_check import SpotCheck, blaming
from ibcore.mnk import ILLEGAL_MOVES


class Found(NamedTuple):
    """An agent, with the policy that it had as this entrant."""

    label: str
    entrant: Entrant
    agent: Agent
    likeness: int  # 2 if it has the name that was asked for, and 1 more if it has the policy


class Lookup:
    """Searches the entrants of one tournament, which are given by label."""

    def __init__(
        self,
        ledger: Ledger,
        referee: BoardReferee,
        tournament: int,
        entrants: Mapping[str, Entrant],
    ) -> None:
        self._identities = identities(ledger.database, tournament)
        self._spot_check = SpotCheck(ledger, referee, tournament)
        self._labels = {entrant: label for label, entrant in entrants.items()}

    def pairing(
        self,
        agents: Mapping[str, Agent],
        met: Collection[frozenset],
        policy: dict | None,
        where: str,
    ) -> list[Found]:
        """Return the two entrants. `met` has the labels of each two that played each other.

        An entrant's policy must have the parts in `policy` or, if that is None, be the agent's.
        """
        candidates = []
        for name, agent in agents.items():
            candidates.append(list(self._entrants_like(name, agent, policy)))
            if not candidates[-1]:
                parts = "these weights" if policy == {} else "these weights and this policy"
                raise ValueError(f"{name!r}, with {parts}, did not play in {where}")
        pairings = [
            (one, other)
            for one, other in itertools.product(*candidates)
            if frozenset([one.label, other.label]) in met
        ]
        if not pairings:
            raise ValueError(f"{' and '.join(map(repr, agents))} did not meet in {where}")
        best = max(pairings, key=_likeness)
        rivals = [pairing for pairing in pairings if _likeness(pairing) == _likeness(best)]
        if len(names := {_title(pairing) for pairing in rivals}) > 1:
            raise ValueError(
                f"in {where}, these weights played as {' and as '.join(sorted(names)[:2])}: "
                "name the agents as they are named there"
            )
        return list(best)

    def _entrants_like(self, name: str, agent: Agent, wanted: dict | None) -> Iterator[Found]:
        variants: dict[str, Agent] = {}  # by policy, so that each one's weights are hashed once
        for entrant, identity in self._identities:
            for policy in _policies(agent, identity, wanted):
                variant = variants.setdefault(repr(policy), _with_policy(agent, policy))
                with blaming(name):
                    fits = identity.fits(variant)
                if fits and self._spot_check.passes(entrant, variant, identity):
                    label = self._labels[entrant]
                    has_name = name in (label, entrant.name)
                    has_policy = variant.fingerprint == agent.fingerprint
                    yield Found(label, entrant, variant, 2 * has_name + has_policy)
                    break


def _policies(agent: Agent, identity: Identity, wanted: dict | None) -> list[dict]:
    """Return the policies to try: the entrant's or, as format version 1 kept none, likely ones."""
    if wanted is None or not isinstance(agent, ScoringAgent):
        return [{}]
    if identity.policy:
        return [identity.policy | wanted]
    return [
        {"temperature": temperature, "illegal_moves": rule} | wanted
        for temperature in dict.fromkeys([agent.temperature, None, 0])
        for rule in ILLEGAL_MOVES
    ]


def _with_policy(agent: Agent, policy: dict) -> Agent:
    return agent.with_policy(**policy) if isinstance(agent, ScoringAgent) else agent


def _likeness(pairing: tuple[Found, Found]) -> int:
    return sum(one.likeness for one in pairing)


def _title(pairing: tuple[Found, Found]) -> str:
    return " v ".join(one.entrant.name for one in pairing)
