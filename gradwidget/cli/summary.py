"""One report for a whole notebook: that of its worst cell, with the findings of all and a line for each."""

from dataclasses import replace
from typing import NamedTuple

from gradwidget.data.schema import AREAS, CellSummary, Check, ReportData
from gradwidget.report import Report
from gradwidget.views import formatting, text

_STATES = ("failed", "passed", "not checked")


class Ran(NamedTuple):
    number: int
    report: Report
    may_raise: bool = False  # it is tagged `raises-exception`

    @property
    def rank(self) -> tuple[int, int]:
        """The first of the worst cells leads, or else the last of the healthy ones."""
        report, level = self.report, self.report.verdict.level
        if level in ("error", "warning"):
            return ("error", "warning").index(level), self.number
        if report.error:
            return 5 if self.may_raise else 2, self.number
        return (3, self.number) if level == "unknown" else (4, -self.number)


def of_notebook(ran: list[Ran]) -> tuple[Report, list[Report]]:
    """The report to save, and those to show."""
    listed = [each for each in ran if _has_news(each.report)]
    lead, *others = sorted(listed, key=lambda each: each.rank) or ran[-1:]
    findings = {(each.code, each.location, each.title): each for each in lead.report.findings}
    for each in (finding for cell in others for finding in cell.report.findings):
        findings.setdefault((each.code, each.location, each.title), replace(each, nodes=()))  # of another graph
    reports, verdict = [each.report for each in (lead, *others)], lead.report.verdict
    report = replace(
        lead.report,
        verdict=replace(verdict, text=f"Cell In[{lead.number}]: {verdict.text}") if others else verdict,
        findings=tuple(sorted(findings.values(), key=lambda each: ("error", "warning", "note").index(each.severity))),
        gaps=tuple(f"Cell In[{each.number}]: {gap}" for each in (lead, *others) for gap in each.report.gaps),
        error=next((each.report.error for each in (lead, *others) if each.report.error and not each.may_raise), None)
        or lead.report.error,
        silenced=tuple(code for each in reports for code in each.silenced),
        checks=tuple(filter(None, (_worst_check(reports, area) for area in AREAS))),
        cells=tuple(map(_line, listed)),
    )
    return report, [each.report for each in listed if each.rank[0] < 2 or each is lead] or [lead.report]


def render(report: ReportData) -> str:
    lines = (f"  {cell.name}: {formatting.cell_summary(cell)}" for cell in report.cells)
    return text.printable("\n".join(["The cells that trained or raised:", *lines, f"verdict: {report.verdict.text}"]))


def _has_news(report: Report) -> bool:
    return bool(report.history.total_steps or report.error or report.verdict.level in ("error", "warning"))


def _worst_check(reports: list[Report], area: str) -> Check | None:
    checks = (check for each in reports for check in each.checks if check.area == area)
    return min(checks, key=lambda each: _STATES.index(each.state), default=None)


def _line(cell: Ran) -> CellSummary:
    report = cell.report
    learning = next((each.text for each in report.checks if each.area == "learning"), "")
    return CellSummary(
        f"Cell In[{cell.number}]",
        report.verdict.level,
        report.history.total_steps,
        learning if report.history.total_steps else "",
        tuple(dict.fromkeys(each.code for each in report.findings)),
        report.error and report.error.partition(":")[0],
        cell.may_raise,
    )
