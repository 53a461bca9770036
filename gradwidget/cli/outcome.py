"""What passes between the command and the code that runs a script or a notebook."""

from typing import NamedTuple

from gradwidget.data.options import is_stop
from gradwidget.report import Report


class Refusal(Exception):
    """The command line or the file is wrong, and nothing has run."""


class Outcome(NamedTuple):
    report: Report  # the one to save
    shown: list[Report]
    exit_code: int  # that of the user's code; 0 leaves it to the verdict


def exit_code_of(error: BaseException | None) -> int:
    """As Python's own."""
    if isinstance(error, SystemExit):
        return error.code if isinstance(error.code, int) else int(error.code is not None)
    return 130 if isinstance(error, KeyboardInterrupt) else int(error is not None and not is_stop(error))


def describe_syntax_error(name: str, error: SyntaxError) -> str:
    text = f"\n    {error.text.strip()}" if error.text else ""
    return f"{name} has a syntax error" + (f" in line {error.lineno}" if error.lineno else "") + f": {error.msg}{text}"
