"""The front end's files, joined into the one script and the one stylesheet that an output carries."""

import re
from functools import cache
from importlib.resources import files

# Each comes after those that it imports. They share one scope once joined, so top-level names must differ.
_TABS = ("findings", "training", "parameters", "graph", "flow", "terms")
_MODULES = ("dom", "scales", "tree", "camera", "scene", *_TABS, "report")
_STYLES = ("report", *_TABS)
_NOT_NEEDED_WHEN_JOINED = re.compile(r"^(import .*|\s*//.*|\s*/\*.*\*/)$|^export (?!default)", re.MULTILINE)


def read(folder: str, name: str) -> str:
    return files("gradwidget.views").joinpath(folder, name).read_text(encoding="utf-8")


@cache
def script(entry: str) -> str:
    return _join([f"{name}.js" for name in (*_MODULES, entry)])


@cache
def stylesheet() -> str:
    return _join([f"{name}.css" for name in _STYLES])


def _join(names: list[str]) -> str:
    text = _NOT_NEEDED_WHEN_JOINED.sub("", "\n".join(read("static", name) for name in names))
    return "\n".join(filter(None, map(str.strip, text.splitlines())))
