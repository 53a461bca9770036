import statistics
from functools import partial

from gradwidget.analysis.learning.targets import line_of_the_targets, traced
from gradwidget.data.batches import Batch, Score, Tokens
from gradwidget.data.operations import is_a
from gradwidget.data.trace import Op
from gradwidget.fixes.builders.wrong_mask import leave_unshifted
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._learning import SYMPTOM, once_for_each_line
from gradwidget.rules.data._tokens import token_losses
from gradwidget.source import feeding

FEWEST_REPEATS = 32
CONTRADICTED = 0.3  # of the repeats; with two classes, labels that have nothing to do with the inputs give 0.5


def check(facts: Facts) -> Diagnoses:
    failed = [each for each in facts.histories if each.has_failed or each.judgement == "still falling"]
    lines = {each.line for history in failed for each in history.passes}
    unlearned = [each for each in facts.batches.training_sets if each[0].line in lines]
    found = [_shuffled_apart(facts, each) or _contradictions(facts, each) for each in unlearned]
    return once_for_each_line([*(_shifted_twice(facts, *each) for each in token_losses(facts)), *found])


def _shifted_twice(facts: Facts, score: Score, seen: list[Tokens], batches: list[Batch]) -> Diagnosis | None:
    shares = [
        statistics.fmean(each)
        for each in zip(*(each.offsets for each in seen if each.offsets and each.counted), strict=True)
    ]
    # A second head may rightly predict a token further on, beside one that predicts the next.
    has_other_heads = any(each.name != "eq" for batch in batches[:1] for each in batch.scores[1:])
    if not shares or shares[2] < 0.99 or max(shares[:2]) > 0.9 or has_other_heads:
        return None
    shifts_itself = not score.place.direct and bool(score.place.calls)
    return Diagnosis(
        title="The target at each position is the token two places on",
        details="The output at one position is compared with the input two positions later. So the model learns to "
        "skip a token."
        + " This model shifts its labels by one itself, and they had been shifted already."
        * shifts_itself,
        fix="Give the model the same tensor as `input_ids` and as `labels`, with no shift."
        if shifts_itself
        else "Shift the targets by one position in one place only: where the batch is made, or before the loss.",
        site=line_of_the_targets(facts, score),
        label="makes the targets",
        related=[(score.place.site, "compares them with the outputs")],
        patch=partial(leave_unshifted, score) if shifts_itself else None,
        symptom="The loss falls, and generated text leaves out every other token.",
        concerns=facts.timeline.reached,
    )


def _shuffled_apart(facts: Facts, batches: list[Batch]) -> Diagnosis | None:
    loss = traced(facts, batches[0].loss) if batches[0].loss else None
    if loss is None or len(loss.inputs) < 2:
        return None
    of_inputs, of_labels = (_orders(facts, key, batches[0].rows) for key in loss.inputs[:2])
    if not (of_inputs or of_labels) or of_inputs.keys() & of_labels.keys() or facts.flow.depends(loss.inputs[1]):
        return None
    found = facts.trace.statistics.get(loss.inputs[1])
    if not found or found.minimum == found.maximum:
        return None
    picks = sorted([*of_inputs.values(), *of_labels.values()])
    how = "each put in an order of their own" if of_inputs and of_labels else "not both put in the same new order"
    return Diagnosis(
        title="The inputs and the labels are shuffled apart",
        details=f"They are {how}, so each sample gets the label of another one.",
        fix="Draw one permutation, and index both the inputs and the labels with it.",
        site=picks[-1].place.site,
        label="reorders only one of the two",
        related=[(picks[0].place.site, "reorders the other")],
        symptom=SYMPTOM,
        concerns=facts.timeline.reached,
    )


def _orders(facts: Facts, value: int, rows: int) -> dict[int, Op]:
    """The random draws that pick the samples behind a value, each with the operation that picks."""
    found: dict[int, Op] = {}
    for op in (each for each in facts.flow.upstream([value]) if each.name == "__getitem__" and not each.requires_grad):
        draws = (each for each in facts.flow.upstream(op.inputs[1:]) if each.name == "randperm" and each.place.direct)
        if op.argument("index", ("",))[0] == "tensor" and op.shape[:1] >= (rows,):
            found |= {each.id: op for each in draws}
    return found


def _contradictions(facts: Facts, batches: list[Batch]) -> Diagnosis | None:
    usable = [each for each in batches if each.is_varied and each.is_whole and each.labels_key and each.loss]
    repeats, changed = sum(each.known or 0 for each in usable), sum(each.relabelled for each in usable)
    score = usable[0].loss if usable else None
    if not score or repeats < FEWEST_REPEATS or changed < CONTRADICTED * repeats or not _has_one_input(facts, score):
        return None
    return Diagnosis(
        title="The same input comes with different labels",
        details=f"Of {repeats:,} training samples that the model had been given before, {changed:,} came with another "
        "label than the last time. No model can fit both.",
        fix="Look at a few samples beside their labels, as the loop gets them. Check that each label is read for its "
        "own sample, and that nothing shuffles only one of the two.",
        site=feeding.loader_of(facts, usable[0]) or line_of_the_targets(facts, score),
        label="hands out these labels",
        symptom=SYMPTOM,
        concerns=facts.timeline.reached,
    )


def _has_one_input(facts: Facts, score: Score) -> bool:
    """Else the label may depend on the other one, as that of a pair does. Noise that is the target is no label."""
    loss, flow = traced(facts, score), facts.flow
    if (
        loss is None
        or flow.depends(loss.inputs[1])
        or (
            not score.labels
            and any(
                op.name.startswith("rand") and op.value_kind == "float" and op.shape == flow.ops[loss.inputs[1]].shape
                for op in flow.upstream(loss.inputs[1:2])
            )
        )
    ):
        return False
    data = {
        each.id
        for op in flow.in_graph(loss.inputs[:1])
        for each in flow.operands(op)
        if not each.requires_grad
        and each.shape[:1] == flow.ops[loss.inputs[0]].shape[:1]
        and each.leaf is None
        and not is_a(each.name, "constant")
        and not is_a(op.name, "norm")
    }
    return len(data) <= 1


RULE = Rule(
    code="labels-misaligned",
    group="data",
    stage=Stage.DATA,
    check=check,
    summary="The targets do not belong to the inputs that they are paired with.",
    why="A loss pairs the outputs with the targets by their position, and by nothing else. If one of the two has been "
    "shuffled or shifted, the shapes still fit and PyTorch has no reason to complain.",
    rule_of_thumb="Before you train, look at one batch: a few inputs, each beside its label.",
    causes=["constant-output", "zero-gradient", "overfitting"],
    example="""
        x = torch.randn(128, 8)
        labels, net = (x[:, 0] > 0).long(), nn.Linear(8, 2)
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
        for _ in range(40):
            order = torch.randperm(128)
      -     loss = nn.functional.cross_entropy(net(x[order]), labels)
      +     loss = nn.functional.cross_entropy(net(x[order]), labels[order])
            opt.zero_grad()
            loss.backward()
            opt.step()
    """,
)
