from functools import partial

from gradwidget.analysis.learning.broadcasts import column_and_row, ends_in_the_loss, pairs_with_itself
from gradwidget.analysis.learning.objectives import Objective
from gradwidget.analysis.learning.origins import called
from gradwidget.data.operations import is_a
from gradwidget.data.trace import Op
from gradwidget.fixes.builders.loss_broadcast import repair
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage
from gradwidget.rules._learning import once_for_each_line
from gradwidget.source.code import text
from gradwidget.source.readings import operand_nodes


def check(facts: Facts) -> Diagnoses:
    return once_for_each_line(_diagnose(facts, each) for each in facts.objectives.first_of_each_line)


def _diagnose(facts: Facts, objective: Objective) -> Diagnosis | None:
    backward = objective.backward
    made = sorted(facts.flow.upstream(backward.roots, lambda op: op.leaf is None))
    if not (widened := [(op, pair) for op in made if (pair := column_and_row(facts, op))]):
        return None
    # Whoever pairs a tensor with itself knows about broadcasting, and is writing a pairwise loss.
    on_purpose = {op.shape for op in made if pairs_with_itself(facts, op)}
    used = {op.id for op in made}
    for op, (column, row) in widened:
        if op.shape not in on_purpose and ends_in_the_loss(facts, op, used):
            size, one, other = column.shape[0], _spelled(facts, op, column), _spelled(facts, op, row)
            square = [size, size, *row.shape[1:]] if len(column.shape) == len(row.shape) + 1 else list(op.shape)
            return Diagnosis(
                title=f"Shapes {list(column.shape)} and {list(row.shape)} broadcast to {square} on the way to the loss",
                details=f"{one[0].upper()}{one[1:]} has shape {list(column.shape)} and {other} has shape "
                f"{list(row.shape)}, so {called(facts, op)} pairs every sample with all {size} samples of the batch, "
                "and not only with itself.",
                fix=f"Give the two one shape: `.squeeze(1)` on {one}, or `.unsqueeze(1)` on {other}.",
                site=op.place.site,
                label=f"{list(column.shape)} meets {list(row.shape)}",
                related=[
                    (each.place.site, f"makes shape {list(each.shape)}")
                    for each in (column, row)
                    if each.name != "input" and not each.place.via.endswith("__next__")
                ],
                symptom="The loss stalls, and the model gives nearly the same answer for every sample.",
                concerns=backward.reached,
                spot=Spot(backward, ops=[op.id]),
                patch=partial(repair, facts, [each for each, _ in widened], used),
            )
    return None


def _spelled(facts: Facts, op: Op, operand: Op) -> str:
    nodes = operand_nodes(facts, op)
    if not nodes and is_a(op.name, "loss"):  # a library calls it, so no line of the user's names its arguments
        return "the model's output" if operand.requires_grad else "the target"
    return f"`{text(nodes[op.inputs.index(operand.id)]) if nodes else facts.names.value(operand)}`"


RULE = Rule(
    code="loss-broadcast",
    group="loss",
    stage=Stage.LOSS,
    check=check,
    summary="Shapes `(N, 1)` and `(N,)` meet on the way to the loss, so every sample is compared with every other.",
    why="Broadcasting lines shapes up from the right, so a column and a flat tensor make an `N` by `N` table. Its mean "
    "is one number like any other loss, and is lowest when the model always answers with the average target.",
    rule_of_thumb="Before a loss, `assert prediction.shape == target.shape`.",
    example="""
        net, x = nn.Linear(3, 1), torch.randn(8, 3)
        y = x.sum(dim=1)
      - loss = (net(x) - y).square().mean()
      + loss = (net(x).squeeze(1) - y).square().mean()
        loss.backward()
    """,
)
