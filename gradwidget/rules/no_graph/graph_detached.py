import itertools
from functools import partial

from gradwidget.analysis.graph.cuts import BlockedGradient
from gradwidget.analysis.graph.dataflow import MOST_ROUTES
from gradwidget.data.trace import Place
from gradwidget.fixes.builders.graph_detached import repair
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage, errors
from gradwidget.rules.no_graph import _blocked
from gradwidget.source.readings import joins_several


def check(facts: Facts) -> Diagnoses:
    for found in _blocked.of_kind(facts, "detached"):
        yield _diagnose(facts, found)
    if facts.error is errors.NUMBER_USED:
        yield from _backward_on_a_number(facts)


def _backward_on_a_number(facts: Facts) -> Diagnoses:
    flow, place = facts.flow, facts.failure.place if facts.failure else Place()
    if not facts.code.is_beside(place.site, "backward"):
        return
    exits = (
        op for op in reversed(list(flow.ops.values())) if op.value_kind in ("number", "array") and flow.lost[op.id]
    )
    latest = {op.place.stack: op for op in reversed(list(itertools.islice(exits, MOST_ROUTES)))}
    routes = ((op, facts.routes.between(stack, place.stack, same_run=True)) for stack, op in latest.items())
    found = min(((len(route), -op.id, op) for op, route in routes if route is not None), default=None)
    for cut in facts.cuts.between([found[2].id], -1, nearest_only=True)[:1] if found else ():
        yield _diagnose(facts, BlockedGradient(cut, "fatal", flow.leaves(cut.mask), None))


def _diagnose(facts: Facts, found: BlockedGradient) -> Diagnosis:
    cause, happened, fix = _describe(facts, found)
    label = "the value leaves the graph here"
    return _blocked.diagnose(facts, found, cause, happened, label, fix, partial(repair, found))


def _describe(facts: Facts, found: BlockedGradient) -> tuple[str, str, str]:
    op, code = found.cut.op, facts.code
    call = f"`{code.expression(found.cut.site) or op.name}`"
    value = f"`{code.operand(found.cut.site) or 'the tensor'}`"
    later = {each.value_kind for each in facts.flow.within_two(op.id)}
    if op.name == "copy_" and op.writes:
        fix = "Compute with the new weights themselves: `torch.func.functional_call(model, weights, inputs)`."
        return call, f"{call} copies the numbers into a tensor that stays a leaf, without their history.", fix
    if op.place.via.endswith("state_dict"):
        fix = "Pass `keep_vars=True`, or use `named_parameters()`: both give the parameters themselves."
        return call, "`state_dict()` hands out detached copies of the parameters.", fix
    if op.value_kind == "array" or "array" in later:
        fix = f"Do that computation with torch functions on {value} itself; most of NumPy has a twin in torch."
        return "A trip through NumPy", f"{value} is handed to NumPy, which records no history.", fix
    if joins_several(facts, op, found.cut.site):
        fix = "Put the entries together with `torch.stack`, which keeps their history. Each must be a tensor, so write "
        fix += "a constant as `torch.tensor(0.0)`."
        return call, f"{call} copies the numbers into a new tensor, without their history.", fix
    if op.value_kind == "number":
        fix = f"Go on computing with the tensor {value}, using torch functions. Take a number only to log it."
        return call, f"{call} turns a tensor into a plain Python number, which has no history.", fix
    if op.name == "rewrap":
        fix = (
            "Use the computed tensor as it is. Create a `Parameter` once, in `__init__`, and only from initial values."
        )
        return "A new leaf", f"{call} wraps a computed tensor in a new leaf, which has no history.", fix
    if op.name in ("tensor", "as_tensor", "new_tensor", "asarray", "new", "full"):
        fix = "Use the tensor as it is; to put several together, use `torch.stack` or `torch.cat`."
        return call, f"{call} copies the numbers into a new tensor, without their history.", fix
    if op.name == "__deepcopy__" or op.place.via == "deepcopy":
        return call, "A deep copy has parameters of its own.", "Use the original, or `.clone()` for a tensor."
    if op.name in ("data", "set_data"):
        fix = "Leave out `.data`, and keep the result in an ordinary variable."
        return call, f"{call} passes on the numbers without their history.", fix
    fix = f"Use {value} without `.detach()` here."
    if found.forced and found.forced.shape:
        fix += " To see its gradient, call `.retain_grad()` on it."
    return call, f"{call} has the same numbers as {value}, but no history.", fix


RULE = Rule(
    code="graph-detached",
    group="no_graph",
    stage=Stage.GRAPH,
    check=check,
    summary="A value left the graph on its way to the loss.",
    why="Backward follows the chain of `grad_fn` links from the loss to the parameters. `.detach()`, `.data`, "
    "`.item()`, `float()`, NumPy, `torch.tensor(t)` and `nn.Parameter(t)` keep the numbers and drop the link.",
    rule_of_thumb="From the parameters to the loss, stay in torch. Detach only what you log or treat as a target.",
    messages=[errors.NO_GRAPH, errors.NUMBER_USED, errors.UNUSED_INPUT, errors.UNFINISHED_REDUCTION],
    example="""
        net = nn.Linear(3, 1)
        errors = [net(x).square().sum() for x in torch.randn(4, 3)]
      - loss = torch.tensor([error.item() for error in errors]).mean()
      + loss = torch.stack(errors).mean()
        loss.backward()
    """,
)
