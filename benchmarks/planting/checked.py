"""A run under gradwidget: the only part of the benchmark that knows it."""

import json
from pathlib import Path
from typing import Any

from gradwidget.cli import main
from planting.plain import Limits


def checked_run(script: Path, args: list[str], limits: Limits) -> dict[str, Any]:
    """The saved form of the report. This runs in a fork, and its working folder is thrown away."""
    saved = Path("gradwidget-report.json").absolute()
    main(["--steps", str(limits.steps), "--quiet", "--save", str(saved), str(script), *args])
    return json.loads(saved.read_text())
