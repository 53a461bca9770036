"""The command `gradwidget`: checks a script, a module or a notebook, and reports on standard error."""

import sys
from collections.abc import Sequence

from gradwidget.cli import arguments, notebooks, scripts
from gradwidget.cli.ending import REFUSED, Ending
from gradwidget.cli.outcome import Refusal, exit_code_of


def main(argv: Sequence[str] | None = None) -> int:
    try:
        request = arguments.parse(sys.argv[1:] if argv is None else argv)
        run = notebooks.prepare(request) if request.is_notebook else scripts.prepare(request)
    except Refusal as refusal:
        print(f"gradwidget: {refusal}", file=sys.stderr)
        return REFUSED
    except KeyboardInterrupt as interrupt:
        print("gradwidget: interrupted before any of your code ran", file=sys.stderr)
        return exit_code_of(interrupt)
    return run(Ending(request))
