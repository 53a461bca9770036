"""A private API of torch that is gone costs a feature and a note, never the run."""

import json
import subprocess
import sys

import pytest

SCRIPT = """\
import functools, json, sys
import torch, torch._dynamo

# torch keeps its own use of the name; it is gone while gradwidget looks for it.
*path, name = sys.argv[1].split(".")
owner = functools.reduce(getattr, path, torch)
original = getattr(owner, name)
delattr(owner, name)
import gradwidget.capture.recorder
setattr(owner, name, original)

net = torch.nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
with gradwidget.watch() as watched:
    for x in torch.randn(3, 3):
        opt.zero_grad()
        net(x).sum().backward()
        opt.step()
print(json.dumps(watched.report.to_dict()))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("_C._autograd._get_sequence_nr", "unknown"),
        ("_C._pop_torch_function_stack", "unknown"),
        ("_C.DisableTorchFunction", "unknown"),
        ("autograd._engine_run_backward", "unknown"),
        ("_C._current_graph_task_id", "healthy"),
        ("nn.Module._call_impl", "healthy"),
    ],
)
def test_missing_name_is_a_note(name, verdict):
    done = subprocess.run([sys.executable, "-c", SCRIPT, name], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert any(name in gap for gap in report["gaps"])
    assert (report["verdict"]["level"], report["findings"]) == (verdict, [])
