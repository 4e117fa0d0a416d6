"""What all curves share: a solution for each beta, read as a table."""

import json
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ibcore._core.files import FilePath, atomic_write

if TYPE_CHECKING:
    import pandas as pd

Point = TypeVar("Point")


class Tradeoff(Sequence[Point]):
    """A sequence of solutions, one for each `beta`."""

    beta: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.beta)

    @abstractmethod
    def to_dict(self) -> dict[str, NDArray]:
        """Return the curve's arrays by name."""

    @abstractmethod
    def save(self, path: FilePath) -> None:
        """Write it to a versioned .npz file that holds no pickle, and that `ib.load` reads."""

    def to_frame(self) -> "pd.DataFrame":
        """Return `to_dict` as a table with a row for each beta."""
        import pandas as pd

        return pd.DataFrame(self.to_dict())

    def __repr__(self) -> str:
        table = self.to_frame().to_string(index=False, max_rows=12, float_format="{:.4g}".format)
        return f"<{type(self).__name__} of {len(self):,} betas>\n{table}"


def write_archive(path: FilePath, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """Write plain arrays and a JSON header, which names the `format` and its `version`."""
    with atomic_write(path) as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def read_archive(path: FilePath) -> tuple[dict[str, Any], dict[str, NDArray]]:
    """Return the header and the arrays."""
    with np.load(path, allow_pickle=False) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("header").tobytes()), arrays
