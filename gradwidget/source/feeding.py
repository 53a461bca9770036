"""The lines that feed a model: its loop, its loader, and where its weights and its held-out set are made."""

import ast

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.learning.batches import calling_lines
from gradwidget.data.batches import Batch
from gradwidget.data.operations import is_a
from gradwidget.data.trace import Op, Place, Site
from gradwidget.source.calls import called_name, is_of, last_name
from gradwidget.source.code import text
from gradwidget.source.frames import Frames

_RETURN_THE_MODEL = ("to", "eval", "cuda", "requires_grad_")


def loop_of(facts: Facts, batch: Batch) -> Site | None:
    loops = (each for each in Frames(facts.code).loops(calling_lines(batch.place)) if isinstance(each, ast.For))
    return next((facts.code.site(each.iter) for each in loops), None)


def loader_of(facts: Facts, batch: Batch) -> Site | None:
    """Where its `DataLoader` was made. If that was out of view, it is the one such call that its loop leads to."""
    loader = facts.trace.loaders.get(batch.loader or 0)
    if loader is None or loader.made:
        return loader.made.site if loader and loader.made else None
    start = facts.code.node_at(site) if (site := loop_of(facts, batch) or loader.looped.site) else None
    walk = facts.routes.walk(start, batch.place.stack, _makes_a_loader) if start else ()
    calls = {ast.dump(node): node for node, _ in walk if _makes_a_loader(node)}
    return facts.code.site(calls.popitem()[1]) if len(calls) == 1 else None


def split_of(facts: Facts, batch: Batch) -> Site | None:
    """The nearest line, on the way to a batch, that takes a part of a data set."""
    site = loader_of(facts, batch) or next(iter(calling_lines(batch.place)), None)
    call = facts.code.node_at(site) if site else None
    for start in call.args[:1] if isinstance(call, ast.Call) else ():
        for node, _ in facts.routes.walk(start, calling_lines(batch.place)):
            is_a_part = isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice)
            if is_a_part or called_name(node) in ("random_split", "Subset", "train_test_split", "sample"):
                return facts.guess.site(node)
    return None


def initialisation(facts: Facts) -> Site | None:
    """The first line out of view that draws weights at random."""
    calls = (node for tree in facts.code.trees() for node in ast.walk(tree) if isinstance(node, ast.Call))
    drawing = (each for each in calls if called_name(each) in ("normal_", "uniform_", "randn", "rand", "randn_like"))
    found = {}
    for call in drawing:
        names = set(map(last_name, ast.walk(facts.code.statement(call))))
        if (
            is_of(call, "torch.nn.init")
            or names & {"weight", "Parameter"}
            or "requires_grad" in (each.arg for each in call.keywords)
        ):
            found[ast.dump(facts.code.statement(call))] = call
    return facts.guess.site(next(iter(found.values()))) if found else None


def _makes_a_loader(node: ast.AST) -> bool:
    return called_name(node) == "DataLoader"


def train_call(facts: Facts, op: Op) -> Site | None:
    """The only call of `train` on the model that an operation ran in."""
    name = facts.names.module(op.place.model)
    calls = [each for each in facts.routes.calls_of("train") if text(each) == f"{name}.train()"]
    return facts.guess.site(calls[-1]) if len({each.lineno for each in calls}) == 1 else None


def cast_to_half(facts: Facts) -> Site | None:
    """The line that cast the trained weights. Out of view, it is the only such call on a model's name."""
    held = facts.timeline.held
    casts = (
        op
        for op in facts.trace.ops.values()
        if is_a(op.name, "cast")
        and op.dtype in ("float16", "bfloat16")
        and op.place.is_through("half", "bfloat16", "to", "_apply")
    )
    for op in casts:
        if any(each.leaf in held for each in facts.flow.operands(op)):
            return op.place.site
    models = {facts.names.module(root) for key in held if (root := facts.names.root(key)) is not None}
    calls = [each for name in ("half", "bfloat16") for each in facts.routes.calls_of(name)]
    own = [
        each
        for each in calls
        if models & {facts.code.assigned(facts.code.site(each)), facts.code.operand(facts.code.site(each))}
    ]
    return facts.guess.site(own[0]) if len(own) == 1 else None


def other_name(facts: Facts, model: str, place: Place) -> tuple[str, Site] | None:
    """A second name for a model by which this place calls it, and the line that binds the two names."""
    lines = [
        {text(each) for each in ast.walk(node) if isinstance(each, (ast.Name, ast.Attribute))}
        for site in place.stack
        if (node := facts.code.node_at(site))
    ]
    for name, mentioned in ((name, line) for line in lines for name in sorted(line)):
        stores = [each for each in facts.routes.stores_to(name) if each.replaces]
        value = max(stores, key=lambda each: facts.code.moment(each.statement)).value if stores else None
        while isinstance(value, ast.Call) and called_name(value) in _RETURN_THE_MODEL:
            value = getattr(value.func, "value", None)
        if (
            isinstance(value, (ast.Name, ast.Attribute))
            and text(value) != name
            and text(value) not in mentioned
            and last_name(value) in map(_last, (model, *_names_of(facts, model)))
        ):
            return name, facts.code.site(value)
    return None


def _names_of(facts: Facts, model: str) -> list[str]:
    return [
        text(each.value) for each in facts.routes.stores_to(model) if isinstance(each.value, (ast.Name, ast.Attribute))
    ]


def _last(name: str) -> str:
    return name.rpartition(".")[2]
