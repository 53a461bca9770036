from functools import partial

from gradwidget.data.wording import listed
from gradwidget.fixes.builders.needs_detach import detach, no_out, stay_in_torch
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
from gradwidget.source.readings import is_for_the_loss, learns_anyway


def check(facts: Facts) -> Diagnoses:
    failure = facts.failure
    if facts.error is not errors.STILL_IN_GRAPH or failure is None:
        return
    tensor = next((op for op in facts.flow.operands(facts.failed_op) if op.requires_grad), None)
    name = f"`{facts.names.value(tensor)}`" if tensor else "A tensor"
    taker, fix = "NumPy", "Call `.detach()` on it first (and `.cpu()` on a GPU), or compute it under `torch.no_grad()`."
    not_a_fix = "`.detach()`, if the result goes on into a loss. Then do that computation in torch."
    patch: Repair | None = partial(detach, failure.place, tensor)
    if (
        "numpy" in failure.message
        and is_for_the_loss(facts, failure.place)
        and not learns_anyway(facts, failure.place, tensor)
    ):
        fix = (
            "The result goes on into the loss, so do this with torch functions. Most of NumPy has a twin in torch, and "
        )
        fix += "`torch.stack` makes one tensor of a list."
        not_a_fix = "`.detach()`, which PyTorch suggests. The error goes away, and so does the gradient."
        patch = partial(stay_in_torch, failure.place)
    elif "deepcopy" in failure.message:
        patch = None
        kept = [f"`{each.name}`" for each in facts.trace.variables if tensor and each.op == tensor.id]
        name, taker, not_a_fix = listed(kept[:1]) or name, "`deepcopy`", ""
        fix = "Store that tensor detached, or use `.detach().clone()`. To copy a model, copy its `state_dict()`."
    elif "numpy" not in failure.message:
        taker, not_a_fix, patch = (
            "`out=`" if "out=" in failure.message else "this call",
            "",
            partial(no_out, failure.place),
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


RULE = Rule(
    code="needs-detach",
    group="autograd_api",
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
