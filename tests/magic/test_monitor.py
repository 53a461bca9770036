"""The line on a running cell: where it stands among the cell's own outputs, and what it leaves behind."""

import threading
from types import SimpleNamespace

import pytest
from views import samples

from gradwidget.data.schema import Progress
from gradwidget.ipython.monitor import Monitor
from gradwidget.views import progress

# Each `until_shown()` waits for an update of the line that has a step in it.
EAGER = """\
import threading, time
from IPython.display import clear_output
from gradwidget.ipython.monitor import Monitor
Monitor.__init__.__defaults__ = (0.05, 0.01)
def until_shown():
    monitor = get_ipython().magics_manager.registry["Gradcheck"].notebook._cell.monitor
    before = monitor._bundle
    while monitor._bundle == before:
        net.zero_grad()
        net(x).sum().backward()
        time.sleep(0.01)"""


def as_saved(cell):
    """The first words of each output that a front end is left with."""
    outputs, is_waiting = [], False
    for kind, content in cell.outputs:
        if kind == "update_display_data":
            outputs = [(key, content["data"]["text/plain"] if key == "line" else text) for key, text in outputs]
        elif kind == "clear_output":
            outputs, is_waiting = outputs * content["wait"], content["wait"]
        elif kind in ("stream", "display_data"):
            outputs, is_waiting = [] if is_waiting else outputs, False
            key = "line" if content.get("transient", {}).get("display_id") else kind
            text = content.get("text") or content["data"]["text/plain"]
            if key == "stream" and outputs and outputs[-1][0] == key:
                text = outputs.pop()[1] + text
            outputs.append((key, text))
    return [text if key == "stream" else key if key == "line" else text.split()[0] for key, text in outputs]


BAR = "print('\\r10%', end='', flush=True); until_shown(); print('\\r20%', end='', flush=True)"


@pytest.mark.parametrize(
    ("body", "saved"),
    [
        ("until_shown()", []),
        ("until_shown(); print('a')", ["line", "a\n"]),
        (BAR, ["line", "\r10%\r20%"]),
        ("print('a'); clear_output(); until_shown(); print('b')", ["line", "b\n"]),
        ("print('a'); clear_output(wait=True); until_shown(); print('b', flush=True)", ["line", "b\n"]),
    ],
    ids=["silent", "prints late", "progress bar", "cleared", "cleared later"],
)
def test_line_stands_above_the_cells_output_and_leaves_nothing_empty(kernel, body, saved):
    kernel.run(EAGER)
    cell = kernel.run(f"%%gradcheck\n{body}")
    assert as_saved(cell) == [*saved, "gradcheck:"]
    if saved:
        assert cell.of_kind("update_display_data")[-1]["data"]["text/plain"].endswith("The report is below the output.")
    assert not kernel.value("'send' in vars(get_ipython().kernel.session)")


def test_it_never_says_no_findings_beside_a_nan():
    assert "no findings so far" in progress.running(Progress(3, 0.5, 1.0, ()))["text/html"]
    markup = progress.running(Progress(3, float("nan"), None, ()))["text/html"]
    assert ("the loss is NaN" in markup, "findings" in markup) == (True, False)


def test_it_survives_a_failing_source_and_escapes_text(capsys):
    steps, sent, shown = iter(range(10**9)), [], threading.Event()

    def ask():
        step = next(steps)
        return Progress(step, 1 / step, 1.0, samples.hostile().findings)

    session = SimpleNamespace(send=lambda socket, kind, content, **routing: (sent.append(content), shown.set()))
    publisher = SimpleNamespace(session=session, pub_socket=None, topic=b"", parent_header={})
    monitor = Monitor(SimpleNamespace(display_pub=publisher), ask, delay=0, interval=0.01)
    monitor.start()
    assert shown.wait(60)
    monitor.close()
    assert all(words in sent[0]["data"]["text/html"] for words in ("step <b>1</b>", "1 finding so far", "&lt;img"))
    assert capsys.readouterr() == ("", "")
    assert "gradwidget-monitor" not in [thread.name for thread in threading.enumerate()]


def test_it_does_nothing_without_a_kernel():
    asked = []
    monitor = Monitor(SimpleNamespace(), lambda: asked.append(True), delay=0)
    monitor.start()
    monitor.close()
    assert asked == []
