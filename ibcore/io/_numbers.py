"""Reads numbers with the decimal and thousands marks of their file."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ibcore.io._cells import is_gap, is_number

if TYPE_CHECKING:
    import pandas as pd

_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_OTHER_MARK = {".": ",", ",": "."}


class Marks(NamedTuple):
    """How a file writes numbers. If that is `in_doubt`, no number with a mark can be read."""

    decimal: str = "."
    thousands: str | None = None
    in_doubt: bool = False

    @classmethod
    def of(cls, cells: Iterable[str], separator: str) -> Self:
        """Work the marks out from some of a file's cells."""
        marked = [cell for cell in cells if ("." in cell or "," in cell) and is_number(cell)]
        decimals = set()
        for cell in marked:
            *earlier, last = re.findall("[.,]", cell)
            if earlier:  # 1,234.5 or 1,234,567
                decimals.add(_OTHER_MARK[last] if last in earlier else last)
            elif not _MAYBE_THOUSANDS.fullmatch(cell):
                decimals.add(last)
        if len(decimals) != 1:
            return cls(in_doubt=any("," in cell or separator == ";" for cell in marked))
        decimal = decimals.pop()
        has_thousands = any(_OTHER_MARK[decimal] in cell for cell in marked)
        return cls(decimal, _OTHER_MARK[decimal] if has_thousands else None)

    def parse(self, column: "pd.Series") -> "pd.Series":
        """Return a column as numbers, with NaN for each cell that is not one."""
        import pandas as pd

        if column.dtype.kind in "biuf":
            return column
        codes, texts = column.astype("string").factorize()
        numbers = np.full(len(texts) + 1, np.nan)  # the last is for empty cells
        # Most texts are words, which are ruled out without a call for each.
        hopeful = np.flatnonzero(texts.str.match(r"[-+]?([\d.,]|inf)", case=False))
        numbers[hopeful] = [self._value(text) for text in texts[hopeful]]
        return pd.Series(numbers[codes], column.index, name=column.name)

    def numbers(
        self, cells: "pd.DataFrame", may_lack: NDArray[np.bool_] | None = None
    ) -> NDArray[np.float64]:
        """Return cells as numbers, or name the first that is not one.

        In the rows that `may_lack` a number, a gap becomes NaN.
        """
        values = cells.copy(deep=False)
        for place, dtype in enumerate(cells.dtypes):
            if dtype.kind not in "biuf":
                values.isetitem(place, self.parse(cells.iloc[:, place]))
        array = values.to_numpy(np.float64, na_value=np.nan)
        for row, place in np.argwhere(np.isnan(array)):
            cell = cells.iloc[[row], place].astype("string").fillna("").iloc[0]
            if may_lack is None or not (may_lack[row] and is_gap(cell)):
                where = f"row {cells.index[row]}, column {cells.columns[place]}"
                raise ValueError(f"{where} {self._fault(cell)}")
        return array

    def _value(self, cell: str) -> float:
        if self.in_doubt:
            foreign = ".,"
        elif self.thousands:
            foreign = ""
        else:
            foreign = _OTHER_MARK[self.decimal]
        if not is_number(cell) or any(mark in cell for mark in foreign):
            return np.nan
        plain = cell.replace(_OTHER_MARK[self.decimal], "").replace(self.decimal, ".")
        return float(plain) if plain.count(".") <= 1 else np.nan

    def _fault(self, cell: str) -> str:
        if not cell:
            return "is empty or NA: fill it in, or remove the row"
        if is_number(cell):
            return (
                f'holds "{cell}", whose mark could be a decimal or a thousands separator: save the '
                "file with commas between cells, decimal points and no thousands separators"
            )
        return f'holds "{cell}": it must be a number'
