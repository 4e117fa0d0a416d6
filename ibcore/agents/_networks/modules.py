"""Copies, moves and pickles torch modules, also those that torch's own ways fail on."""

import copy
import io
from collections.abc import Mapping
from typing import Any

import cloudpickle
import torch
from torch.nn.utils import parametrize


def copied(module: Any, device: str | None = None) -> Any:
    """Return a copy of a module; on a device, in float32 and evaluation mode, if one is given."""
    # The older `weight_norm` keeps a tensor with a gradient's history, which cannot be copied.
    memo = {
        id(value): value.detach().clone()
        for part in module.modules()
        for value in vars(part).values()
        if isinstance(value, torch.Tensor) and not value.is_leaf
    }
    with torch.no_grad():  # or a traced module's weights would get such a history
        other = copy.deepcopy(module, memo)
    if device is None:
        return other
    for part in other.modules():  # which may remember its device, or keep a tensor unregistered
        for name, value in list(vars(part).items()):
            if isinstance(value, torch.Tensor):
                vars(part)[name] = value.to(device)
            elif isinstance(value, torch.device):
                vars(part)[name] = torch.device(device)
            elif isinstance(value, str) and name.lstrip("_") == "device":
                vars(part)[name] = device
    for weight in other.parameters():
        weight.requires_grad_(False)
    return other.to(device).float().eval()


def with_state(module: Any, state: Mapping[str, Any]) -> Any:
    """Return a copy of a module with these arrays as its state."""
    other = copied(module)
    try:
        other.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
    except RuntimeError as error:
        raise ValueError(
            f"the weights do not fit the module: {' '.join(str(error).split())}"
        ) from None
    return other


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, torch.jit.ScriptModule):
            return _load_script, (thing.save_to_buffer(),)
        if isinstance(thing, torch.nn.Module) and parametrize.is_parametrized(thing):
            return _blank, (type(thing),), vars(thing)
        return super().reducer_override(thing)


def _load_script(saved: bytes) -> Any:
    return torch.jit.load(io.BytesIO(saved))


def _blank(kind: type) -> Any:
    return object.__new__(kind)


def pickled(thing: object) -> bytes:
    """Pickle something that holds modules, even traced or parametrised ones."""
    file = io.BytesIO()
    _Pickler(file).dump(thing)
    return file.getvalue()
