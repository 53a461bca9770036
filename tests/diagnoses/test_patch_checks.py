"""The engine refuses a wrong edit, whichever builder asks for it, and says why."""

import ast

import pytest

from gradwidget.analysis.facts import Facts
from gradwidget.data.trace import Binding, Source, Trace
from gradwidget.fixes.draft import NoPatch
from gradwidget.fixes.editor import need
from gradwidget.fixes.engine import checked, reason

PROGRAM = """\
with th.no_grad(), th.autocast("cpu"):
    w = w + (a + b)
scale = 2
def forward(x):
    return th.softmax(x, 1) * scale
steps = [each.step() for each in optimizers]
is_due and optimizer.step()
total = losses"""


def patch(repair, at):
    lines = tuple(PROGRAM.split("\n"))
    known = {"bindings": {"": {"th": Binding("torch")}}, "collections": {"losses": "list"}}
    facts = Facts(Trace(sources={"cell": Source("Cell In[1]", lines, lines)}, **known))
    node = next(
        each
        for each in ast.walk(facts.code.tree("cell"))
        if ast.unparse(each).partition("\n")[0].startswith(at)
        and not isinstance(each, (ast.Module, ast.Expr, ast.withitem))
    )
    return [line for edit in checked(facts, lambda edit: repair(edit, node)).edits for line in edit.new]


@pytest.mark.parametrize(
    ("at", "repair", "why"),
    [
        ("scale = 2", lambda edit, node: edit.replace(node, "return 2"), "not Python"),
        ("with", lambda edit, node: edit.replace(node, "pass"), "not meant to touch"),
        ("w + (", lambda edit, node: edit.replace(node, f"w - {edit.text(node.right)}"), "would need brackets"),
        ("scale = 2", lambda edit, node: edit.delete(node), "`scale` would have no value"),
        ("th.softmax(x, 1)", lambda edit, node: edit.replace(node, "F.relu(x)"), "`F` would have no value"),
        ("return", lambda edit, node: edit.insert_before(node, "scale = scale.detach()"), "`scale` would have no"),
        ("th.softmax(x, 1) *", lambda edit, node: edit.add_argument(node.left, "dim=-1"), "does not take the call"),
        ("th.softmax(x, 1) *", lambda edit, node: edit.rename(node.left, "Softmax"), "does not take the call"),
        ("losses", lambda edit, node: edit.append(node, ".detach()"), "is a list, which has no `detach`"),
        ("a + b", lambda edit, node: edit.append(node, ".detached()"), "a method `detached`"),
        ("each.step()", lambda edit, node: edit.insert_before(node, "optimizer.zero_grad()"), "a comprehension"),
        ("optimizer.step()", lambda edit, node: edit.insert_after(node, "optimizer.zero_grad()"), "a condition"),
        ("scale = 2", lambda edit, node: need(node.value.value == 3), "node.value.value == 3"),
    ],
)
def test_a_wrong_edit_is_refused_with_its_reason(at, repair, why):
    with pytest.raises(NoPatch) as refused:
        patch(repair, at)
    assert why in reason(refused.value)


def test_what_fills_a_hole_keeps_its_brackets():
    assert patch(lambda edit, node: edit.rewrite(node, "{} - {}", node.left, node.right), "w + (") == [
        "    w = w - (a + b)"
    ]


def test_one_item_leaves_a_with_and_the_rest_stays():
    assert patch(lambda edit, node: edit.leave_out(node), "th.no_grad()") == ['with th.autocast("cpu"):']


def test_a_name_is_written_as_the_imports_have_it():
    new = patch(lambda edit, node: edit.replace(node, edit.spelled("torch.nn.ReLU", node) + "()"), "losses")
    assert new == ["total = th.nn.ReLU()"]
