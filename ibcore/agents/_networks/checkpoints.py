"""Reads the weights out of a torch checkpoint, as training loops save them. Nothing in it runs."""

from collections.abc import Iterable, Mapping
from typing import Any

from numpy.typing import NDArray

from ibcore._core import checks
from ibcore._core.files import FilePath

_USUAL_KEYS = "state_dict", "model_state_dict", "model"
_WRAPPERS = "module", "_orig_mod", "model"  # DataParallel, torch.compile, Lightning
_BOOKKEEPING = [
    "argparse.Namespace",
    "collections.defaultdict",
    "collections.deque",
    "datetime.datetime",
    "types.SimpleNamespace",
    "numpy.dtype",
    "numpy.ndarray",
    *(f"builtins.{name}" for name in ("dict", "float", "int", "list")),
    *(f"numpy.{core}.multiarray.scalar" for core in ("core", "_core")),
    *(f"numpy.{core}.multiarray._reconstruct" for core in ("core", "_core")),
    *(
        f"{module}.{name}Path"
        for module in ("pathlib", "pathlib._local")
        for name in ("Posix", "Windows")
    ),
]
"""What is saved beside the weights. Each is read as a `_Skipped`, and never as itself."""


class _Skipped:
    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def read_torch(path: FilePath) -> dict[str, NDArray]:
    """Return the arrays of a file's one state dict."""
    torch = checks.extra("torch", "Reading a .pth file")
    try:
        with torch.serialization.safe_globals([(_Skipped, name) for name in _BOOKKEEPING]):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # the unpickler raises almost anything on a damaged file
        raise ValueError(
            "the file is damaged, or holds more than tensors: "
            "save the agent with torch.save(module.state_dict(), path)"
        ) from None
    return as_arrays(_state_dict(content, torch.is_tensor))


def as_arrays(tensors: Mapping[str, Any]) -> dict[str, NDArray]:
    """Return tensors as arrays, with float32 for every floating type: NumPy has no bfloat16."""
    return {
        name: (tensor.float() if tensor.is_floating_point() else tensor).detach().numpy()
        for name, tensor in tensors.items()
    }


def renamed(weights: Mapping[str, NDArray], wanted: Iterable[str] = ()) -> dict[str, NDArray]:
    """Swap the prefix that wrappers gave all the names for that of the `wanted` names."""
    given = _common_wrappers(weights)
    own = _common_wrappers(wanted)
    return {own + name.removeprefix(given): array for name, array in weights.items()}


def _common_wrappers(names: Iterable[str]) -> str:
    shared = ""
    for parts in zip(*(str(name).split(".")[:-1] for name in names), strict=False):
        if len(set(parts)) > 1 or parts[0] not in _WRAPPERS:
            break
        shared += f"{parts[0]}."
    return shared


def _state_dict(content: Any, is_tensor: Any) -> Mapping[str, Any]:
    def is_state(part: Any) -> bool:
        return isinstance(part, Mapping) and bool(part) and all(map(is_tensor, part.values()))

    if is_state(content):
        return content
    parts = content.items() if isinstance(content, Mapping) else ()
    nested = {key: part for key, part in parts if is_state(part)}
    # Metrics can be a dict of tensors too, but have no matrix among them.
    layered = [key for key, part in nested.items() if any(one.ndim > 1 for one in part.values())]
    keys = [key for key in _USUAL_KEYS if key in nested][:1] or layered
    if len(keys) > 1:
        raise ValueError(
            f"it holds the state dicts {', '.join(map(repr, keys))}: save the one to play by itself"
        )
    if not keys:
        raise ValueError("it is not a state dict, which maps the names of layers to tensors")
    return nested[keys[0]]
