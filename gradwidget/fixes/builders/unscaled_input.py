"""Patches for `unscaled-input`."""

from gradwidget.analysis.facts import Facts
from gradwidget.data.operations import is_a
from gradwidget.data.trace import Op
from gradwidget.fixes.editor import Editor, need


def divide_pixels(facts: Facts, cast: Op, edit: Editor) -> None:
    """Every cast of bytes of this form, since the data for validation needs the same scale."""
    sources = (
        (op, facts.flow.operands(op)) for op in facts.timeline.ops if is_a(op.name, "cast") and op.dtype == cast.dtype
    )
    shape = cast.shape[1:]
    casts = {
        op.place.site: op
        for op, operands in sources
        if operands and operands[0].dtype == "uint8" and op.shape[1:] == shape
    }
    need(len({op.place.site for op in casts.values()}) == 1 or all(_feeds_a_layer(facts, op) for op in casts.values()))
    for site, op in casts.items():
        need(op.place.direct)
        edit.replace(site, f"{edit.atom(edit.expression(site))} / 255")


def _feeds_a_layer(facts: Facts, op: Op) -> bool:
    uses = facts.flow.downstream([op.id], lambda each: is_a(each.name, "view", "cast", "join"))
    return any(is_a(each.name, "layer") for each in uses)
