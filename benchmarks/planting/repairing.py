"""Whether the patch of a mutant's first finding repairs it. Plain PyTorch judges first."""

from pathlib import Path
from typing import Any

from planting.plain import Outcome


def edits_of(finding: dict[str, Any], script: Path) -> list[dict[str, Any]] | None:
    """With no file name where they are for the script, which each run has at another path."""
    if not finding["patch"]:
        return None
    edits = finding["patch"]["edits"]
    return [edit | {"file": None} if Path(edit["file"]).resolve() == script.resolve() else edit for edit in edits]


def patched(source: str, edits: list[dict[str, Any]]) -> str | None:
    """None if they are for another file, which the benchmark cannot change."""
    if any(edit["file"] for edit in edits):
        return None
    lines = source.split("\n")
    for edit in sorted(edits, key=lambda edit: -edit["line"]):
        lines[edit["line"] - 1 : edit["line"] - 1 + len(edit["old"])] = edit["new"]
    return "\n".join(lines)


def fault(original: Outcome, repaired: Outcome) -> str | None:
    if repaired.error:
        return f"it raises {repaired.error.text}"
    # A patch may build an optimizer in another order, so the weights that learn are only counted.
    starved = len(original.learned) - len(repaired.learned)
    return f"{starved} weights still learn nothing" if starved > 0 else None
