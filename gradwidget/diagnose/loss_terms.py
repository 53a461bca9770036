"""Which term of each loss trains which parameters, for the report."""

import math

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.graph.terms import terms_of
from gradwidget.analysis.graph.walk import walk
from gradwidget.data.operations import is_a
from gradwidget.data.schema import Term
from gradwidget.data.trace import BackwardPass, Op
from gradwidget.source.code import shortened

MOST_LOSSES = 8  # backward lines
MOST_TERMS = 16  # of one loss


def loss_terms(facts: Facts) -> tuple[Term, ...]:
    """From the latest traced pass of each backward line. A line that adds one term at every round counts once."""
    latest = {each.place: each for each in facts.timeline.samples[::-1] if each.accumulates}
    found: list[Term] = []
    first = {each.place: each.id for each in facts.timeline.completed[::-1]}
    for backward in sorted(latest.values(), key=lambda each: first.get(each.place, each.id))[:MOST_LOSSES]:
        by_line: dict[object, list[Op]] = {}
        for op in _named_terms(facts, backward.roots[0]):
            by_line.setdefault(op.place.stack, []).append(op)
        found += [_term(facts, backward, ops) for ops in list(by_line.values())[:MOST_TERMS]]
    return tuple(found)


def loss_name(facts: Facts, backward: BackwardPass) -> str:
    """The variable behind `(loss / 4).backward()`, since a report shows the loss without such a factor."""
    flow, written = facts.flow, facts.names.loss(backward)
    op = flow.ops.get(backward.roots[0]) if backward.roots and not written.isidentifier() else None
    while op and not _variable(facts, op) and is_a(op.name, "scale"):
        op = next((each for each in flow.operands(op) if each.requires_grad), None)
    return (op and _variable(facts, op)) or shortened(written)


def _named_terms(facts: Facts, root: int) -> list[Op]:
    """A sum that has a name, such as `kl`, is one term, unless all that it adds up has a name too."""
    flow = facts.flow
    smallest = {op.id for op in terms_of(flow, root, -1)}

    def parts(key: int) -> list[int]:
        is_a_sum = is_a(flow.ops[key].name, "sum", "join")
        own = () if key in smallest else flow.inputs[key]
        return [each for each in own if (flow.depends(each) if is_a_sum else flow.live[each])]

    names: dict[int, str] = {}
    has_named_parts: dict[int, bool] = {}
    for key in sorted(walk([root] if smallest else [], parts)):
        names[key] = _variable(facts, flow.ops[key])
        has_named_parts[key] = all(names[each] or (parts(each) and has_named_parts[each]) for each in parts(key))
    # The loss is taken apart under every name that it has on its way to backward, as in `total = loss / 4`.
    trunk = list(walk([root] if smallest else [], lambda key: parts(key) if len(parts(key)) == 1 else []))
    own_names = {names[key] for key in trunk} | {""}

    def opened(key: int) -> list[int]:
        is_a_formula = names[key] not in own_names or (len(parts(key)) > 1 and math.prod(flow.ops[key].shape) > 1)
        is_whole = is_a_formula and not has_named_parts[key] and key not in trunk
        return [] if is_whole else parts(key)

    return sorted(flow.ops[key] for key in walk(trunk[:1], opened) if not opened(key) and flow.depends(key))


def _variable(facts: Facts, op: Op) -> str:
    """The one that the result is assigned to, also where a function of the user's returns it."""
    site, *outer = op.place.stack or (None,)
    if not op.place.direct and op.place.module is None:
        return ""
    return facts.code.assigned(outer[0] if outer and facts.code.is_returned(site) else site)


def _term(facts: Facts, backward: BackwardPass, ops: list[Op]) -> Term:
    flow, names, live, lost = facts.flow, facts.names, 0, 0
    for op in ops:
        live, lost = live | flow.live[op.id], lost | flow.lost[op.id]
    cuts = facts.cuts.between([op.id for op in ops], lost & ~live) if lost & ~live else []
    site, cut_site = ops[0].place.site, cuts[0].site if cuts else None
    return Term(
        shortened(names.loss(backward)),
        shortened(_name(facts, backward, ops[0])),
        facts.code.location(site) if site else None,
        tuple(dict.fromkeys(map(names.leaf, flow.leaves(live)))),
        tuple(dict.fromkeys(map(names.leaf, flow.leaves(lost & ~live)))),
        facts.code.location(cut_site) if cut_site else None,
        tuple(dict.fromkeys(map(names.leaf, flow.leaves(live & ~_applied(facts, backward))))),
        facts.code.location(backward.place.site) if backward.place.site else None,
    )


def _name(facts: Facts, backward: BackwardPass, term: Op) -> str:
    """A term's variable often holds it only after it has been averaged and weighted."""
    flow, op = facts.flow, term
    while not (name := facts.code.assigned(op.place.site) if op.place.direct else ""):
        users = [flow.ops[key] for key in flow.users.get(op.id, ()) if len(flow.inputs[key]) == 1]
        following = next(
            (each for each in users if is_a(each.name, "scale", "view", "cast") or each.name in ("sum", "mean")), None
        )
        if following is None or following.id in backward.roots:
            return facts.names.value(term)
        op = following
    return name if op is not term else facts.names.value(term)


def _applied(facts: Facts, backward: BackwardPass) -> int:
    """The leaves that an update moves by this line's gradients. With no such update, all but those that lose them."""
    uses = [facts.grads.uses[each] for each in facts.timeline.completed if each.place == backward.place]
    wiped = {leaf for each in uses for leaf in each.wiped.keys() - each.read}
    return facts.flow.mask({leaf for each in uses for leaf in each.updated}) or ~facts.flow.mask(wiped)
