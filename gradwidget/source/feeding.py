"""The lines that feed a model: its loop, its loader, and where its weights and its held-out set are made."""

import ast

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.learning.batches import calling_lines
from gradwidget.data.batches import Batch
from gradwidget.data.trace import Op, Site
from gradwidget.source.calls import called_name, is_of, last_name
from gradwidget.source.code import text
from gradwidget.source.frames import Frames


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
