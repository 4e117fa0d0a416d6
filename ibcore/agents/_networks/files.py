"""Reads agents from files. Only arrays are read: no code in a file runs."""

import json
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import safetensors
from numpy.typing import NDArray

from ibcore._core import checks, notices
from ibcore._core.files import FilePath
from ibcore.agents._networks import checkpoints
from ibcore.agents._networks.module import ModuleAgent
from ibcore.agents._networks.network import NetworkAgent
from ibcore.agents._networks.planes import USUAL
from ibcore.agents._networks.weighted import VERSION
from ibcore.mnk import Game, require_game

OPTIMISER = "optimiser/"  # starts the names of the arrays that only a checkpoint has
_PUBLISHED_GAME = Game(9, 4, 4)  # that of the agents of Dodge et al.


def load(
    path: FilePath,
    game: Game | None = None,
    *,
    module: Any = None,
    planes: Sequence[str] | None = None,
    temperature: float | None = None,
    illegal_moves: str | None = None,
) -> Any:
    """Load an agent that ibcore saved, or a torch state dict. No code in the file runs.

    Args:
        path: A .safetensors or .pth file.
        game: The game that it plays. A bare state dict needs it.
        module: The torch module that the weights belong to. Without it, a state dict is taken to be
            the CNN of Dodge et al. (2022), as in their published files.
        planes: The names of the module's input planes, as for `ModuleAgent`.
        temperature: See `ScoringAgent`. Like `planes` and `illegal_moves`, it defaults to what was
            saved, or else to the usual setting.
        illegal_moves: "exclude" or "forfeit". Table 1 of Dodge et al. needs "forfeit", which is
            the rule of their program.

    Returns:
        A `NetworkAgent`, or with `module` a `ModuleAgent`.

    Example:
        >>> from ibcore import agents, mnk
        >>> agent = agents.untrained(mnk.Game(3, 3, 3))
        >>> agent.save("agent.safetensors")
        >>> agents.load("agent.safetensors").fingerprint == agent.fingerprint
        True
    """
    if game is not None:
        require_game(game)
    try:
        arrays, header = read(path)
        own_game = _game_in(header) or game
        if own_game is None:
            raise ValueError("a bare state dict does not say its game: give it")
        if game not in (None, own_game):
            raise ValueError(f"this agent plays {own_game}, not {game}")
        weights = {name: array for name, array in arrays.items() if not name.startswith(OPTIMISER)}
        policy: dict[str, Any] = {
            "temperature": header.get("temperature") if temperature is None else temperature,
            "illegal_moves": illegal_moves or header.get("illegal_moves", "exclude"),
        }
        if module is None:
            agent: Any = NetworkAgent(own_game, checkpoints.renamed(weights), **policy)
            if "game" not in header:
                _say_if_unusual(path, agent)
        else:
            from ibcore.agents._networks.modules import with_state

            weights = checkpoints.renamed(weights, module.state_dict())
            planes = planes or header.get("planes", USUAL)
            agent = ModuleAgent(with_state(module, weights), own_game, planes=planes, **policy)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return agent._with_history(header.get("recipe"), header.get("lineage", ()))


def _say_if_unusual(path: FilePath, agent: NetworkAgent) -> None:
    """The published files fit other boards as well as their own, and then play nearly at random."""
    game = agent.game
    is_lookalike = game.squares == _PUBLISHED_GAME.squares and game != _PUBLISHED_GAME
    if agent.architecture == "paper" and is_lookalike:
        notices.warn(
            f"{path} does not say its board, so {game} is assumed: {game.columns} columns, "
            f"{game.rows} rows and {game.k} in a row. "
            f"The agents of Dodge et al. play {_PUBLISHED_GAME}."
        )


def game_of(path: FilePath) -> Game | None:
    """Say which game an agent's file is for.

    Args:
        path: A file that `load` can read.

    Returns:
        The game, or None for a bare state dict, which does not say.

    Example:
        >>> from ibcore import agents, mnk
        >>> agents.untrained(mnk.Game(4, 3, 3)).save("agent.safetensors")
        >>> agents.game_of("agent.safetensors")
        Game(columns=4, rows=3, k=3, gravity=False)
    """
    try:
        if not _is_safetensors(path):
            return None
        _, header = read(path)
        return _game_in(header)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _game_in(header: dict[str, Any]) -> Game | None:
    """Format version 1 has no gravity."""
    return Game(*header["game"], gravity=header.get("gravity", False)) if "game" in header else None


def pretrained(game: Game) -> NetworkAgent:
    """Load the trained agent that comes with ibcore.

    Args:
        game: It must be `Game(9, 4, 4)`. For any other game, use `train`.

    Returns:
        A residual network, whose `recipe` says how it was trained.

    Example:
        >>> from ibcore import agents, mnk
        >>> game = mnk.Game(9, 4, 4)
        >>> squares = agents.pretrained(game).choose(game.position("A1 A4 B1 B4 C1"), streams=[0])
        >>> game.square_name(squares[0])  # it blocks the top row
        'D1'
    """
    sizes = str(require_game(game)).replace(",", "-")
    file = resources.files("ibcore.agents") / f"pretrained-{sizes}.safetensors"
    if not file.is_file():
        raise ValueError(
            f"only 9,4,4 has a pretrained agent: make one for {game} with agents.train"
        )
    with resources.as_file(file) as path:
        return load(path)


def read(path: FilePath) -> tuple[dict[str, NDArray], dict[str, Any]]:
    """Return a file's arrays, and its header if ibcore wrote it."""
    if not _is_safetensors(path):
        return checkpoints.read_torch(path), {}
    try:
        with safetensors.safe_open(path, "numpy") as stored:
            header = json.loads((stored.metadata() or {}).get("ibcore", "{}"))
            names = stored.keys()
            if any(stored.get_slice(name).get_dtype() == "BF16" for name in names):
                checks.extra("torch", "Reading bfloat16")
                from safetensors.torch import load_file

                arrays = checkpoints.as_arrays(load_file(path))
            else:
                arrays = {name: stored.get_tensor(name) for name in names}
    except safetensors.SafetensorError as error:
        raise ValueError(f"the file is damaged or cut short ({error})") from None
    if header.get("version", VERSION) > VERSION:
        raise ValueError(f"it has format version {header['version']}: upgrade ibcore to read it")
    return arrays, header


def _is_safetensors(path: FilePath) -> bool:
    """Such a file begins with eight bytes of length, and then a JSON object."""
    with Path(path).open("rb") as file:
        return file.read(9)[8:] == b"{" or Path(path).suffix == ".safetensors"
