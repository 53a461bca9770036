"""A line that shows how a long cell is getting on.

It is an HTML output updated in place rather than a widget, so it imports nothing while the cell runs and leaves no
widget state in the saved notebook.
"""

from __future__ import annotations

import html
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from string import Template
from typing import Any

from gradwidget.data.finding import Finding
from gradwidget.data.schema import Progress
from gradwidget.data.wording import counted, number
from gradwidget.views import assets
from gradwidget.views.formatting import clip, prose_pieces

_FINDINGS_LISTED = 3
_STOP_TIMEOUT = 1.0


class Monitor:
    def __init__(self, progress: Callable[[], Progress], delay: float = 2.0, interval: float = 0.3) -> None:
        self._progress = progress
        self._delay = delay
        self._interval = interval
        self._stopped = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        """Call on the kernel's main thread, as the cell begins."""
        with suppress(Exception):  # no kernel, output under %%capture, or no thread to be had
            thread = threading.Thread(target=self._run, args=(_Output(),), name="gradwidget-monitor", daemon=True)
            thread.start()
            self._thread = thread

    def stop(self) -> None:
        self._stopped.set()
        if self._thread is not None:
            self._thread.join(_STOP_TIMEOUT)

    def _run(self, output: _Output) -> None:
        if self._stopped.wait(self._delay):
            return
        while not self._stopped.is_set():
            with suppress(Exception):  # skip this update rather than print into the user's cell
                output.show(_markup(self._progress()))
            self._stopped.wait(self._interval)
        with suppress(Exception):
            output.show("")


class _Output:
    """One output of the cell that is running now.

    It bypasses `display`, which from a thread would flush the user's half-written lines, keep every update in
    IPython's history and, in some kernels, address the wrong cell.
    """

    def __init__(self) -> None:
        from IPython.core.getipython import get_ipython

        shell = get_ipython()
        if shell is None:
            raise RuntimeError("the monitor needs a kernel")
        publisher: Any = shell.display_pub
        self._session, self._socket, self._topic = publisher.session, publisher.pub_socket, publisher.topic
        self._cell = dict(publisher.parent_header)
        self._id = secrets.token_hex(8)
        self._shown = ""

    def show(self, markup: str) -> None:
        if markup == self._shown:
            return
        content = {
            "data": {"text/html": markup, "text/plain": ""},
            "metadata": {},
            "transient": {"display_id": self._id},
        }
        kind = "update_display_data" if self._shown else "display_data"
        self._session.send(self._socket, kind, content, parent=self._cell, ident=self._topic)
        self._shown = markup


def _markup(progress: Progress) -> str:
    return Template(assets.read("templates", "monitor.html")).substitute(
        step=f"{progress.step:,}",
        loss=number(progress.loss) or "–",
        grad_norm=number(progress.grad_norm) or "–",
        tally=counted(len(progress.findings), "finding"),
        findings="".join(map(_finding_line, progress.findings[:_FINDINGS_LISTED])),
    )


def _finding_line(finding: Finding) -> str:
    pieces = prose_pieces(clip(finding.title, 300))
    title = "".join(f"<code>{html.escape(piece)}</code>" if code else html.escape(piece) for piece, code in pieces)
    return f"<div><b>{finding.severity}:</b> {title}</div>"
