import math
from functools import partial

from gradwidget.analysis.learning import inputs, origins
from gradwidget.analysis.learning.batches import calling_line
from gradwidget.analysis.learning.course import ENOUGH_STEPS
from gradwidget.analysis.learning.inputs import Input
from gradwidget.analysis.learning.objectives import Objective
from gradwidget.analysis.learning.progress import Training
from gradwidget.data.operations import is_a
from gradwidget.data.trace import Statistics
from gradwidget.data.wording import number
from gradwidget.fixes.builders.unscaled_input import divide_pixels
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage
from gradwidget.rules._learning import AFTERMATH, course, layer_name, once_for_each_line

LARGE = 50  # root mean square. Default initialisation and the usual learning rates expect about 1.
FAR_ABOVE = 3  # times the loss of a model that knows nothing
SATURATED = 5  # root mean square of the input of a sigmoid or a tanh, whose slope is below 1% there


def check(facts: Facts) -> Diagnoses:
    return once_for_each_line(_diagnose(facts, each) for each in facts.trainings if each.objectives)


def _diagnose(facts: Facts, training: Training) -> Diagnosis | None:
    objective = training.objectives[0]
    found = inputs.largest(facts, training)
    if found is None or found.size < LARGE or not (harm := _harm(facts, training, objective, found)):
        return None
    origin, name = origins.of_data(facts, found.data), layer_name(facts, found.layer)
    made, used = origins.site(facts, origin), calling_line(found.layer.place)
    is_made_in_view = made is not None and not made.guessed
    what = "The input" if found.column is None else f"Column {found.column} of the input"
    is_on_its_way = training.steps < ENOUGH_STEPS and training.trend < 0 and not training.jitters
    is_on_its_way |= training.steps < 2 and math.isfinite(training.start)  # one step shows no harm
    are_bytes = origin.name != "input" and [each.dtype for each in facts.flow.operands(origin)] == ["uint8"]
    return Diagnosis(
        title=f"{what} of {name} has values of about {number(found.size)}",
        details=f"Layers start with weights that suit inputs of about 1, and nothing normalises these. {harm} "
        f"{course(training)}",
        fix="Divide the pixels by 255."
        if are_bytes
        else (
            "Standardise each column with the mean and the standard deviation of the training data: `(x - mean) / std`."
        ),
        site=made if is_made_in_view else used,
        label="the large values are made here" if is_made_in_view else "the large values go in here",
        related=[(used, "they go in here"), (made, "they are made here")],
        severity="note" if training.has_learned or is_on_its_way else "warning",
        not_a_fix="only a smaller learning rate. It keeps the large column in hand, and leaves the others too slow to "
        "learn."
        if found.column is not None
        else "",
        symptom="The loss is huge, jumps about or does not fall.",
        concerns=training.held,
        spot=Spot(objective.backward, ops=[found.layer.id]),
        patch=partial(divide_pixels, facts, origin) if are_bytes else None,
    )


def _harm(facts: Facts, training: Training, objective: Objective, found: Input) -> str:
    if training.diverges:
        return "The gradients are as large, so the updates overshoot."
    if not math.isfinite(training.start + training.end):
        return ""  # the operation that made the NaN is the better answer
    untrained = _loss_of_zero_output(facts, training, objective)
    if untrained and training.start > FAR_ABOVE * untrained:
        return "The first outputs are far too large."
    squashed = (facts.statistics(op) for op in facts.flow.within_two(found.layer.id) if is_a(op.name, "saturates"))
    is_saturated = any(each and each.root_mean_square > SATURATED for each in squashed)
    is_saturated |= is_a(found.layer.name, "recurrent")
    is_stuck = training.steps >= ENOUGH_STEPS and training.is_at_chance
    if is_saturated:
        return "The activations after it are saturated, and pass almost no gradient."
    return "The model does no better than a constant answer." if is_stuck and training.has_levelled_off else ""


def _loss_of_zero_output(facts: Facts, training: Training, objective: Objective) -> float | None:
    """Large targets make a large first loss whatever the inputs are, so that is allowed for."""
    total = 0.0
    for each in objective.criteria:
        targets: Statistics | None = facts.trace.statistics.get(each.target.id)
        if targets is None or not each.term.is_exact or each.measure in ("other", "labels times log"):
            return None
        classes = max(each.prediction.shape[1:2] or each.prediction.shape or (2,)) if each.measure == "classes" else 2
        size = targets.root_mean_square
        total += each.factor * {"squared": size * size + 1, "absolute": size + 1}.get(each.measure, math.log(classes))
    return None if objective.others else total


RULE = Rule(
    code="unscaled-input",
    group="model",
    stage=Stage.INPUT_SCALE,
    check=check,
    summary="Inputs in the hundreds or more go straight into a layer.",
    why="The outputs of a layer, and the gradients of its weights, are proportional to its inputs. Large inputs "
    "saturate or kill the units after it, and make every update overshoot.",
    rule_of_thumb="Bring every input to a mean of about 0 and a spread of about 1.",
    causes=[*AFTERMATH, "exploding-gradient"],
    example="""
        pixels = torch.randint(0, 256, (32, 16), dtype=torch.uint8)
      - x = pixels.float()
      + x = pixels.float() / 255
        net, labels = nn.Linear(16, 2), torch.arange(32) % 2
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
        for _ in range(5):
            opt.zero_grad()
            nn.CrossEntropyLoss()(net(x), labels).backward()
            opt.step()
    """,
)
