"""Reads any saved curve."""

import zipfile
from typing import Any

from ibcore._core.files import FilePath
from ibcore.ib._curves import files
from ibcore.ib._curves.curve import Curve
from ibcore.ib._curves.tradeoff import read_archive
from ibcore.ib._learning.curve import LearnedCurve
from ibcore.ib._tradeoffs.gaussian import GaussianCurve
from ibcore.ib._tradeoffs.rate_distortion import DistortionCurve

_KINDS: list[Any] = [LearnedCurve, GaussianCurve, DistortionCurve]


def load(path: FilePath) -> Curve | LearnedCurve | GaussianCurve | DistortionCurve:
    """Read a curve of any kind that its `save` wrote.

    Args:
        path: The .npz file.

    Returns:
        The curve, with its solutions.

    Example:
        >>> from ibcore import ib
        >>> ib.sweep([[9, 1], [1, 9]], betas=[2, 5]).save("curve.npz")
        >>> ib.load("curve.npz").beta
        array([2., 5.])
    """
    try:
        header, arrays = read_archive(path)
        if header["format"] != files.FORMAT:
            kind = {one._FORMAT: one for one in _KINDS}[header["format"]]
            if header["version"] <= kind._VERSION:
                return kind._read(header, arrays)
    except (ValueError, TypeError, LookupError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is not a whole curve file, as `save` writes") from error
    if header["format"] == files.FORMAT:
        return Curve.load(path)
    raise ValueError(f"{path} has format version {header['version']}: upgrade ibcore to read it")
