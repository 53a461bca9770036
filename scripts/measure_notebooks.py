"""Runs each notebook with its solutions, and fails if its kernel and a JupyterLab server need more than 1 GB.

Part of check_binder.sh. By itself, on Linux: python scripts/measure_notebooks.py
"""

import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from teaching import course

LIMIT_MB = 1000
_PATIENCE_S = 90


def peak_mb(pid: int) -> float:
    """The most memory that the process has held at once, shared libraries included."""
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def measure_server(folder: Path) -> float:
    token = secrets.token_hex(16)
    environment = {**os.environ, "JUPYTER_RUNTIME_DIR": str(folder), "JUPYTER_TOKEN": token}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    with subprocess.Popen(command, env=environment, cwd=course.FOLDER, stderr=subprocess.DEVNULL) as server:
        try:
            url = _wait_for_url(server, folder)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            for page in ("lab", *(f"api/contents/{name}.ipynb" for name in course.NAMES)):
                direct.open(f"{url}{page}?token={token}", timeout=_PATIENCE_S).close()
            return peak_mb(server.pid)
        finally:
            server.terminate()


def measure_notebook(name: str) -> tuple[float, float]:
    notebook = course.worked_through(course.read(name))
    peaks = []
    client = course.client(notebook)
    client.on_cell_executed = lambda **_: peaks.append(peak_mb(client.km.provisioner.pid))
    began = time.monotonic()
    client.execute(env={**os.environ, "GRADWIDGET_STRICT": "1"})
    seconds = time.monotonic() - began
    if not all(course.solved(notebook)[1::2]):
        sys.exit(f"{name}: a solution was not accepted")
    return max(peaks), seconds


def _wait_for_url(server: subprocess.Popen[bytes], folder: Path) -> str:
    deadline = time.monotonic() + _PATIENCE_S
    while server.poll() is None and time.monotonic() < deadline:
        time.sleep(0.2)
        for record in folder.glob("jpserver-*.json"):
            if (text := record.read_text()).endswith("}"):
                return str(json.loads(text)["url"])
    sys.exit("JupyterLab did not start; run `jupyter lab` to see why")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        server = measure_server(Path(folder))
    print(f"JupyterLab server: {server:.0f} MB\n{'notebook':28} kernel MB  with server  seconds")
    totals = []
    for name in course.NAMES:
        kernel, seconds = measure_notebook(name)
        totals.append(kernel + server)
        print(f"{name:28} {kernel:9.0f}  {totals[-1]:11.0f}  {seconds:7.1f}", flush=True)
    if max(totals) > LIMIT_MB:
        sys.exit(f"over the limit of {LIMIT_MB} MB")


if __name__ == "__main__":
    main()
