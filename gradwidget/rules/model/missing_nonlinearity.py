from functools import partial

from gradwidget.analysis.learning.axes import weight_behind
from gradwidget.analysis.learning.course import ENOUGH_STEPS
from gradwidget.analysis.learning.origins import called
from gradwidget.analysis.learning.progress import Training
from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass, Op
from gradwidget.data.wording import listed
from gradwidget.fixes.builders.missing_nonlinearity import add_activations, assign
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage
from gradwidget.rules._learning import SYMPTOM, built_at, course, layer_name, once_for_each_line
from gradwidget.source.readings import is_never_read

POOR = 0.8  # of chance. A straight line catches a little of most curves; one that catches more may be the right model.
_AFFINE = ("view", "cast", "sum", "join", "dropout", "average")


def check(facts: Facts) -> Diagnoses:
    dropped = [*filter(None, (_dropped(facts, each.backward) for each in facts.objectives.first_of_each_line))]
    return once_for_each_line(dropped[:1] or [_all_affine(facts, each) for each in facts.trainings])


def _dropped(facts: Facts, backward: BackwardPass) -> Diagnosis | None:
    """An activation is computed, and the code goes on with what went into it."""
    flow = facts.flow
    graph = {op.id for op in flow.in_graph(backward.roots)}
    ops = (flow.ops[key] for source in sorted(graph) for key in flow.users.get(source, ()) if key < backward.id)
    unused = (op for op in ops if is_a(op.name, "activation") and not op.writes and op.id not in flow.users)
    found = [op for op in unused if op.id not in graph and _is_meant_for_the_next_layer(facts, op, graph)]
    if not found:
        return None
    op, name = found[0], called(facts, found[0])
    onward = next((flow.ops[key] for key in flow.users[op.inputs[0]] if key in graph), op)
    return Diagnosis(
        title=f"The result of {name} is never used",
        details=f"{name} makes a new tensor and leaves its input as it is. The model goes on with that input, so it "
        "has no activation here.",
        fix="Assign the result, and go on with that.",
        site=op.place.site,
        label="its result is dropped",
        related=[(onward.place.site, "is given the value from before")],
        symptom=SYMPTOM,
        stage=Stage.MODEL,
        concerns=backward.reached,
        spot=Spot(backward, ops=[onward.id]),
        patch=partial(assign, found),
    )


def _is_meant_for_the_next_layer(facts: Facts, op: Op, graph: set[int]) -> bool:
    """Probabilities that are computed beside the loss, to be returned or logged, are not."""
    made = facts.flow.downstream(op.inputs[:1], lambda each: is_a(each.name, "view", "dropout", "join"))
    onward = [each for each in made if each.id in graph]
    if any(is_a(each.name, "activation", "loss") or each.name == "log_softmax" for each in onward):
        return False
    if facts.code.is_discarded(op.place.site, at_once=True):
        return not op.place.is_through("Sequential")
    return is_never_read(facts, op.place.site) and any(_weight(facts, each) for each in onward)


def _weight(facts: Facts, op: Op) -> Op | None:
    """Of a trainable linear or convolutional layer."""
    operands = facts.flow.operands(op)[:2] if is_a(op.name, "product") and not is_a(op.name, "scale") else []
    weights = [each for operand in operands if (each := weight_behind(facts.flow, operand)) and each.requires_grad]
    return weights[-1] if weights and len(weights[-1].shape) > 1 else None


def _all_affine(facts: Facts, training: Training) -> Diagnosis | None:
    if not training.is_only_objective or not training.objectives or training.chance is None or training.has_learned:
        return None
    objective, moved = training.objectives[0], training.overall
    prediction = objective.criteria[0].prediction
    maker = facts.kinds.maker(prediction)
    ops = facts.flow.in_graph([(maker.scores if maker.scores and maker.function != "relu" else prediction).id])
    layers = _longest_chain(facts, ops)
    if len(layers) < 2 or not all(_is_affine(facts, op) for op in ops) or not moved or _has_a_bottleneck(facts, layers):
        return None
    names = listed([*dict.fromkeys(layer_name(facts, each) for each in layers)])
    is_hardly_better = training.has_levelled_off and training.end > POOR * training.chance
    is_stuck = training.steps >= ENOUGH_STEPS and (training.is_at_chance or is_hardly_better)
    built = built_at(facts, None if layers[1].place.direct else layers[1].place.module)
    is_in_a_sequence = layers[1].place.is_through("Sequential") and built
    return Diagnosis(
        title=f"The model has {len(layers)} layers and no activation between them",
        details=f"Nothing but sums and multiples lies between the input and the output of {names}, so together they "
        f"can do no more than one linear layer. {course(training)}",
        fix="Put an activation such as `nn.ReLU()` after every layer but the last.",
        site=built if is_in_a_sequence else layers[1].place.site,
        label="no activation comes before this layer",
        related=[(layers[0].place.site, "the layers are called here")],
        severity="warning" if is_stuck else "note",
        symptom=SYMPTOM,
        concerns=training.held,
        spot=Spot(objective.backward, ops=[layers[1].id]),
        patch=partial(add_activations, facts, layers),
    )


def _is_affine(facts: Facts, op: Op) -> bool:
    live = sum(each.requires_grad and not weight_behind(facts.flow, each) for each in facts.flow.operands(op))
    is_a_multiple = is_a(op.name, "product", "scale") and live <= 1 and "rdiv" not in op.name
    return is_a(op.name, *_AFFINE) or is_a_multiple or op.name in ("mean", "batch_norm") or not live  # type: ignore[arg-type]


def _longest_chain(facts: Facts, ops: list[Op]) -> list[Op]:
    chains: dict[int, list[Op]] = {}
    for op in ops:
        longest = max((chains.get(key, []) for key in op.inputs), key=len, default=[])
        chains[op.id] = [*longest, op] if _weight(facts, op) else longest
    return chains[ops[-1].id] if ops else []


def _has_a_bottleneck(facts: Facts, layers: list[Op]) -> bool:
    """A narrow middle limits the rank, which one layer would not. So does a convolution of each channel alone."""

    def width(op: Op, value: Op) -> int:
        return value.shape[1 if is_a(op.name, "convolution") else -1] if value.shape else 1

    first = facts.flow.operands(layers[0])[0]
    ends = min(width(layers[0], first), width(layers[-1], layers[-1]))
    is_grouped = any(
        is_a(op.name, "convolution")
        and facts.flow.operands(op)[1].shape[1] < facts.flow.operands(op)[0].shape[1]
        and "transpose" not in op.name
        for op in layers
    )
    return is_grouped or any(width(op, op) < ends for op in layers[:-1])


RULE = Rule(
    code="missing-nonlinearity",
    group="model",
    stage=Stage.PROGRESS,
    check=check,
    summary="Layers follow each other with no activation between them, so together they are one linear map.",
    why="A linear function of a linear function is linear again, however many layers and units there are. Only an "
    "activation lets a model bend a line.",
    rule_of_thumb="Every layer but the last is followed by an activation.",
    example="""
        x = torch.tensor([[0.0, 0], [0, 1], [1, 0], [1, 1]])
        xor = torch.tensor([0, 1, 1, 0])
      - net = nn.Sequential(nn.Linear(2, 16), nn.Linear(16, 2))
      + net = nn.Sequential(nn.Linear(2, 16), nn.ReLU(), nn.Linear(16, 2))
        opt = torch.optim.Adam(net.parameters(), lr=0.05)
        for _ in range(30):
            opt.zero_grad()
            nn.CrossEntropyLoss()(net(x), xor).backward()
            opt.step()
    """,
)
