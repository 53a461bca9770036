import ast
from functools import partial

from gradwidget.analysis.learning.kinds import Maker, rows_sum_to_one
from gradwidget.analysis.learning.objectives import Criterion
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import BackwardPass, Op
from gradwidget.rules._base import Diagnoses, Diagnosis, Editor, Facts, Rule, Spot, Stage, need
from gradwidget.rules._learning import called, once_for_each_line

_APPLIED_BY = {"cross_entropy": "softmax", "binary_cross_entropy_with_logits": "sigmoid"}
_HARM = {
    "softmax": "Scores between 0 and 1 can never stand far apart, so the loss has a high floor and the gradients are "
    "weak.",
    "sigmoid": "Scores between 0 and 1 can never stand for a confident answer, so the loss has a high floor and the "
    "gradients are weak.",
    "relu": "Every negative score becomes 0 and gets no gradient, so the model cannot learn to raise it.",
}


def check(facts: Facts) -> Diagnoses:
    return once_for_each_line(_diagnose(facts, *each) for each in facts.objectives.criteria)


def _diagnose(facts: Facts, backward: BackwardPass, criterion: Criterion) -> Diagnosis | None:
    taker, scores, applied = criterion.op, criterion.prediction, _APPLIED_BY.get(criterion.op.name)
    if applied is None:  # the loss takes probabilities or their logarithms, which a function before it made
        outer = facts.kinds.maker(scores)
        if criterion.measure in ("squared", "absolute") or outer.function == "relu" or outer.scores is None:
            return None
        taker, scores, applied = outer.along or outer.op, outer.scores, outer.function.removeprefix("log_")
    maker, found = facts.kinds.maker(scores), facts.trace.statistics.get(scores.id)
    if maker.op.name in ("input", "apply") and rows_sum_to_one(found):
        maker = Maker("softmax", maker.op)
    if maker.function not in _HARM or applied not in _HARM or not scores.requires_grad or (found and found.minimum < 0):
        return None
    if maker.function == "relu" and any(op.name == "linear" for op in _uses(facts, maker.op)):
        return None  # it is a hidden layer's, and the mistake is that the next layer's result is not used
    activation, is_seen = {"relu": "ReLU"}.get(maker.function, maker.function), maker.scores is not None
    later = {
        "softmax": " Apply softmax outside the model, where you want probabilities.",
        "sigmoid": " Apply sigmoid outside the model, where you want probabilities or compare with 0.5.",
    }
    return Diagnosis(
        title=f"{called(facts, taker)} needs raw scores, and is given the result of {activation}",
        details=f"{called(facts, taker)} applies {applied} itself. {_HARM[maker.function]}",
        fix=f"Leave out the {activation} after the last layer.{later.get(maker.function, '')}",
        site=maker.op.place.site if is_seen else taker.place.site,
        label=f"ends in {activation}" if is_seen else "is given probabilities",
        related=[(taker.place.site, f"applies {applied} to that")],
        symptom="The loss falls slowly, and stops well above zero.",
        concerns=backward.reached,
        spot=Spot(backward, ops=[maker.op.id]),
        patch=partial(_repair, facts, backward, maker, taker),
    )


def _repair(facts: Facts, backward: BackwardPass, maker: Maker, taker: Op, edit: Editor) -> None:
    op = maker.op
    need(plain_name(op.name) == maker.function)
    # The same line or layer may also be the activation between hidden layers, where it must stay.
    alike = (
        each
        for each in facts.flow.in_graph(backward.roots)
        if (each.name, each.place[:2]) == (op.name, op.place[:2])
        or (each.name == op.name and op.place.direct and each.place.site == op.place.site)
    )
    need(not any(is_a(user.name, "product") for each in alike for user in _uses(facts, each)))
    results = (
        each
        for each in facts.timeline.ops
        if (each.name, each.place.site, each.place.module) == (op.name, op.place.site, op.place.module)
    )
    others = {user.name for each in results for user in _uses(facts, each)} - {taker.name, "argmax", "max", "topk"}
    if others and maker.function == "sigmoid" and taker.name == "binary_cross_entropy_with_logits":
        # Other lines take the result for a probability, so it is the loss that must change.
        call = edit.call(taker.place.site) if taker.place.direct else edit.layer(taker)
        need(not edit.argument(call, "pos_weight"))
        edit.rename(call, "binary_cross_entropy" if taker.place.direct else "BCELoss")
        return
    need(not others)
    _remove(op, edit)


def _uses(facts: Facts, op: Op) -> list[Op]:
    def hands_on(each: Op) -> bool:
        return is_a(each.name, "view", "cast", "dropout", "handle")

    return [each for each in facts.flow.downstream([op.id], hands_on) if not hands_on(each)]


def _remove(op: Op, edit: Editor) -> None:
    if not op.place.direct and op.place.is_through("Sequential"):
        edit.remove_item(edit.layer(op))
        return
    call = edit.call(op.place.site)
    need(op.place.direct or op.place.via.lower().startswith(plain_name(op.name)))
    operand, statement = edit.operand(call) if op.place.direct else call.args[0], edit.statement(call)
    if (
        isinstance(statement, ast.Assign)
        and statement.value is call
        and edit.text(statement.targets[0]) == edit.text(operand)
    ):
        edit.delete(statement)
    else:
        edit.replace(call, edit.text(operand))


RULE = Rule(
    code="activation-before-loss",
    stage=Stage.LOSS,
    check=check,
    summary="A loss that needs raw scores is given the result of softmax, sigmoid or ReLU.",
    why="`CrossEntropyLoss` applies softmax itself, and `BCEWithLogitsLoss` applies sigmoid. They accept any numbers, "
    "so PyTorch cannot tell that these have been squeezed into a range already.",
    rule_of_thumb="A classifier ends in a `Linear` layer, with no activation after it.",
    explains=["vanishing-gradient"],
    symptoms=["zero-gradient"],
    measures=list(_APPLIED_BY),
    example="""
        x, labels = torch.randn(16, 4), torch.arange(16) % 3
      - net = nn.Sequential(nn.Linear(4, 3), nn.Softmax(dim=1))
      + net = nn.Sequential(nn.Linear(4, 3))
        nn.CrossEntropyLoss()(net(x), labels).backward()
    """,
)
