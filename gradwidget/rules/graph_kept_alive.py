from __future__ import annotations

import ast
import math
from collections.abc import Iterator

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.names import counted
from gradwidget.rules._base import Diagnosis, Rule, Stage, call_sites
from gradwidget.trace import Hoard, Op, Site

FEWEST = 5  # graphs, before keeping them is a habit and not a handful of results
_SYMPTOM = "Memory grows with every step."


def check(facts: Facts) -> Iterator[Diagnosis]:
    seen: set[Site | None] = set()
    for diagnosis in (
        *_running_totals(facts),
        *(each for hoard in facts.trace.hoards for each in _hoard(facts, hoard)),
    ):
        if diagnosis.site not in seen:
            seen.add(diagnosis.site)
            yield diagnosis


def _running_totals(facts: Facts) -> Iterator[Diagnosis]:
    """A tensor that takes in a new graph at every round of a loop, and that no backward ever uses."""
    flow, rounds = facts.flow, dict[int, tuple[int, Op]]()
    lengths: dict[Site | None, tuple[int, Op]] = {}
    last_pass = max((each.id for each in facts.trace.passes), default=0)
    consumed = {op.id for op in flow.in_graph([key for each in facts.trace.passes for key in each.roots])}
    for op in facts.timeline.ops:
        if op.tracked and op.leaf is None and op.id not in consumed:
            tracked = [key for key in flow.inputs[op.id] if flow.ops[key].tracked and flow.ops[key].leaf is None]
            count, last = max(
                (rounds[key] for key in tracked if key in rounds), default=(0, None), key=lambda pair: pair[0]
            )
            gathers = op.name in ("add", "add_", "cat", "__setitem__", "lerp", "maximum", "minimum", "index_add_")
            if (
                gathers
                and (len(tracked) > 1 or not count)
                and (last is None or last.place.site == op.place.site or count < 2)
            ):
                rounds[op.id] = (count + 1 if last is None or last.place.site == op.place.site else 1, op)
                if rounds[op.id][0] > lengths.get(op.place.site, (0, op))[0]:
                    lengths[op.place.site] = rounds[op.id]
            elif last is not None and op.name in ("mul", "mul_", "div", "alias") and len(tracked) == 1:
                rounds[op.id] = (count, last)
    for site, (count, op) in lengths.items():
        in_model = op.place.module is not None and flow.step_of(op.id) == flow.step_of(_first_of(facts, op, rounds))
        if count >= FEWEST and not in_model and _are_separate(facts, op):
            name = facts.names.value(op) if op.name != "__setitem__" else facts.code.operand(site)
            is_logged = bool(last_pass) or _is_shown(facts, op)
            yield Diagnosis(
                f"`{name}` keeps the graph of every step alive",
                f"`{name}` takes in a tensor that is still in the graph, {counted(count, 'time')} in a row. It holds on to "
                "all of those graphs, and no backward pass ever uses it.",
                "Add `.item()` or `.detach()` to the value that you take in. In evaluation, use `torch.no_grad()`.",
                site,
                "takes in the value with its whole graph",
                call_sites(op.place.stack),
                "warning" if is_logged else "note",
                _SYMPTOM,
            )


def _first_of(facts: Facts, op: Op, rounds: dict[int, tuple[int, Op]]) -> int:
    return min(each.id for each in facts.flow.upstream([op.id], lambda each: each.id in rounds))


def _are_separate(facts: Facts, total: Op) -> bool:
    """Whether each round brings a forward pass of its own, and not another piece of one computation."""
    flow = facts.flow
    parts = flow.in_graph([total.id])
    if len({flow.step_of(op.id) for op in parts}) >= FEWEST:
        return True
    uses = [
        (op.place.stack, key)
        for op in parts
        if op.place.module is not None
        for key in op.inputs
        if key in flow.ops and flow.ops[key].leaf
    ]
    repeats = len(uses) >= FEWEST * len(set(uses)) > 0
    return repeats and (math.prod(total.shape) == 1 or total.name != "add")


def _is_shown(facts: Facts, op: Op) -> bool:
    users = facts.flow.users
    later = [*users.get(op.id, ()), *(second for first in users.get(op.id, ()) for second in users.get(first, ()))]
    return any(facts.trace.ops[key].holds in ("number", "nothing", "array") for key in later)


def _hoard(facts: Facts, hoard: Hoard) -> Iterator[Diagnosis]:
    flow, passes = facts.flow, facts.trace.passes
    makers = [op for seq in hoard.seqs if seq >= facts.trace.first_seq and (op := flow.producer(seq))]
    marks = sorted(each.seq for each in passes if each.accumulates)
    steps = {sum(seq >= mark for mark in marks[:300]) for seq in hoard.seqs if seq >= facts.trace.first_seq}
    used = {seq for each in passes for seq in each.graph.seqs} if len(steps) < FEWEST else set()
    unused = [op for op in makers if used.isdisjoint(range(*op.seqs))]
    in_eval = (
        [op for op in unused if any(_in_eval_mode(facts, each) for each in flow.in_graph([op.id])[-20:])]
        if len(steps) < FEWEST
        else []
    )
    if len(steps) < FEWEST and not (len(in_eval) >= FEWEST and _are_apart(facts, in_eval)):
        return
    maker = makers[-1] if makers else None
    yield Diagnosis(
        f"`{hoard.name}` keeps the graph of every step alive",
        f"`{hoard.name}` has {counted(hoard.size, 'item')}, and holds tensors that are still in their graphs. "
        "None of those graphs can be freed.",
        "Store `.item()` for a number, or `.detach()` for a tensor. In evaluation, use `torch.no_grad()`.",
        _stored_at(facts, hoard, maker),
        "stores the value with its whole graph",
        [(maker.place.site if maker else None, "made here")],
        symptom=_SYMPTOM,
    )


def _in_eval_mode(facts: Facts, op: Op) -> bool:
    return op.place.module is not None and not facts.trace.modules[op.place.module].training


def _are_apart(facts: Facts, ops: list[Op]) -> bool:
    first, last = ({each.id for each in facts.flow.in_graph([op.id])} for op in (ops[0], ops[-1]))
    return first.isdisjoint(last) and ops[0].place == ops[-1].place


def _stored_at(facts: Facts, hoard: Hoard, maker: Op | None) -> Site | None:
    code, routes = facts.code, facts.routes
    key = hoard.name.rpartition("['")[2].removesuffix("']") if hoard.name.endswith("']") else None
    stores = [each for each in routes.stores_to(hoard.name) if each.key in (None, key) or key is None]
    stores = [
        each for each in stores if not each.replaces or isinstance(each.value, (ast.ListComp, ast.DictComp, ast.Call))
    ]
    fed = [each for each in stores if maker and routes.feeds(maker.place.stack, each.value)]
    adding = [each for each in stores if not each.replaces]
    chosen = [each for each in fed if not each.replaces] or (adding if len(adding) == 1 else fed or adding[:0])
    if chosen:
        return code.site(chosen[-1].statement)
    return code.site(stores[0].statement) if len(stores) == 1 else None


RULE = Rule(
    code="graph-kept-alive",
    stage=Stage.HABITS,
    check=check,
    kind="Every step's graph stays in memory, because a tensor from it is kept.",
    why="A loss is not just a number: through `grad_fn` it holds the whole graph that made it. Keep the tensor and you "
    "keep the graph, and where no backward has run, every activation that it saved too.",
    rule_of_thumb="Log numbers, not tensors: `loss.item()`.",
    broken="""
        net, losses = nn.Linear(3, 1), []
        for x in torch.randn(20, 4, 3):
            loss = net(x).square().mean()
            loss.backward()
            losses.append(loss)
    """,
    repaired="""
        net, losses = nn.Linear(3, 1), []
        for x in torch.randn(20, 4, 3):
            loss = net(x).square().mean()
            loss.backward()
            losses.append(loss.item())
    """,
)
