"""For `non-leaf-grad`: the tensor was meant to be a leaf, is the result of an update, or is only to be looked at."""

import ast
from functools import partial

from gradwidget.analysis import errors
from gradwidget.analysis.facts import Facts
from gradwidget.data.operations import is_a
from gradwidget.data.trace import Op, Site
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.fixes.engine import Repair
from gradwidget.fixes.updates import is_rebinding_update, update_in_place
from gradwidget.source.calls import called_name, mentions
from gradwidget.source.code import text


def remedy(facts: Facts, tensor: Op | None, name: str, site: Site | None, read: Op | None) -> tuple[str, Repair | None]:
    is_for_training = read is None and (facts.failure is None or "optimize" in facts.failure.message)
    if tensor and tensor.id in facts.flow.from_gradient:
        fix = (
            f"Update it in place under `torch.no_grad()`, or start each round from `{name}.detach().requires_grad_()`."
        )
        return fix, partial(_start_a_new_leaf, tensor)
    if (tensor and _covers_its_leaf(facts, tensor)) or _is_converted_at_once(facts, site):
        fix = "Do any conversion or scaling first, and ask for the gradient last: with `.requires_grad_()` on the "
        return fix + "finished tensor, or by wrapping that in `nn.Parameter`.", partial(_ask_last, tensor, site)
    sources = facts.names.group(facts.flow.leaves(facts.flow.live[tensor.id])) if tensor else ""
    if is_for_training:
        source = sources if sources and "<" not in sources else "the leaf that it is computed from"
        fix = f"Give the optimizer {source}, and compute `{name}` from that in each step. A detached copy would be "
        return fix + "accepted, but would learn only if the loss were computed from that very copy.", None
    if read is None and facts.error is errors.NON_LEAF and facts.failure and "flags" in facts.failure.message:
        fix = f"`{name}` requires grad already. To keep its gradient, call `{name}.retain_grad()`. To stop gradients "
        return fix + f"there, use `{name}.detach()`.", None
    fix = f"To see its gradient, call `{name}.retain_grad()` before backward."
    return fix, partial(_retain, tensor, read) if tensor and read else None


def _covers_its_leaf(facts: Facts, tensor: Op) -> bool:
    """As `torch.ones(3, requires_grad=True) * 0.1` or `w = w.to(device)` do: nothing else is made of that leaf."""
    flow, ops = facts.flow, facts.flow.in_graph([tensor.id])
    leaves = [op for each in ops for op in flow.operands(each) if op.leaf is not None and op.requires_grad]
    if (
        len(leaves) != 1
        or leaves[0].leaf in facts.timeline.held
        or any(op.place.module != tensor.place.module for op in ops)
    ):
        return False
    leaf, site = leaves[0], tensor.place.site
    if any(op not in ops for op in facts.timeline.uses.get(leaf.leaf or 0, ())):
        return False
    node = facts.code.node_at(site) if site else None
    is_one_line = bool(node and leaf.name != "input" and _is_in(facts, leaf, facts.code.statement(node)))
    is_renamed = facts.code.assigned(site) == facts.code.assigned(leaf.place.site) != ""
    is_converted = all(is_a(op.name, "cast") or (is_renamed and is_a(op.name, "view", "scale")) for op in ops)
    return is_one_line or (is_converted and not facts.trace.leaves[leaf.leaf or 0].name)


def _is_in(facts: Facts, op: Op, outer: ast.AST) -> bool:
    node = facts.code.node_at(op.place.site) if op.place.site else None
    return node is not None and outer in facts.code.ancestors(node)


def _is_converted_at_once(facts: Facts, site: Site | None) -> bool:
    node = facts.code.node_at(site) if site else None
    value = getattr(facts.code.statement(node), "value", None) if node else None
    return value is not None and any(each is not value for each in _flags(value))


def _flags(value: ast.AST) -> list[ast.Call]:
    """The calls in an expression that make a leaf."""
    calls = (each for each in ast.walk(value) if isinstance(each, ast.Call))
    return [
        call
        for call in calls
        if called_name(call) in ("Parameter", "requires_grad_") or "requires_grad=True" in map(text, call.keywords)
    ]


def _ask_last(tensor: Op | None, site: Site | None, edit: Editor) -> None:
    """Also for the tensors beside it that were made in the same way, and would be the next to fail."""
    node = edit.node(site)
    values = {edit.assignment(node).value if isinstance(node, ast.stmt) else edit.expression(node)}
    for statement in edit.block(node):
        value = statement.value if isinstance(statement, ast.Assign) else None
        for each in getattr(value, "elts", None) or [getattr(value, "elt", value)]:
            if each and _is_only_converted(each) and not any(each in ast.walk(one) for one in values):
                values = {one for one in values if one not in ast.walk(each)} | {each}
    for value in values:
        flags = _flags(value := getattr(value, "elt", value))
        need(len(flags) <= 1 and not isinstance(value, (ast.Tuple, ast.List, ast.Dict)))
        if not flags:
            need(tensor)
            edit.append(value, ".detach().requires_grad_()")
        elif called_name(flags[0]) == "Parameter":
            edit.replace(flags[0], edit.text(need(flags[0].args)[0]))
            edit.replace(value, f"{edit.text(flags[0].func)}({edit.text(value)})")
        else:
            edit.unwrap(flags[0]) if called_name(flags[0]) == "requires_grad_" else edit.remove_argument(
                flags[0], "requires_grad"
            )
            edit.append(value, ".requires_grad_()")


def _is_only_converted(value: ast.expr) -> bool:
    """A new leaf under nothing but casts and scalings by plain numbers."""
    flags = _flags(value)
    while value not in flags:
        match value:
            case ast.Call(func=ast.Attribute(value=inner, attr=name)) if is_a(name, "cast", "view"):
                value = inner
            case ast.BinOp(left=left, right=right, op=ast.Mult() | ast.Div()) if len(flags) == 1:
                value = left if flags[0] in ast.walk(left) else right
            case _:
                return False
        if value in flags:
            return True
    return False


def _start_a_new_leaf(tensor: Op, edit: Editor) -> None:
    facts = edit.facts
    earlier = facts.flow.pass_before(tensor.id)
    need(earlier and not earlier.creates_graph)  # a graph through the update is wanted then
    statement = edit.assignment(tensor.place.site)
    is_flagged_anyway = facts.error is errors.NON_LEAF
    if is_rebinding_update(statement) and not is_flagged_anyway:
        update_in_place(tensor.place.site, edit)
        return
    need(
        not isinstance(statement.value, (ast.Tuple, ast.ListComp)) and not mentions(edit.code.scope(statement), "zero_")
    )
    need(
        sum(mentions(each, "grad") for each in edit.block(statement) if isinstance(each, ast.Assign)) <= 1
        or is_flagged_anyway
    )
    edit.append(statement.value, ".detach()" + ".requires_grad_()" * (not is_flagged_anyway))


def _retain(tensor: Op, read: Op, edit: Editor) -> None:
    facts = edit.facts
    backward = need(facts.flow.pass_before(read.id))
    need(tensor.id < backward.id and tensor in facts.flow.in_graph(backward.roots))
    reading = of_type(edit.expression(read.place.site), ast.Attribute)
    need(not any(op.writes and op.id > read.id and op.storage == tensor.storage for op in facts.timeline.ops))
    beside = edit.frames.side_by_side(backward.place.stack, read.place.stack)
    if beside and edit.code.scope(beside[0]) is edit.code.scope(reading) and beside[0] is not beside[1]:
        later = [beside[0], *order.between(edit, *beside), beside[1]]
        is_made_inside = edit.frames.node_in(tensor.place.stack, beside[0])
        if not is_made_inside and order.reads(reading.value).isdisjoint(order.binds(*later)):
            need(not isinstance(edit.code.parent(reading), ast.BinOp) or not isinstance(beside[1], ast.AugAssign))
            edit.insert_before(beside[0], f"{edit.text(reading.value)}.retain_grad()")
            return
    stack = facts.routes.lifted(tensor.place.stack)
    name = need(facts.code.assigned(stack[0]))
    need("," not in name)
    edit.insert_after(stack[0], f"if {name}.requires_grad:\n    {name}.retain_grad()")
