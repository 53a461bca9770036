"""What the box of a node, a module or a repeat says."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from gradwidget.data.schema import Node, Reading
from gradwidget.data.wording import counted
from gradwidget.views.formatting import clip, clip_name, rounded, shape
from gradwidget.views.graph.fold import Part
from gradwidget.views.graph.wiring import Wiring

_TITLE_LENGTH = 34
_SUBTITLE_LENGTH = 40
_BACKWARD_SUFFIX = re.compile(r"(?<=.)Backward\d*$")


@dataclass
class Box:
    kind: str  # a node's kind, a part's kind, or "port": where a picture meets its surroundings
    title: str
    subtitle: str = ""
    flow: str = "unmeasured"  # a node's flow, or "mixed"
    marks: Sequence[str] = ()
    findings: Sequence[int] = ()
    turns: int = 1
    size: int = 1  # nodes inside
    opens: list[int] = field(default_factory=list)  # a scene for each turn that is drawn
    name: str = ""
    op: str = ""
    module: str = ""
    location: int | None = None
    shape: str = ""
    norm: Reading = None
    saved: Sequence[str] = ()


def node_box(node: Node, wiring: Wiring) -> Box:
    is_leaf = node.kind in ("parameter", "input")
    title = node.name or (node.kind if is_leaf else node.op)
    operation = node.op if (node.name and not is_leaf) or node.op == "frozen" else ""
    return Box(
        node.kind,
        clip_name(title, _TITLE_LENGTH),
        _subtitle(operation, shape(node.shape)),
        node.flow,
        [node.mark] if node.mark else (),
        wiring.blame.get(node.id, ()),
        name=clip_name(node.name),
        op=clip(node.op, 80),
        module=clip_name(node.module),
        location=node.location,
        shape=clip(shape(node.shape), 80),
        norm=rounded(node.grad_norm),
        saved=[clip(saved, 80) for saved in node.saved[:8]],
    )


def part_box(part: Part, wiring: Wiring) -> Box:
    last = part.nodes[-1]
    if part.kind == "node":
        box = node_box(last, wiring)
        if part.module and last.kind == "op":
            box.title = clip_name(part.module, _TITLE_LENGTH)
            box.subtitle = _subtitle(wiring.graph.modules.get(part.module) or last.op, box.shape)
        return box
    members = [*part.nodes, *(leaf for node in part.nodes for leaf in wiring.leaves_of.get(node.id, ()))]
    title, nature = _describe(part, wiring)
    return Box(
        part.kind,
        clip_name(title, _TITLE_LENGTH),
        _subtitle(nature, shape(last.shape)),
        _overall_flow(part.nodes, members),
        sorted({node.mark for node in members if node.mark}),
        sorted({index for node in members for index in wiring.blame.get(node.id, ())}),
        len(part.insides),
        len(part.nodes),
        name=clip_name(title),
        location=part.nodes[0].location,
        shape=clip(shape(last.shape), 80),
        norm=rounded(last.grad_norm),
    )


def port_box(direction: str, neighbours: Sequence[Node]) -> Box:
    names = list(dict.fromkeys(node.name or node.module or _short_op(node) for node in neighbours))
    return Box("port", f"{direction} {clip_name(names[0], _TITLE_LENGTH)}" + (", …" if len(names) > 1 else ""))


def edge_flow(made: Node, used: Node) -> str:
    """The gradient that `used` hands back to `made`."""
    if made.mark == "cut" or used.flow == "unreached":
        return "unreached"
    if made.flow == "non-finite" and made.grad_norm is not None:  # it is still finite when it arrives
        return "flows"
    return used.flow if used.flow in ("zero", "unmeasured") and made.flow == "flows" else made.flow


def _overall_flow(nodes: Sequence[Node], members: Sequence[Node]) -> str:
    # A shared weight may have its gradient from elsewhere, so it cannot vouch for operations that never ran.
    if all(node.flow == "unmeasured" for node in nodes):
        return "unmeasured"
    seen = {node.flow for node in members if node.kind != "input"} - {"unmeasured"}
    if "non-finite" in seen:
        return "non-finite"
    if len(seen) > 1:
        return "mixed" if "flows" in seen else "zero"
    return seen.pop() if seen else "unmeasured"


def _describe(part: Part, wiring: Wiring) -> tuple[str, str]:
    """A title, and what sort of thing the part is."""
    classes = wiring.graph.modules
    if part.kind == "module":
        return part.module, classes.get(part.module) or "module"
    body = part.insides[0]
    if part.kind == "stretch":
        if all(node.kind in ("parameter", "input") for node in part.nodes):
            return counted(len(part.nodes), "tensor"), ""
        return _summary(body), f"{counted(len(part.nodes), 'op')} {_lines(part.nodes, wiring)}".strip()
    first = [each.module for each in body if each.module]
    last = [each.module for each in part.insides[-1] if each.module]
    if first and last and first != last:
        nature = ", ".join(dict.fromkeys(classes.get(name) or "module" for name in first))
        return _span(first[0], last[-1]), nature
    homes = {node.module for node in part.nodes}
    home = "" if part.module or len(homes) > 1 else homes.pop().rpartition(".")[2]
    nature = f"in {home}" if home else "repeated"
    return part.module or _summary(body), f"{nature} {_lines(part.nodes, wiring)}".strip()


def _span(first: str, last: str) -> str:
    """A range of modules, with the parent that they share written once."""
    parent = first.rpartition(".")[0]
    return f"{first}–{last.removeprefix(parent + '.')}"


def _summary(parts: Sequence[Part]) -> str:
    names = list(dict.fromkeys(part.module or _short_op(part.nodes[0]) for part in parts))
    whole = ", ".join(names)
    return whole if len(whole) <= _TITLE_LENGTH or len(names) == 1 else f"{names[0]} … {names[-1]}"


def _short_op(node: Node) -> str:
    return _BACKWARD_SUFFIX.sub("", node.op)


def _lines(nodes: Sequence[Node], wiring: Wiring) -> str:
    locations = [wiring.graph.locations[index] for index in {node.location for node in nodes} if index is not None]
    if len({location.file for location in locations}) != 1:
        return ""
    low, high = min(each.line for each in locations), max(each.line for each in locations)
    return f"at line {low}" if low == high else f"at lines {low}–{high}"


def _subtitle(*facts: str) -> str:
    return clip(" · ".join(filter(None, facts)), _SUBTITLE_LENGTH)
