"""A real Jupyter server and real browsers, for the tests, the benchmark and the README's screenshot."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

NO_BROWSER = "a browser is missing from PATH; install both, for example with `apt-get install chromium firefox-esr`"
PATIENCE_MS = 90_000
_BROWSERS = {
    "chromium": ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    "firefox": ("firefox-esr", "firefox"),
}
_OPTIONS = {
    "chromium": {"args": ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]},
    "firefox": {"channel": "moz-firefox", "firefox_user_prefs": {"dom.events.testing.asyncClipboard": True}},
}
_SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/apputils-extension/themes": {"adaptive-theme": True},
    "@jupyterlab/docmanager-extension/plugin": {"autosave": False},
}


def find_browser(engine="chromium"):
    return next(filter(None, map(shutil.which, _BROWSERS[engine])), None)


@contextmanager
def launch(engine="chromium"):
    """Firefox is the stock one, driven over WebDriver BiDi, so Playwright downloads no browser."""
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = getattr(playwright, engine).launch(executable_path=find_browser(engine), **_OPTIONS[engine])
        yield browser
        browser.close()


@contextmanager
def serve(home: Path):
    """JupyterLab and Notebook 7 on loopback, with every setting and kernel kept under `home`."""
    kernel = {
        "argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "display_name": "Python 3",
        "language": "python",
    }
    _write_json(home / "data/kernels/python3/kernel.json", kernel)
    for name, values in _SETTINGS.items():
        _write_json(home / f"config/lab/user-settings/{name}.jupyterlab-settings", values)
    _write_json(home / "config/labconfig/page_config.json", {"exposeAppInBrowser": True})
    (home / "notebooks").mkdir()
    environment = {
        **os.environ,
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_PATH": str(home / "data"),
        "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
        "JUPYTER_TOKEN": secrets.token_hex(16),
        "IPYTHONDIR": str(home / "ipython"),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")])),
    }
    options = "--no-browser --allow-root --ip=127.0.0.1 --port=0 --LabApp.extension_manager=readonly"
    with (home / "server.log").open("w") as log:
        command = [sys.executable, "-m", "jupyterlab", *options.split()]
        process = subprocess.Popen(command, cwd=home / "notebooks", env=environment, stdout=log, stderr=log)
    try:
        yield Server(home / "notebooks", _wait_for_url(process, home), environment["JUPYTER_TOKEN"])
    finally:
        process.terminate()
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            process.kill()


class Server:
    def __init__(self, folder, url, token):
        self.folder, self.url, self.token = folder, url, token
        self._kernel = {"name": "python3"}

    def open(self, page, cells, app="lab", name=None):
        """A new notebook; each cell is its source, or a whole nbformat cell. All share a kernel, and so its imports."""
        path = self.folder / f"{name or secrets.token_hex(4)}.ipynb"
        cells = [nbformat.v4.new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
        metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), path)
        session = {"path": path.name, "type": "notebook", "kernel": self._kernel}
        started = page.request.post(f"{self.url}api/sessions?token={self.token}", data=session)
        self._kernel = {"id": started.json()["kernel"]["id"]}
        route = "lab/tree" if app == "lab" else "notebooks"
        notebook = Notebook(page, path, f"{self.url}{route}/{path.name}?token={self.token}")
        if app == "lab" and page.url.startswith(f"{self.url}lab"):
            notebook.take_over()
        else:
            notebook.load()
        return notebook


class Notebook:
    def __init__(self, page, path, url):
        self.page, self.path, self.url = page, path, url
        self.cells = page.locator(".jp-Notebook .jp-Cell")

    def load(self):
        self.page.goto(f"{self.url}&reset")  # else JupyterLab opens the notebooks of earlier tests as well
        self._wait_until_idle()
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def take_over(self):
        """Open it in place of the notebook that JupyterLab shows, which is far quicker than loading the page."""
        self._panel("panel.context.model.dirty = false; panel.dispose()")
        self.page.evaluate(
            "async (path) => { await jupyterapp.commands.execute('docmanager:open', { path }); }", self.path.name
        )
        self._wait_until_idle()

    def command(self, name):
        self.page.evaluate("async (name) => { await jupyterapp.commands.execute(name); }", name)

    def start(self, index):
        """Run a cell without waiting for it."""
        self._panel(f"panel.content.activeCellIndex = {index}; jupyterapp.commands.execute('notebook:run-cell')")

    def run(self, *indices):
        for index in indices:
            self._panel(f"panel.content.activeCellIndex = {index}")
            self.command("notebook:run-cell")

    def edit(self, index, source):
        self._panel(f"panel.content.widgets[{index}].model.sharedModel.setSource({json.dumps(source)})")

    def save(self):
        self._panel("await panel.context.save()")
        return nbformat.read(self.path, as_version=4)

    def restart(self):
        self._panel("await panel.sessionContext.restartKernel()")
        self._wait_until_idle()

    def outputs(self, index):
        return self.cells.nth(index).locator(".jp-OutputArea-output")

    def report(self, index):
        return self.cells.nth(index).locator(".gradwidget")

    def _panel(self, statements):
        self.page.evaluate(f"async () => {{ const panel = jupyterapp.shell.currentWidget; {statements}; }}")

    def _wait_until_idle(self):
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        self.page.wait_for_function(f"() => {kernel}?.status === 'idle'", timeout=PATIENCE_MS)


def _write_json(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(values))


def _wait_for_url(process, home):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.2)
        for record in (home / "runtime").glob("jpserver-*.json"):
            if (text := record.read_text()).endswith("}"):
                return json.loads(text)["url"]
    raise RuntimeError(f"JupyterLab did not start:\n{(home / 'server.log').read_text()}")
