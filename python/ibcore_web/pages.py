"""Self-contained pages: one HTML file with its data, style and scripts, that needs no network."""

import base64
import math
import os
from abc import ABC, abstractmethod
from importlib import resources
from typing import Any

import jinja2
import numpy as np

from ibcore import io

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("ibcore_web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_SHARED_MODULES = "dom", "board", "blunders", "charts", "groups", "maps"


class Page(ABC):
    """A page that can be saved, and shows itself in a notebook."""

    @abstractmethod
    def html(self) -> str:
        """Return the page."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page as one HTML file.

        Args:
            path: The file to write. One that is already there is replaced.
        """
        with io.atomic_write(path) as file:
            file.write(self.html().encode())

    def _repr_html_(self) -> str:
        return TEMPLATES.get_template("frame.html").render(page=self.html())


def render(*, title: str, source: str, module: str, data: dict[str, Any]) -> str:
    """Return a page that calls `start(main, data)` of a module in static/."""
    imports = {f"ibcore/{name}.js": _inlined(name) for name in (*_SHARED_MODULES, module)}
    return TEMPLATES.get_template("page.html").render(
        title=title,
        source=source,
        module=module,
        data=data,
        style=_static("viewer.css"),
        modules={"imports": imports},
    )


def rounded(values: np.ndarray) -> list[float | None]:
    """Return numbers as short JSON, with None for NaN."""
    return [None if math.isnan(value) else float(f"{value:.6g}") for value in values.tolist()]


def _static(name: str) -> str:
    return (resources.files("ibcore_web") / "static" / name).read_text("utf-8")


def _inlined(module: str) -> str:
    """Return a module as a data URL. Those have no folder, so it imports through the import map."""
    source = _static(f"{module}.js").replace('from "./', 'from "ibcore/')
    return f"data:text/javascript;base64,{base64.b64encode(source.encode()).decode()}"
