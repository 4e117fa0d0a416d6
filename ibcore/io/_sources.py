"""Turns a file of any format that we read into text, an array or a frame."""

import csv
import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ibcore._core import checks
from ibcore._core.files import FilePath

if TYPE_CHECKING:
    import pandas as pd

MAX_FILE_BYTES = 2**32
ARRAYS = ".npy", ".npz", ".mtx"
WORKBOOKS = ".xlsx", ".xlsm"
PARQUET = ".parquet", ".pq"

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_READABLE = "CSV, .csv.gz, .xlsx, Parquet, .npy, .npz or .mtx"
_OTHER_FORMATS = {
    "an old or binary Excel workbook": (".xls", ".xlsb"),
    "a spreadsheet of another program": (".ods", ".numbers"),
    "JSON": (".json", ".jsonl"),
    "a MATLAB file": (".mat",),
    "an R data file": (".rds", ".rda", ".rdata"),
    "an SPSS, Stata or SAS file": (".sav", ".dta", ".sas7bdat"),
    "HDF5": (".h5", ".hdf5", ".hdf"),
    "an Arrow file": (".feather", ".arrow"),
    "a pickle": (".pkl", ".pickle", ".pt", ".pth"),
    "an archive": (".zip", ".tar", ".7z", ".bz2", ".xz", ".zst"),
    "a document": (".pdf", ".doc", ".docx", ".rtf", ".html", ".htm", ".xml"),
    "a database": (".sqlite", ".db"),
}
_MINUS_SIGN = re.compile("\N{MINUS SIGN}(?=[0-9.,])".encode())


@contextmanager
def naming(path: FilePath) -> Iterator[Path]:
    """Refuse an oversized file, and put its name before whatever goes wrong in reading it."""
    try:
        _check_size(Path(path).stat().st_size)
        yield Path(path)
    except UnicodeDecodeError:
        raise ValueError(f"{path} must be saved as UTF-8 text") from None
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path} is damaged or of another type: {error}") from None
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {str(error).strip()}") from None


def format_of(path: FilePath) -> str:
    """Return a file's suffix in lower case, not counting .gz."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def read_text(path: Path) -> bytes:
    """Return a text file as UTF-8, with plain line endings, spaces and minus signs."""
    from charset_normalizer import from_bytes

    for name, suffixes in _OTHER_FORMATS.items():
        if format_of(path) in suffixes:
            raise ValueError(f"it is {name}, which ibcore does not read: save it as {_READABLE}")
    # To a judge of prose a table is noise, so every encoding that decodes it counts, in our order.
    matches = from_bytes(
        _read_bytes(path), threshold=np.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    found = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if found is None or b"\0" in (text := found.output()):
        raise ValueError(f"it is in a format that ibcore does not read: save it as {_READABLE}")
    text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return _MINUS_SIGN.sub(b"-", text.replace("\N{NO-BREAK SPACE}".encode(), b" "))


def read_sheet(path: Path, sheet: str | None) -> tuple[bytes, str]:
    """Return a workbook's sheet, or else its first, as text with tabs; and say which it is."""
    import pandas as pd

    with pd.ExcelFile(path, engine="openpyxl") as workbook:
        names = [str(name) for name in workbook.sheet_names]
        by_key = {str(place): name for place, name in enumerate(names, 1)}
        by_key |= {name.casefold(): name for name in names}
        listed = ", ".join(f'"{name}"' for name in names[:10])
        if (name := by_key.get((sheet or names[0]).casefold())) is None:
            raise ValueError(f'it has no sheet "{sheet}": its sheets are {listed}')
        cells = pd.read_excel(workbook, name, header=None, dtype=str, na_filter=False)
    text = cells.to_csv(sep="\t", header=False, index=False, lineterminator="\n").encode()
    others = f" of {listed} (--sheet chooses)" if len(names) > 1 else ""
    return _MINUS_SIGN.sub(b"-", text), f'This is the sheet "{name}"{others}.'


def read_parquet(path: Path) -> "tuple[pd.DataFrame, bool]":
    """Return a Parquet file's columns, and whether the first is an index that pandas stored."""
    import pandas as pd

    checks.extra("pyarrow", "Reading Parquet", "parquet")
    frame = pd.read_parquet(path).rename(columns=str)
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        return frame, False
    names = ["" if name is None else str(name) for name in frame.index.names]
    return frame.reset_index(names=names, allow_duplicates=True), True


def read_array(path: Path) -> Any:
    """Return the one array, dense or sparse, of a NumPy, SciPy or Matrix Market file."""
    if format_of(path) == ".mtx":
        import scipy.io

        with _open(path) as file:
            return scipy.io.mmread(file, spmatrix=False)
    with _open(path) as file:
        try:
            stored = np.load(file, allow_pickle=False)
        except ValueError:
            raise ValueError("it is not a whole array of numbers, as numpy.save writes") from None
        if isinstance(stored, np.ndarray):
            return stored
        if "format" in stored and "shape" in stored:
            import scipy.sparse

            return scipy.sparse.load_npz(path)
        if len(stored.files) != 1:
            raise ValueError(f"it holds the arrays {stored.files}: save the table alone")
        return stored[stored.files[0]]


def _read_bytes(path: Path) -> bytes:
    with _open(path) as file:
        return file.read()


def _open(path: Path) -> Any:
    if path.suffix.lower() != ".gz":
        return path.open("rb")
    with gzip.open(path) as file:
        _check_size(file.seek(MAX_FILE_BYTES + 1))
    return gzip.open(path)


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(f"the file is over the limit of {MAX_FILE_BYTES >> 30} GiB")
