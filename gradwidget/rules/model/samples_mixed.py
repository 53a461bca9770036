from dataclasses import replace
from functools import partial

from gradwidget.analysis.learning.factors import Axis, Factor, Regrouping, size_of, sizes
from gradwidget.analysis.learning.objectives import Criterion
from gradwidget.analysis.learning.pairing import class_axis, sample_axes
from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass, Op
from gradwidget.fixes.builders.samples_mixed import move_the_axis, set_batch_first, transpose_first
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage
from gradwidget.rules._learning import SYMPTOM, built_at, layer_name, once_for_each_line


def check(facts: Facts) -> Diagnoses:
    return once_for_each_line(_diagnose(facts, *each) for each in facts.objectives.criteria)


def _diagnose(facts: Facts, backward: BackwardPass, criterion: Criterion) -> Diagnosis | None:
    ops = facts.flow.in_graph([criterion.prediction.id])
    layers = [op for op in ops if is_a(op.name, "recurrent", "attention")]
    if not layers and not any(is_a(op.name, "reshape") for op in ops):
        return None
    # A loop may give each sample of the batch a loss of its own, in which time is then the only axis.
    is_one_of_many = sum(each.op.place == criterion.op.place for each in facts.objectives.of(backward).criteria) > 1
    diagnosis = (
        _reshaped_across(facts, criterion, layers)
        or _flattened_apart(facts, criterion, ops)
        or _taken_for_time(facts, criterion, layers, is_one_of_many)
    )
    if diagnosis:
        diagnosis = replace(
            diagnosis, symptom=SYMPTOM, concerns=backward.reached, spot=diagnosis.spot._replace(backward=backward)
        ).adding("", (criterion.op.place.site, "pairs the result with the targets"))
    return diagnosis


def _taken_for_time(facts: Facts, criterion: Criterion, layers: list[Op], is_one_of_many: bool) -> Diagnosis | None:
    axes, wrong = facts.axes, []
    paired = axes.factors.identities(*sample_axes(axes, criterion))
    for op in layers:
        if (read := axes.read_by(op)) and read.time:
            is_alone_at_the_loss = (
                bool(read.batch) and not is_one_of_many and paired == axes.factors.identities(read.time)
            )
            is_a_batch = axes.is_batch(read.time) and axes.factors.identities(read.time) <= paired
            if is_alone_at_the_loss or (is_a_batch and (read.batch or _is_shuffled(facts, op))):
                wrong.append((op, read))
    if not wrong:
        return None
    op, read = wrong[0]
    name, size = layer_name(facts, op), size_of(read.time)
    is_unbatched = len(facts.flow.operands(op)[0].shape) == 2
    # An attention layer is told by transposes around the operation, which are then its own.
    is_batch_first = op.argument("batch_first") or (
        is_a(op.name, "attention")
        and facts.flow.operands(op)[0].place.module == op.place.module
        and is_a(facts.flow.operands(op)[0].name, "reorder")
    )
    if is_unbatched:
        fix = "Give it three axes: batch, time and features, with `batch_first=True`."
    else:
        fix = (
            f"The batch is axis {int(bool(is_batch_first))} of its input, so build it with "
            f"`batch_first={not is_batch_first}`."
        )
    return Diagnosis(
        title=f"{name} takes the {size} samples of the batch for the steps of one sequence",
        details=f"The axis of size {size} that {name} runs along is the one whose entries each have a target of their "
        "own. So each answer depends on the other samples, and no sample is read as a sequence.",
        fix=fix,
        site=op.place.site,
        label="runs along the batch",
        related=[(built_at(facts, op.place.module), "the layer is built here")],
        spot=Spot(ops=[op.id]),
        patch=None
        if is_unbatched
        else partial(set_batch_first, facts, [each for each, _ in wrong], not is_batch_first),
    )


def _is_shuffled(facts: Facts, layer: Op) -> bool:
    """Unshuffled rows with no other axis may really be the steps of one series."""
    collations = {op.place.stack for op in facts.flow.upstream([layer.id]) if op.place.loads}
    draws = (op.place.site for op in facts.timeline.ops if op.name == "randperm" and op.place.loads)
    return not collations or not {stack[0] for stack in collations if stack}.isdisjoint(draws)


def _reshaped_across(facts: Facts, criterion: Criterion, layers: list[Op]) -> Diagnosis | None:
    """A reshape made an axis of the size of an old one out of other entries, and the code took it for the old one."""
    axes, classes = facts.axes, class_axis(criterion)
    layout = axes.of(criterion.prediction)
    read = [axis for op in layers for axis in axes.read_by(op) or () if _spans_samples(facts, axis)]
    regrouping_of = axes.factors.regrouping_of
    # Targets that went through the same reshape still belong to their predictions.
    alike = {
        sizes(regrouping_of[each].after) for axis in axes.of(criterion.target) for each in axis if each in regrouping_of
    }
    for axis in (*read, *sample_axes(axes, criterion), *([] if classes is None else [layout[classes]])):
        for regrouping in (regrouping_of[each] for each in axis if each in regrouping_of):
            is_class_axis = classes is not None and axis is layout[classes]
            if sizes(regrouping.after) not in alike and (old := _imitated(facts, regrouping, axis, is_class_axis)):
                return _wrong_reshape(facts, regrouping.op, old)
    features = axes.features(criterion.prediction)
    if classes is not None and features not in (None, classes) and not axes.holds_features(layout[classes]):
        merged = [
            each
            for each in layout[features or 0]
            if axes.holds_features((each,)) and each.size == size_of(layout[classes])
        ]
        if (
            merged
            and len(layout[features or 0]) > 1
            and (op := _last_merge(facts, facts.flow.in_graph([criterion.prediction.id])))
        ):
            return _wrong_reshape(facts, op, merged[0])
    return None


def _spans_samples(facts: Facts, axis: Axis) -> bool:
    """Whether it was cut from the first axis of a tensor. How one sample is cut into patches is the user's choice."""
    regroupings = filter(None, map(facts.axes.factors.regrouping_of.get, axis))
    return any(
        not set(each.before).isdisjoint(facts.axes.of(facts.flow.operands(each.op)[0])[0]) for each in regroupings
    )


def _imitated(facts: Facts, regrouping: Regrouping, axis: Axis, is_class_axis: bool) -> Factor | None:
    axes = facts.axes
    if axis not in axes.of(regrouping.op):
        return None
    olds = [
        each for old in axes.of(facts.flow.operands(regrouping.op)[0]) for each in old if each.size == size_of(axis)
    ]
    if is_class_axis:
        is_cut_from_features = axes.holds_features(regrouping.before[-1:])
        olds = [] if is_cut_from_features else [each for each in olds if axes.holds_features((each,))]
    else:
        olds = [each for each in olds if each in regrouping.before and not axes.holds_features((each,))]
    is_kept = any((each,) in axes.of(regrouping.op) for each in olds)
    return olds[0] if olds and not is_kept else None


def _wrong_reshape(facts: Facts, op: Op, old: Factor) -> Diagnosis:
    source = facts.flow.operands(op)[0]
    move = _move(facts, op, old)

    return Diagnosis(
        title=f"`{op.name}` turns shape {list(source.shape)} into {list(op.shape)}, and so mixes the samples",
        details=f"`{op.name}` keeps the entries in their order, and only draws new borders between them. The new axis "
        f"of size {old.size} is therefore not the old one, and entries end up with a sample or a class that they do "
        "not belong to.",
        fix=f"Move the axis with `{move or '.permute(...)'}`, and reshape only after that, if you still need to.",
        site=op.place.site,
        label=f"{list(source.shape)} becomes {list(op.shape)}",
        not_a_fix="`reshape` in place of `view`, or `.contiguous()`. They keep the same order.",
        spot=Spot(ops=[op.id]),
        patch=partial(move_the_axis, op, move),
    )


def _move(facts: Facts, op: Op, old: Factor) -> str:
    """The call that really puts the old axis where its imitation is. Empty where equal sizes leave a choice."""
    source = facts.flow.operands(op)[0]
    if sorted(op.shape) == sorted(source.shape):
        if len(set(op.shape)) == len(op.shape):
            return f".permute({', '.join(str(source.shape.index(size)) for size in op.shape)})"
        moved = [at for at, size in enumerate(source.shape) if size != op.shape[at]]
        return f".transpose({moved[0]}, {moved[1]})" if len(moved) == 2 else ""
    layout, ends = facts.axes.of(source), {0: op.shape[0], -1: op.shape[-1]}
    end = [at for at, size in ends.items() if size == old.size]
    return (
        f".movedim({layout.index((old,))}, {end[0]})"
        if (old,) in layout and len(end) == 1 and len(op.shape) == 2
        else ""
    )


def _last_merge(facts: Facts, ops: list[Op]) -> Op | None:
    reshapes = (op for op in ops[::-1] if is_a(op.name, "reshape") and op.inputs[0] in facts.flow.ops)
    return next(
        (
            op
            for op in reshapes
            if sum(map(bool, facts.axes.of(op))) < sum(map(bool, facts.axes.of(facts.flow.operands(op)[0])))
        ),
        None,
    )


def _flattened_apart(facts: Facts, criterion: Criterion, ops: list[Op]) -> Diagnosis | None:
    """Predictions were flattened time first and targets batch first, or the other way round."""
    axes = facts.axes
    own, theirs = (next(iter(axes.of(each)), ()) for each in (criterion.prediction, criterion.target))
    are_whole = not any(each in axes.factors.regrouping_of for each in (*own, *theirs))
    if len(own) != 2 or not are_whole or sizes(own) != sizes(theirs)[::-1] or sizes(own) == sizes(theirs):
        return None
    if not (op := _last_merge(facts, ops)):
        return None
    other = _last_merge(
        facts, sorted(facts.flow.upstream([criterion.target.id], lambda each: is_a(each.name, "view", "cast")))
    )

    return Diagnosis(
        title=f"The predictions are flattened from {list(sizes(own))}, and the targets from {list(sizes(theirs))}",
        details="The two have as many rows, but in different orders, so nearly every prediction is compared with the "
        "target of another sample.",
        fix="Transpose one of the two before you flatten it, so that both have their axes in the same order.",
        site=op.place.site,
        label=f"flattens {list(sizes(own))}",
        related=[(other.place.site if other else None, f"flattens {list(sizes(theirs))}")],
        spot=Spot(ops=[op.id]),
        patch=partial(transpose_first, op, own),
    )


RULE = Rule(
    code="samples-mixed",
    group="model",
    stage=Stage.MODEL,
    check=check,
    summary="One sample's values reach the output of another.",
    why="`view` and `reshape` never move an axis, and recurrent and attention layers take axis 0 for time unless they "
    "are built with `batch_first=True`. The shapes still fit, so nothing raises.",
    rule_of_thumb="To change the order of axes, use `permute` or `transpose`, never `view`.",
    causes=["wrong-dim"],
    example="""
        x, y = torch.randn(8, 5, 3), torch.randn(8, 4)  # batch, time, features
      - lstm = nn.LSTM(3, 4)
      + lstm = nn.LSTM(3, 4, batch_first=True)
        last = lstm(x)[0][:, -1]
        nn.MSELoss()(last, y).backward()
    """,
)
