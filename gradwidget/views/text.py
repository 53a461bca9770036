"""The report as plain text, for terminals and logs."""

import re
import textwrap

from gradwidget.data.finding import Finding, Span
from gradwidget.data.schema import Graph, ReportData
from gradwidget.data.wording import WORDS, counted
from gradwidget.views import diff, pictures, terms
from gradwidget.views.formatting import cell_summary, checks_line
from gradwidget.views.listing import listing

WIDTH = 100
MOST_ROWS = 40
_FEW_ROWS = 8  # in a terminal, where every row pushes something else off the screen
_SCREEN = 20  # lines
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def render(report: ReportData, hints: bool = False, answer_last: bool = False) -> str:
    """`answer_last` puts the first cause at the end, for a terminal, where the end is what one sees."""
    alarms = [each for each in report.findings if each.severity != "note"]
    if hints and alarms:
        return f"gradcheck: {alarms[0].symptom}\nFor the answer, run: print(gradwidget.last_report())"
    head = [f"gradcheck: {report.verdict.text}", *([report.changes] if report.changes else [])]
    head += [textwrap.fill(report.verdict.note, WIDTH)] if report.verdict.note else []
    head += [checks_line(report)] if report.checks else []
    head += [f"  {cell.name}: {cell_summary(cell)}" for cell in report.cells]
    foot = [_paragraph("experiment", each.text, "") for each in report.experiments]
    foot += [_paragraph("not observed", gap, "") for gap in report.gaps]
    if report.silenced:
        foot.append(f"silenced: {len(report.silenced)} ({', '.join(dict.fromkeys(report.silenced))})")
    graphs = [_graph(graph) for graph in report.graphs]
    findings = {each: _finding(each, WORDS[report.subject].explain) for each in report.findings}
    details = [_table(report, _FEW_ROWS if answer_last else MOST_ROWS), _terms(report), "\n".join(graphs + foot)]
    parts = ["\n".join(head), *findings.values(), *details]
    if answer_last and alarms:  # no other finding may stand between the verdict and the one that it names
        answer = findings.pop(alarms[0])
        parts = [*details, *reversed(findings.values()), parts[0], answer]
    elif answer_last:
        parts = [parts[0], *details, *reversed(findings.values())]
    shown = "\n\n".join(part for part in parts if part)
    if answer_last and shown[shown.rindex(head[0]) :].count("\n") > _SCREEN:
        where = [f"  --> {each.location}" for each in alarms[:1] if each.location]
        shown += "\n\n" + "\n".join([f"verdict: {report.verdict.text}", *(where if alarms else head[1:])])
    return printable(shown)


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def _finding(finding: Finding, explain: str) -> str:
    lines = [f"{finding.severity}[{finding.code}]: {finding.title}"]
    for number, span in enumerate(finding.spans):
        lines += _span(span, "-->" if number == 0 and finding.location else ":::")
    if finding.severity == "note":
        return "\n".join(lines + _fields({"what": finding.what}))
    lines += _fields({"what": finding.what})
    lines += pictures.plain(finding.picture) if finding.picture else []
    lines += _fields({"why": finding.why, "fix": finding.fix})
    lines += [diff.plain(finding.patch)] if finding.patch else []
    lines += _fields({"not a fix": finding.not_a_fix, "rule of thumb": finding.rule_of_thumb})
    return "\n".join(lines + _fields({"more": f"{explain} {finding.code}"}))


def _fields(texts: dict[str, str]) -> list[str]:
    return [_paragraph(name, text, "  ") for name, text in texts.items() if text]


def _span(span: Span, arrow: str) -> list[str]:
    number = f"{span.location.line:>4}"
    return [
        f"  {arrow} {span.location}",
        f"{number} |  {span.location.source.strip()}",
        f"{' ' * len(number)} |  {span.label}",
    ]


def _paragraph(name: str, text: str, indent: str) -> str:
    return textwrap.fill(
        f"{name}: {text}", WIDTH, initial_indent=indent, subsequent_indent=indent + "  ", break_on_hyphens=False
    )


def _table(report: ReportData, limit: int) -> str:
    if not report.parameters:
        return ""
    table, rows = listing(report, limit), [("parameter", "shape", "grad norm", "status")]
    for row in table.rows:
        status = row.reason if row.status == "frozen" else ": ".join(filter(None, (row.status, row.reason)))
        rows.append((row.name, row.shape, row.norm or "-", status or row.status))
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    lines = [
        f"{name:<{widths[0]}}  {shape:<{widths[1]}}  {norm:>{widths[2]}}  {status}"
        for name, shape, norm, status in rows
    ]
    return "\n".join(filter(None, [textwrap.fill(table.heading, WIDTH), *lines, table.left_out]))


def _terms(report: ReportData) -> str:
    if not terms.is_worth_showing(report):
        return ""
    (parts, _), lines = terms.parts(report), ["what trains what"]
    for index, term in enumerate(report.terms):
        connected = (part for part in parts if part.states[index] != "unconnected")
        fates = "; ".join(f"{part.name} {terms.words(term, part.states[index])}" for part in connected)
        name = term.name if term.name == term.loss else f"{term.name} in {term.loss}"
        lines.append(_paragraph(name, fates or "unconnected", "  "))
    return "\n".join(lines)


def _graph(graph: Graph) -> str:
    marks = {f"{node.mark} at {node.op}": None for node in graph.nodes if node.mark}
    return "; ".join(
        [f"graph of {graph.title}: {counted(len(graph.nodes) + graph.omitted, 'node')}", *list(marks)[-3:]]
    )
