"""Which term of each loss trains which parameters, for the report."""

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.graph.terms import terms_of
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
        for op in sorted(terms_of(facts.flow, backward.roots[0], -1)):
            if facts.flow.depends(op.id):
                by_line.setdefault(op.place.stack, []).append(op)
        found += [_term(facts, backward, ops) for ops in list(by_line.values())[:MOST_TERMS]]
    return tuple(found)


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
    """The leaves that an update moves by this line's gradients. Where the run shows no such update, all of them."""
    passes = (each for each in facts.timeline.completed if each.place == backward.place)
    return facts.flow.mask({leaf for each in passes for leaf in facts.grads.uses[each].updated}) or -1
