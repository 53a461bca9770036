"""A real Jupyter kernel, spoken to as a notebook does."""

import os
import re
import sys
import uuid
from contextlib import contextmanager
from dataclasses import dataclass

from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

PATIENCE = 120  # seconds to wait for one message, so that a hang fails
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


@dataclass
class Cell:
    reply: dict
    outputs: list[tuple[str, dict]]

    def of_kind(self, kind):
        return [content for each, content in self.outputs if each == kind]

    def stream(self, name):
        return "".join(content["text"] for content in self.of_kind("stream") if content["name"] == name)

    @property
    def label(self):
        return f"Cell In[{self.reply['execution_count']}]"

    @property
    def values(self):
        return [content["data"]["text/plain"] for content in self.of_kind("execute_result")]

    @property
    def errors(self):
        return [content["ename"] for content in self.of_kind("error")]

    @property
    def traceback(self):
        return _COLOUR.sub("", "\n".join(line for error in self.of_kind("error") for line in error["traceback"]))

    @property
    def shown(self):
        return [content["data"] for content in self.of_kind("display_data")]

    @property
    def reports(self):
        return [data["text/plain"] for data in self.shown if data.get("text/plain", "").startswith("gradcheck: ")]

    @property
    def behaviour(self):
        """What must be the same with the magic and without it."""
        return self.reply["status"], self.stream("stdout"), self.stream("stderr"), self.values, self.errors


class Kernel:
    def __init__(self, manager, client):
        self.manager, self.client = manager, client

    def send(self, code, cell_id=None, silent=False, metadata=None):
        content = {"code": code, "silent": silent, "store_history": not silent, "stop_on_error": False}
        message = self.client.session.msg(
            "execute_request", content, metadata=metadata or {"cellId": cell_id or uuid.uuid4().hex}
        )
        self.client.shell_channel.send(message)
        return message["header"]["msg_id"]

    def collect(self, request, interrupt_on=None):
        outputs = []
        while True:
            message = self.client.get_iopub_msg(timeout=PATIENCE)
            kind, content = message["msg_type"], message["content"]
            if message["parent_header"].get("msg_id") != request:
                continue
            if kind == "status" and content["execution_state"] == "idle":
                return Cell(self.reply_to(request), outputs)
            outputs.append((kind, content))
            if interrupt_on and kind == "stream" and interrupt_on in content["text"]:
                self.manager.interrupt_kernel()

    def reply_to(self, request):
        while (reply := self.client.get_shell_msg(timeout=PATIENCE))["parent_header"].get("msg_id") != request:
            pass
        return reply["content"]

    def run(self, code, interrupt_on=None, **request):
        return self.collect(self.send(code, **request), interrupt_on)

    def value(self, expression):
        cell = self.run(f"print(repr(({expression})))")
        assert not cell.errors, cell.traceback
        return eval(cell.stream("stdout"))

    @property
    def location(self):
        """Of the newest report's first finding."""
        found = self.value("__import__('gradwidget').last_report().to_dict()['findings'][0]['location']")
        return found["file"], found["line"], found["source"].strip()


@contextmanager
def start_kernel(home):
    manager = KernelManager(connection_file=str(home / "connection.json"))
    # This interpreter, whichever kernels are installed.
    manager._kernel_spec = KernelSpec(argv=[sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"])
    manager.start_kernel(cwd=home, env={**os.environ, "IPYTHONDIR": str(home / "ipython")})
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(PATIENCE)
        yield Kernel(manager, client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
