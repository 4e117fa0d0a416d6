"""Checks of arguments. Each message names the argument, the cause and what would do."""

import importlib.util
import math
from collections.abc import Collection
from concurrent.futures import Executor
from numbers import Integral, Real
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

ArrayT = TypeVar("ArrayT", bound=np.ndarray)

_FEWEST_MEASUREMENTS = 12  # fewer samples are too few to tell measurements from labels
_LARGEST_SUMMABLE = 1e290  # a sum of larger weights could overflow


def integer(name: str, value: object, low: int = 0, high: float = math.inf) -> int:
    """Return `value` as an int from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not low <= int(value) <= high:
        raise ValueError(f"{name} must be {_span(low, high)}, not {int(value):,}")
    return int(value)


def real(name: str, value: object, low: float = 0, high: float = math.inf) -> float:
    """Return `value` as a finite float from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not (math.isfinite(value) and low <= float(value) <= high):
        raise ValueError(f"{name} must be finite and {_span(low, high)}, not {value}")
    return float(value)


def one_of(name: str, value: object, options: Collection[str]) -> str:
    """Return `value` if it is among `options`."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def numbers(name: str, values: object, most: float = math.inf) -> NDArray[np.float64]:
    """Return at most so many finite `values` as a float64 array, without a copy if they are one."""
    if (size := math.prod(getattr(values, "shape", ()))) > most:
        raise ValueError(f"{name} has {size:,} entries: the limit is {most:,}")
    array, _, _ = _with_range(name, values)
    return array


def weights(name: str, values: object) -> NDArray[np.float64]:
    """Return `values` as finite, non-negative numbers that are not all zero, and can be summed."""
    array, least, most = _with_range(name, values)
    if least < 0:
        raise ValueError(f"{name} holds a negative entry ({least:g}): give counts or shares")
    if most == 0:
        raise ValueError(f"{name} is empty or all zero: at least one entry must be positive")
    return array if most < _LARGEST_SUMMABLE else array / most


def floats(name: str, values: object) -> NDArray[np.float64]:
    """Return `values` as a float64 array, finite or not, and without any mask."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"it holds {array.dtype.name}")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be a regular array of real numbers: {error}") from None


def _with_range(name: str, values: object) -> tuple[NDArray[np.float64], float, float]:
    if isinstance(values, np.ndarray) and np.any(getattr(values, "mask", False)):
        raise ValueError(f"{name} has masked entries: fill them, as with .filled(0), or drop them")
    array = floats(name, values)
    least, most = (array.min(), array.max()) if array.size else (0.0, 0.0)
    if not (math.isfinite(least) and math.isfinite(most)):
        raise ValueError(f"{name} holds NaN or infinity: remove or replace those entries")
    return array, least, most


def discrete(name: str, distinct: NDArray[np.floating], samples: int) -> None:
    """Refuse samples that are measurements: fractional, and mostly among the `distinct` once."""
    is_varied = samples >= _FEWEST_MEASUREMENTS and 2 * len(distinct) > samples
    if is_varied and (distinct[np.isfinite(distinct)] % 1).any():
        raise ValueError(
            f"{name} has {len(distinct):,} different fractional values in {samples:,} samples, so "
            "counting them would invent information: use ib.learn, or put them in a few bins "
            "first, as pandas.qcut does"
        )


def frozen(array: ArrayT) -> ArrayT:
    """Make an array that we own read-only, so that results can share it."""
    array.flags.writeable = False
    return array


def extra(module: str, purpose: str, name: str | None = None) -> ModuleType:
    """Import an optional dependency, or say which extra brings it: by default its namesake."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        advice = f'in a clone of ibcore, run pip install ".[{name or module}]"'
        raise ModuleNotFoundError(f"{purpose} needs {error.name}: {advice}") from error


def device(value: Any, executor: Executor | None = None) -> str:
    """Return "cpu" or the name of a CUDA device, which must exist where the work is done."""
    name = str(value)
    if executor is not None and name != "cpu":
        return executor.submit(device, name).result()
    if name == "auto":
        # Counting cards asks the driver's manager; `is_available` would spoil any later fork.
        has_gpu = importlib.util.find_spec("torch") and extra("torch", "").cuda.device_count()
        return "cuda" if has_gpu else "cpu"
    if name == "cpu":
        return name
    kind, _, index = name.partition(":")
    if kind != "cuda" or not (name == kind or index.isdecimal()):
        raise ValueError(f'device must be "cpu", "cuda", "cuda:N" or "auto", not {value!r}')
    if int(index or 0) >= extra("torch", f'device="{name}"').cuda.device_count():
        raise ValueError(f'device is "{name}", but torch finds no such GPU: use device="cpu"')
    return name


def _span(low: float, high: float) -> str:
    return f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
