"""Turns the agents named on a command line into agents."""

import inspect
import os
import pkgutil
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ibcore_cli import options, terminal

if TYPE_CHECKING:
    from ibcore.agents import Agent
    from ibcore.mnk import Game

HELP = (
    "An agent file; random, rollouts:N, mcts:N, solver:N or pretrained; or package.module:factory, "
    "followed by =GLOB for an agent from each of your checkpoints."
)
_BUILT_IN = re.compile(r"(random|pretrained)|(rollouts|mcts|solver)(?::(\d+))?")
_FACTORY = re.compile(r"([\w.]{2,}:[\w.]+)(?:=(.+))?")  # one letter would be a Windows drive


def files(specifications: Sequence[str]) -> list[Path]:
    """Return the files that some agents come from."""
    return [path for text in specifications for _, path in _sources(text) if path]


def load(
    specifications: Sequence[str],
    board: str | None,
    temperature: float | str | None,
    illegal_moves: str | None,
    planes: str | None = None,
) -> tuple["Game", dict[str, "Agent"]]:
    """Return the game, and the agents by name: a file's stem or, where two share one, its path."""
    from ibcore import agents

    stated = (agents.game_of(path) for path in files(specifications) if board is None)
    game = next(filter(None, stated), None) or options.parse_game(board or options.PAPER_GAME)
    pool = make(specifications, game, parse_policy(temperature, illegal_moves), planes)
    _say_assumed_board(specifications, game)
    return game, pool


def make(
    specifications: Sequence[str],
    game: "Game",
    policy: dict[str, Any],
    planes: str | None,
    known_as: Sequence[str] = (),
) -> dict[str, "Agent"]:
    """Return the agents by name, for a known game. A path that is `known_as` a name stays one."""
    from ibcore import agents

    pool: dict[str, Agent] = {}
    for name, (maker, path) in named_sources(specifications, known_as).items():
        if not maker:
            with warnings.catch_warnings(action="ignore"):  # the assumed board is said once
                made = agents.load(str(path), game)
        elif _BUILT_IN.fullmatch(maker):
            made = _built_in(maker, game)
        else:
            made = _from_factory(maker, path, game, planes)
        pool[name] = made.with_policy(**policy) if isinstance(made, agents.ScoringAgent) else made
    return pool


def named_sources(
    specifications: Sequence[str], known_as: Sequence[str] = ()
) -> dict[str, tuple[str, Path | None]]:
    """Return, by each agent's name, what makes it and its file."""
    sources = [source for text in specifications for source in _sources(text)]
    stems = Counter(path.stem if path else maker for maker, path in sources)
    named = {}
    for maker, path in sources:
        name = maker
        if path is not None:
            name = str(path) if stems[path.stem] > 1 or str(path) in known_as else path.stem
        if name in named:
            raise ValueError(f"{name} is given twice: name each agent once")
        named[name] = maker, path
    return named


def is_users(maker: str) -> bool:
    """Say whether an agent is made by the user's code."""
    return bool(maker) and not _BUILT_IN.fullmatch(maker)


def resolve(name: str) -> Any:
    """Return the user's object that is called `package.module:name`."""
    if "" not in sys.path:
        sys.path.insert(0, "")  # as `python -m` does, so that a module in this folder is found
    try:
        return pkgutil.resolve_name(name)
    except AttributeError as error:
        raise ValueError(f"{name} is not there: {error}") from None


def parse_policy(temperature: float | str | None, illegal_moves: str | None) -> dict[str, Any]:
    """Return the arguments of `with_policy` for the options that were given."""
    policy: dict[str, Any] = {"illegal_moves": illegal_moves} if illegal_moves else {}
    if temperature == "paper":
        policy["temperature"] = None
    elif temperature is not None:
        try:
            policy["temperature"] = float(temperature)
        except ValueError:
            raise ValueError(
                f'--temperature must be a number or paper, not "{temperature}"'
            ) from None
    return policy


def _say_assumed_board(specifications: Sequence[str], game: "Game") -> None:
    """Say which board was taken for the files that cannot show theirs."""
    from ibcore import agents

    if silent := [path for path in files(specifications) if agents.game_of(path) is None]:
        others = f" and {len(silent) - 1:,} more do" if len(silent) > 1 else " does"
        terminal.remark(
            f"{silent[0]}{others} not say which board to play, so {game} is assumed: "
            f"{game.columns} columns, {game.rows} rows and {game.k} in a row."
        )


def split(
    pool: dict[str, "Agent"], specifications: Sequence[str]
) -> tuple[dict[str, "Agent"], dict[str, "Agent"]]:
    """Return the agents that the first `specifications` of a pool made, and the others."""
    count = sum(1 for text in specifications for _ in _sources(text))
    items = list(pool.items())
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
    searchers: dict[str, Any] = {
        "rollouts": agents.RolloutAgent,
        "mcts": agents.MCTSAgent,
        "solver": agents.SolverAgent,
    }
    searcher = searchers[kind]
    return searcher(int(budget)) if budget else searcher()


def _from_factory(name: str, checkpoint: Path | None, game: "Game", planes: str | None) -> "Agent":
    """Call the user's factory, with `game` and `checkpoint` if it has parameters of those names."""
    from ibcore import agents

    factory = resolve(name)
    wanted = inspect.signature(factory).parameters
    offered = {"game": game} | ({"checkpoint": checkpoint} if checkpoint else {})
    made = factory(**{key: value for key, value in offered.items() if key in wanted})
    is_module = hasattr(made, "state_dict")
    if checkpoint and "checkpoint" not in wanted:
        if not is_module:
            raise ValueError(f"{name} must return a torch module, or take a parameter `checkpoint`")
        return agents.load(checkpoint, game, module=made, planes=planes)
    if isinstance(made, agents.Agent):
        return made
    kind = agents.ModuleAgent if is_module else agents.FunctionAgent
    return kind(made, game) if planes is None else kind(made, game, planes=planes)
