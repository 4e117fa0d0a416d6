"""Reads agents from files."""

from collections.abc import Mapping
from pathlib import Path

from ibcore._core import checks
from ibcore._core.files import FilePath
from ibcore.agents._network import NetworkAgent
from ibcore.mnk import ILLEGAL_MOVES, Game, require_game


def load(path: FilePath, game: Game, *, illegal_moves: str = "exclude") -> NetworkAgent:
    """Load a torch state dict of the paper's CNN, such as its published `.pth` files.

    Only tensors are read: no code in the file runs. Table 1 of the paper needs
    `illegal_moves="forfeit"`, the rule of its authors' program.
    """
    require_game(game)
    checks.one_of("illegal_moves", illegal_moves, ILLEGAL_MOVES)
    torch = checks.extra("torch", "Reading a .pth file")
    with Path(path).open("rb") as file:
        try:
            state = torch.load(file, map_location="cpu", weights_only=True)
        except Exception as error:  # the unpickler raises almost anything on a damaged file
            raise ValueError(
                f"{path} is damaged, or holds more than tensors: "
                "save the agent with torch.save(module.state_dict(), path)"
            ) from error
    if not isinstance(state, Mapping) or not all(map(torch.is_tensor, state.values())):
        raise ValueError(f"{path} is not a state dict: it must map layer names to tensors")
    weights = {name: tensor.detach().float().numpy() for name, tensor in state.items()}
    try:
        return NetworkAgent(game, weights, illegal_moves=illegal_moves)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
