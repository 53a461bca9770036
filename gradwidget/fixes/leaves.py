"""Edits that make a tensor a leaf that wants a gradient."""

import ast
from collections.abc import Collection

from gradwidget.analysis.facts import Facts
from gradwidget.data.trace import BackwardPass
from gradwidget.fixes.editor import Editor, need
from gradwidget.source.calls import called_name
from gradwidget.source.code import text

_FACTORIES = ("zeros", "ones", "full", "rand", "randn", "linspace", "tensor", "eye", "zeros_like", "randn_like")
MOST_OWNERS = 4  # more names than this are no small edit


def make_a_leaf(edit: Editor, value: ast.expr) -> None:
    """Of an expression that has no graph."""
    if isinstance(value, ast.Call) and text(value.func).removeprefix("torch.") in (*_FACTORIES, "Variable"):
        edit.set_argument(value, "requires_grad", "True")
    elif isinstance(value, ast.Call) and called_name(value) == "Parameter":
        edit.set_argument(value, "requires_grad", "True", position=1)
    else:
        edit.append(value, ".requires_grad_()")


def ask_for_gradients(backward: BackwardPass, edit: Editor) -> None:
    """Turn `requires_grad` on for the `inputs` of `autograd.grad`, before the forward pass uses them."""
    flow = edit.facts.flow
    behind = list(flow.upstream(backward.roots))
    for op in need([each for each in flow.asked_by(backward) if not each.requires_grad]):
        first = min(need([each for each in behind if op.id in each.inputs]))
        need(op.value_kind == "float" and op.leaf is None and not first.switch and not flow.lost[op.id])
        later = flow.downstream([op.id], lambda each: True, before=backward.id)
        need(not any(each.switch or each.value_kind == "array" or each.name in ("detach", "data") for each in later))
        given = need(edit.argument(edit.call(backward.place.site, "grad"), "inputs", 1))
        given = given.elts[flow.asked_by(backward).index(op)] if isinstance(given, (ast.List, ast.Tuple)) else given
        use = need(edit.frames.side_by_side(first.place.stack, backward.place.stack))[0]
        need(isinstance(given, (ast.Name, ast.Attribute)) and edit.code.scope(use) is edit.code.scope(given))
        edit.insert_before(use, f"{edit.text(given)}.requires_grad_()")


def owners(facts: Facts, leaves: Collection[int]) -> list[str]:
    """Names for just these leaves: whole modules where they make those up, and single tensors elsewhere."""
    names, records = facts.names, facts.trace.leaves
    others = {key for leaf in records.keys() - set(leaves) for key in names.lineage(records[leaf].module)}
    found: dict[str, None] = {}
    for leaf in sorted(leaves):
        whole = [key for key in names.lineage(records[leaf].module) if key not in others]
        found[need(facts.trace.modules[whole[-1]].name if whole else records[leaf].name)] = None
    need(len(found) <= MOST_OWNERS)
    return list(found)
