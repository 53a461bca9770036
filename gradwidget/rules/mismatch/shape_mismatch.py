import math
from dataclasses import replace
from functools import partial

from gradwidget.analysis.learning import origins
from gradwidget.analysis.learning.origins import called
from gradwidget.analysis.refusal import MOST_LINES, Refusal, Value, message, refusal, shape_history
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import Op, Shape
from gradwidget.fixes.builders.shape_mismatch import name_the_axis, rearrange, resize
from gradwidget.fixes.calls import append_to_arguments
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Related, Rule, Stage, errors
from gradwidget.rules._learning import built_at

_SIZE_ARGUMENTS = {"Linear": "in_features", "LSTM": "input_size", "GRU": "input_size", "RNN": "input_size"}
_SIZE_ARGUMENTS |= {f"Conv{rank}d": "in_channels" for rank in (1, 2, 3)}
_SIZE_ARGUMENTS |= {f"BatchNorm{rank}d": "num_features" for rank in (1, 2, 3)}


def check(facts: Facts) -> Diagnoses:
    if facts.error is not errors.WRONG_SHAPE or (refused := refusal(facts)) is None:
        return
    diagnosis = (
        _depends_on_batch_size(facts, refused)
        or _does_not_fit_layer(facts, refused)
        or _does_not_fit_loss(facts, refused)
        or _do_not_fit(facts, refused)
    )
    diagnosis = replace(diagnosis, severity="error")
    histories = (each for value in refused.data[:2] for each in _history(facts, value))
    yield diagnosis.adding("", *histories, (refused.site, "raised here"))


def _history(facts: Facts, value: Value) -> list[Related]:
    lines: dict[object, Related] = {}
    for op in shape_history(facts, value.op):
        if site := origins.site(facts, op):
            before = next((f"{list(each.shape)} into " for each in facts.flow.operands(op) if each.shape), "")
            label = f"{called(facts, op)} turns {before}{list(op.shape)}" if before else f"has shape {list(op.shape)}"
            lines.setdefault(site[:2], (site, label + " in an earlier step" * (not value.is_from_this_step)))
    return list(lines.values())[:MOST_LINES]


def _reshaping(facts: Facts, value: Value) -> Op | None:
    """The user's own call that shaped a value since it left the last layer, or the data set."""
    for op in shape_history(facts, value.op):
        if is_a(op.name, "layer") or op.place.loads:
            break
        picks_columns = op.name == "__getitem__" and len(op.argument("index", ())) > 1
        if (picks_columns or is_a(op.name, "reshape", "reorder", "reduction", "join")) and op.place.site:
            return op
    return None


def _depends_on_batch_size(facts: Facts, refused: Refusal) -> Diagnosis | None:
    """A `squeeze()` that takes every axis of size 1 takes a batch of one too."""
    for value in refused.data:
        for op in shape_history(facts, value.op):
            source = next(iter(facts.flow.operands(op)), op)
            is_one = source.shape[:1] == (1,) or (
                not value.is_from_this_step and value.op and len(value.shape) < len(value.op.shape)
            )
            if op.name == "squeeze" and not op.arguments and is_one and len(source.shape) > 1:
                axes = [at for at, size in enumerate(source.shape) if size == 1 and at]
                dims = str(axes[0] if len(axes) == 1 else tuple(axes))
                return Diagnosis(
                    title="`squeeze()` removes the batch axis of a batch of one",
                    details="With no argument, `squeeze` removes every axis of size 1. This batch holds one sample, "
                    f"so {refused.name} is given shape {list(value.shape)}.",
                    fix=f"Name the axis that should go: `.squeeze({dims})`." if axes else "Leave it out.",
                    site=op.place.site,
                    label="removes the batch axis too",
                    patch=partial(name_the_axis, op, dims) if axes else None,
                )
    return None


def _does_not_fit_layer(facts: Facts, refused: Refusal) -> Diagnosis | None:
    weight, data = refused.weight, refused.data[:1]
    kind = facts.trace.modules[refused.layer].kind if refused.layer is not None else ""
    if weight is None or not data or not data[0].shape or kind not in _SIZE_ARGUMENTS:
        return None
    given, shape = data[0], data[0].shape
    axis = -1 if _SIZE_ARGUMENTS[kind] in ("in_features", "input_size") else min(1, len(shape) - 1)
    wanted = weight.shape[min(1, len(weight.shape) - 1)]
    rank = len(weight.shape) if kind.startswith("Conv") else len(shape)
    if shape[axis] == wanted and rank == len(shape):
        return None
    what = "features along the last axis" if axis < 0 else "channels along axis 1"
    built, reshaping = built_at(facts, refused.layer), _reshaping(facts, given)
    diagnosis = Diagnosis(
        title=f"{refused.name} expects {wanted} {what.replace('s along', ' along', wanted == 1)}, and is given shape "
        f"{list(shape)}",
        details=f"Its weight has shape {list(weight.shape)}.",
        fix="",
        related=[(built, f"is built for {wanted}")],
    )
    if remedy := _rearrangement(shape, axis, wanted, rank):
        diagnosis = replace(diagnosis, fix=f"Apply `{remedy}` to it before {refused.name}.").adding(
            " The tensor has the right entries, in another arrangement."
        )
        made = (
            origins.site(facts, origins.of_data(facts, given.op)) if given.op and not given.op.requires_grad else None
        )
        is_own = reshaping is not None and reshaping.place.direct and given.is_from_this_step
        return replace(
            diagnosis,
            site=reshaping.place.site if reshaping and is_own else made if made and not made.guessed else refused.site,
            label=f"gives {refused.name} shape {list(shape)}",
            patch=partial(rearrange, facts, refused, remedy),
        )
    diagnosis = replace(
        diagnosis,
        fix=(
            f"If the tensor is right, build {refused.name} with `{_SIZE_ARGUMENTS[kind]}={shape[axis]}`. If the layer "
            "is right, follow the tensor's shape back through the lines shown."
        ),
        site=built or refused.site,
        label=f"is built for {wanted}" if built else "raised here",
    ).adding(" The run cannot tell whether the layer or the tensor is as you meant it, so both are shown.")
    has_worked = any(
        op.place.module == refused.layer and op.shape for op in facts.timeline.ops if is_a(op.name, "layer", "norm")
    )
    if has_worked:  # the layer has suited other tensors
        diagnosis = replace(
            diagnosis, site=reshaping.place.site if reshaping else refused.site, label=f"gives shape {list(shape)}"
        )
    elif given.op and given.op.requires_grad and rank == len(shape) and (axis > 0 or len(shape) == 2):
        diagnosis = replace(
            diagnosis, patch=partial(resize, facts, refused, given.op, _SIZE_ARGUMENTS[kind], shape[axis])
        )
    return diagnosis


def _rearrangement(shape: Shape, axis: int, wanted: int, rank: int) -> str:
    if axis < 0 and len(shape) > 2 and math.prod(shape[1:]) == wanted:
        return ".flatten(1)"
    if wanted == 1 and len(shape) == (1 if axis < 0 else rank - 1):
        return ".unsqueeze(1)"
    places = [at for at, size in enumerate(shape) if size == wanted and at]
    is_misplaced = len(places) == 1 and len(shape) == rank > 2 and shape[axis] > 1  # one channel is there on purpose
    return f".movedim({places[0]}, {axis})" if is_misplaced else ""


def _does_not_fit_loss(facts: Facts, refused: Refusal) -> Diagnosis | None:
    if not is_a(refused.function, "loss") or len(refused.data) < 2:
        return None
    output, target = refused.data[:2]
    takes_classes = plain_name(refused.function) in ("cross_entropy", "nll_loss") and "float" not in target.dtype
    wanted = output.shape[:1] + output.shape[2:] if takes_classes else output.shape
    changed, remedy = 0, ""
    if takes_classes and output.shape[:-1] == target.shape and len(output.shape) > 2:
        remedy = ".movedim(-1, 1)"
    elif takes_classes and target.shape == output.shape:
        changed, remedy = 1, ".argmax(dim=1)"
    elif target.shape == (*wanted[:1], 1, *wanted[1:]):
        changed, remedy = 1, ".squeeze(1)"
    elif not takes_classes and output.shape == (*target.shape[:1], 1, *target.shape[1:]):
        remedy = ".squeeze(1)"
    is_cut = output.shape[:1] != target.shape[:1] and (first := _regrouping(facts, output))
    reshaping = first if is_cut else _reshaping(facts, target) or _reshaping(facts, output)
    if is_cut and first:
        source = facts.flow.operands(first)[0].shape
        fix = (
            f"`{first.name}` has changed the number of rows from {source[0]} to {first.shape[0]}. Keep the batch "
            f"axis, as `.flatten(1)` does, and build the next layer for the {math.prod(source[1:])} features that "
            "this gives."
        )
    else:
        fix = (
            f"Apply `{remedy}` to the {('output', 'targets')[changed]}."
            if remedy
            else "Follow the two shapes back through the lines shown, and make the output fit the targets."
        )
    return Diagnosis(
        title=f"{refused.name} is given an output of shape {list(output.shape)} and targets of shape "
        f"{list(target.shape)}",
        details=f"For that output it needs targets of shape {list(wanted)}"
        + (
            ": it takes axis 1 for the classes, and one class number for each of the other positions."
            if takes_classes
            else "."
        ),
        fix=fix,
        site=reshaping.place.site if reshaping else refused.site,
        label=f"makes shape {list(reshaping.shape)}" if reshaping else "the shapes do not fit",
        patch=partial(append_to_arguments, refused.site, [changed], remedy) if remedy and not is_cut else None,
    )


def _regrouping(facts: Facts, value: Value) -> Op | None:
    """A reshape with a `-1` for the rows, which then took up a wrong number of features."""
    reshapes = (
        op for op in shape_history(facts, value.op) if op.name in ("view", "reshape") and op.inputs[0] in facts.flow.ops
    )
    return next(
        (
            op
            for op in reshapes
            if op.argument("shape", ())[:1] == (-1,)
            and op.shape[:1] != facts.flow.operands(op)[0].shape[:1]
            and op.shape[-1:] != facts.flow.operands(op)[0].shape[-1:]
        ),
        None,
    )


def _do_not_fit(facts: Facts, refused: Refusal) -> Diagnosis:
    shapes = [str(list(each.shape)) for each in refused.values[:2] if each.is_from_this_step or each.is_weight]
    is_reshape = is_a(refused.function, "reshape")
    shapings = [op for value in refused.values[:2] if value.is_from_this_step and (op := _reshaping(facts, value))]
    made = [
        value.op
        for value in refused.values[:2]
        if value.op and is_a(value.op.name, "constant") and value.op.place.direct
    ]
    blamed = None if is_reshape else max((*made, *shapings), default=None)
    has_worked = any(
        op.shape and facts.failure and op.place.stack == facts.failure.place.stack for op in facts.timeline.ops
    )
    if has_worked and facts.trace.iterations:
        fix = (
            "This line has worked for earlier batches. If the last batch is smaller, take sizes from the tensor, as "
            "`x.size(0)` does, and not from a constant."
        )
    elif is_reshape:
        fix = (
            "The sizes must multiply to the number of entries. To keep the batch axis and merge the others, use "
            "`.flatten(1)`."
        )
    else:
        fix = "Follow the shapes back through the lines shown, to the first that is not as you meant it."
    return Diagnosis(
        title=f"{refused.name} cannot take shape{'s' * (len(shapes) > 1)} {' and '.join(shapes)}"
        if shapes
        else f"The shapes do not fit in {refused.name}",
        details=f"In PyTorch's words: {message(facts)}."
        + f" That step was not traced; {facts.words.trace_all} would show its shapes."
        * (not shapes and facts.timeline.has_holes),
        fix=fix,
        site=blamed.place.site if blamed else refused.site,
        label=f"makes shape {list(blamed.shape)}" if blamed else "the shapes do not fit",
        related=[(built_at(facts, refused.layer), "the layer is built here")],
    )


RULE = Rule(
    code="shape-mismatch",
    group="mismatch",
    stage=Stage.MODEL,
    check=check,
    summary="Two shapes do not fit together.",
    why="A layer is built for one number of features, and a loss needs one target for each sample. PyTorch checks this "
    "only when the tensors meet, which can be many lines after the one that gave them their shapes.",
    rule_of_thumb="Send one batch through the model, and print the shape after each layer.",
    messages=[errors.WRONG_SHAPE],
    example="""
        conv, images = nn.Conv2d(1, 4, 3), torch.randn(8, 1, 6, 6)
      - head = nn.Linear(100, 3)
      + head = nn.Linear(64, 3)
        head(conv(images).relu().flatten(1)).square().mean().backward()
    """,
)
