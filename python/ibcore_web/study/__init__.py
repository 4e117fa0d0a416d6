"""Runs the studies of Sanneman et al. and of Dodge et al. in a browser.

Write a study file from `template`, read it with `Settings.read`, and `serve` it. Then `tables` has
the answers, and `analysis` their statistics. It needs the extra `[study]`.
"""

from ibcore_web.study.people import delete, find, participants
from ibcore_web.study.server import serve
from ibcore_web.study.settings import Settings, template
from ibcore_web.study.tables import analysis, tables

__all__ = ["Settings", "analysis", "delete", "find", "participants", "serve", "tables", "template"]
