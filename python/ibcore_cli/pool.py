"""Turns the agents named on a command line into agents."""

import inspect
import os
import pkgutil
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ibcore_cli import options

if TYPE_CHECKING:
    from ibcore.agents import Agent
    from ibcore.mnk import Game

HELP = (
    "An agent file; random, rollouts:N, mcts:N or pretrained; or package.module:factory, "
    "followed by =GLOB for an agent from each of your checkpoints."
)
_BUILT_IN = re.compile(r"(random|pretrained)|(rollouts|mcts)(?::(\d+))?")
_FACTORY = re.compile(r"([\w.]{2,}:[\w.]+)(?:=(.+))?")  # one letter would be a Windows drive


def files(specifications: Sequence[str]) -> list[Path]:
    """Return the files that some agents come from."""
    return [path for text in specifications for _, path in _sources(text) if path]


def load(
    specifications: Sequence[str],
    board: str | None,
    temperature: float | None,
    illegal_moves: str | None,
) -> tuple["Game", dict[str, "Agent"]]:
    """Return the game, and the agents by name: a file's stem or, where two share one, its path."""
    from ibcore import agents

    sources = [source for text in specifications for source in _sources(text)]
    stated = (agents.game_of(path) for _, path in sources if path and board is None)
    game = next(filter(None, stated), None) or options.parse_game(board or options.PAPER_GAME)
    stems = Counter(path.stem if path else maker for maker, path in sources)
    policy: dict[str, Any] = {"temperature": temperature, "illegal_moves": illegal_moves}
    pool: dict[str, Agent] = {}
    for maker, path in sources:
        name = maker if path is None else path.stem if stems[path.stem] == 1 else str(path)
        if name in pool:
            raise ValueError(f"{name} is given twice: name each agent once")
        if not maker:
            made = agents.load(str(path), game)
        elif _BUILT_IN.fullmatch(maker):
            made = _built_in(maker, game)
        else:
            made = _from_factory(maker, path, game)
        pool[name] = made.with_policy(**policy) if isinstance(made, agents.ScoringAgent) else made
    return game, pool


def split(
    pool: dict[str, "Agent"], specifications: Sequence[str]
) -> tuple[dict[str, "Agent"], dict[str, "Agent"]]:
    """Return the agents that the first `specifications` of a pool made, and the others."""
    count, items = sum(1 for text in specifications for _ in _sources(text)), list(pool.items())
    return dict(items[:count]), dict(items[count:])


def relative(text: str, folder: Path) -> str:
    """Return what names the same agents from another folder."""
    maker, path = next(_sources(text))
    prefix = f"{maker}=" if maker else ""
    return text if path is None else prefix + os.path.relpath(text.removeprefix(prefix), folder)


def check_anchor(anchor: str | None, pool: dict[str, "Agent"]) -> None:
    """Before any game, refuse an `--anchor` that is not in the pool."""
    if anchor not in (None, *pool):
        raise ValueError(f"--anchor must be an agent's name, such as {next(iter(pool))}")


def _sources(text: str) -> Iterator[tuple[str, Path | None]]:
    """Yield what makes each agent, or "" for a file of ours, and its file."""
    factory = None if Path(text).is_file() else _FACTORY.fullmatch(text)
    if _BUILT_IN.fullmatch(text) or (factory and not factory[2]):
        yield text, None
        return
    maker, pattern = (factory[1], factory[2]) if factory else ("", text)
    # The shell does not expand a pattern after "=", or in quotes.
    path = Path(pattern).expanduser()
    within = str(path.relative_to(path.anchor))
    matches = [path] if path.is_file() else list(Path(path.anchor).glob(within))
    if not matches:
        raise ValueError(f"{pattern}: no such file, and no built-in agent")
    yield from ((maker, match) for match in sorted(matches))


def _built_in(text: str, game: "Game") -> "Agent":
    from ibcore import agents

    kind, _, budget = text.partition(":")
    if kind == "pretrained":
        return agents.pretrained(game)
    if kind == "random":
        return agents.RandomAgent()
    make = agents.RolloutAgent if kind == "rollouts" else agents.MCTSAgent
    return make(int(budget)) if budget else make()


def _from_factory(name: str, checkpoint: Path | None, game: "Game") -> "Agent":
    """Call the user's factory, with `game` and `checkpoint` if it has parameters of those names."""
    from ibcore import agents

    if "" not in sys.path:
        sys.path.insert(0, "")  # as `python -m` does, so that a module in this folder is found
    try:
        factory = pkgutil.resolve_name(name)
    except AttributeError as error:
        raise ValueError(f"{name} is not there: {error}") from None
    wanted = inspect.signature(factory).parameters
    offered = {"game": game} | ({"checkpoint": checkpoint} if checkpoint else {})
    made = factory(**{key: value for key, value in offered.items() if key in wanted})
    is_module = hasattr(made, "state_dict")
    if checkpoint and "checkpoint" not in wanted:
        if not is_module:
            raise ValueError(f"{name} must return a torch module, or take a parameter `checkpoint`")
        return agents.load(checkpoint, game, module=made)
    if isinstance(made, agents.Agent):
        return made
    return agents.ModuleAgent(made, game) if is_module else agents.FunctionAgent(made, game)
