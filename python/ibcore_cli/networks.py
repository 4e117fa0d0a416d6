"""What the commands do and say about the networks among their agents."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from ibcore_cli import terminal

if TYPE_CHECKING:
    from ibcore.agents import Agent


def with_search(
    pool: dict[str, "Agent"], simulations: int | None, policy: dict[str, Any]
) -> dict[str, "Agent"]:
    """Return the pool with `--search` applied, and say what will be slow or go unused."""
    from ibcore import agents

    _say_what_is_not_compiled(pool)
    networks = {name: one for name, one in pool.items() if isinstance(one, agents.ScoringAgent)}
    if simulations is None:
        unused = [
            name
            for name, one in networks.items()
            if one.has_value and not getattr(one, "has_outcomes", True)
        ]
        if unused:
            terminal.remark(
                f"The value head of {_some(unused)} goes unused, so only the policy is tested: "
                "add --search N to play with both."
            )
        return pool
    if not any(one.has_value for one in networks.values()):
        raise ValueError("--search needs a network that gives a value or outcomes, and none does")
    if plain := [name for name, one in networks.items() if not one.has_value]:
        terminal.remark(
            f"There is no value head in {_some(plain)}, which will play without search."
        )
    temperature = policy.get("temperature") or 0
    return pool | {
        name: agents.SearchAgent(one, simulations=simulations, temperature=temperature)
        for name, one in networks.items()
        if one.has_value
    }


def _say_what_is_not_compiled(pool: dict[str, "Agent"]) -> None:
    names = defaultdict(list)
    for name, agent in pool.items():
        if fault := getattr(getattr(agent, "network", agent), "why_not_compiled", None):
            names[fault].append(name)
    for fault, some in names.items():
        terminal.remark(f"Torch will run {_some(some)}, more slowly, because of {fault}.")


def _some(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1:,} more"
