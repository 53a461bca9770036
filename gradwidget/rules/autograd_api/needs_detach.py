import ast
from functools import partial

from gradwidget.data.trace import Op, Place
from gradwidget.data.wording import listed
from gradwidget.fixes import order
from gradwidget.fixes.plan import Plan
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
)
from gradwidget.source.calls import called_name, is_of, mentions
from gradwidget.source.code import text


def check(facts: Facts) -> Diagnoses:
    failure = facts.failure
    if facts.error is not errors.STILL_IN_GRAPH or failure is None:
        return
    tensor = next((op for op in facts.flow.operands(facts.failed_op) if op.requires_grad), None)
    name = f"`{facts.names.value(tensor)}`" if tensor else "A tensor"
    taker, fix = "NumPy", "Call `.detach()` on it first (and `.cpu()` on a GPU), or compute it under `torch.no_grad()`."
    not_a_fix = "`.detach()`, if the result goes on into a loss. Then do that computation in torch."
    patch: Repair | None = partial(_detach, failure.place, tensor)
    if (
        "numpy" in failure.message
        and _is_for_the_loss(facts, failure.place)
        and not _learns_anyway(facts, failure.place, tensor)
    ):
        fix = (
            "The result goes on into the loss, so do this with torch functions. Most of NumPy has a twin in torch, and "
        )
        fix += "`torch.stack` makes one tensor of a list."
        not_a_fix = "`.detach()`, which PyTorch suggests. The error goes away, and so does the gradient."
        patch = partial(_stay_in_torch, failure.place)
    elif "deepcopy" in failure.message:
        patch = None
        kept = [f"`{each.name}`" for each in facts.trace.variables if tensor and each.op == tensor.id]
        name, taker, not_a_fix = listed(kept[:1]) or name, "`deepcopy`", ""
        fix = "Store that tensor detached, or use `.detach().clone()`. To copy a model, copy its `state_dict()`."
    elif "numpy" not in failure.message:
        taker, not_a_fix, patch = (
            "`out=`" if "out=" in failure.message else "this call",
            "",
            partial(_no_out, failure.place),
        )
        fix = "Use the form that returns a new tensor. If no gradient is needed, put the line under `torch.no_grad()`."
    yield Diagnosis(
        title=f"{name} is still in the graph, and {taker} cannot take it",
        details=f"{name} requires grad. This call would use its numbers where autograd cannot follow.",
        fix=fix,
        patch=patch,
        site=failure.place.site,
        label="needs a tensor with no graph",
        related=[
            (tensor.place.site if tensor and tensor.name != "input" else None, "made here"),
            *call_sites(failure.place.stack),
        ],
        severity="error",
        not_a_fix=not_a_fix,
        spot=Spot(ops=[tensor.id] if tensor else []),
    )


def _is_for_the_loss(facts: Facts, place: Place) -> bool:
    """By the source, since the error came first: whether this value, or a call that it is in, leads to a backward."""
    calls = facts.routes.calls_of("backward")
    return any(facts.routes.between(place.stack, (facts.code.site(call),), same_run=True) is not None for call in calls)


def _learns_anyway(facts: Facts, place: Place, tensor: Op | None) -> bool:
    """Whether the loss also depends on the same weights by another way, so that this one gives only a constant."""
    code, failed = facts.code, facts.code.node_at(place.site) if place.site else None
    if tensor is None or not facts.timeline.reached.isdisjoint(facts.flow.leaves(facts.flow.live[tensor.id])):
        return tensor is not None
    graph = facts.flow.in_graph([tensor.id])
    outer = [node for site in place.stack[1:] if (node := code.node_at(site))]
    models = {
        text(node.func)
        for op in graph
        if op.place.module is not None
        for node in map(code.node_at, op.place.stack)
        if isinstance(node, ast.Call) and node not in outer
    }
    for call in facts.routes.calls_of("backward"):
        at = (code.site(call),)
        walk = facts.routes.walk(call, at, lambda node: node is failed)
        if any(isinstance(node, ast.Call) and node not in outer and text(node.func) in models for node, _ in walk):
            return True
        if any(
            facts.routes.between(op.place.stack, at, lambda node: node is failed, True) is not None for op in graph[-3:]
        ):
            return True
    return False


def _no_out(place: Place, edit: Editor) -> None:
    call = edit.call(place.site)
    buffer = need(edit.argument(call, "out"))
    need(not isinstance(edit.code.parent(call), ast.Expr))
    need(order.uses_of(text(buffer), *edit.code.trees()) == [buffer])  # nothing looks for the result in it
    edit.remove_argument(call, "out")


def _arguments(edit: Editor, call: ast.Call, tensor: Op) -> list[ast.expr]:
    """Those that are in the graph: the one that raised, and any that would be next."""
    facts = edit.facts
    attached = {each.name.partition("[")[0] for each in facts.trace.variables if each.seq >= 0}
    attached |= {leaf.name for leaf in facts.trace.leaves.values() if leaf.trainable}
    latest = {op.place.site: op for op in facts.timeline.ops if op.requires_grad and op.name != "input"}
    made = {edit.code.node_at(site) for op in latest.values() for site in op.place.stack}
    found = [each for each in call.args if text(each) in attached or edit.definitions.resolved(each) in made]
    found = found or [each for each in call.args if facts.routes.feeds(tensor.place.stack, each)]
    plain = [each for each in call.args if not isinstance(each, ast.Constant)]
    return need(found or (plain if len(plain) == 1 else None))


def _is_a_list(edit: Editor, value: ast.expr) -> bool:
    containers = {each.name for each in edit.facts.trace.containers}
    return text(value) in containers or isinstance(edit.definitions.resolved(value), (ast.List, ast.ListComp))


def _detach(place: Place, tensor: Op | None, edit: Editor) -> None:
    failed = edit.call(place.site)
    is_own = called_name(failed) == "numpy"
    values = [edit.operand(failed)] if is_own else _arguments(edit, failed, need(tensor))
    statement = edit.statement(failed)
    for call in (each for one in (statement, *order.after(edit, statement)) for each in ast.walk(one)):
        if (
            isinstance(call, ast.Call)
            and call is not failed
            and not _is_for_the_loss(edit.facts, Place((edit.code.site(call),)))
        ):
            if called_name(call) == "numpy" and not mentions(call, "detach", "data", "grad"):
                values += [edit.operand(call)] * _may_have_a_graph(edit, edit.operand(call))
            elif is_of(call, "numpy", "matplotlib") or text(call.func) == text(failed.func):
                values += [each for each in call.args if text(each) in map(text, values)]
    plan = Plan(edit)
    for value in values:
        need(not isinstance(value, ast.Starred))
        if _is_a_list(edit, value):
            plan.add(value, partial(edit.replace, value, f"[each.detach() for each in {edit.text(value)}]"))
        else:
            plan.add(value, partial(edit.append, value, ".detach()"))
    plan.carry_out()


def _may_have_a_graph(edit: Editor, value: ast.expr) -> bool:
    plain = {each.name for each in edit.facts.trace.variables if each.seq < 0}
    names = {each.id for each in ast.walk(value) if isinstance(each, ast.Name)}
    return not names <= plain


def _stay_in_torch(place: Place, edit: Editor) -> None:
    """A sum or a mean of a list of tensors, where NumPy was only the first tool at hand."""
    call = edit.call(place.site, "sum", "mean")
    items = need(call.args)[0]
    need(is_of(call, "numpy") and _is_a_list(edit, items))
    axis = edit.argument(call, "axis", 1)
    need(len(call.args) + len(call.keywords) == 1 + bool(axis))
    stacked = f"{edit.spelled('torch.stack', call)}({edit.text(items)})"
    edit.replace(call, f"{stacked}.{called_name(call)}({edit.text(axis) if axis else ''})")


RULE = Rule(
    code="needs-detach",
    stage=Stage.GRAPH,
    check=check,
    summary="A tensor that is still in the graph is handed to code that cannot carry gradients.",
    why="NumPy, plotting, `deepcopy` and `out=` know nothing of the graph. PyTorch will not drop it silently, "
    "and makes you say so with `.detach()`.",
    rule_of_thumb="Detach at the border: for plots, metrics, NumPy and copies.",
    messages=[errors.STILL_IN_GRAPH],
    example="""
        prediction = nn.Linear(3, 1)(torch.randn(4, 3))
      - values = prediction.numpy()
      + values = prediction.detach().numpy()
    """,
)
