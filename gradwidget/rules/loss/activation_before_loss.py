from functools import partial

from gradwidget.analysis.learning.kinds import Maker, rows_sum_to_one
from gradwidget.analysis.learning.objectives import Criterion
from gradwidget.analysis.learning.origins import called
from gradwidget.data.trace import BackwardPass
from gradwidget.fixes.builders.activation_before_loss import repair
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage
from gradwidget.rules._learning import once_for_each_line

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
    if maker.function == "relu" and any(op.name == "linear" for op in facts.flow.takers(maker.op)):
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
        patch=partial(repair, facts, backward, maker, taker),
    )


RULE = Rule(
    code="activation-before-loss",
    group="loss",
    stage=Stage.LOSS,
    check=check,
    summary="A loss that needs raw scores is given the result of softmax, sigmoid or ReLU.",
    why="`CrossEntropyLoss` applies softmax itself, and `BCEWithLogitsLoss` applies sigmoid. They accept any numbers, "
    "so PyTorch cannot tell that these have been squeezed into a range already.",
    rule_of_thumb="A classifier ends in a `Linear` layer, with no activation after it.",
    causes=["vanishing-gradient", "zero-gradient"],
    measures=list(_APPLIED_BY),
    blames_a_layer=True,
    example="""
        x, labels = torch.randn(16, 4), torch.arange(16) % 3
      - net = nn.Sequential(nn.Linear(4, 3), nn.Softmax(dim=1))
      + net = nn.Sequential(nn.Linear(4, 3))
        nn.CrossEntropyLoss()(net(x), labels).backward()
    """,
)
