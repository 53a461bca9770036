"""Whatever else a session holds or has held changes neither the diagnosis nor its cost."""

import pytest
from shell import blamed

import gradwidget
from gradwidget.capture import retention
from gradwidget.capture.names import places
from gradwidget.diagnose import assembly

ODD = """\
import collections, types, weakref
calls = []
def trap(*args):
    calls.append(args[1:])
    raise RuntimeError("working outside of context")
traps = {name: property(trap) for name in ("__dict__", "__class__", "maxlen", "param_groups", "__file__")}
traps |= dict.fromkeys(("__getattr__", "__len__", "__iter__", "__bool__", "__repr__", "__format__", "items"), trap)
Meta = type("Meta", (type,), {"__eq__": trap, "__hash__": trap, "__module__": property(trap)})
bases = (object, dict, list, collections.deque, types.ModuleType, nn.Module, torch.optim.SGD)
odd = [base.__new__(type("Odd", (base,), traps)) for base in bases]
odd += [Meta("Unit", (), {})(), types.SimpleNamespace(), weakref.proxy(nn.ReLU())]
odd[-3].field = vars(odd[-2])[type("Key", (), traps)()] = []
torch.vmap(lambda row: odd.append(row) or row)(torch.ones(2, 2, requires_grad=True))
globals().update({f"odd{at}": each for at, each in enumerate(odd)})
"""
UNCLEARED = """\
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), 0.01)
for _ in range(3):
    net(torch.ones(3)).backward()
    opt.step()"""


@pytest.fixture
def traces(monkeypatch):
    seen, report = [], assembly.report
    monkeypatch.setattr(assembly, "report", lambda trace, *args: seen.append(trace) or report(trace, *args))
    return seen


def test_odd_variables_are_passed_over_without_running_their_code(shell):
    shell.must_run(ODD)
    assert [code for code, _ in blamed(shell.check(UNCLEARED))] == ["missing-zero-grad"]
    shell.must_run("%gradcheck")
    assert shell.variables["calls"] == []
    shell.variables["odd"].clear()


def test_exception_that_cannot_be_printed_keeps_the_diagnosis(shell):
    mute = type("Mute", (Exception,), {"__str__": lambda self: 1 / 0})
    with pytest.raises(mute), gradwidget.watch() as watched:
        shell.must_run(UNCLEARED)
        raise mute
    assert ([code for code, _ in blamed(watched.report)], watched.report.error) == (["missing-zero-grad"], "Mute")


def test_deep_recursion_keeps_its_innermost_frames(shell, traces):
    descend = (
        "def descend(h, depth):\n    if not depth:\n        return h.detach()\n    return descend(h * 1, depth - 1)"
    )
    report = shell.check(f"{descend}\ndescend(nn.Linear(3, 1)(torch.ones(3)), 300).backward()")
    assert blamed(report) == [("graph-detached", "return h.detach()")]
    stacks = {op.place.stack for op in traces[0].ops.values()}
    assert max(map(len, stacks)) == places.MOST_FRAMES > len(stacks) / 2


def test_models_that_are_gone_leave_the_log(shell, traces, monkeypatch):
    monkeypatch.setattr(retention, "KEPT", 200)
    build = "net = nn.Sequential(*(nn.Linear(3, 3) for _ in range(5)))\nopt = torch.optim.SGD(net.parameters())"
    shell.must_run("%gradcheck on", "kept = nn.Sequential(nn.Linear(3, 1))\nkept(torch.ones(3))\nkept = kept[0]")
    shell.must_run(freeze := "kept.requires_grad_(False)", *[f"{build}\nnet(torch.ones(3)).sum().backward()"] * 20)
    early, late = ((len(each.leaves), len(each.modules), len(each.optimizers)) for each in (traces[-11], traces[-1]))
    assert late == early
    shell.must_run("1 + 1")
    assert not traces[-1].ops
    assert blamed(shell.check("kept(torch.ones(3)).backward()")) == [("nothing-requires-grad", freeze)]
