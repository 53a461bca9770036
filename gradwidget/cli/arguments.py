"""Reads and checks the command line, before any of the user's code runs."""

import argparse
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from gradwidget.cli.outcome import Refusal
from gradwidget.data.options import Options, library_folders, step_count
from gradwidget.diagnose import explaining
from gradwidget.report import check_target
from gradwidget.rules import known_codes

_USAGE = """gradwidget [OPTIONS] SCRIPT.py [ARGS...]
       gradwidget [OPTIONS] -m MODULE [ARGS...]
       gradwidget [OPTIONS] NOTEBOOK.ipynb"""
_EXIT_CODES = """The exit code is 0 for a healthy run; 1 for an error, a warning or an exception; 2 if the command line
or the file is wrong; 3 if the model did not learn, or too little was observed for a verdict; or else the one that
the script gave to sys.exit."""


class Request(NamedTuple):
    target: str
    is_module: bool
    arguments: list[str]
    options: Options
    save: list[Path]
    quiet: bool
    keep_going: bool
    ranks: int  # the number of processes under `torchrun`

    @property
    def is_notebook(self) -> bool:
        return not self.is_module and Path(self.target).suffix.lower() == ".ipynb"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(f"{message}. `gradwidget --help` lists the options.")


def _parser() -> _Parser:
    about = "Run PyTorch training code unchanged, and name the line that caused any gradient bug."
    parser = _Parser(prog="gradwidget", usage=_USAGE, description=about, epilog=_EXIT_CODES, allow_abbrev=False)
    add = parser.add_argument
    add("-m", dest="is_module", action="store_true", help="run a module, as python -m does")
    add("--steps", metavar="N", help="stop after N training steps, and report")
    add("--save", metavar="PATH", action="append", default=[], help="save the report; {rank} is the process's rank")
    add("--library", metavar="PATH", action="append", default=[], help="treat this folder as an installed library")
    add("--ignore", metavar="CODE", action="append", default=[], help="silence a code; may be repeated")
    add("--trace", choices=("auto", "all"), default="auto", help="all: trace every step of a long run")
    add("--numeric", action="store_true", help="check custom autograd Functions against finite differences")
    add("--experiments", choices=("auto", "all", "off"), default="auto", help="replay steps on copies")
    add("--keep-going", action="store_true", help="in a notebook, go on after a cell that raises")
    add("--quiet", action="store_true", help="print no report")
    add("--explain", metavar="CODE", nargs="?", const="", help="explain a code, or list them all, and run nothing")
    add("target", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def parse(argv: Sequence[str]) -> Request:
    parser = _parser()
    given = parser.parse_args(argv)
    words = given.target[given.target[:1] == ["--"] :]
    ranks = int(size) if (size := os.environ.get("WORLD_SIZE", "")).isdecimal() else 1
    try:
        if given.explain is not None:
            print(explaining.explanation(given.explain) if given.explain else explaining.index())
            parser.exit()
        ignore = known_codes(code for each in given.ignore for code in each.replace(",", " ").split())
        steps = None if given.steps is None else step_count(given.steps)
        options = Options(given.trace == "all", given.numeric, ignore, steps, library_folders(given.library), "script")
        options = options._replace(experiments=given.experiments)
        save = [_writable(path, ranks) for path in given.save]
    except (ValueError, OSError) as error:
        raise Refusal(str(error)) from None
    if not words:
        parser.error("name a script, a module or a notebook to run")
    if Path(words[0]).resolve() in map(Path.resolve, save):
        raise Refusal(f"--save would overwrite {words[0]}, which is the code to run")
    for word in words[1:]:
        if taken := next((path for path in save if _names(word, path)), None):
            raise Refusal(f"--save would overwrite {taken.name}, which the code is given as `{word}`: use another name")
    request = Request(words[0], given.is_module, words[1:], options, save, given.quiet, given.keep_going, ranks)
    if request.keep_going and not request.is_notebook:
        raise Refusal("--keep-going is for the cells of a notebook: a script cannot go on after an error")
    return request


def _names(argument: str, path: Path) -> bool:
    """Also as `--config=a.json`, `-ca.json`, `@a.json` and in a list."""
    parts = {argument, argument.partition("=")[2], argument.removeprefix("@"), *re.split(r"[=,\[\]]", argument)}
    parts |= {argument[2:]} if re.match(r"-\w", argument) else set()
    return any(os.path.realpath(os.path.expanduser(part)) == os.path.realpath(path) for part in parts)


def _writable(path: str, ranks: int) -> Path:
    """Absolute, since the script may change the working folder."""
    if ranks > 1 and "{rank}" not in path:
        raise ValueError(f"all {ranks} ranks would save their reports as {path}: put {{rank}} in that name")
    target = Path(path.replace("{rank}", os.environ.get("RANK", "0"))).expanduser()
    check_target(target)
    try:
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise ValueError(f"cannot save {target}: {error.strerror}") from None
    return target.absolute()
