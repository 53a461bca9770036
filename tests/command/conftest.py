import json
import os
import subprocess
import sys
from typing import NamedTuple

import pytest

# Importing torch takes seconds, so one process does that and forks for each command.
SERVER = """
import json, os, sys, torch._dynamo, gradwidget.capture.recorder, gradwidget.views.export
from gradwidget.cli import main
for line in iter(sys.stdin.readline, ""):
    folder, argv = json.loads(line)
    if not (child := os.fork()):
        os.chdir(folder)
        for stream, name in ((1, ".out"), (2, ".err")):
            os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), stream)
        try:
            code = main(argv)
        except SystemExit as leaving:
            code = leaving.code
        sys.stdout.flush()
        os._exit(code)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


class Done(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(scope="session")
def server():
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    with subprocess.Popen(
        [sys.executable, "-c", SERVER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        yield process


@pytest.fixture
def command(server, tmp_path):
    """Writes the files into a new folder, and runs the command there."""

    def run(line, **files):
        for name, content in files.items():
            path = tmp_path / ".".join(name.replace("__", "/").rsplit("_", 1))
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        print(json.dumps([str(tmp_path), line.split()]), file=server.stdin, flush=True)
        code = int(server.stdout.readline())
        return Done(code, (tmp_path / ".out").read_text(), (tmp_path / ".err").read_text())

    return run
