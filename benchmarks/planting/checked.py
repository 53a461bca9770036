"""A run under gradwidget: the only part of the benchmark that knows it."""

import json
import os
import random
from pathlib import Path
from typing import Any

from gradwidget.cli import main
from planting.plain import Limits


def checked_run(script: Path, args: list[str], limits: Limits) -> dict[str, Any]:
    """The saved form of the report. This runs in a fork, and its working folder is thrown away."""
    saved = Path("gradwidget-report.json").absolute()
    state = random.getstate()  # which a fork seeds anew
    if not (child := os.fork()):  # the command ends its process at the last step
        random.setstate(state)
        os._exit(main(["--steps", str(limits.steps), "--quiet", "--save", str(saved), str(script), *args]))
    os.waitpid(child, 0)
    return json.loads(saved.read_text())
