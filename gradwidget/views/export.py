"""The formats that `Report.save` writes, by file ending."""

from collections.abc import Callable

from gradwidget.data.schema import ReportData
from gradwidget.views import html, markdown, text
from gradwidget.views.graph import dot

FORMATS: dict[str, Callable[[ReportData], str]] = {
    ".html": html.page,
    ".md": markdown.render,
    ".txt": lambda report: text.render(report) + "\n",
    ".svg": dot.svg,
    ".dot": dot.source,
}
