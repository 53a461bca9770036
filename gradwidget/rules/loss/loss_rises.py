import math
from dataclasses import replace
from functools import partial

from gradwidget.analysis.learning.axes import weight_behind
from gradwidget.analysis.learning.course import LEARNED
from gradwidget.analysis.learning.objectives import Criterion, Objective
from gradwidget.analysis.learning.origins import called
from gradwidget.analysis.learning.progress import Training
from gradwidget.data.operations import is_a
from gradwidget.data.trace import Op
from gradwidget.data.wording import counted, number
from gradwidget.fixes.builders.loss_rises import descend, turn_the_sign
from gradwidget.fixes.calls import without_argument
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage
from gradwidget.rules._learning import AFTERMATH, once_for_each_line, rate_site, updater

ALONG = 0.3  # a cosine between update and gradient that no descent reaches, momentum or not
_FEWEST_STEPS = 3  # that show a direction


def check(facts: Facts) -> Diagnoses:
    return once_for_each_line(_diagnose(facts, each) for each in facts.trainings)


def _diagnose(facts: Facts, training: Training) -> Diagnosis | None:
    if (
        not (training.is_only_objective and training.objectives and training.single_steps)
        or len(training.losses) < _FEWEST_STEPS
    ):
        return None
    objective, ascends = training.objectives[0], all(each.along_gradient > ALONG for _, each in training.single_steps)
    signs = {(each.factor > 0) - (each.factor < 0) for each in objective.criteria}
    if signs != {1 if ascends else -1} or not _trains_a_model(facts, training, objective):
        return None
    criterion = objective.criteria[0]
    is_against_others = any(
        each.is_subtracted == ascends for each in objective.others if not _is_constant_term(facts, each.op)
    )
    if (
        is_against_others
        or not all(_is_plain(facts, objective, each) for each in objective.criteria)
        or not _gets_worse(training, ascends)
    ):
        return None
    diagnosis = _wrong_update(facts, training) if ascends else _wrong_sign(facts, objective, criterion)
    diagnosis = diagnosis.adding(
        f" In {counted(training.steps, 'step')} the loss went from {number(training.start)} to {number(training.end)}."
    )
    first = facts.trace.scalars.get(criterion.op.id)
    best_constant = training.chance_of(criterion)
    if first is not None and best_constant and abs(first) < LEARNED * best_constant:
        diagnosis = replace(diagnosis, severity="note").adding(
            " The model began well ahead of chance, so you may mean it to forget these targets."
        )
    return replace(diagnosis, symptom="The model gets worse with every step.", concerns=training.held)


def _is_plain(facts: Facts, objective: Objective, criterion: Criterion) -> bool:
    """The log-probability of an action that the model drew, or one times a reward, may rightly go either way."""
    is_a_distance = is_a(criterion.op.name, "symmetric") and not criterion.target.requires_grad and not objective.others
    return not criterion.term.is_weighted and (is_a_distance or facts.objectives.is_fixed(criterion.target))


def _is_constant_term(facts: Facts, op: Op) -> bool:
    """A term of the weights alone, such as a penalty or the width of a distribution, says nothing about the data."""
    return not any(
        is_a(each.name, "product", "lookup") and not is_a(each.name, "scale") for each in facts.flow.in_graph([op.id])
    )


def _gets_worse(training: Training, ascends: bool) -> bool:
    """A negated error need only fail to improve. One that has run off to NaN or infinity has got worse."""
    return (training.trend > 0 if ascends else training.trend <= 0) or not math.isfinite(training.end)


def _trains_a_model(facts: Facts, training: Training, objective: Objective) -> bool:
    """An attack climbs on purpose. What it changes then goes through layers that stay as they are."""
    if not all(facts.flow.live[each.prediction.id] & facts.flow.mask(training.held) for each in objective.criteria):
        return False  # as with the multiplier of a constraint
    for op in facts.flow.in_graph(objective.backward.roots):
        operands = facts.flow.operands(op)
        if is_a(op.name, "product", "recurrent") and not is_a(op.name, "scale") and len(operands) > 1:
            weight = weight_behind(facts.flow, operands[-1] if is_a(op.name, "recurrent") else operands[1])
            is_fixed = weight.leaf not in training.held if weight else not operands[1].requires_grad
            if is_fixed and operands[0].requires_grad:
                return False
    return True


def _wrong_update(facts: Facts, training: Training) -> Diagnosis:
    is_asked_for = training.optimizer is not None and facts.trace.optimizers[training.optimizer].maximizes
    name = updater(facts, training)
    return Diagnosis(
        title=f"{name[0].upper()}{name[1:]} moves the weights along the gradient, so the loss rises",
        details="The gradient points to where the loss is higher, and the weights go that way.",
        fix="Leave out `maximize=True`."
        if is_asked_for
        else "Subtract the gradient times a positive learning rate, as in `w -= lr * w.grad`.",
        site=rate_site(facts, training),
        label="climbs",
        related=[(training.passes[0].place.site, "this loss should fall")],
        patch=partial(without_argument, rate_site(facts, training), "maximize")
        if is_asked_for
        else partial(descend, facts, training),
    )


def _wrong_sign(facts: Facts, objective: Objective, criterion: Criterion) -> Diagnosis:
    backward, negation = objective.backward, criterion.term.negation
    root = facts.flow.ops[backward.roots[0]]
    is_likelihood = criterion.sense < 0 or (negation is not None and not negation.place.direct)
    error = called(facts, criterion.op) if is_a(criterion.op.name, "loss") else "the error"

    return Diagnosis(
        title="The loss is a log-likelihood without its minus, so training makes the model worse"
        if is_likelihood
        else f"The loss is minus {error}, so training makes the model worse",
        details="The update lowers the loss, and this loss is the lower the further the predictions are from the "
        "targets.",
        fix="Turn the sign of the loss. Whatever should grow, such as a likelihood, is trained by lowering its "
        "negative.",
        site=negation.place.site if negation and not is_likelihood else root.place.site,
        label="has the wrong sign",
        related=[(criterion.op.place.site, "compares with the targets"), (backward.place.site, "lowers it")],
        spot=Spot(backward, ops=[root.id]),
        patch=partial(turn_the_sign, objective, criterion),
    )


RULE = Rule(
    code="loss-rises",
    group="loss",
    stage=Stage.LOSS,
    check=check,
    summary="A sign is flipped, in the loss or in the update, so training makes the model worse.",
    why="The gradient points to where the loss is higher, so an update must subtract it. An optimizer lowers whatever "
    "it is given, and cannot know that a likelihood should grow.",
    rule_of_thumb="Lower errors and negative log-likelihoods, and subtract the gradient.",
    causes=[*AFTERMATH, "exploding-gradient"],
    measures=["gather"],  # its index holds the labels
    example="""
        w, x = torch.ones(1, requires_grad=True), torch.linspace(0, 1, 20)
        for _ in range(10):
            (w * x - 3 * x).square().mean().backward()
            with torch.no_grad():
      -         w += 0.1 * w.grad
      +         w -= 0.1 * w.grad
            w.grad = None
    """,
)
