"""The report as Markdown, to paste into a forum or an issue."""

import re
from collections.abc import Iterable

from gradwidget.data.finding import Finding
from gradwidget.data.patch import Patch
from gradwidget.data.schema import ReportData
from gradwidget.data.wording import counted
from gradwidget.views import diff, source, terms
from gradwidget.views.formatting import cell_summary, checks_line, clip, prose_pieces, tone
from gradwidget.views.listing import listing

_MAX_ROWS = 40
_SPECIAL = re.compile(r"([\\`*_\[\]<>&|~$#@])")


def render(report: ReportData) -> str:
    blocks = [f"**gradwidget ({tone(report.verdict)}):** {_prose(report.verdict.text)}"]
    if report.verdict.note:
        blocks.append(_prose(report.verdict.note))
    if report.checks:
        blocks.append(checks_line(report))
    if report.cells:
        blocks.append("\n".join(f"- {_prose(f'{cell.name}: {cell_summary(cell)}')}" for cell in report.cells))
    if report.changes:
        blocks.append(_prose(report.changes))
    if report.error:
        blocks.append(_fenced(clip(report.error, 3000), "text"))
    blocks += map(finding, report.findings)
    if report.parameters:
        blocks += ["### Parameters", *_table(report)]
    if terms.is_worth_showing(report):
        blocks += ["### What trains what", _terms(report)]
    blocks += [f"**Experiment:** {_prose(each.text)}" for each in report.experiments]
    blocks += [f"**Not observed:** {_prose(gap)}" for gap in report.gaps]
    if report.silenced:
        codes = ", ".join(map(_code, dict.fromkeys(report.silenced)))
        blocks.append(f"{counted(len(report.silenced), 'finding')} silenced: {codes}")
    if report.versions:
        blocks.append("Versions: " + _plain(", ".join(f"{name} {each}" for name, each in report.versions.items())))
    return "\n\n".join(blocks) + "\n"


def finding(found: Finding) -> str:
    blocks = [f"### {found.severity} {_code(found.code)}: {_prose(found.title)}"]
    if found.what:
        blocks.append(f"**What happened:** {_prose(found.what)}")
    for span in source.spans(found):
        blocks.append(f"At {_plain(str(span.location))}" + (f": {_prose(span.label)}" if span.label else ""))
        lines = (line.text + ("  # <--" if line.labelled else "") for line in source.excerpt(span))
        blocks.append(_fenced("\n".join(lines), "python"))
    blocks += _sections({"Why": found.why, "Fix": found.fix})
    blocks += _diff(found.patch) if found.patch else []
    blocks += _sections({"Not a fix": found.not_a_fix, "Rule of thumb": found.rule_of_thumb})
    return "\n\n".join(blocks)


def _sections(texts: dict[str, str]) -> list[str]:
    return [f"**{heading}:** {_prose(text)}" for heading, text in texts.items() if text]


def _diff(patch: Patch) -> list[str]:
    lines = []
    for file, rows in diff.hunks(patch):
        first = next((f", line {row.line}" for row in rows if row.line), "")
        lines += [f"@@ {clip(file, 200)}{first} @@", *(f"{row.sign} {row.text}" for row in rows)]
    return [_fenced("\n".join(lines), "diff"), *filter(None, [diff.left_out(patch)])]


def _table(report: ReportData) -> list[str]:
    table = listing(report, _MAX_ROWS)
    rows = ["| Parameter | Shape | Status | Gradient norm | Reason |", "| --- | --- | --- | --- | --- |"]
    rows += [_row((_code(row.name), row.shape, row.status, row.norm, _prose(row.reason))) for row in table.rows]
    return [_prose(table.heading), "\n".join(rows), *filter(None, [table.left_out])]


def _terms(report: ReportData) -> str:
    parts, _ = terms.parts(report)
    headings = ["Loss", "Term", *(f"{_code(each.name)} ({_plain(each.optimizer or 'no optimizer')})" for each in parts)]
    rows = [
        [_code(term.loss), _code(term.name), *(_plain(terms.words(term, part.states[index])) for part in parts)]
        for index, term in enumerate(report.terms)
    ]
    return "\n".join(map(_row, [headings, ["---"] * len(headings), *rows]))


def _row(cells: Iterable[str]) -> str:
    """A bar ends a cell even inside a code span."""
    return "| " + " | ".join(re.sub(r"(?<!\\)\|", r"\\|", cell) for cell in cells) + " |"


def _prose(text: str) -> str:
    return "".join(_code(piece) if code else _plain(piece) for piece, code in prose_pieces(clip(text, 3000)))


def _plain(text: str) -> str:
    return _SPECIAL.sub(r"\\\1", text.replace("\n", " "))


def _code(text: str) -> str:
    ticks = "`" * (_longest_ticks(text) + 1)
    padding = " " if "`" in text else ""
    return ticks + padding + clip(text, 3000).replace("\n", " ") + padding + ticks


def _fenced(text: str, language: str) -> str:
    fence = "`" * max(3, _longest_ticks(text) + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
