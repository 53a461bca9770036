"""The front end of the HTML output, as an ipywidget."""

from typing import Any, ClassVar

import anywidget
import traitlets

from gradwidget.data.schema import ReportData
from gradwidget.views import assets, html
from gradwidget.views.payload import ALL_VIEWS, View


class ReportView(anywidget.AnyWidget):
    """The verdict and the linked tabs. It redraws when `report` or `step` is set."""

    report = traitlets.Instance(ReportData, allow_none=True, help="The report to show.")
    step = traitlets.Int(None, allow_none=True, help="Show norms at the measured step nearest to this.").tag(sync=True)

    _views: ClassVar[tuple[View, ...]] = ALL_VIEWS
    _esm = assets.script("widget")
    _content = traitlets.Unicode().tag(sync=True)

    def __init__(self, report: ReportData | None = None, **traits: Any) -> None:
        # A report has no width of its own to offer, so in an HBox it must be told to take its share.
        traits.setdefault("layout", {"width": "100%", "min_width": "0"})
        super().__init__(report=report, **traits)

    @traitlets.observe("report")
    def _redraw(self, change: object) -> None:
        self._content = "" if self.report is None else str(html.content(self.report, self._views))
