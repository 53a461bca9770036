import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from gradwidget.analysis.learning import origins
from gradwidget.analysis.learning.kinds import rows_sum_to_one
from gradwidget.analysis.learning.origins import called
from gradwidget.data.operations import TABLE, is_a
from gradwidget.data.trace import Op, Statistics
from gradwidget.data.wording import number
from gradwidget.fixes.builders.wrong_loss_input import convert_targets, replace_loss, swap, take_logarithms
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage, errors
from gradwidget.rules._learning import AFTERMATH, built_at, once_for_each_line

_TAKE_LOGS = [name for name in TABLE if is_a(name, "takes logarithms")]
_BINARY = ("binary_cross_entropy", "binary_cross_entropy_with_logits")
_ROUNDING = 1e-3
Check = Callable[[Facts, Op, Op, Op], Diagnosis | None]


def check(facts: Facts) -> Diagnoses:
    return once_for_each_line([_refused(facts), *_accepted(facts)])


def _accepted(facts: Facts) -> Diagnoses:
    checks: tuple[Check, ...] = (_swapped, _not_logarithms, _targets_out_of_range)
    for backward, criterion in facts.objectives.criteria:
        ends = criterion.op, criterion.prediction, criterion.target
        if diagnosis := next(filter(None, (each(facts, *ends) for each in checks)), None):
            diagnosis = replace(
                diagnosis,
                symptom="The loss is negative or far too large, or it does not fall.",
                concerns=backward.reached,
                spot=Spot(backward, ops=[criterion.op.id]),
            )
            yield diagnosis


def _refused(facts: Facts) -> Diagnosis | None:
    op, operands = facts.failed_op, facts.flow.operands(facts.failed_op)
    if op is None or len(operands) < 2 or facts.error not in (errors.NOT_A_PROBABILITY, errors.NO_SUCH_CLASS):
        return None
    ends = op, *operands[:2]
    if facts.error is errors.NO_SUCH_CLASS:
        diagnosis = _no_such_class(facts, *ends)
    else:
        diagnosis = _swapped(facts, *ends) or _not_probabilities(facts, *ends) or _targets_out_of_range(facts, *ends)
    if diagnosis:
        diagnosis = replace(diagnosis, severity="error")
    return diagnosis


def _swapped(facts: Facts, op: Op, first: Op, second: Op) -> Diagnosis | None:
    found = facts.trace.statistics.get(first.id)
    are_labels = found and _is_within_unit(found) and len(set(found.entries)) <= 2
    if op.name not in (*_BINARY, "cross_entropy") or first.requires_grad or not second.requires_grad or not are_labels:
        return None

    return Diagnosis(
        title=f"The arguments of {called(facts, op)} are swapped",
        details="The first argument holds labels, and only the second comes from the model. This loss treats its two "
        "arguments differently.",
        fix="Pass the model's output first, and the labels second.",
        site=op.place.site,
        label="labels first, output second",
        patch=partial(swap, op),
    )


def _not_logarithms(facts: Facts, op: Op, given: Op, _: Op) -> Diagnosis | None:
    found, maker = facts.trace.statistics.get(given.id), facts.kinds.maker(given)
    is_a_pick = op.name == "nll_loss" and op.argument("reduction") == "none" and maker.function == "softmax"
    if op.name not in _TAKE_LOGS or not found or maker.is_log_probability or is_a_pick or maker.op.name == "log":
        return None
    if not found.maximum > _ROUNDING and maker.function != "layer":
        return None
    if maker.function == "unknown" and facts.flow.operands(maker.op) and not rows_sum_to_one(found):
        sources = facts.flow.upstream([given.id], lambda each: each.shape == given.shape)
        if any(facts.kinds.maker(each).is_log_probability for each in sources):
            return None  # weighted or shifted on purpose
    are_probabilities = maker.function in ("softmax", "sigmoid") or rows_sum_to_one(found)
    what = "probabilities" if are_probabilities else "raw scores"
    if are_probabilities:
        fix = (
            "Use `log_softmax` in place of `softmax`."
            if maker.function == "softmax"
            else "Give it `log_softmax` of the last layer's raw scores."
        )
    else:
        fix = (
            "Use cross-entropy, which takes raw scores."
            if op.name == "nll_loss"
            else "Apply `log_softmax` to them first."
        )
    return Diagnosis(
        title=f"{called(facts, op)} needs log-probabilities, and is given {what}",
        details=f"A log-probability is never above 0. These values come from {called(facts, maker.op)}, and lie "
        f"between {number(found.minimum)} and {number(found.maximum)}.",
        fix=fix,
        site=op.place.site,
        label=f"is given {what}",
        related=[(maker.op.place.site, f"makes the {what}")],
        patch=partial(take_logarithms, facts, op, given),
    )


def _not_probabilities(facts: Facts, op: Op, given: Op, _: Op) -> Diagnosis | None:
    found, maker = facts.trace.statistics.get(given.id), facts.kinds.maker(given)
    if (
        maker.function in ("sigmoid", "softmax")
        or given.id in facts.trace.non_finite
        or (found and _is_within_unit(found))
    ):
        return None
    return Diagnosis(
        title=f"{called(facts, op)} needs probabilities, and is given raw scores",
        details=f"The values come from {called(facts, maker.op)}, with no sigmoid after it.{_range(found)}",
        fix="Use `BCEWithLogitsLoss` or `binary_cross_entropy_with_logits`, which apply the sigmoid themselves.",
        site=op.place.site,
        label="is given raw scores",
        related=[(maker.op.place.site, "makes the scores")],
        patch=partial(replace_loss, facts, op, "binary_cross_entropy_with_logits", "BCEWithLogitsLoss"),
    )


def _targets_out_of_range(facts: Facts, op: Op, _: Op, target: Op) -> Diagnosis | None:
    found = facts.trace.statistics.get(target.id)
    takes_shares = op.name in (*_BINARY, "cross_entropy", "kl_div") and not op.argument("log_target")
    if not takes_shares or target.value_kind != "float" or not found or not math.isfinite(found.mean):
        return None
    # Counts weight the classes of a cross-entropy, and noisy labels for a discriminator stray a little.
    slack = 0.5 if op.name in _BINARY and len(set(found.entries)) > 3 and not facts.failure else _ROUNDING
    if found.minimum >= -slack and (found.maximum <= 1 + slack or op.name not in _BINARY):
        return None
    values, maker = set(found.entries), facts.kinds.maker(target)
    conversion = ""
    if maker.is_log_probability and op.name == "kl_div":
        fix = "They are log-probabilities, so pass `log_target=True`."
    elif op.name not in _BINARY:
        fix = "Turn them into probabilities first, as `softmax` does with raw scores."
    elif values <= {-1, 1}:
        fix, conversion = "Turn the labels -1 and 1 into 0 and 1, as with `(y + 1) / 2`.", "({} + 1) / 2"
    elif values == {0, found.maximum} or (found.minimum >= 0 and found.maximum == 255):
        fix, conversion = f"Divide them by {number(found.maximum)}.", f"{{}} / {found.maximum:g}"
    else:
        fix = "Bring them into that range. For more than two classes, use cross-entropy."

    return Diagnosis(
        title=f"{called(facts, op)} needs targets from 0 to 1, and these run from {number(found.minimum)} to "
        f"{number(found.maximum)}",
        details="Outside that range the loss has no lowest value, so training pushes the outputs further and further.",
        fix=fix,
        site=op.place.site,
        label="is given these targets",
        related=[(origins.site(facts, origins.of_data(facts, target)), "the targets are made here")],
        patch=partial(convert_targets, op, maker.is_log_probability, conversion),
    )


def _no_such_class(facts: Facts, op: Op, scores: Op, target: Op) -> Diagnosis | None:
    label = re.search(r"Target (-?\d+) ", facts.failure.message if facts.failure else "")
    if not label or not scores.shape:
        return None
    classes, layer = scores.shape[len(scores.shape) > 1], facts.kinds.maker(scores).op
    return Diagnosis(
        title=f"{called(facts, op)} is given the label {label[1]}, and the model scores only classes 0 to "
        f"{classes - 1}",
        details=f"The output has shape {list(scores.shape)}, and a label is a position along its class axis."
        + _range(facts.trace.statistics.get(target.id), "The labels of this batch"),
        fix="Number the classes from 0, and give the last layer one output for each. If this label marks padding, pass "
        "it as `ignore_index`.",
        site=op.place.site,
        label=f"is given the label {label[1]}",
        related=[
            (origins.site(facts, origins.of_data(facts, target)), "the labels are made here"),
            (built_at(facts, None if layer.place.direct else layer.place.module), "the last layer is built here"),
        ],
    )


def _is_within_unit(found: Statistics) -> bool:
    return found.minimum >= 0 and found.maximum <= 1


def _range(found: Statistics | None, subject: str = "They") -> str:
    return f" {subject} lie between {number(found.minimum)} and {number(found.maximum)}." if found else ""


RULE = Rule(
    code="wrong-loss-input",
    group="loss",
    stage=Stage.LOSS,
    check=check,
    summary="A loss is given the wrong kind of value.",
    why="`NLLLoss` and `KLDivLoss` take log-probabilities, `BCELoss` takes probabilities, and binary targets lie "
    "between 0 and 1. PyTorch checks few of these things, and computes a number from whatever it is given.",
    rule_of_thumb="A classification loss is never negative. If yours is, look at what goes into it.",
    messages=[errors.NOT_A_PROBABILITY, errors.NO_SUCH_CLASS],
    causes=[*AFTERMATH, "activation-before-loss", "exploding-gradient"],
    measures=[*_TAKE_LOGS, *_BINARY],
    example="""
        net, x, labels = nn.Linear(4, 3), torch.randn(16, 4), torch.arange(16) % 3
      - loss = nn.NLLLoss()(net(x), labels)
      + loss = nn.CrossEntropyLoss()(net(x), labels)
        loss.backward()
    """,
)
