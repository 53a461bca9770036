"""What a run did not show, and the one guard that turns a fault of our own into such a gap."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from gradwidget.data import interruptions

STRICT = "GRADWIDGET_STRICT"  # set by the tests, so that a fault of ours raises and cannot pass as a gap

# "fault": our own code failed. "unsupported": this torch lacks what tracing needs. "partial": any other limit.
GapKind = Literal["fault", "unsupported", "partial"]


class Gap(NamedTuple):
    kind: GapKind
    text: str


class Gaps:
    def __init__(self, known: Iterable[Gap] = ()) -> None:
        self._gaps = {gap.text: gap for gap in known}
        self.failed_rules: list[str] = []

    def __iter__(self) -> Iterator[Gap]:
        return iter(list(self._gaps.values()))

    @property
    def hide_evidence(self) -> bool:
        """Whether so much may be missing that the absence of something proves nothing."""
        return any(gap.kind != "partial" for gap in self)

    def add(self, text: str) -> None:
        self._gaps[text] = Gap("partial", text)

    def add_blind_spot(self, text: str) -> None:
        self._gaps[text] = Gap("unsupported", text)

    def fault(self, task: str, error: Exception) -> None:
        """Code that runs at every operation calls this from its own `except`, which costs less than `guard`."""
        interruptions.pass_on(error)
        if os.environ.get(STRICT):
            raise error
        text = f"gradwidget failed to {task} ({type(error).__name__}: {str(error)[:200]})."
        self._gaps.setdefault(task, Gap("fault", text))

    @contextmanager
    def guard(self, task: str, rule: str = "") -> Iterator[None]:
        """A fault in this block costs that task alone, and the user's code goes on."""
        try:
            yield
        except Exception as error:
            self.fault(task, error)
            if rule:  # the evidence is whole, and the other rules still have it
                self._gaps[task] = self._gaps[task]._replace(kind="partial")
                self.failed_rules.append(rule)
