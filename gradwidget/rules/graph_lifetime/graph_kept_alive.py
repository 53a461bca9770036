import ast
import bisect
import itertools
import math
import re
from functools import partial
from typing import NamedTuple

from gradwidget.analysis.graph.dataflow import TENSORS
from gradwidget.data.operations import is_a
from gradwidget.data.trace import GraphContainer, Op, Site
from gradwidget.data.wording import counted
from gradwidget.fixes import order
from gradwidget.rules._base import Diagnoses, Diagnosis, Editor, Facts, Rule, Stage, call_sites, need, of_type
from gradwidget.source.calls import called_name, last_name
from gradwidget.source.code import text
from gradwidget.source.routes import Stack, parameters_of

FEWEST = 5  # graphs, before keeping them is a habit and not a handful of results
_ARITHMETIC = {"append", "print", "len", "sum", "min", "max", "round", "float", "plot", "format", "mean"}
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
                patch=partial(_take_in_numbers, last),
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
    site = _stored_at(facts, container, maker)
    yield Diagnosis(
        title=f"`{container.name}` keeps the graph of every step alive",
        details=f"`{container.name}` has {counted(container.size, 'item')}, and holds tensors that are still in their "
        "graphs. None of those graphs can be freed.",
        fix="Store `.item()` for a number, or `.detach()` for a tensor. In evaluation, use `torch.no_grad()`.",
        patch=partial(_store_numbers, container, makers, site),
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


def _stored_at(facts: Facts, container: GraphContainer, maker: Op | None) -> Site | None:
    code, routes = facts.code, facts.routes
    key = container.name.rpartition("['")[2].removesuffix("']") if container.name.endswith("']") else None
    stores = [each for each in routes.stores_to(container.name) if each.key in (None, key) or key is None]
    stores = [
        each for each in stores if not each.replaces or isinstance(each.value, (ast.ListComp, ast.DictComp, ast.Call))
    ]
    fed = [each for each in stores if maker and routes.feeds(maker.place.stack, each.value)]
    adding = [each for each in stores if not each.replaces]
    if chosen := [each for each in fed if not each.replaces] or (fed if len(adding) != 1 else []):
        return code.site(chosen[-1].statement)
    candidates = adding if len(adding) == 1 else stores
    return facts.guess.site(candidates[0].statement) if len(candidates) == 1 else None


def _take_in_numbers(total: Op, edit: Editor) -> None:
    facts, node = edit.facts, edit.node(total.place.site)
    statement = edit.statement(node)
    target = statement.target if isinstance(statement, ast.AugAssign) else edit.assignment(statement).targets[0]
    value = of_type(getattr(statement, "value", None), ast.expr)
    later = facts.flow.downstream([total.id], lambda op: op.requires_grad)
    need(
        not any(
            "backward" in map(called_name, ast.walk(edit.statement(op.place.site))) for op in later if op.place.site
        )
    )
    if isinstance(node, ast.BinOp):
        value = need([each for each in (node.left, node.right) if not order.uses_of(text(target), each)])[0]
    elif not isinstance(statement, ast.AugAssign) and total.name != "__setitem__":
        edit.append(value, ".detach()")
        return
    taken = need([op for op in facts.flow.operands(total) if op.requires_grad and op.place.site != total.place.site])[
        -1
    ]
    is_scalar = all(math.prod(op.shape) == 1 for op in (taken, total))
    _cut_off(edit, value, taken, total.place.stack, text(target) if is_scalar else "")


def _store_numbers(container: GraphContainer, makers: list[Op], site: Site | None, edit: Editor) -> None:
    statement = edit.statement(site)
    is_stored = isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Subscript)
    stored = edit.assignment(statement).value if is_stored else need(edit.call(statement).args)[-1]
    parts = _parts(stored)
    for maker in {op.place.stack: op for op in need(makers)}.values():
        fed = [each for each in parts if edit.facts.routes.feeds(maker.place.stack, each)]
        is_scalar = math.prod(maker.shape) == 1 and parts == [stored]
        for part in need([each for each in fed if called_name(each) not in ("item", "detach", "float")]):
            _cut_off(edit, part, maker, (), container.name if is_scalar else "")


def _parts(stored: ast.expr) -> list[ast.expr]:
    """The values in a tuple, a dict or a record, which is made by a class."""
    if isinstance(stored, ast.Call) and (called_name(stored)[:1].isupper() or called_name(stored) == "dict"):
        return [*stored.args, *(each.value for each in stored.keywords)]
    return getattr(stored, "elts", None) or getattr(stored, "values", None) or [stored]


def _cut_off(edit: Editor, value: ast.expr, source: Op, stack: Stack, numbers: str) -> None:
    """`numbers` names what keeps the values, if these have one entry each. A helper may be given numbers as well."""
    facts, scope = edit.facts, edit.code.scope(value)
    if order.reads(value) & (set(parameters_of(scope)) - {"self"}):
        inputs = facts.flow.in_graph([source.id])[::-1]
        is_a_hook = not stack and not facts.routes.calls_of(getattr(scope, "name", ""))
        if not is_a_hook and (
            outer := next((op for op in inputs if not edit.frames.node_in(op.place.stack, scope)), None)
        ):
            calls = [edit.call(stack[1])] if stack[1:] else facts.routes.calls_of(getattr(scope, "name", ""))
            given = [each for call in calls for each in (*call.args, *(one.value for one in call.keywords))]
            value, *others = need([each for each in given if facts.routes.feeds(outer.place.stack, each)])
            need(not others and not isinstance(value, (ast.Dict, ast.List, ast.Tuple, ast.Starred)))
            numbers = numbers if math.prod(outer.shape) == 1 and not _calls_a_method(scope) else ""
    if called_name(value) not in ("detach", "item"):
        edit.append(value, ".item()" if numbers and _only_does_arithmetic(edit, numbers) else ".detach()")


def _calls_a_method(function: ast.AST) -> bool:
    return bool({called_name(each) for each in ast.walk(function)} - _ARITHMETIC - {""})


def _only_does_arithmetic(edit: Editor, name: str) -> bool:
    """Whether no line treats what is kept under this name as a tensor."""
    last = re.split(r"\[", name)[0].rpartition(".")[2]
    nodes = (node for tree in edit.code.trees() for node in ast.walk(tree))
    for use in (each for each in nodes if getattr(each, "id", getattr(each, "attr", "")) == last):
        around = list(itertools.takewhile(lambda each: not isinstance(each, ast.stmt), edit.code.ancestors(use)))
        statement = edit.statement(use)
        methods = {each.attr for each in around if isinstance(each, ast.Attribute)} - {"append"}
        is_stored_back = isinstance(statement, ast.Assign) and last in map(last_name, ast.walk(statement.targets[0]))
        is_handed_on = isinstance(statement, (ast.Assign, ast.Return, ast.For)) and not is_stored_back
        is_handed_on &= not any(isinstance(each, ast.FormattedValue) for each in around)
        calls = {called_name(each) for each in around if isinstance(each, ast.Call)}
        if (
            methods
            or is_handed_on
            or calls - _ARITHMETIC
            or any(isinstance(each, ast.comprehension) for each in around)
        ):
            return False
    return True


RULE = Rule(
    code="graph-kept-alive",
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
