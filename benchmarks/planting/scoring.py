"""Which mutants count, by the plain run alone, and whether a report is right about them."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from planting.mistake import MAY_PRINT, NO_BETTER, ONLY_PRINTS, PRINTS, STARVES
from planting.mutations import Mutant
from planting.plain import Error, Outcome
from planting.repairing import edits_of

Class = Literal["counted", "like intent", "unrelated", "no effect"]
CLASSES: tuple[Class, ...] = ("counted", "like intent", "unrelated", "no effect")
Record = dict[str, Any]

_NEEDS_DETACH = r"numpy\(\) on Tensor that requires grad"
_OF_AUTOGRAD = re.compile(
    rf"{_NEEDS_DETACH}|requires? grad|requires_grad|grad_fn|backward through the graph|inplace operation"
    r"|modified inplace|in-place operation|only for scalar outputs|not have been used in the graph|non-leaf"
    r"|graph leaves|saved for backward"
)


@dataclass(frozen=True)
class Effect:
    """How a mutant's plain run differs from the original's."""

    error: Error | None = None
    other_weights: bool = False
    starved: int = 0  # weights that learn in the original and not here
    other_output: bool = False
    no_better: bool = False  # its loss ends above the one that the original starts with

    @staticmethod
    def between(original: Outcome, mutant: Outcome) -> "Effect":
        last = mutant.losses[-1 - len(mutant.losses) // 10 :]
        return Effect(
            mutant.error,
            mutant.weights != original.weights,
            len(original.learned - mutant.learned),
            not original.printed <= mutant.printed,
            bool(last and original.losses) and not sum(last) / len(last) <= original.losses[0],
        )


def about_gradients(error: Error) -> bool:
    if error.text.startswith(("AttributeError", "TypeError")):  # Python's own errors can have such a cause too
        on_a_number = re.search(r"'(float|int)' object", error.text) and ".backward(" in error.source
        return bool(on_a_number or ("NoneType" in error.text and ".grad" in error.source))
    return bool(_OF_AUTOGRAD.search(error.text))


def classify(mutant: Mutant, effect: Effect) -> Class:
    if effect.error:
        return "counted" if about_gradients(effect.error) or mutant.silent == "it must raise" else "unrelated"
    by_output = mutant.silent in (PRINTS, ONLY_PRINTS, MAY_PRINT)
    if not (effect.other_output if by_output else effect.other_weights):
        return "no effect"
    evident = {
        "always": True,
        STARVES: effect.starved,
        NO_BETTER: effect.no_better,
        PRINTS: True,
        ONLY_PRINTS: not effect.other_weights,
    }
    return "counted" if evident.get(mutant.silent) else "like intent"


def right_lines(mutant: Mutant, effect: Effect) -> list[int]:
    """A conversion that fails for want of a `detach` is a right place to add one, wherever the cut was dropped."""
    error = effect.error
    converts = error and error.line and "needs-detach" in mutant.codes and re.search(_NEEDS_DETACH, error.text)
    return sorted({*mutant.lines, error.line} if converts else mutant.lines)


def summary(report: dict[str, Any], script: Path, own_bug: Record | None = None) -> Record:
    """What the scores need of a saved report. `line` is None where the finding points into another file.

    `own_bug` is the alarm that the unchanged script gets, which says nothing about the planted mistake.
    """
    findings = []
    for finding in report["findings"]:
        where = finding["location"] or {}
        here = where and Path(where["file"]).resolve() == script.resolve()
        brief = {key: finding[key] for key in ("code", "severity", "title")}
        findings.append(brief | {"line": where["line"] if here else None, "source": where.get("source")})
        findings[-1]["edits"] = edits_of(finding, script)
    findings = [each for each in findings if not own_bug or any(each[key] != own_bug[key] for key in ("code", "line"))]
    return {
        "verdict": report["verdict"]["level"],
        "finding": findings[0] if findings else None,
        "alarms": [finding["code"] for finding in findings if finding["severity"] != "note"],
    }


def scores(finding: Record | None, codes: list[str], lines: list[int]) -> dict[str, bool]:
    cause = finding is not None and finding["severity"] != "note" and finding["code"] in codes
    return {"cause": cause, "line": cause and finding["line"] in lines}


def table(records: list[Record], key: str = "kind") -> str:
    rows: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for record in records:
        rows[record[key]].update([record["class"], *(name for name, held in record["scores"].items() if held)])
    columns = ("counted", "cause", "line", "patched", "repaired", "same weights", *CLASSES[1:])
    width = max(map(len, [key, "all", *rows]))
    text = [f"{key:{width}}" + "".join(f"{column:>13}" for column in columns)]
    for name, counts in [*sorted(rows.items()), ("all", sum(rows.values(), Counter()))]:
        text.append(f"{name:{width}}" + "".join(f"{counts[column]:13}" for column in columns))
    return "\n".join(text)


def missed(record: Record) -> bool:
    return bool(record["scores"]) and not record["scores"]["line"]


def said(record: Record) -> str:
    finding = record["finding"]
    return f"{finding['severity']}[{finding['code']}] at line {finding['line']}" if finding else record["verdict"]


def unsound(record: Record) -> str:
    change = f"{record['old']} -> {record['new']}".replace("\n", " / ")
    return f"wrong patch: {record['kind']} at line {record['line']}: {change}; {record['patch_fault']}"


def miss(record: Record) -> str:
    change = f"{record['old']} -> {record['new']}".replace("\n", " / ")
    wrong = "line" if record["scores"]["cause"] else "cause"
    return f"wrong {wrong}: {record['kind']} at line {record['line']}: {change}; got {said(record)}"
