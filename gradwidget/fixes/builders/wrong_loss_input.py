"""Patches for `wrong-loss-input`."""

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.learning.kinds import rows_sum_to_one
from gradwidget.data.trace import Op
from gradwidget.fixes.editor import Editor, need


def take_logarithms(facts: Facts, op: Op, given: Op, edit: Editor) -> None:
    maker = facts.kinds.maker(given)
    if maker.function == "layer" and op.name == "nll_loss":
        replace_loss(facts, op, "cross_entropy", "CrossEntropyLoss", edit)
        return
    first = need(edit.call(op.place.site).args)[0]
    if (
        maker.function == "softmax"
        and maker.op.place.site
        and edit.node(maker.op.place.site) is first
        and maker.op.place.direct
    ):
        edit.rename(first, "log_softmax")
    elif maker.function == "softmax":  # other lines may want the probabilities
        edit.append(first, ".clamp(min=1e-12).log()")
    else:
        classes = len(given.shape) - 1 if op.name == "ctc_loss" or len(given.shape) == 2 else None
        need(maker.function not in ("sigmoid", "relu") and classes and facts.axes.features(given) == classes)
        need(not rows_sum_to_one(facts.trace.statistics.get(given.id)))
        edit.append(first, f".log_softmax(dim={classes})")


def replace_loss(facts: Facts, op: Op, function: str, layer: str, edit: Editor) -> None:
    for each in {each.place: each for each in facts.timeline.ops if each.name == op.name}.values():
        need(facts.kinds.maker(facts.flow.operands(each)[0]).function == "layer")
        edit.rename(
            each.place.site if each.place.direct else edit.layer(each), function if each.place.direct else layer
        )


def swap(op: Op, edit: Editor) -> None:
    one, other = need(edit.call(op.place.site).args[:2] if len(edit.call(op.place.site).args) > 1 else None)
    texts = edit.text(one), edit.text(other)
    edit.replace(one, texts[1])
    edit.replace(other, texts[0])


def convert_targets(op: Op, are_logarithms: bool, conversion: str, edit: Editor) -> None:
    if are_logarithms and op.name == "kl_div":
        edit.set_argument(op.place.site if op.place.direct else edit.layer(op), "log_target", "True")
    else:
        given = need(edit.argument(edit.call(op.place.site), "target", 1))
        edit.rewrite(given, need(conversion), given)
