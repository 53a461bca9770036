"""One script from end to end: its original runs, its mutants' plain runs, and their checked runs."""

import hashlib
import json
import tokenize
from dataclasses import asdict, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch

from planting import repairing, scoring
from planting.checked import checked_run
from planting.mutations import Mutant, mutants, spread
from planting.plain import Error, Limits, Outcome, plain_run
from planting.sandbox import RunFailed, isolated
from planting.scoring import Effect, Record
from planting.script import Script


class Unfit(Exception):
    """The unchanged script gives nothing that its mutants could be compared with."""


def _key(*parts: object) -> str:
    return hashlib.sha1(repr(parts).encode()).hexdigest()[:10]


class Bench:
    def __init__(
        self, script: Path, args: list[str], steps: int = 12, seconds: float = 120, keep: Path | None = None
    ) -> None:
        self._script, self._args, self._steps, self._seconds = script.resolve(), args, steps, seconds
        with tokenize.open(script) as file:
            self._source, self._encoding = file.read(), file.encoding
        # With another source, other arguments or another torch, nothing that was kept holds.
        self._keep = keep and keep.resolve() / _key(self._source, args, steps, str(torch.__version__))
        self._unchanged: Record | None = None

    def mutants(self, most: int | None = None, seed: int = 0, family: str | None = None) -> list[Mutant]:
        candidates = mutants(Script(self._source, self._surveyed["facts"]), family)
        return candidates if most is None else spread(candidates, most, seed)

    def unchanged(self) -> Record:
        self._unchanged = self._unchanged or self._checked(self._source)
        return self._unchanged

    def record(self, mutant: Mutant, check: bool = True) -> Record:
        name = f"{mutant.line}-{mutant.kind}-{_key(mutant.source)}"
        effect = self._effect(mutant, name)
        record = {key: getattr(mutant, key) for key in ("kind", "line", "old", "new")} | {
            "class": scoring.classify(mutant, effect),
            "codes": list(mutant.codes),
            "lines": scoring.right_lines(mutant, effect),
            "plain": asdict(effect),
            "path": self._keep and str(self._keep / f"{name}.py"),
            "verdict": None,
            "finding": None,
            "alarms": [],
            "scores": {},
            "patch_fault": None,
        }
        if check and record["class"] == "counted":
            record |= self._checked(mutant.source)
            record["scores"] = scoring.scores(record["finding"], record["codes"], record["lines"])
            if edits := record["finding"] and record["finding"].get("edits"):
                record["patch_fault"], is_exact = self._repair(repairing.patched(mutant.source, edits))
                record["scores"] |= {"patched": True, "repaired": not record["patch_fault"], "same weights": is_exact}
        return record

    def _repair(self, source: str | None) -> tuple[str | None, bool]:
        """What is wrong with a patched mutant, and whether it ends with the very weights of the original."""
        if source is None:
            return "it edits another file", False
        try:
            outcome = self._plain(source, self._limits)
        except RunFailed as failure:
            return f"its run failed: {failure}", False
        if fault := repairing.fault(self._original, outcome):
            return fault, False
        if outcome.weights == self._original.weights:
            return None, True
        checked = self._checked(source)
        if checked["verdict"].startswith("failed"):
            return f"its checked run {checked['verdict']}", False
        left = set(checked["alarms"]) and set(checked["alarms"]) - set(self.unchanged()["alarms"])
        return (f"it still gets {', '.join(sorted(left))}" if left else None), False

    @cached_property
    def _original(self) -> Outcome:
        """Run afresh whenever a mutant is: the order of a set, and so the weights, may differ between processes."""
        try:
            first = self._plain(self._source, Limits(self._steps), surveyed=True)
            if first.error:
                raise Unfit(f"it raises at line {first.error.line}: {first.error.text}")
            second = self._plain(self._source, Limits(self._steps))
        except RunFailed as failure:
            raise Unfit(f"its run failed: {failure}") from failure
        if not first.learned:
            raise Unfit("it trains nothing")
        if first.weights != second.weights:
            raise Unfit("two seeded runs of it end with different weights")
        return replace(first, printed=first.printed & second.printed)  # without the lines that tell the time

    @cached_property
    def _surveyed(self) -> dict[str, Any]:
        if kept := self._load("original"):
            return kept
        return self._save("original", {key: getattr(self._original, key) for key in ("backwards", "seconds", "facts")})

    @property
    def _limits(self) -> Limits:
        return Limits(self._steps, self._surveyed["backwards"])

    def _effect(self, mutant: Mutant, name: str) -> Effect:
        if kept := self._load(name):
            return Effect(**kept | {"error": kept["error"] and Error(**kept["error"])})
        if self._keep:
            (self._keep / f"{name}.py").write_text(mutant.source, self._encoding)
        try:
            effect = Effect.between(self._original, self._plain(mutant.source, self._limits))
        except RunFailed as failure:  # not kept, since a busy machine may be the cause
            return Effect(Error(f"RunFailed: {failure}", None, ""))
        self._save(name, asdict(effect))
        return effect

    def _plain(self, source: str, limits: Limits, surveyed: bool = False) -> Outcome:
        job = partial(plain_run, args=self._args, limits=limits, surveyed=surveyed)
        return isolated(job, self._script, source.encode(self._encoding), self._seconds)

    def _checked(self, source: str) -> Record:
        limits = self._limits
        own_bug = self.unchanged()["finding"] if source != self._source and self.unchanged()["alarms"] else None

        def job(script: Path) -> Record:
            return scoring.summary(checked_run(script, self._args, limits), script, own_bug)

        try:
            return isolated(job, self._script, source.encode(self._encoding), self._seconds)
        except RunFailed as failure:  # a miss like any other
            return {"verdict": f"failed: {failure}", "finding": None, "alarms": []}

    def _load(self, name: str) -> dict[str, Any] | None:
        path = self._keep and self._keep / f"{name}.json"
        return json.loads(path.read_text()) if path and path.exists() else None

    def _save(self, name: str, content: dict[str, Any]) -> dict[str, Any]:
        if self._keep:
            self._keep.mkdir(parents=True, exist_ok=True)
            part = self._keep / f"{name}.part"
            part.write_text(json.dumps(content))
            part.rename(part.with_suffix(".json"))  # an interrupted run leaves no half of a file
        return content
