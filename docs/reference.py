"""Writes the API reference of the modules that are named on the command line."""

import sys
from pathlib import Path

import pdoc

from ibcore import ib

# pdoc does not see the names that are imported on demand.
ib.__all__ = [*ib.__all__, "SequentialIB"]
vars(ib).update({name: getattr(ib, name) for name in ib.__all__})

pdoc.render.configure(docformat="google", show_source=False)
pdoc.pdoc(*sys.argv[1:], output_directory=Path("build/reference"))
