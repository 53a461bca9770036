"""Patches for `nothing-requires-grad`."""

import ast

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.graph.no_graph import NoGradInputs
from gradwidget.data.trace import Op, Site
from gradwidget.fixes.editor import Editor, need
from gradwidget.fixes.leaves import ask_for_gradients, make_a_leaf, owners
from gradwidget.fixes.reconnect import forced_flag


def unfreeze(found: NoGradInputs, edit: Editor) -> None:
    """What an optimizer holds is meant to learn. With no optimizer, the run does not tell which part is."""
    facts, backward = edit.facts, need(found.backward)
    leaves = need(facts.timeline.held.intersection(found.frozen))
    behind = (op for op in facts.flow.upstream(backward.roots, lambda op: op.leaf is None) if op.leaf is None)
    uses = (op for op in behind if any(each.leaf in leaves for each in facts.flow.operands(op)))
    forward = need(edit.frames.side_by_side(min(need([*uses])).place.stack, backward.place.stack))[0]
    freezing = need(facts.trace.leaves[min(leaves)].frozen or facts.trace.leaves[min(leaves)].made)
    loops = edit.frames.loops(backward.place.stack)
    is_undone_each_round = any(edit.frames.node_in(freezing.stack, loop) for loop in loops)
    beside = edit.frames.side_by_side(freezing.stack, backward.place.stack)
    anchor = forward if is_undone_each_round or not beside or beside[0] is beside[1] else beside[0]
    names = [edit.name(name, backward.place.stack, anchor) for name in owners(facts, leaves)]
    insert = edit.insert_before if anchor is forward else edit.insert_after
    insert(anchor, "\n".join(f"{name}.requires_grad_(True)" for name in names))
    if found.forced:
        forced_flag(edit, found.forced)


def ask(found: NoGradInputs, meant: list[Op], edit: Editor) -> None:
    backward = need(found.backward)
    if backward.asked:
        ask_for_gradients(backward, edit)
    for op in () if backward.asked else need(meant):
        value = edit.assignment(need(named_start(edit.facts, op, True))[1]).value
        need(not isinstance(value, ast.Tuple))
        make_a_leaf(edit, value)
    if found.forced:
        forced_flag(edit, found.forced)


def named_start(facts: Facts, op: Op, is_meant: bool) -> tuple[str, Site | None] | None:
    if op.name != "input":
        return facts.code.assigned(op.place.site), op.place.site
    name = facts.names.variable(op) if is_meant else ""
    return (name, facts.guess.assignment(name)) if name else None
