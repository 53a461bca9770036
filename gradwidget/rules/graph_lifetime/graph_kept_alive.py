import bisect
import math
from functools import partial
from typing import NamedTuple

from gradwidget.analysis.graph.dataflow import TENSORS
from gradwidget.data.operations import is_a
from gradwidget.data.trace import GraphContainer, Op, Site
from gradwidget.data.wording import counted
from gradwidget.fixes.builders.graph_kept_alive import store_numbers, take_in_numbers
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage, call_sites
from gradwidget.source.readings import stored_at

FEWEST = 5  # graphs, before keeping them is a habit and not a handful of results
_SYMPTOM = "Memory grows with every step."


def check(facts: Facts) -> Diagnoses:
    seen: set[Site | None] = set()
    for diagnosis in (
        *_running_totals(facts),
        *(each for container in facts.trace.containers for each in _container(facts, container)),
    ):
        if diagnosis.site not in seen:
            seen.add(diagnosis.site)
            yield diagnosis


class Total(NamedTuple):
    """A value that one line has added to, again and again."""

    rounds: int
    first: Op
    last: Op


def _running_totals(facts: Facts) -> Diagnoses:
    for site, (rounds, first, last) in _longest_totals(facts).items():
        in_one_forward = last.place.module is not None and facts.flow.iteration_of(first.id) == facts.flow.iteration_of(
            last.id
        )
        if rounds >= FEWEST and not in_one_forward and _are_separate(facts, last):
            name = facts.names.value(last) if last.name != "__setitem__" else facts.code.operand(site)
            is_shown = any(op.value_kind not in TENSORS for op in facts.flow.within_two(last.id))
            yield Diagnosis(
                title=f"`{name}` keeps the graph of every step alive",
                details=f"`{name}` takes in a tensor that is still in the graph, {counted(rounds, 'time')} in a row. "
                "It holds on to all of those graphs, and no backward pass ever uses it.",
                fix="Add `.item()` or `.detach()` to the value that you take in. In evaluation, use `torch.no_grad()`.",
                patch=partial(take_in_numbers, last),
                site=site,
                label="takes in the value with its whole graph",
                related=call_sites(last.place.stack),
                severity="warning"
                if facts.trace.passes or is_shown
                else "note",  # else a later cell may call backward on it
                symptom=_SYMPTOM,
                concerns=facts.flow.leaves(facts.flow.live[last.id]),
            )


def _longest_totals(facts: Facts) -> dict[Site | None, Total]:
    """By line: the tensors that take in a new graph at every round of a loop, and that no backward ever uses."""
    flow = facts.flow
    totals: dict[int, Total] = {}
    longest: dict[Site | None, Total] = {}
    consumed = {op.id for op in flow.in_graph([key for each in facts.trace.passes for key in each.roots])}
    for op in facts.timeline.ops:
        if not op.requires_grad or op.leaf is not None or op.id in consumed:
            continue
        sources = [key for key in flow.inputs[op.id] if flow.ops[key].requires_grad and flow.ops[key].leaf is None]
        before = max((totals[key] for key in sources if key in totals), default=None)
        takes_in = is_a(op.name, "sum", "merge") or op.name == "cat"
        if before and (is_a(op.name, "scale") or op.name == "alias") and len(sources) == 1:
            totals[op.id] = before
        elif takes_in and before and len(sources) > 1 and before.last.place.site == op.place.site:
            totals[op.id] = total = Total(before.rounds + 1, before.first, op)
            longest[op.place.site] = max(total, longest.get(op.place.site, total))
        elif takes_in and (before is None or (len(sources) > 1 and before.rounds < 2)):
            totals[op.id] = Total(1, op, op)
    return longest


def _are_separate(facts: Facts, total: Op) -> bool:
    """Whether each round brings a forward pass of its own, and not another piece of one computation."""
    flow = facts.flow
    parts = flow.in_graph([total.id])
    if len({flow.iteration_of(op.id) for op in parts}) >= FEWEST:
        return True
    in_modules = (op for op in parts if op.place.module is not None)
    uses = [(op.place.stack, each.id) for op in in_modules for each in flow.operands(op) if each.leaf]
    repeats = len(uses) >= FEWEST * len(set(uses)) > 0
    return repeats and (math.prod(total.shape) == 1 or total.name != "add")


def _container(facts: Facts, container: GraphContainer) -> Diagnoses:
    seqs = [seq for seq in container.seqs if seq >= facts.trace.first_seq]
    makers = [op for seq in seqs if (op := facts.flow.producer(seq))]
    marks = sorted(each.seq for each in facts.trace.passes if each.accumulates)
    if len({bisect.bisect_right(marks, seq) for seq in seqs}) < FEWEST and not _are_evaluations(facts, makers):
        return
    maker = makers[-1] if makers else None
    site = stored_at(facts, container, maker)
    yield Diagnosis(
        title=f"`{container.name}` keeps the graph of every step alive",
        details=f"`{container.name}` has {counted(container.size, 'item')}, and holds tensors that are still in their "
        "graphs. None of those graphs can be freed.",
        fix="Store `.item()` for a number, or `.detach()` for a tensor. In evaluation, use `torch.no_grad()`.",
        patch=partial(store_numbers, container, makers, site),
        site=site,
        label="stores the value with its whole graph",
        related=[(maker.place.site if maker else None, "made here")],
        symptom=_SYMPTOM,
        concerns=facts.flow.leaves(facts.flow.live[maker.id]) if maker else (),
    )


def _are_evaluations(facts: Facts, makers: list[Op]) -> bool:
    """Whether these are results of separate forward passes in eval mode, which no backward has used."""
    flow = facts.flow
    used = {seq for each in facts.trace.passes for seq in each.graph.seqs}
    results = [op for op in makers if used.isdisjoint(range(*op.seqs))]
    if len(results) < FEWEST or results[0].place != results[-1].place:
        return False
    first, last = (flow.in_graph([op.id]) for op in (results[0], results[-1]))
    return any(op.place.in_eval_mode for op in last) and set(first).isdisjoint(last)


RULE = Rule(
    code="graph-kept-alive",
    group="graph_lifetime",
    stage=Stage.SIDE_EFFECTS,
    check=check,
    summary="Every step's graph stays in memory, because a tensor from it is kept.",
    why="A loss is not just a number: through `grad_fn` it holds the whole graph that made it. Keep the tensor and you "
    "keep the graph, and where no backward has run, every activation that it saved too.",
    rule_of_thumb="Log numbers, not tensors: `loss.item()`.",
    example="""
        net, losses = nn.Linear(3, 1), []
        for x in torch.randn(20, 4, 3):
            loss = net(x).square().mean()
            loss.backward()
      -     losses.append(loss)
      +     losses.append(loss.item())
    """,
)
