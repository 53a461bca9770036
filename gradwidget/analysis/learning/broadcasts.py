"""Where a column of samples meets a row of them, and whether the square that results ends in the loss."""

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.learning.objectives import is_square
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import Op


def column_and_row(facts: Facts, op: Op) -> tuple[Op, Op] | None:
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
        None if pairs_with_itself(facts, op) or any(_is_constant(facts, each) for each in operands) else (column, row)
    )


def _line(op: Op) -> object:
    return op.place.site and op.place.site[:2]


def pairs_with_itself(facts: Facts, op: Op) -> bool:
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


def ends_in_the_loss(facts: Facts, start: Op, used: set[int]) -> bool:
    """Whether the square goes through an error or a weighting, and nothing else, to a mean or a sum over all of it."""
    if is_a(start.name, "loss"):
        return True
    waiting, seen, is_reached = [(start, is_a(start.name, "scale"), False)], {start.id}, False
    while waiting:
        op, matters, is_ratio = waiting.pop()
        for user in (facts.flow.ops[key] for key in facts.flow.users.get(op.id, ()) if key in used and key not in seen):
            name, operands = plain_name(user.name), facts.flow.operands(user)
            if is_a(name, "comparison"):
                continue  # it is judged where it is used, as a mask
            seen.add(user.id)
            if name == "where" and sum(each.requires_grad for each in operands) == 2:
                operands = [each for each in operands if not _compares(facts, each, start)]  # as in a Huber loss
            others = [each for each in operands if each.id not in seen and each.shape]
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


def _compares(facts: Facts, mask: Op, start: Op) -> bool:
    return is_a(mask.name, "comparison") and start in facts.flow.upstream([mask.id], lambda op: op.id >= start.id)
