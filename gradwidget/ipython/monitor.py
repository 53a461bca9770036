"""Keeps a line on a running cell's progress at the top of that cell's output.

It is an HTML output updated in place rather than a widget, so it imports nothing while the cell runs and leaves no
widget state in the saved notebook. It bypasses `display`, which from a thread would flush the user's half-written
lines, keep every update in IPython's history and, in some kernels, address the wrong cell.
"""

import secrets
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from gradwidget.data.schema import Progress, Verdict
from gradwidget.ipython.wrapping import wrapped
from gradwidget.views import progress

_STOP_TIMEOUT = 1.0
_PRINTED = ("stream", "display_data")
_OUTPUTS = (*_PRINTED, "execute_result", "error")


class Monitor:
    """An output cannot be moved or removed, so the line takes its place just before the cell's first output."""

    def __init__(self, shell: Any, ask: Callable[[], Progress], delay: float = 2.0, interval: float = 0.3) -> None:
        self._shell, self._ask, self._delay, self._interval = shell, ask, delay, interval
        self._stopped, self._lock, self._cleanup = threading.Event(), threading.RLock(), ExitStack()
        self._id, self._bundle = secrets.token_hex(8), progress.running(None)
        self._is_shown = False
        self._is_alone = True  # the cell has no output of its own
        self._capturing: set[str] = set()  # the `ipywidgets.Output`s that take the cell's outputs just now
        self._will_be_cleared = False  # by the next output, after `clear_output(wait=True)`

    def start(self) -> None:
        """Call on the kernel's main thread, as the cell begins."""
        with suppress(Exception):  # no kernel, output under %%capture, or no thread to be had
            publisher = self._shell.display_pub
            self._send, self._socket, self._topic = publisher.session.send, publisher.pub_socket, publisher.topic
            self._cell = dict(publisher.parent_header)
            self._cleanup.enter_context(wrapped(publisher.session, "send", self._pass_on))
            thread = threading.Thread(target=self._run, name="gradwidget-monitor", daemon=True)
            thread.start()
            self._cleanup.callback(thread.join, _STOP_TIMEOUT)

    def stop(self) -> None:
        self._stopped.set()

    def close(self, verdict: Verdict | None = None) -> None:
        """The report takes the line's place, or else the line points to it."""
        self.stop()
        if self._is_shown:
            with suppress(Exception):  # the cell may have closed or replaced them
                sys.stdout.flush()
                sys.stderr.flush()
        self._cleanup.close()
        with self._lock, suppress(Exception):
            if self._is_shown and self._is_alone:
                self._publish("clear_output", {"wait": verdict is not None})
            elif self._is_shown:
                self._show(progress.ended(verdict))
            self._is_shown = False

    def _run(self) -> None:
        pause = self._delay
        while not self._stopped.wait(pause):
            pause = self._interval
            with suppress(Exception):  # skip this update rather than print into the user's cell
                bundle = progress.running(self._ask())
                with self._lock:
                    is_news = (bundle != self._bundle or not self._is_shown) and not self._capturing
                    if is_news and not self._stopped.is_set() and (self._is_shown or not self._will_be_cleared):
                        self._show(bundle)

    def _pass_on(self, send: Callable[..., Any], socket: Any, message: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Every message of the kernel comes through here, from any thread."""
        kind = message if isinstance(message, str) else message["header"]["msg_type"]
        if kind not in (*_OUTPUTS, "clear_output", "comm_msg"):
            return send(socket, message, *args, **kwargs)
        given = dict(zip(("content", "parent"), args, strict=False)) | kwargs
        parts: Any = given if isinstance(message, str) else message
        parent = parts.get("parent_header") or parts.get("parent") or {}
        with self._lock:
            with suppress(Exception):
                if parent.get("header", parent)["msg_id"] == self._cell["msg_id"]:
                    self._before(kind, parts["content"])
            return send(socket, message, *args, **kwargs)

    def _before(self, kind: str, content: dict[str, Any]) -> None:
        if kind == "comm_msg" and (wanted := content["data"]["state"].get("msg_id")) is not None:
            self._capturing = (self._capturing - {content["comm_id"]}) | ({content["comm_id"]} if wanted else set())
        if kind == "comm_msg" or self._capturing:
            return  # the widget would get the line too, and its `clear_output` leaves the cell as it is
        if kind == "clear_output":
            self._will_be_cleared = bool(content.get("wait"))
            self._is_shown &= self._will_be_cleared
            return
        self._is_shown &= not self._will_be_cleared
        self._is_alone = self._will_be_cleared = False
        is_at_last_value = getattr(self._shell.displayhook, "msg", None) is not None
        if kind in _PRINTED and not (self._is_shown or is_at_last_value or self._stopped.is_set()):
            self._show(self._bundle)

    def _show(self, bundle: dict[str, str]) -> None:
        content = {"data": bundle, "metadata": {}, "transient": {"display_id": self._id}}
        self._publish("update_display_data" if self._is_shown else "display_data", content)
        self._bundle, self._is_shown = bundle, True

    def _publish(self, kind: str, content: dict[str, Any]) -> None:
        self._send(self._socket, kind, content, parent=self._cell, ident=self._topic)
