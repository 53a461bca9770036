import re
from functools import partial

from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import Op
from gradwidget.fixes.builders.wrong_metric import drop_the_axis
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage, errors
from gradwidget.rules._learning import once_for_each_line


def check(facts: Facts) -> Diagnoses:
    ops = facts.timeline.ops
    comparisons = (_broadcast(facts, op) for op in ops if plain_name(op.name) in ("eq", "ne") and len(op.shape) == 2)
    losses = (_own_guess(facts, op) for op in ops if is_a(op.name, "loss"))
    picks = (op for op in ops if op.name in ("argmax", "max") and op.value_kind == "int" and op.argument("dim") == 0)
    counted = [op for op in ops if plain_name(op.name) == "eq" and len(op.inputs) == 2 and op.shape]
    guesses = (_only_one_score(facts, op) for op in counted)
    return once_for_each_line([*guesses, *comparisons, *losses, *(_best_sample(facts, op) for op in picks)])


def _only_one_score(facts: Facts, op: Op) -> Diagnosis | None:
    guesses = [each for each in facts.flow.operands(op) if facts.flow.depends(each.id)]
    pick = facts.kinds.unwrapped(guesses[0]) if len(guesses) == 1 else None
    if pick is None or pick.name not in ("argmax", "max") or pick.value_kind != "int" or not pick.inputs:
        return None
    shape = facts.flow.operands(pick)[0].shape
    if len(shape) != 2 or shape[0] < 2 or shape[1] != 1 or pick.argument("dim") not in (1, -1):
        return None
    return Diagnosis(
        title=f"`{pick.name}` chooses among one score, so every prediction is class 0",
        details=f"The scores have shape {list(shape)}. The accuracy is then the share of the labels that are 0, "
        "whatever the model has learned.",
        fix="Compare the one score with a threshold: `scores.squeeze(1) > 0` for logits, or `> 0.5` after a sigmoid.",
        site=pick.place.site,
        label="always gives 0",
        related=[(op.place.site, "compares that with the labels")],
        symptom="The loss falls, and the accuracy never changes.",
        spot=Spot(ops=[pick.id]),
    )


def _broadcast(facts: Facts, op: Op) -> Diagnosis | None:
    flow, size = facts.flow, op.shape[0]
    operands = flow.operands(op)
    if size < 2 or sorted(each.shape for each in operands) != [(size,), (size, 1)]:
        return None
    # Labels against labels, or guesses against guesses, make a mask of pairs on purpose.
    if sorted(bool(flow.depends(each.id)) for each in operands) != [False, True]:
        return None
    later = flow.downstream([op.id], lambda each: each is op or is_a(each.name, "cast", "handle"))
    counts = ("sum", "mean", "count_nonzero")
    if not any(each.name == "numpy" or (each.name in counts and not each.shape) for each in later):
        return None
    column = next(at for at, each in enumerate(operands) if len(each.shape) == 2)
    return Diagnosis(
        title="The accuracy compares every prediction with every label",
        details=f"One side has shape [{size}, 1] and the other [{size}], so the result has shape [{size}, {size}]. "
        f"Only {size} of its {size * size:,} entries compare a prediction with its own label.",
        fix=f"Give both the same shape, with `.squeeze(1)` on the one that has shape [{size}, 1].",
        site=op.place.site,
        label=f"gives shape [{size}, {size}]",
        symptom="The loss falls, and the accuracy stays at chance or passes 100%.",
        spot=Spot(ops=[op.id]),
        patch=partial(drop_the_axis, op, column),
    )


def _best_sample(facts: Facts, op: Op) -> Diagnosis | None:
    """Finding the best sample of each class is no mistake, until the result is taken for one class a sample."""
    flow, failure = facts.flow, facts.failure
    scores = next(iter(flow.operands(op)), op)
    if len(scores.shape) != 2 or 1 in scores.shape or facts.axes.features(scores) != 1:
        return None
    takers, (rows, classes) = flow.takers(op), scores.shape
    is_compared = rows == classes and any(
        plain_name(each.name) == "eq" and any(one.shape and not flow.depends(one.id) for one in flow.operands(each))
        for each in takers
    )
    # Where torch refuses the shapes, `shape-mismatch` leads back to this line.
    is_refused = (
        failure is not None
        and facts.error is not errors.WRONG_SHAPE
        and flow.pass_after(op.id) is None
        and (
            any(each.id == failure.op and each.inputs[0] == op.id for each in takers)
            or {str(rows), str(classes)} <= set(re.findall(r"\d+", failure.message))
        )
    )
    if not (is_compared or is_refused):
        return None
    return Diagnosis(
        title=f"`{op.name}` picks a sample for each class, and not a class for each sample",
        details=f"The scores have shape [{rows}, {classes}], with the classes along axis 1, and it runs along axis 0.",
        fix="Choose along the classes, with `dim=1`.",
        site=op.place.site,
        label=f"gives {classes} numbers of samples",
        symptom="The accuracy stays at chance, or there are not as many predictions as labels.",
        spot=Spot(ops=[op.id]),
    )


def _own_guess(facts: Facts, op: Op) -> Diagnosis | None:
    """Training on one's own guesses is a method. Reporting that loss is not."""
    operands = facts.flow.operands(op)
    guess = facts.kinds.unwrapped(operands[1]) if len(operands) > 1 else None
    if (
        guess is None
        or plain_name(guess.name) not in ("argmax", "max", "round", "gt", "ge", "topk")
        or not guess.inputs
    ):
        return None
    scores = {facts.kinds.unwrapped(each).id for each in (operands[0], facts.kinds.maker(operands[0]).scores) if each}
    source = facts.flow.operands(guess)[0]
    sources = {facts.kinds.unwrapped(each).id for each in (source, facts.kinds.maker(source).scores) if each}
    lines = {each.place.stack for scored in facts.batches.scored_sets for each in scored[0].first.scores}
    if scores.isdisjoint(sources) or op.place.stack not in lines or op.shape:
        return None
    return Diagnosis(
        title="The loss is measured against the model's own guesses",
        details="Its targets are computed from the same scores that it is given. So it shows only how sure the model "
        "is, and not whether it is right.",
        fix="Give the loss the true labels.",
        site=op.place.site,
        label="takes the guesses for targets",
        related=[(guess.place.site, "makes the guesses")],
        symptom="The held-out loss is very low, whatever the accuracy is.",
        spot=Spot(ops=[op.id]),
    )


RULE = Rule(
    code="wrong-metric",
    group="validation",
    stage=Stage.VALIDATION,
    check=check,
    summary="A score is computed in a way that does not compare each prediction with its own label.",
    why="`==` broadcasts a column against a row without a word, and a loss takes any tensor of the right shape for its "
    "targets. Either way, the result is a number that looks like a score.",
    rule_of_thumb="Try a metric on predictions that you know to be all right, and on some that are all wrong.",
    example="""
        net, x, labels = nn.Linear(4, 3), torch.randn(16, 4), torch.arange(16) % 3
        guesses = net(x).argmax(1, keepdim=True)
      - accuracy = (guesses == labels).float().mean()
      + accuracy = (guesses.squeeze(1) == labels).float().mean()
    """,
)
