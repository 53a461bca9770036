"""Runs each program once, and keeps its trace for as long as nothing changes that could change the trace.

A change to a rule, a patch or a view then costs only the analysis. The folder can be deleted at any time.
"""

import contextlib
import hashlib
import os
import pickle
import shutil
import sys
import tempfile
from functools import cache, wraps
from pathlib import Path
from unittest import mock

import IPython
import numpy as np
import torch
from sameness import checked_and_unchanged, run

import gradwidget
from gradwidget.data.schema import Verdict
from gradwidget.diagnose import assembly
from gradwidget.rules import all_rules

PACKAGE, TESTS = Path(gradwidget.__file__).parent, Path(__file__).parents[1]
FOLDER = TESTS.parent / ".traces"
MAKERS = [
    PACKAGE / name
    for name in (
        "capture",
        "data",
        "experiments",
        "integrations",
        "ipython",
        "collector.py",
        "session.py",
        "sources.py",
    )
]
MAKERS += [TESTS / name for name in ("shell.py", "sameness.py", "diagnoses/stored.py", "diagnoses/plain.py")]


def _digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


@cache
def folder():
    """Each stack has its own, and what older code recorded there is thrown away."""
    files = [file for path in MAKERS for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])]
    measures = sorted({name for rule in all_rules().values() for name in rule.measures})
    stack = FOLDER / _digest(sys.version, torch.__version__, np.__version__, IPython.__version__)
    current = stack / _digest(measures, *(file.read_bytes() for file in files))
    current.mkdir(parents=True, exist_ok=True)
    for outdated in set(stack.iterdir()) - {current}:
        shutil.rmtree(outdated, ignore_errors=True)
    return current


def kept(function):
    """Calls it in an empty folder, unless its result for these arguments is on disk. A failure is not kept."""

    @wraps(function)
    def result(*arguments):
        path = folder() / f"{function.__name__}-{_digest(*arguments)}"
        if not path.exists():
            with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
                content = pickle.dumps(function(*arguments))
            (partial := path.with_suffix(f".{os.getpid()}")).write_bytes(content)
            partial.replace(path)  # another worker never reads half a file
        return pickle.loads(path.read_bytes())

    return result


@kept
def recorded(program, is_compared):
    """What the analysis is given. The comparison with a plain run is made now, and holds as long as the trace."""
    with mock.patch.object(assembly, "report", return_value=gradwidget.Report(Verdict("unknown", ""))) as analysis:
        (checked_and_unchanged if is_compared else run)(*program)
    return analysis.call_args.args[:2]


def report_of(program, is_compared=True):
    return assembly.report(*recorded(program, is_compared))
