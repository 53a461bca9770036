"""The monitor's line, while a cell runs and afterwards, as mime bundles."""

import math
from string import Template

from gradwidget.data.schema import Progress, Verdict
from gradwidget.data.wording import counted, number
from gradwidget.views import assets, callout
from gradwidget.views.formatting import LEVEL_SIGNS, clip, tone

_FINDINGS_LISTED = 3
_WATCHING = "gradcheck is watching"


def running(progress: Progress | None) -> dict[str, str]:
    findings = progress.findings[:_FINDINGS_LISTED] if progress else ()
    markup = Template(assets.read("templates", "monitor.html")).substitute(
        step=f"{progress.step:,}" if progress else "–",
        loss=number(progress.loss if progress else None) or "–",
        grad_norm=number(progress.grad_norm if progress else None) or "–",
        tally=_tally(progress) if progress else "",
        findings="".join(
            f"<div><b>{each.severity}:</b> {callout.prose(clip(each.title, 300))}</div>" for each in findings
        ),
    )
    return {"text/html": markup, "text/plain": _WATCHING}


def ended(verdict: Verdict | None) -> dict[str, str]:
    text = "gradcheck has stopped watching."
    if verdict:
        text = f"{LEVEL_SIGNS[tone(verdict)]} {clip(verdict.text, 300).rstrip('.')}. The report is below the output."
    return {"text/html": callout.line(text), "text/plain": text}


def _tally(progress: Progress) -> str:
    if progress.findings:
        return f"{counted(len(progress.findings), 'finding')} so far"
    for name, value in (("loss", progress.loss), ("gradient", progress.grad_norm)):
        if value is not None and not math.isfinite(value):
            return f"<b>the {name} is {number(value)}</b>; interrupt the cell for the report"
    return "no findings so far"
