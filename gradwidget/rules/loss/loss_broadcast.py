import ast
from functools import partial

from gradwidget.analysis.learning.objectives import Objective, is_square
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import Op, Shape
from gradwidget.rules._base import Diagnoses, Diagnosis, Editor, Facts, Rule, Spot, Stage, need
from gradwidget.rules._learning import called, once_for_each_line
from gradwidget.source.code import text


def check(facts: Facts) -> Diagnoses:
    return once_for_each_line(_diagnose(facts, each) for each in facts.objectives.first_of_each_line)


def _diagnose(facts: Facts, objective: Objective) -> Diagnosis | None:
    backward = objective.backward
    made = sorted(facts.flow.upstream(backward.roots, lambda op: op.leaf is None))
    if not (widened := [(op, pair) for op in made if (pair := _column_and_row(facts, op))]):
        return None
    # Whoever pairs a tensor with itself knows about broadcasting, and is writing a pairwise loss.
    on_purpose = {op.shape for op in made if _pairs_with_itself(facts, op)}
    used = {op.id for op in made}
    for op, (column, row) in widened:
        if op.shape not in on_purpose and _ends_in_the_loss(facts, op, used):
            size, one, other = column.shape[0], _spelled(facts, op, column), _spelled(facts, op, row)
            square = [size, size, *row.shape[1:]] if len(column.shape) == len(row.shape) + 1 else list(op.shape)
            return Diagnosis(
                title=f"Shapes {list(column.shape)} and {list(row.shape)} broadcast to {square} on the way to the loss",
                details=f"{one} has shape {list(column.shape)} and {other} has shape {list(row.shape)}, so "
                f"{called(facts, op)} pairs every sample with all {size} samples of the batch, and not only with "
                "itself.",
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
                patch=partial(_repair, facts, [each for each, _ in widened], used),
            )
    return None


def _column_and_row(facts: Facts, op: Op) -> tuple[Op, Op] | None:
    """The operands, where the samples of one lie along the axis in which the other has a single entry."""
    operands = facts.flow.operands(op)[:2]
    if len(operands) < 2 or not is_a(op.name, "sum", "scale", "entry by entry"):
        return None
    column, row = sorted(operands, key=lambda each: -len(each.shape))
    if not row.shape or row.shape[0] < 2 or column.shape != (row.shape[0], 1, *row.shape[1:]):
        return None
    if any(each.leaf is not None or facts.axes.holds_features(facts.axes.of(each)[0]) for each in operands):
        return None
    makers = [facts.kinds.unwrapped(each) for each in operands]
    if (
        not is_a(op.name, "loss")
        and all(each.requires_grad for each in makers)
        and makers[0].inputs[1:] == makers[1].inputs[1:] != ()
    ):
        return None  # one layer scored two sets, as for a ranking
    # Written out in the formula itself, `a[:, None] - b` asks for every pair.
    is_asked_for = is_a(column.name, "reshape") or None in column.argument("index", ())
    is_inline = column.place.stack[1:] == op.place.stack[1:] and _line(column) == _line(op)
    if (
        is_asked_for
        and is_inline
        and not is_a(op.name, "loss")
        and len(facts.flow.operands(column)[0].shape) < len(column.shape)
    ):
        return None
    return (
        None if _pairs_with_itself(facts, op) or any(_is_constant(facts, each) for each in operands) else (column, row)
    )


def _line(op: Op) -> object:
    return op.place.site and op.place.site[:2]


def _pairs_with_itself(facts: Facts, op: Op) -> bool:
    operands = facts.flow.operands(op)
    is_wider = (
        len(operands) == 2
        and all(each.shape != op.shape for each in operands)
        and is_a(op.name, "sum", "scale", "comparison")
    )
    return (
        is_wider
        and len({facts.kinds.unwrapped(each).id for each in operands}) == 1
        and not any(each.name == "__getitem__" and None not in each.argument("index", ()) for each in operands)
    )


def _is_constant(facts: Facts, op: Op) -> bool:
    """Against labels that are all alike, every pair gives what the right pair does."""
    found = facts.trace.statistics.get(op.id)
    source = facts.kinds.unwrapped(op)
    return is_a(source.name, "constant") or bool(found and source.name == "input" and found.minimum == found.maximum)


def _ends_in_the_loss(facts: Facts, start: Op, used: set[int]) -> bool:
    """Whether the square goes through an error or a weighting, and nothing else, to a mean or a sum over all of it."""
    if is_a(start.name, "loss"):
        return True
    waiting, seen, is_reached = [(start, is_a(start.name, "scale"), False)], {start.id}, False
    while waiting:
        op, matters, is_ratio = waiting.pop()
        for user in (facts.flow.ops[key] for key in facts.flow.users.get(op.id, ()) if key in used and key not in seen):
            seen.add(user.id)
            name = plain_name(user.name)
            others = [each for each in facts.flow.operands(user) if each.id not in seen and each.shape]
            if is_a(name, "loss") or (name in ("mean", "sum") and not user.shape):
                is_reached |= matters or is_a(name, "loss")
                continue
            is_mask = any(each.shape == start.shape and not each.requires_grad for each in others)
            is_error = is_square(user) or name == "abs" or (is_a(name, "scale") and bool(others))
            # The ratio of two probabilities is `exp` of a difference; a kernel is `exp` of a distance.
            is_allowed = (
                is_error
                or is_a(name, "sum", "scale", "cast", "handle", "merge", "reshape")
                or name in ("min", "max", "where", "clone", "sqrt")
                or (name == "exp" and not matters)
                or (name == "clamp" and is_ratio)
            )
            if is_mask or not is_allowed or user.shape != start.shape:
                return False
            waiting.append((user, matters or is_error, is_ratio or name == "exp"))
    return is_reached


def _operand_nodes(facts: Facts, op: Op) -> list[ast.expr]:
    node = facts.code.node_at(op.place.site) if op.place.site else None
    if isinstance(node, ast.BinOp):
        return [node.left, node.right]
    is_own_call = op.place.direct or (is_a(op.name, "loss") and op.place.via.endswith("Loss.forward"))
    return node.args[:2] if isinstance(node, ast.Call) and is_own_call and len(node.args) > 1 else []


def _spelled(facts: Facts, op: Op, operand: Op) -> str:
    nodes = _operand_nodes(facts, op)
    return f"`{text(nodes[op.inputs.index(operand.id)]) if nodes else facts.names.value(operand)}`"


def _repair(facts: Facts, widened: list[Op], used: set[int], edit: Editor) -> None:
    for op in widened:
        column, row = need(_column_and_row(facts, op))
        met = _shapes_met(facts, op, used) & {column.shape, row.shape}
        need(len(met) < 2 and _ends_in_the_loss(facts, op, used))
        changed, suffix = (row, ".unsqueeze(1)") if column.shape in met else (column, ".squeeze(1)")
        edit.append(need(_operand_nodes(facts, op))[op.inputs.index(changed.id)], suffix)


def _shapes_met(facts: Facts, op: Op, used: set[int]) -> set[Shape]:
    """Those of whatever the result meets further on, one of which it must take."""
    later = facts.flow.downstream([op.id], lambda each: each.shape == op.shape) if op.shape else ()
    return {other.shape for each in later if each.id in used for other in facts.flow.operands(each)}


RULE = Rule(
    code="loss-broadcast",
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
