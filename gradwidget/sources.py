"""Reads the source of the files and cells that a trace points into."""

import dataclasses
import itertools
import linecache
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

from gradwidget.data.gaps import Gap
from gradwidget.data.patch import lines_of
from gradwidget.data.trace import Source, Trace

MOST_CELLS = 200
_NOT_A_LINE_END = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")  # for Python's compiler; `str.splitlines` differs
_timed_cells = itertools.count(1)
_verified: dict[str, tuple[str, ...]] = {}  # of each file, the lines that last matched its running code
RunningFile = tuple[str, list[CodeType]]  # its text when it was first met, and its functions that ran


class _Input(NamedTuple):
    """A cell in IPython's history."""

    number: int
    typed: str
    compiled: str


def read(files: Iterable[str]) -> dict[str, Source]:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    inputs = _inputs(shell)
    numbers: dict[str, int] = getattr(getattr(shell, "compile", None), "_filename_map", {})  # IPython 8 and later
    in_memory = _in_memory()
    # Earlier cells may hold the line that made a tensor, though none of their code ran in this one.
    recent = {each.compiled for each in inputs[-MOST_CELLS:]}
    odd = [
        text for each in inputs[::-1] for text in (each.compiled, each.typed.rstrip()) if _NOT_A_LINE_END.search(text)
    ]
    texts = {name: _rejoined("".join(lines).rstrip(), odd) for name, lines in in_memory.items()}
    earlier = [name for name, text in texts.items() if text in recent]

    sources = {}
    for file in dict.fromkeys((*earlier, *files)):
        if file not in in_memory:
            linecache.checkcache(file)  # a module may have been edited and reloaded
        text = texts[file] if file in texts else "".join(linecache.getlines(file)).rstrip()
        lines, number = lines_of(text), numbers.get(file)
        typed = _as_typed(text, number, inputs) if file in in_memory else None
        sources[file] = typed or Source(_short_path(file) if number is None else f"Cell In[{number}]", lines, lines)
    return sources


def cells() -> dict[str, str]:
    """The text of each recent cell, by its label."""
    return {source.label: "\n".join(source.shown) for source in read(()).values()}


def as_they_ran(trace: Trace, running: Mapping[str, RunningFile]) -> Trace:
    """A file may have been edited since Python compiled it. Then its earlier text is quoted, or else none."""
    sources, gaps = dict(trace.sources), list(trace.gaps)
    for file, (first_seen, codes) in running.items():
        if (source := sources.get(file)) is None or not os.path.isfile(file):
            continue
        texts = (source.lines, lines_of(first_seen.rstrip()), _verified.get(file, ()))
        lines = _verified[file] = next((each for each in texts if _compiles_to(each, codes)), ())
        if lines != source.lines:
            sources[file] = Source(source.label, lines, lines)
            effect = "its lines are quoted as they were then" if lines else "its lines cannot be quoted"
            edited = f"{source.label} was edited after Python had loaded it. The old code ran, and {effect}."
            gaps.append(Gap("partial", edited))
    failure = trace.failure and trace.failure._replace(message=without_own_folders(trace.failure.message))
    gaps = [each._replace(text=without_own_folders(each.text)) for each in gaps]
    return dataclasses.replace(trace, sources=sources, gaps=tuple(gaps), failure=failure)


def _compiles_to(lines: tuple[str, ...], codes: list[CodeType]) -> bool:
    return _fingerprints(lines).issuperset(map(_fingerprint, codes))


@lru_cache(64)
def _fingerprints(lines: tuple[str, ...]) -> frozenset[object]:
    try:
        with warnings.catch_warnings(action="ignore"):
            codes = [compile("\n".join((*lines, "")), "", "exec", dont_inherit=True)]
    except (SyntaxError, ValueError):
        return frozenset()
    for code in codes:  # grows as it goes
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    return frozenset(map(_fingerprint, codes))


def _fingerprint(code: CodeType) -> object:
    constants = [repr(each) for each in code.co_consts if not isinstance(each, CodeType | frozenset)]
    return hash((code.co_qualname, code.co_code, code.co_names, code.co_varnames, *constants, *code.co_positions()))


def name_timed_cell(shell: Any) -> Callable[[], None]:
    """`%%time` compiles every body under one name with no source. Give the next its own, until the result is called."""
    compiler, plain = shell.compile, type(shell.compile)
    name = f"<timed exec {next(_timed_cells)}>"

    def compile_named(self: Any, tree: Any, file: str, *args: Any, **kwargs: Any) -> Any:
        # The magic's own argument, which the one-line `%time` does not have.
        if file.startswith("<timed") and (body := sys._getframe(1).f_locals.get("cell")):
            source, file = shell.transform_cell(body), name
            linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        return plain.__call__(self, tree, file, *args, **kwargs)

    compiler.__class__ = type(plain.__name__, (plain,), {"__call__": compile_named})
    return lambda: setattr(compiler, "__class__", plain)


def _in_memory() -> dict[str, list[str]]:
    """The code that has no file behind it, and so no time of last change. IPython 7 lists its cells apart."""
    entries = {name: entry for name, entry in linecache.cache.copy().items() if len(entry) == 4 and not entry[1]}
    return {name: entry[2] for name, entry in (entries | getattr(linecache, "_ipython_cache", {})).items()}


def _rejoined(text: str, originals: list[str]) -> str:
    """IPython stores a cell with a line end in place of each form feed and its kin. Its history has the original."""
    for original in ("\n".join(lines_of(each)) for each in originals):
        if text and _NOT_A_LINE_END.sub("\n", original).endswith(text):
            return original[-len(text) :]
    return text


def _inputs(shell: Any) -> list[_Input]:
    history = getattr(shell, "history_manager", None)
    if history is None:
        return []
    # `%reset` empties the history while the count goes on, and IPython's versions advance the count at different times.
    newest = shell.execution_count - (f"_i{shell.execution_count}" not in shell.user_ns)
    pairs = list(zip(history.input_hist_raw, history.input_hist_parsed, strict=False))[1:]
    first = newest - len(pairs) + 1
    return [_Input(number, raw, parsed.rstrip()) for number, (raw, parsed) in enumerate(pairs, first)]


def _as_typed(text: str, number: int | None, inputs: list[_Input]) -> Source | None:
    """The newest cell that is this code, or that holds it under a cell magic such as `%%time`."""
    lines = lines_of(text)
    known = [each for each in inputs if each.number == number and each.compiled == text]
    for cell in known or reversed(inputs):
        label = f"Cell In[{cell.number}]"
        if cell.compiled == text:
            typed = lines_of(cell.typed)
            # IPython drops the blank lines at the top of a cell; `%%gradcheck` puts them back.
            blank = next((at for at, line in enumerate(typed) if line.strip()), 0)
            offset = next((at for at in (blank, 0) if _lines_up(lines, typed[at:])), None)
            return (
                Source(label, lines, lines, is_as_typed=False)
                if offset is None
                else Source(label, lines, typed, offset)
            )
        if text and "run_cell_magic(" in cell.compiled and re.match(r"(\s*#.*\n)*\s*%%", cell.typed):
            typed = lines_of(cell.typed.rstrip())
            offset = len(typed) - len(lines)
            if offset > 0 and _lines_up(lines, typed[offset:]):
                return Source(label, lines, typed, offset)
    return None


def _lines_up(compiled: tuple[str, ...], typed: tuple[str, ...]) -> bool:
    pairs = ((own.strip(), shown.strip()) for own, shown in zip(compiled, typed, strict=False))
    return len(typed) >= len(compiled) and all(shown.endswith(own) or "get_ipython()" in own for own, shown in pairs)


def without_own_folders(message: str) -> str:
    """An error's text may hold whole paths."""
    for folder, short in _own_folders():
        message = message.replace(folder + os.sep, short)
    return message


def _own_folders() -> list[tuple[str, str]]:
    """Reports get posted, so they should not give away the name of a home folder."""
    folders = [(os.path.expanduser("~"), "~" + os.sep)]
    with suppress(OSError):  # the working folder may have been deleted
        folders.insert(0, (os.getcwd(), ""))
    return [each for each in folders if os.path.dirname(each[0]) != each[0]]


def _short_path(file: str) -> str:
    for folder, short in _own_folders():
        if file.startswith(folder + os.sep):
            return short + file.removeprefix(folder + os.sep)
    return file
