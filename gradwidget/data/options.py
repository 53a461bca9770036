"""What the user and the rules ask of one run."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, NamedTuple, NoReturn

from gradwidget.data.wording import Subject

Experiments = Literal["auto", "all", "off"]


class Options(NamedTuple):
    trace_all: bool = False
    numeric: bool = False
    ignore: frozenset[str] = frozenset()
    steps: int | None = None  # after which the code is stopped
    libraries: tuple[str, ...] = ()  # folders whose code is not the user's
    subject: Subject = "cell"
    measured: frozenset[str] = frozenset()  # operations whose operands some rule wants statistics of
    leave: Callable[[], NoReturn] | None = None  # ends the process after `steps`, where no more code is to run
    experiments: Experiments = "auto"


class StepsDone(BaseException):
    """Ends the user's code after `--steps`. It is no `Exception`, so that a training loop does not catch it."""


class Terminated(KeyboardInterrupt):
    """Stands for a signal that ends the process, such as SIGTERM. It is never raised."""


def is_stop(error: BaseException | None) -> bool:
    """A task group hands the stop on inside an exception group."""
    if isinstance(error, BaseExceptionGroup):
        return all(map(is_stop, error.exceptions))
    return isinstance(error, StepsDone)


def step_count(value: str | int) -> int:
    if isinstance(value, bool) or not str(value).isdecimal() or int(value) < 1:
        raise ValueError(f"steps must be a whole number of at least 1, not {value!r}")
    return int(value)


def library_folders(paths: Iterable[str | os.PathLike[str]]) -> tuple[str, ...]:
    folders = [Path(path).expanduser() for path in paths]
    for folder in folders:
        if not folder.is_dir():
            raise ValueError(f"the library {folder} is not a folder")
    return tuple(str(folder.resolve()) for folder in folders)
