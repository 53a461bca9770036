"""The whole report as a widget, with the controls that need a kernel."""

import base64
import io
from typing import Any

import ipywidgets
import traitlets
from markupsafe import Markup

from gradwidget.data.schema import ReportData
from gradwidget.views import plot
from gradwidget.views.widget import ReportView

_NO_STEPS = (("none", 0),)
_PICTURE = Markup('<img alt="Gradient history and histogram of {}" style="width:760px" src="data:image/png;base64,{}">')


class Dashboard(ipywidgets.VBox):
    """The tabs in `view`; `step` picks the step that they show, and `parameter` the one that `picture` plots."""

    report = traitlets.Instance(ReportData)

    def __init__(self, report: ReportData, **traits: Any) -> None:
        self.view = ReportView()
        self.step = ipywidgets.SelectionSlider(options=_NO_STEPS, description="Step", continuous_update=False)
        self.parameter = ipywidgets.Dropdown(description="Parameter")
        self.picture = ipywidgets.HTML()
        self._loading = False
        controls = ipywidgets.HBox([self.step, self.parameter], layout={"flex_flow": "row wrap"})
        super().__init__([self.view, controls, self.picture], **traits)
        self.step.observe(self._show_choice, "value")
        self.parameter.observe(self._show_choice, "value")
        self.report = report

    @traitlets.observe("report")
    def _load(self, change: object) -> None:
        report = self.report
        names = [parameter.name for parameter in report.parameters]
        blamed = [name for finding in report.findings for name in finding.parameters]
        wanted = [self.parameter.value, *blamed, *names]
        self._loading = True
        try:
            self.view.report = report
            self.step.options = [(f"{step:,}", step) for step in report.history.steps] or _NO_STEPS
            self.step.index = len(self.step.options) - 1
            self.step.disabled = len(report.history.steps) < 2
            self.parameter.options = names
            self.parameter.value = next(filter(set(names).__contains__, wanted), None)
            self.parameter.disabled = not names
        finally:
            self._loading = False
        self._show_choice(change)

    def _show_choice(self, change: object) -> None:
        if self._loading:
            return
        is_last = self.step.index == len(self.step.options) - 1
        self.view.step = None if is_last else self.step.value
        if self.parameter.index is None:
            self.picture.value = ""
            return
        parameter = self.report.parameters[self.parameter.index]
        png = io.BytesIO()
        plot.parameter_figure(parameter, self.report.history, self.view.step).savefig(png, format="png", dpi=150)
        self.picture.value = str(_PICTURE.format(parameter.name, base64.b64encode(png.getvalue()).decode()))

    def __repr__(self) -> str:
        """The text report, which is what a notebook keeps of a widget."""
        return repr(self.report)
