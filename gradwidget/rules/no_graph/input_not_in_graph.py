from dataclasses import replace
from functools import partial

from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass, Op
from gradwidget.fixes.builders.input_not_in_graph import flag_first, use_the_pieces
from gradwidget.fixes.leaves import ask_for_gradients
from gradwidget.rules._base import (
    Diagnoses,
    Diagnosis,
    Facts,
    Repair,
    Rule,
    Spot,
    Stage,
    call_sites,
    errors,
)
from gradwidget.source.readings import are_named_pieces

_ALLOWING = "`allow_unused=True`, which PyTorch suggests. It returns None in place of the gradient."


def check(facts: Facts) -> Diagnoses:
    backward = facts.failed_pass
    was_refused = facts.error in (errors.UNUSED_INPUT, errors.UNTRACKED_INPUT)
    if backward and was_refused and not facts.no_graph and not facts.flow.is_second_derivative(backward):
        diagnosis = _diagnose(facts, backward)
        diagnosis = replace(diagnosis, severity="error")
        yield diagnosis
    for first in facts.timeline.empty_answers:
        if not any(each.backward is first for each in facts.blocked):
            diagnosis = _diagnose(facts, first)
            diagnosis = replace(diagnosis, symptom="The gradient comes back as None.")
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
            partial(flag_first, backward, tensor),
        )
    if tensor and tensor.leaf is None and not used.isdisjoint(tensor.inputs):
        return (
            f"{name} is a new tensor, made from one that {output} depends on. {output} was not computed from it.",
            "Differentiate with respect to the tensor that went into the model and slice the result, "
            "or make the pieces first and build the model's input from them.",
            partial(use_the_pieces, backward, tensor) if are_named_pieces(facts, tensor) else None,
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


RULE = Rule(
    code="input-not-in-graph",
    group="no_graph",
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
