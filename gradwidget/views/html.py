"""The report as HTML: content that reads well as it is, and a script that turns it into tabs."""

from collections.abc import Sequence
from functools import cache

import jinja2
from markupsafe import Markup, escape

from gradwidget.collector import collector_paused
from gradwidget.data import wording
from gradwidget.data.schema import ReportData
from gradwidget.views import assets, diff, formatting, listing, payload, pictures, rate_plot, source
from gradwidget.views.payload import ALL_VIEWS, Limits, View

_MAX_BYTES = 850_000  # leaves room under 1 MB for the script and the text report


def fragment(report: ReportData, hints: bool = False) -> str:
    """One self-contained output. With `hints`, the answer is held back and revealed click by click."""
    return _render("fragment.html", content=content(report, hints=hints), script=Markup(assets.script("output")))


def page(report: ReportData) -> str:
    return _render("page.html", report=report, fragment=Markup(fragment(report)))


def pointer(report: ReportData, hints: bool) -> str:
    """The cause in two lines, and a link up to the report."""
    return _render("pointer.html", finding=None if hints else report.findings[0], sign=formatting.LEVEL_SIGNS["error"])


@collector_paused()
def content(report: ReportData, views: Sequence[View] = ALL_VIEWS, hints: bool = False) -> Markup:
    """The element that the front end mounts, in an output and in a widget alike."""
    problem = next((finding for finding in report.findings if finding.severity != "note"), None)
    limits = Limits()
    while True:
        markup = _render(
            "content.html",
            report=report,
            views=views,
            payload=payload.pack(report, views, limits),
            findings=report.findings[: limits.findings],
            table=listing.listing(report, limits.static_rows),
            riddle=problem if hints else None,
        )
        if len(markup.encode(errors="replace")) <= _MAX_BYTES or limits == limits.halved():
            return Markup(markup)
        limits = limits.halved()


def _render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def _prose(text: str) -> Markup:
    pieces = formatting.prose_pieces(formatting.clip(text, 3000))
    return Markup().join(Markup("<code>{}</code>").format(piece) if code else escape(piece) for piece, code in pieces)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gradwidget.views"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        prose=_prose,
        rate_plot=rate_plot.picture,
        highlight=source.highlight,
        excerpt=source.excerpt,
        spans=source.spans,
        hunks=diff.hunks,
        strips=pictures.strips,
        left_out=diff.left_out,
        checks_line=formatting.checks_line,
        cell_summary=formatting.cell_summary,
        tone=formatting.tone,
        counted=wording.counted,
        clip=formatting.clip,
        clip_name=formatting.clip_name,
    )
    environment.globals.update(signs=formatting.LEVEL_SIGNS)
    return environment
