import ast
from functools import partial

from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass, Op
from gradwidget.fixes import order
from gradwidget.fixes.leaves import ask_for_gradients
from gradwidget.rules._base import (
    Diagnoses,
    Diagnosis,
    Editor,
    Facts,
    Repair,
    Rule,
    Spot,
    Stage,
    call_sites,
    errors,
    need,
    of_type,
)
from gradwidget.source.calls import called_name
from gradwidget.source.code import text

_ALLOWING = "`allow_unused=True`, which PyTorch suggests. It returns None in place of the gradient."


def check(facts: Facts) -> Diagnoses:
    backward = facts.failed_pass
    was_refused = facts.error in (errors.UNUSED_INPUT, errors.UNTRACKED_INPUT)
    if backward and was_refused and not facts.no_graph and not facts.flow.is_second_derivative(backward):
        diagnosis = _diagnose(facts, backward)
        diagnosis.severity = "error"
        yield diagnosis
    for first in facts.timeline.empty_answers:
        if not any(each.backward is first for each in facts.blocked):
            diagnosis = _diagnose(facts, first)
            diagnosis.symptom = "The gradient comes back as None."
            yield diagnosis


def _diagnose(facts: Facts, backward: BackwardPass) -> Diagnosis:
    missing = [facts.trace.ops.get(each.op or 0) for each in backward.asked if not each.in_graph]
    tensor = next((op for op in missing if op), None)
    leaves = [op.leaf for op in missing if op and op.leaf is not None]
    root = facts.trace.ops.get(backward.roots[0]) if backward.roots else None
    output = f"`{facts.names.value(root) if root else facts.names.loss(backward)}`"
    name = facts.names.group(leaves) if leaves else f"`{facts.names.value(tensor)}`" if tensor else "the input"
    what, fix, patch = _account(facts, backward, tensor, name, output)
    made = tensor.place.site if tensor and tensor.name != "input" else None
    return Diagnosis(
        title=f"The graph of {output} does not hold {name}",
        details=what,
        fix=fix,
        patch=patch,
        site=backward.place.site,
        label=f"asks for the gradient with respect to {name}",
        related=[(made, f"{name} is made here"), *call_sites(backward.place.stack)],
        not_a_fix=_ALLOWING if facts.error is errors.UNUSED_INPUT else "",
        spot=Spot(backward, ops=[tensor.id] if tensor else []),
    )


def _account(
    facts: Facts, backward: BackwardPass, tensor: Op | None, name: str, output: str
) -> tuple[str, str, Repair | None]:
    if facts.error is errors.UNTRACKED_INPUT:
        return (
            f"{name} does not require grad, so the forward pass recorded nothing about it.",
            "Call `.requires_grad_()` on it before the forward pass, or leave it out of `inputs`.",
            partial(ask_for_gradients, backward),
        )
    used = {op.id for op in facts.flow.upstream(backward.roots)} if tensor else set()
    if tensor and tensor.name == "requires_grad_" and not used.isdisjoint(tensor.inputs):
        return (
            f"{name} was asked to require grad only after {output} had been computed from it.",
            "Move the `requires_grad` line above the forward pass.",
            partial(_flag_first, backward, tensor),
        )
    if tensor and tensor.leaf is None and not used.isdisjoint(tensor.inputs):
        return (
            f"{name} is a new tensor, made from one that {output} depends on. {output} was not computed from it.",
            "Differentiate with respect to the tensor that went into the model and slice the result, "
            "or make the pieces first and build the model's input from them.",
            partial(_use_the_pieces if _are_named_pieces(facts, tensor) else _slice_the_result, backward, tensor),
        )
    sources = [op for op in facts.flow.upstream(backward.roots) if op.leaf is not None and op.requires_grad]
    if (
        len(sources) == 1
        and sources[0].from_python
        and all(is_a(op.name, "view") for op in facts.flow.in_graph(backward.roots))
    ):
        return (
            f"{output} comes from a new leaf, made from numbers that were computed outside torch. Autograd saw none "
            "of that computation.",
            f"Make the tensor that you differentiate by first, and compute {output} from it with torch functions. "
            "Wrapping the result of NumPy afterwards brings no history back.",
            None,
        )
    return (
        f"{output} was not computed from {name}.",
        "Pass the very tensor that the forward pass used, not a copy, a slice or an older one.",
        None,
    )


def _flag_first(backward: BackwardPass, flagged: Op, edit: Editor) -> None:
    flow = edit.facts.flow
    first = min(op for op in flow.upstream(backward.roots) if not set(flagged.inputs).isdisjoint(op.inputs))
    need(not first.switch)
    use, flag = order.side_by_side(edit, first.place.stack, flagged.place.stack)
    node = edit.node(flagged.place.site)
    need(flag is edit.statement(node))
    if isinstance(node, ast.Attribute) or isinstance(flag, ast.Expr):
        edit.move_before(flag, use)
    else:
        edit.insert_before(use, f"{edit.text(edit.operand(node))}.requires_grad_()")


def _are_named_pieces(facts: Facts, piece: Op) -> bool:
    node = facts.code.node_at(piece.place.site) if piece.place.site else None
    statement = facts.code.statement(node) if node else None
    return isinstance(statement, ast.Assign) and len(getattr(statement.targets[0], "elts", ())) > 1


def _use_the_pieces(backward: BackwardPass, piece: Op, edit: Editor) -> None:
    """`q, p = state.chunk(2, 1)`: the model gets the pieces, put together again."""
    flow, splitting = edit.facts.flow, edit.assignment(piece.place.site)
    whole, names = flow.operands(piece)[0], of_type(splitting.targets[0], ast.Tuple).elts
    pieces = [
        flow.ops[key] for key in flow.users[whole.id] if edit.frames.node_in(flow.ops[key].place.stack[:1], splitting)
    ]
    need(len(pieces) == len(names) and all(len(each.shape) == len(whole.shape) for each in pieces))
    dims = [dim for dim, side in enumerate(whole.shape) if side != piece.shape[dim]]
    need(len(dims) == 1 and sum(each.shape[dims[0]] for each in pieces) == whole.shape[dims[0]])
    first = getattr(splitting.value, "elts", [splitting.value])[0]
    starts = [each.lower for each in ast.walk(first) if isinstance(each, ast.Slice)]
    need(called_name(first) in ("chunk", "split") or all(not each or text(each) == "0" for each in need(starts)))
    need(len(names) == 2 or called_name(first))  # more slices may be in any order
    users = [op for op in flow.in_graph(backward.roots) if whole.id in op.inputs]
    forward, _ = order.side_by_side(edit, need(users)[0].place.stack, piece.place.stack)
    need(all(edit.frames.node_in(op.place.stack, forward) for op in users))
    joined = f"{edit.spelled('torch.cat', forward)}([{', '.join(map(text, names))}], dim={dims[0]})"
    for use in need(order.uses_of(text(edit.operand(first)), forward)):
        edit.replace(use, joined)
    if order.precedes(forward, splitting):
        order.move(edit, splitting, forward, below=False)


def _slice_the_result(backward: BackwardPass, piece: Op, edit: Editor) -> None:
    """For `grad(y, x[:, 0])`, and for the calls like it that the error kept from running."""
    failed = edit.call(backward.place.site, "grad")
    whole = text(of_type(edit.definitions.resolved(need(edit.argument(failed, "inputs", 1))), ast.Subscript).value)
    need(piece.name == "__getitem__" and len(backward.asked) == 1)
    for call in (each for each in ast.walk(edit.code.scope(failed)) if called_name(each) == "grad"):
        given = need(edit.argument(of_type(call, ast.Call), "inputs", 1))
        part, holder = edit.definitions.resolved(given), edit.code.parent(call)
        if isinstance(part, ast.Subscript) and text(part.value) == whole:
            index = edit.text(part).removeprefix(edit.text(part.value))
            edit.replace(given, whole)
            if isinstance(holder, ast.Subscript):
                edit.append(holder, index)
            else:
                target = of_type(edit.assignment(call).targets[0], ast.Tuple)
                edit.replace(edit.statement(call), f"{edit.text(target.elts[0])} = {edit.text(call)}[0]{index}")


RULE = Rule(
    code="input-not-in-graph",
    stage=Stage.GRAPH,
    check=check,
    summary="`autograd.grad` is asked about a tensor that the output was not computed from.",
    why="The graph links tensor objects, not values. A slice, a copy or a reshape of the input is another tensor, "
    "on a side branch that backward never visits.",
    rule_of_thumb="Differentiate with respect to the very tensor that went into the forward pass.",
    messages=[errors.UNUSED_INPUT, errors.UNTRACKED_INPUT],
    example="""
        points = torch.rand(5, 2, requires_grad=True)
        height = points.square().sum()
      - (slope,) = torch.autograd.grad(height, points[:, 0])
      + slope = torch.autograd.grad(height, points)[0][:, 0]
    """,
)
