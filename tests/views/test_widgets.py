"""The widgets' and the monitor's kernel side. test_jupyter.py drives them in a browser."""

import threading
from types import SimpleNamespace

import ipywidgets
import pytest
import traitlets
from IPython.core import getipython
from views import samples

from gradwidget import widgets
from gradwidget.data.schema import Progress, ReportData, Verdict
from gradwidget.views.dashboard import Dashboard
from gradwidget.views.monitor import Monitor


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


@pytest.fixture
def kernel(monkeypatch):
    """Stands in for a kernel's display publisher, and notes what is sent."""
    kernel = SimpleNamespace(sent=[], updated=threading.Event())

    def send(socket, kind, content, **routing):
        kernel.sent.append((kind, content["data"]["text/html"]))
        if kind == "update_display_data":
            kernel.updated.set()

    publisher = SimpleNamespace(session=SimpleNamespace(send=send), pub_socket=None, topic=b"", parent_header={})
    monkeypatch.setattr(getipython, "get_ipython", lambda: SimpleNamespace(display_pub=publisher))
    return kernel


def test_monitor_is_silent_for_a_short_cell(kernel):
    monitor = Monitor(lambda: Progress(1, 0.5, 1.0, ()), delay=600)
    monitor.start()
    monitor.stop()
    assert kernel.sent == []
    assert "gradwidget-monitor" not in [thread.name for thread in threading.enumerate()]


def test_monitor_survives_a_failing_source_escapes_text_and_clears_itself(kernel, capsys):
    steps = iter(range(10**9))

    def progress():
        step = next(steps)
        return Progress(step, 1 / step, float("nan"), samples.hostile().findings)

    monitor = Monitor(progress, delay=0, interval=0.01)
    monitor.start()
    assert kernel.updated.wait(60)
    monitor.stop()
    kind, markup = kernel.sent[0]
    assert kind == "display_data"
    assert all(words in markup for words in ("step <b>1</b>", "NaN", "1 finding so far", "&lt;img"))
    assert kernel.sent[-1] == ("update_display_data", "")
    assert capsys.readouterr() == ("", "")


def test_monitor_does_nothing_without_a_kernel(monkeypatch):
    monkeypatch.setattr(getipython, "get_ipython", lambda: None)
    asked = []
    monitor = Monitor(lambda: asked.append(True), delay=0)
    monitor.start()
    monitor.stop()
    assert asked == []
