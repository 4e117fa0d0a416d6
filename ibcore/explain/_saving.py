"""Explanations on disk: one JSON object, with its format, version and kind."""

import json
from pathlib import Path
from typing import Any

from ibcore._core.files import FilePath, atomic_write

FORMAT = "ibcore explanation"
VERSION = 1


def write(path: FilePath, kind: str, fields: dict[str, Any]) -> None:
    """Write an explanation whose fields may be arrays."""
    record = {"format": FORMAT, "version": VERSION, "kind": kind} | fields
    with atomic_write(path) as file:
        file.write(json.dumps(record, default=lambda array: array.tolist()).encode())


def read(path: FilePath) -> tuple[str, dict[str, Any]]:
    """Return a file's kind and fields."""
    try:
        record = dict(json.loads(Path(path).read_bytes()))
        is_newer = record.pop("version") > VERSION
        if record.pop("format") != FORMAT:
            raise ValueError("it has another format")
        kind = record.pop("kind")
    except (ValueError, TypeError, KeyError) as error:
        raise ValueError(f"{path} is not an explanation, as `save` writes") from error
    if is_newer:
        raise ValueError(f"{path} has a later format version: upgrade ibcore to read it")
    return kind, record
