"""Both papers' studies in a browser. It needs the extra `[study]`."""

from ibcore_web.study.people import delete, find, participants
from ibcore_web.study.server import serve
from ibcore_web.study.settings import Settings, template
from ibcore_web.study.tables import analysis, tables

__all__ = ["Settings", "analysis", "delete", "find", "participants", "serve", "tables", "template"]
