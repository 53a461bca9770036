from functools import partial

from gradwidget.analysis.learning.kinds import rows_sum_to_one
from gradwidget.analysis.learning.objectives import Criterion
from gradwidget.analysis.learning.origins import called
from gradwidget.analysis.learning.pairing import class_axis, sample_axes
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import BackwardPass, Op
from gradwidget.fixes.builders.wrong_dim import set_dim
from gradwidget.fixes.calls import append_to_arguments
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage
from gradwidget.rules._learning import SYMPTOM, once_for_each_line


def check(facts: Facts) -> Diagnoses:
    found = []
    for objective in facts.objectives.first_of_each_line:
        backward = objective.backward
        softmaxes = [op for op in facts.flow.in_graph(backward.roots) if op.name in ("softmax", "log_softmax")]
        found += [_over_samples(facts, backward, objective.criteria, op) for op in softmaxes]
    found += [_classes_elsewhere(facts, *each) for each in facts.objectives.criteria]
    softmaxes = [op for op in facts.timeline.ops if op.name in ("softmax", "log_softmax") and len(op.shape) > 1]
    firsts = {op.place: op for op in softmaxes[::-1] if isinstance(op.argument("dim"), int)}.values()
    found += [_before_a_guess(facts, op) or _summed_along_another(facts, op) for op in firsts]
    return once_for_each_line(found)


def _before_a_guess(facts: Facts, op: Op) -> Diagnosis | None:
    if len(op.shape) != 2 or op.argument("dim") % 2 or facts.axes.features(op) != 1 or 1 in op.shape:
        return None
    takers = [each for each in facts.flow.takers(op) if each.inputs]
    if not takers or not all(
        each.name in ("argmax", "max", "topk") and each.argument("dim", -1 if each.name == "topk" else 0) % 2
        for each in takers
        if isinstance(each.argument("dim", 0), int)
    ):
        return None
    return Diagnosis(
        title=f"{called(facts, op)} runs across the samples of the batch, before the class is chosen",
        details=f"Its input has shape {list(op.shape)}, with the classes along axis 1. So the class that one sample "
        "gets depends on the other samples of its batch.",
        fix="Normalise along the classes, with `dim=-1`.",
        site=op.place.site,
        label=f"normalises along axis 0 of {list(op.shape)}",
        related=[(takers[0].place.site, "chooses the class")],
        symptom="The predictions are worse than the loss suggests, and change with the batch size.",
        spot=Spot(ops=[op.id]),
        patch=partial(set_dim, op, -1),
    )


def _summed_along_another(facts: Facts, op: Op) -> Diagnosis | None:
    """Attention weights, with as many queries as keys. With other sizes, the two could not be mixed up."""
    flow, dim = facts.flow, op.argument("dim") % len(op.shape)
    weights = {
        op.id,
        *(
            each.id
            for each in flow.downstream([op.id], lambda one: one is op or is_a(one.name, "dropout", "cast"))
            if is_a(each.name, "dropout", "cast")
        ),
    }
    users = [
        flow.ops[key]
        for each in weights
        for key in flow.users.get(each, ())
        if key not in weights and flow.ops[key].requires_grad
    ]
    summed = {
        _summed_axis(each, next(at for at, key in enumerate(each.inputs) if key in weights), len(op.shape))
        for each in users
    }
    if op.name != "softmax" or len(summed) != 1 or (axis := summed.pop()) in (None, dim) or axis is None:
        return None
    makers = flow.upstream(op.inputs, lambda each: each.shape == op.shape)
    is_attention = any(
        plain_name(each.name) in ("matmul", "bmm", "einsum") and all(one.leaf is None for one in flow.operands(each))
        for each in makers
    )
    if op.shape[axis] != op.shape[dim] or op.shape[dim] < 2 or not is_attention:
        return None
    return Diagnosis(
        title=f"The attention weights are normalised along axis {dim}, and summed along axis {axis}",
        details=f"They have shape {list(op.shape)}. The weights that go into one output should add up to 1, and these "
        "add up to 1 across the outputs instead.",
        fix=f"Normalise along the keys, with `dim={axis}`.",
        site=op.place.site,
        label=f"normalises along axis {dim}",
        related=[(users[0].place.site, f"sums along axis {axis}")],
        symptom=SYMPTOM,
        spot=Spot(ops=[op.id]),
        patch=partial(set_dim, op, axis),
    )


def _summed_axis(product: Op, operand: int, rank: int) -> int | None:
    if plain_name(product.name) in ("matmul", "bmm", "mm") and len(product.inputs) == 2:
        return rank - 1 - operand
    formula = next((value for _, value in product.arguments if isinstance(value, str)), "").replace(" ", "")
    given, arrow, result = formula.partition("->")
    letters = given.split(",")[operand] if product.name == "einsum" and arrow and "." not in formula else ""
    gone = [at for at, letter in enumerate(letters) if letter not in result]
    return gone[0] if len(gone) == 1 else None


def _over_samples(facts: Facts, backward: BackwardPass, criteria: list[Criterion], op: Op) -> Diagnosis | None:
    axes, rank = facts.axes, len(op.shape)
    dim = op.argument("dim", int(rank not in (0, 1, 3))) % max(rank, 1)  # torch's choice where none is given
    features = axes.features(op)
    if rank < 2 or dim == features or not (along := axes.of(op)[dim]) or axes.holds_features(along):
        return None
    is_square = any(size == op.shape[dim] and at not in (dim, features) for at, size in enumerate(op.shape))
    if not (_makes_the_answer(facts, criteria, op, dim) or (not is_square and _survives(facts, criteria, op, dim))):
        return None
    right = features if features is not None else _other_axis(op, dim)
    right = -1 if right == rank - 1 else right  # the same line may also be given a single sample
    # Before cross-entropy a softmax is wrong along any axis.
    is_in_the_way = op.name == "softmax" and any(
        each.op.name == "cross_entropy" and facts.kinds.maker(each.prediction).op is op for each in criteria
    )
    across = "the samples of the batch" if dim == 0 or axes.is_batch(along) else "positions that each have a target"
    return Diagnosis(
        title=f"{called(facts, op)} runs along axis {dim}, across {across}",
        details=f"Its input has shape {list(op.shape)}, and the loss pairs axis {dim} with the targets. So the answer "
        "for one depends on all the others"
        + (", and its class probabilities do not sum to 1." if features is not None else "."),
        fix=f"Normalise along the last layer's outputs: `dim={right}`."
        if features is not None
        else "Normalise along an axis that lies within one sample"
        + f", here `dim={right}`" * (right is not None)
        + ".",
        site=op.place.site,
        label=f"normalises along axis {dim} of {list(op.shape)}",
        symptom=SYMPTOM,
        concerns=backward.reached,
        spot=Spot(backward, ops=[op.id]),
        patch=None if is_in_the_way else partial(set_dim, op, right),
    )


def _makes_the_answer(facts: Facts, criteria: list[Criterion], op: Op, dim: int) -> bool:
    """Whether its result is taken for class probabilities, and the classes are the last layer's outputs."""
    axes = facts.axes
    if axes.features(op) is None:
        return False
    for each in criteria:
        if facts.kinds.maker(each.prediction).along is op:
            at = class_axis(each)
            is_a_table = len(op.shape) == 2 and axes.features(op) == 1
            if is_a_table if at is None else axes.holds_features(axes.of(each.prediction)[at]):
                return True
    return False


def _survives(facts: Facts, criteria: list[Criterion], op: Op, dim: int) -> bool:
    """Whether the axis is not summed away, but is the one that a loss pairs with the targets, further layers on."""
    along = facts.axes.factors.identities(facts.axes.of(op)[dim])
    for each in criteria:
        paired = facts.axes.factors.identities(*sample_axes(facts.axes, each))
        is_batch = facts.axes.is_batch(facts.axes.of(op)[dim])
        if along == paired or (is_batch and along <= paired):
            between = facts.flow.in_graph([each.prediction.id])
            if op in between and any(one.id > op.id and is_a(one.name, "layer") for one in between):
                return True
    return False


def _other_axis(op: Op, dim: int) -> int | None:
    """Attention weights are normalised along the one other axis that they have."""
    others = [at for at, size in enumerate(op.shape) if at != dim and size > 1]
    return others[0] if len(others) == 1 else None


def _classes_elsewhere(facts: Facts, backward: BackwardPass, criterion: Criterion) -> Diagnosis | None:
    op, scores, axes = criterion.op, criterion.prediction, facts.axes
    if plain_name(op.name) not in ("cross_entropy", "nll_loss") or len(scores.shape) < 3:
        return None
    if (features := axes.features(scores)) is None or features == 1:
        return None
    is_soft = criterion.target.shape == scores.shape
    if is_soft:
        is_wrong = features == len(scores.shape) - 1 and rows_sum_to_one(
            facts.trace.statistics.get(criterion.target.id)
        )
    else:  # with sizes that differ, this runs only for labels that point at positions, as those of a span do
        is_wrong = scores.shape[1] == scores.shape[features]
    if not is_wrong or axes.holds_features(axes.of(scores)[1]):
        return None
    move = f".movedim({features}, 1)"

    return Diagnosis(
        title=f"{called(facts, op)} takes axis 1 for the classes, and they lie along axis {features}",
        details=f"Its input has shape {list(scores.shape)}, and the last layer wrote its {scores.shape[features]} "
        f"scores along axis {features}. So the loss compares positions with each other, and not classes.",
        fix=f"Put the classes second, with `{move}` on the scores" + " and on the targets" * is_soft + ".",
        site=op.place.site,
        label=f"is given shape {list(scores.shape)}",
        symptom=SYMPTOM,
        concerns=backward.reached,
        spot=Spot(backward, ops=[op.id]),
        patch=partial(append_to_arguments, op.place.site, [0, 1][: 1 + is_soft], move),
    )


RULE = Rule(
    code="wrong-dim",
    group="model",
    stage=Stage.MODEL,
    check=check,
    summary="A softmax or a loss takes the batch or the time axis for the one that holds the classes.",
    why="An axis has a size and no name, so PyTorch normalises along whichever one it is told. Cross-entropy always "
    "takes axis 1 for the classes, while `Linear` writes its outputs along the last.",
    rule_of_thumb="The answer for one sample must not change with the rest of the batch.",
    blames_a_layer=True,
    example="""
        net, x, labels = nn.Linear(4, 3, bias=False), torch.randn(16, 4), torch.arange(16) % 3
      - log_probs = net(x).log_softmax(dim=0)
      + log_probs = net(x).log_softmax(dim=1)
        nn.NLLLoss()(log_probs, labels).backward()
    """,
)
