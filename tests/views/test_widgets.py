"""The widgets' kernel side. test_jupyter.py drives them in a browser."""

import ipywidgets
import pytest
import traitlets
from views import samples

from gradwidget import widgets
from gradwidget.data.schema import ReportData, Verdict
from gradwidget.views.dashboard import Dashboard


@pytest.mark.parametrize("name", widgets.__all__)
def test_widget_sends_new_content_when_its_report_is_set(name):
    widget = getattr(widgets, name)()
    assert ipywidgets.HBox([widget]).children == (widget,)
    contents = {widget.get_state()["_content"]}
    for report in (samples.cut_net(), samples.stack(2)):
        widget.report = report
        contents.add(widget.get_state()["_content"])
    assert len(contents) == 3
    with pytest.raises(traitlets.TraitError):
        widget.report = "report.json"


def test_dashboard_controls_drive_the_view_and_the_picture():
    dashboard = Dashboard(samples.cut_net())
    assert (dashboard.step.value, dashboard.parameter.value) == (10, "net.body.weight")
    dashboard.parameter.value = "net.head.bias"
    before = dashboard.picture.value
    assert "net.head.bias" in before
    dashboard.step.value = 4
    assert dashboard.view.step == 4
    assert dashboard.picture.value != before

    dashboard.report = samples.stack(1, steps=3)
    assert (dashboard.step.value, dashboard.view.step, dashboard.parameter.value) == (3, None, "net.head.bias")
    dashboard.report = ReportData(Verdict("unknown", "No backward pass ran."))
    assert (dashboard.step.disabled, dashboard.parameter.disabled, dashboard.picture.value) == (True, True, "")
