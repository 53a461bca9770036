import math

from gradwidget.analysis.learning import origins
from gradwidget.analysis.learning.origins import called
from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass, Op
from gradwidget.data.wording import listed, number
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage
from gradwidget.rules._learning import once_for_each_line


def check(facts: Facts) -> Diagnoses:
    return once_for_each_line(filter(None, (_diagnose(facts, group) for group in facts.timeline.by_line)))


def _diagnose(facts: Facts, group: list[BackwardPass]) -> Diagnosis | None:
    bad = [each for each in group if each.norms and not each.failed and not math.isfinite(each.loss or 0)]
    # A GradScaler's factor may overflow, and NaN gradients have a rule of their own.
    if not bad or bad[0].scale or not all(math.isfinite(sum(each.norms.values())) for each in group):
        return None
    backward = next((each for each in bad if each.traced), bad[0])
    op = origins.of_non_finite(facts, backward.roots) if backward.traced else _only_suspect(facts, backward)
    value, step = number(bad[0].loss), facts.step(bad[0])
    cause, fix = (
        _reason(facts, op, backward.traced) if op else ("", f"{facts.words.trace_all} finds the first such value.")
    )
    return Diagnosis(
        title=f"The loss is {value} in step {step:,}" + f": {cause}" * bool(cause),
        details="The gradients of that step are finite, so the weights survive. But every sum or mean that takes in "
        f"this loss is {value} too, and a comparison with the best loss so far no longer works.",
        fix=fix,
        site=origins.site(facts, op) or op.place.site if op else None,
        label=f"the first {value}",
        related=[(backward.place.site, "backpropagates it")],
        not_a_fix="`nan_to_num` on the printed loss. It hides the batches that teach nothing.",
        symptom=f"The loss prints as {value}.",
        step=step,
        concerns=backward.reached,
        spot=Spot(backward, ops=[op.id] if op and backward.traced else []),
    )


def _only_suspect(facts: Facts, backward: BackwardPass) -> Op | None:
    """In a step that was not traced, a mean over nothing shows in the graph: it passes no gradient on."""
    starved = (node for node, flow in backward.flows.items() if flow.arrived and not any(flow.sent))
    ops = {facts.node_op(backward, node) for node in starved}
    suspects = [op for op in ops if op and is_a(op.name, "loss", "reduction")]
    return suspects[0] if len(suspects) == 1 else None


def _reason(facts: Facts, op: Op, is_traced: bool) -> tuple[str, str]:
    operands, name = facts.flow.operands(op), called(facts, op)
    skip = "Skip such a batch, or take the sum and divide it by a count that is at least 1."
    if op.name in ("cross_entropy", "nll_loss") and operands and operands[0].id not in facts.trace.non_finite:
        return f"every target of {name} is ignored, or the batch is empty", skip
    if op.name in ("cross_entropy", "nll_loss"):
        return (
            f"the score of a target class of {name} is masked with minus infinity",
            "Never mask the right class. With label smoothing, mask with a large finite number.",
        )
    if not is_traced or any(0 in each.shape for each in operands):
        return f"{name} averages over no entries", skip
    if not operands:
        return "the data holds it already", "Find the bad entries with `torch.isfinite`, and drop or fill them."
    given = facts.trace.non_finite[op.id].operands
    return f"{name} makes it" + f" from {listed([*map(number, given)])}" * bool(
        given
    ), f"Keep the input of {name} where the result is finite, as a small constant in a divisor or inside `log` does."


RULE = Rule(
    code="non-finite-loss",
    group="loss",
    stage=Stage.NUMBERS,
    check=check,
    summary="The loss is NaN or infinite, although its gradients are finite.",
    why="A mean over no entries is 0 / 0, and a masked class has a log-probability of minus infinity. Backward does "
    "not use the value of the loss itself, so training can go on while every logged number is spoiled.",
    rule_of_thumb="Ask what your loss does with a batch in which the mask leaves nothing.",
    causes=["zero-gradient"],
    example="""
        net, x = nn.Linear(3, 1), torch.randn(8, 3)
        errors = net(x)[x[:, 0] > 100].square()
      - loss = errors.mean() + net(x).square().mean()
      + loss = errors.sum() / max(len(errors), 1) + net(x).square().mean()
        loss.backward()
    """,
)
