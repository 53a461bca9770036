"""Runs a broken cell under the magic, prints its diagnosis, and saves the report as HTML."""

import sys

from IPython.core.interactiveshell import InteractiveShell

SETUP = """\
%load_ext gradwidget
import torch
from torch import nn

torch.manual_seed(0)
net = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 3))
x, y = torch.randn(32, 4), torch.arange(32) % 3
"""
BROKEN = """\
%%gradcheck -o report --quiet
guess = net(x).argmax(1)
print("accuracy:", (guess == y).float().mean().item())
loss = (guess - y).float().square().mean()
loss.backward()
"""

shell = InteractiveShell.instance(xmode="Minimal")
shell.run_cell(SETUP, store_history=True).raise_error()
print(BROKEN)
shell.run_cell(BROKEN, store_history=True)
report = shell.user_ns["report"]
report.save(sys.argv[1])
print(f"\n{report}\n\nSaved {sys.argv[1]}; open it in a browser.")
