"""For `not-in-optimizer`: builds the optimizer from the right parameters, and at the right time."""

import ast
import re

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.training.wrong_network import MixUp
from gradwidget.data.trace import OptimizerStep, Site
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.fixes.leaves import owners
from gradwidget.source.calls import called_name
from gradwidget.source.code import text
from gradwidget.source.routes import Stack


def _built(edit: Editor, site: Site | None) -> tuple[ast.Call, ast.expr]:
    call = edit.call(site)
    return call, need(edit.argument(call, "params", 0))


def _parameters_of(edit: Editor, leaves: list[int], update: OptimizerStep, at: ast.AST) -> list[str]:
    """As items of a list."""
    facts = edit.facts
    modules = {each.name for each in facts.trace.modules.values()}
    stack = need(facts.trace.optimizers[need(update.optimizer)].made).stack
    names = {name: edit.name(name, stack, at) for name in owners(facts, leaves)}
    records = (facts.trace.leaves[key] for key in leaves)
    need(all(leaf.made is None or leaf.born < need(update.optimizer) for leaf in records))
    need(all(_exists_already(edit, name, stack, edit.statement(at)) for name in names.values()))
    return [f"*{spelling}.parameters()" if name in modules else spelling for name, spelling in names.items()]


def _exists_already(edit: Editor, name: str, stack: Stack, at: ast.stmt) -> bool:
    stores = [each.statement for each in edit.facts.routes.stores_to(re.split(r"[.\[]", name)[0])]
    if any(edit.frames.node_in(stack, each) for each in stores):
        return False  # it is still being made
    return not stores or any(
        edit.code.root(each) is not edit.code.root(at) or each.lineno < at.lineno for each in stores
    )


def _birthplace(facts: Facts, leaves: list[int]) -> Stack:
    """Of the youngest."""
    return need(max((facts.trace.leaves[key] for key in leaves), key=lambda leaf: leaf.born).made).stack


def _are_newer(facts: Facts, leaves: list[int], update: OptimizerStep) -> bool:
    """Whether they make up another model, which was made after the optimizer."""
    is_another = set(map(facts.names.root, leaves)).isdisjoint(map(facts.names.root, update.held))
    records = (facts.trace.leaves[key] for key in leaves)
    return is_another and all(leaf.made and leaf.born > (update.optimizer or 0) for leaf in records)


def hand_over(leaves: list[int], update: OptimizerStep, built: Site | None, edit: Editor) -> None:
    if _are_newer(edit.facts, leaves, update):
        build_another(leaves, update, built, edit)
        return
    need(len({each.optimizer for each in edit.facts.trace.optimizer_steps}) == 1)
    call, given = _built(edit, built)
    root = edit.facts.names.root(leaves[0])
    if root is not None and _asks(given, edit.facts.names.module(root)):
        _build_once_they_are_attached(edit, leaves, update, call)
        return
    items = _parameters_of(edit, leaves, update, call)
    if not isinstance(given, (ast.List, ast.Tuple)):
        groups = (each for each in ast.walk(edit.definitions.resolved(given)) if isinstance(each, ast.Dict))
        need(len(update.rates) == 1 and not any(groups))
        edit.replace(given, f"[*{edit.atom(given)}, {', '.join(items)}]")
        return
    last = need(given.elts)[-1]
    added = f'{{"params": [{", ".join(items)}]}}' if isinstance(last, ast.Dict) else ", ".join(items)
    edit.insert_item_after(last, added)


def _build_once_they_are_attached(edit: Editor, leaves: list[int], update: OptimizerStep, call: ast.Call) -> None:
    """It was given the whole model, so these joined that later, on the one line that names it before the loop."""
    building = edit.statement(call)
    model = edit.facts.names.module(need(edit.facts.names.root(leaves[0])))
    loop = need(edit.frames.statement_in(update.place.stack, edit.block(building)))
    attaching = [each for each in order.between(edit, building, loop) if model in order.reads(each)]
    need(len(attaching) == 1)
    order.move(edit, building, attaching[0], below=True)


def build_another(leaves: list[int], update: OptimizerStep, built: Site | None, edit: Editor) -> None:
    """For a new model: below the line that makes it, an optimizer like the one that its predecessor had."""
    facts = edit.facts
    call, given = _built(edit, built)
    building, running = edit.assignment(call), edit.frames.statements(_birthplace(facts, leaves))
    beside = (each for _, each in running if edit.code.scope(each) is edit.code.scope(call))
    made = edit.assignment(next(beside, None))
    model = of_type(made.targets[0], ast.Name).id
    need(called_name(given) == "parameters" and model == facts.names.module(need(facts.names.root(max(leaves)))))
    need(update.optimizer is None or not facts.trace.optimizers[update.optimizer].is_scheduled)
    edit.insert_after(made, edit.text(building).replace(edit.text(given), f"{model}.parameters()", 1))


def exchange(leaves: list[int], update: OptimizerStep, built: Site | None, edit: Editor) -> None:
    """The optimizer was given another model's parameters."""
    call, given = _built(edit, built)
    if _are_newer(edit.facts, leaves, update):
        build_another(leaves, update, built, edit)
        return
    item, *others = _parameters_of(edit, leaves, update, call)
    need(not others and called_name(given) == "parameters" and item.startswith("*"))
    edit.replace(given, item[1:])


def build_later(leaves: list[int], update: OptimizerStep, built: Site | None, edit: Editor) -> None:
    """Below the statement that completes the model, with a scheduler that was made from the optimizer."""
    facts = edit.facts
    call, given = _built(edit, built)
    stack = need(facts.trace.optimizers[need(update.optimizer)].made).stack
    if _are_newer(facts, leaves, update) and not update.held.isdisjoint(facts.grads.ever_updated):
        build_another(leaves, update, built, edit)
        return
    building, completing = order.side_by_side(edit, stack, _birthplace(facts, leaves))
    need(building is edit.statement(call) and not edit.frames.node_in(update.place.stack, completing))
    need(not any(each.id < facts.trace.leaves[leaves[0]].born for each in facts.trace.optimizer_steps))
    model = edit.name(facts.names.module(need(facts.names.root(leaves[0]))), stack, call)
    need(_asks(given, model))
    # A new layer may get its place in the model only some lines after it is made.
    if layers := {name for name in order.binds(completing) if name.isidentifier()} - {model}:
        later = (each for each in order.after(edit, completing) if not hasattr(each, "body"))
        completing = next(
            (each for each in later if layers & order.reads(each) and model in order.reads(each)), completing
        )
    moving = [building]
    for each in order.between(edit, building, completing):
        if order.reads(each) & order.binds(*moving):
            moving.append(of_type(each, ast.Assign))
    need(order.reads(completing).isdisjoint(order.binds(*moving)))
    for each in moving:
        edit.move_after(each, completing)


def use_the_original(found: MixUp, site: Site, edit: Editor) -> None:
    names = edit.facts.names
    copy, original = ({need(names.root(key)) for key in keys} for keys in (found.leaves, found.update.held))
    need(len(copy) == len(original) == 1)
    call, stack = edit.call(site), found.backward.place.stack
    need(text(call.func) == edit.name(names.module(min(copy)), stack, call))
    edit.replace(call.func, edit.name(names.module(min(original)), stack, call))


def _asks(given: ast.expr, model: str) -> bool:
    """Whether it holds a call of this model's `parameters`."""
    calls = (each.func for each in ast.walk(given) if isinstance(each, ast.Call))
    return any(text(each) == f"{model}.parameters" for each in calls)
