"""The editor that rules write their patches with, on source as people type it."""

import ast

import pytest

from gradwidget.analysis.facts import Facts
from gradwidget.data.trace import Source, Trace
from gradwidget.fixes.engine import build
from gradwidget.source.code import called_name


def patch_of(cells, change, name="f"):
    """`change` gets the editor and the last call of this name."""
    texts = {f"Cell In[{number}]": tuple(cell.split("\n")) for number, cell in enumerate(cells, 1)}
    texts = {"Cell In[0]": ("a = g = z = None",), **texts}
    facts = Facts(Trace(sources={label: Source(label, lines, lines) for label, lines in texts.items()}))
    calls = [node for tree in facts.code.trees() for node in ast.walk(tree) if called_name(node) == name]
    return build(facts, lambda edit: change(edit, calls[-1]))


def edited(cell, change):
    patch = patch_of([cell], change)
    return patch and patch.repaired("Cell In[1]", cell)


@pytest.mark.parametrize(
    ("cell", "change", "result"),
    [
        ("é = 'é'; y = (a + b).f() * 2  # é", lambda e, f: e.unwrap(f), "é = 'é'; y = (a + b) * 2  # é"),
        ("y = (a + b).f()", lambda e, f: e.unwrap(f), "y = a + b"),
        ("y = y.f()\nz = 1", lambda e, f: e.unwrap(f), "z = 1"),
        ("f(-x)", lambda e, f: e.append(f.args[0], ".sum()"), "f((-x).sum())"),
        ("f((x),\n)", lambda e, f: e.set_argument(f, "k", "1"), "f((x), k=1,\n)"),
        ("f(x, 0)", lambda e, f: e.set_argument(f, "dim", "-1", 1), "f(x, -1)"),
        ("f(x, **more)", lambda e, f: e.set_argument(f, "k", "1"), None),
        ("f(x for x in y)", lambda e, f: e.set_argument(f, "k", "1"), None),
        ("f(\n  x,\n  k=1,  # why\n)", lambda e, f: e.remove_argument(f, "k"), "f(\n  x,\n)"),
        ("f(k=1, j=(2))", lambda e, f: e.remove_argument(f, "k"), "f(j=(2))"),
        ("for x in y: f()", lambda e, f: e.insert_before(f, "g()"), "for x in y: g(); f()"),
        ("for x in y: f()  # c", lambda e, f: e.insert_after(f, "g()"), "for x in y: f(); g()  # c"),
        ("for x in y: f()", lambda e, f: e.insert_after(f, "if a:\n    g()"), None),
        ("if y:\n\tf()", lambda e, f: e.insert_after(f, "if a:\n    g()"), "if y:\n\tf()\n\tif a:\n\t\tg()"),
        ("if y:\n  f()  # c", lambda e, f: e.enclose([e.statement(f)], "with z:"), "if y:\n  with z:\n    f()  # c"),
        ("if y:\n    f()", lambda e, f: e.delete(f), "if y:\n    pass"),
        ("a; f(); b", lambda e, f: e.delete(f), "a; b"),
        ("f()  # c\na", lambda e, f: e.move_after(f, e.block(f)[1]), "a\nf()  # c"),
        ("with f():\n    # c\n    a\n\n    b", lambda e, f: e.dissolve(e.statement(f)), "# c\na\n\nb"),
        ("with f():\n    a = '''x\n    y'''", lambda e, f: e.dissolve(e.statement(f)), None),
        (
            "import torch as T\nf()",
            lambda e, f: e.replace(f, e.spelled("torch.nn.Tanh", f)),
            "import torch as T\nT.nn.Tanh",
        ),
        ("f()", lambda e, f: e.replace(f, e.spelled("torch.nn.Tanh", f)), None),
        ("f()", lambda e, f: e.replace(f, "1 +"), None),
        ("f()", lambda e, f: e.replace(e.code.site(f)._replace(guessed=True), "g()"), None),
    ],
)
def test_edit_keeps_the_layout_or_is_refused(cell, change, result):
    assert edited(cell, change) == result


CLASS = "class Net:\n    def forward(self, x):\n        return x.f()"


@pytest.mark.parametrize(
    ("cells", "rerun"),
    [
        ([CLASS, "x = load()", "net = Net()", "opt = SGD(net)", "train(net, opt, x)"], [1, 3, 4, 5]),
        ([CLASS, "net = Net(1)", "net = Net(2)", "other = Net()", "train(net)"], [1, 3, 5]),
        (["def score(x):\n    return x.f()", "def train():\n    score(1)", "net = Net()", "train()"], [1, 4]),
        (["net = Net()", "net.freeze().f()", "train(net)"], [1, 2, 3]),
        (["net = Net()", "loss = net(x).f()"], [2]),
    ],
)
def test_cells_that_must_run_again(cells, rerun):
    assert patch_of(cells, lambda edit, call: edit.unwrap(call)).rerun == tuple(f"Cell In[{n}]" for n in rerun)


def test_indented_cell_is_patched_as_it_was_typed(shell):
    report = shell.check("    w = torch.ones(1, requires_grad=True)\n    (w.detach() * 2).backward()  # é")
    assert report.findings[0].patch.edits[0].new == ("    (w * 2).backward()  # é",)


def test_a_fault_in_a_patch_costs_only_the_patch(shell, monkeypatch):
    monkeypatch.delenv("GRADWIDGET_STRICT")
    monkeypatch.setattr("gradwidget.fixes.editor.Editor.unwrap", None)
    report = shell.check("torch.ones(1, requires_grad=True).detach().backward()")
    assert [(each.code, each.patch) for each in report.findings] == [("graph-detached", None)]
    assert not any("failed" in gap for gap in report.gaps)
