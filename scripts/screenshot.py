"""Regenerates docs/report.png: a broken cell and its report, run in a real JupyterLab."""

import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from views import jupyter  # noqa: E402

SETUP = """\
%load_ext gradwidget
import os, sys, torch
from torch import nn

os.environ["HOME"] = os.path.dirname(sys.prefix)  # the traceback then shows ~/.venv, and not where the checkout is
torch.manual_seed(0)
rnn, head = nn.GRUCell(3, 16), nn.Linear(16, 1)
opt = torch.optim.Adam([*rnn.parameters(), *head.parameters()])
batches = [(torch.randn(10, 8, 3), torch.randn(8, 1)) for _ in range(20)]
hidden = torch.zeros(8, 16)"""
BROKEN = """\
%%gradcheck
for sequence, y in batches:
    opt.zero_grad()
    for x in sequence:
        hidden = rnn(x, hidden)
    loss = (head(hidden) - y).pow(2).mean()
    loss.backward()
    opt.step()"""


def main() -> None:
    if jupyter.find_browser() is None:
        sys.exit(jupyter.NO_BROWSER)
    with tempfile.TemporaryDirectory() as home, jupyter.launch() as browser, jupyter.serve(Path(home)) as server:
        page = browser.new_page(viewport={"width": 1330, "height": 2400}, device_scale_factor=1.5)
        notebook = server.open(page, [SETUP, BROKEN, "", ""])
        notebook.run(0, 1)
        notebook.report(1).get_by_role("tab", name="Findings").wait_for()
        notebook.cells.last.locator(".jp-InputPrompt").click()  # takes the selection's frame out of the picture
        notebook.cells.nth(1).screenshot(path=ROOT / "docs/report.png")


if __name__ == "__main__":
    main()
