"""For `not-in-optimizer`: registers parameters with their module, or hands them to the optimizer."""

import ast
import re

from gradwidget.analysis.source.code import called_name, text
from gradwidget.analysis.source.definitions import Definitions
from gradwidget.analysis.training.wrong_network import MixUp
from gradwidget.data.trace import OptimizerStep, Site
from gradwidget.patching import order
from gradwidget.patching.leaves import owners
from gradwidget.rules._base import Editor, Facts, need, of_type


def holder_of(facts: Facts, key: int) -> ast.expr | None:
    """The value of the attribute under which a module keeps this unregistered leaf, or the list that it is in."""
    leaf, modules = facts.trace.leaves[key], facts.trace.modules
    loose = [each for each in facts.names.lineage(leaf.module) if not modules[each].registered]
    owner, path = (modules[loose[-1]].parent, modules[loose[-1]].name) if loose else (leaf.module, leaf.name)
    attribute = re.match(r"\.(\w+)", path.removeprefix(modules[owner].name)) if owner is not None else None
    return Definitions(facts).attribute(owner, attribute[1]) if attribute else None


def register(leaves: list[int], update: OptimizerStep, edit: Editor) -> None:
    facts = edit.facts
    _takes_the_whole_model(edit, update, leaves)
    for value, key in {need(holder_of(facts, key)): key for key in leaves}.items():
        leaf = facts.trace.leaves[key]
        need(getattr(edit.code.scope(value), "name", "__init__") != "forward")
        if not leaf.is_parameter and leaf.name.rpartition(".")[2].isidentifier():
            _wrap(edit, value)
            continue
        need(leaf.is_parameter and leaf.name.count("[") == 1)
        given = edit.definitions.resolved(value)
        is_keyed = isinstance(given, (ast.Dict, ast.DictComp)) or called_name(given) == "dict"
        need(not isinstance(given, ast.Constant) and is_keyed == bool(re.search(r"\['\w+'\]", leaf.name)))
        kind = ("Parameter" if leaf.name.endswith("]") else "Module") + ("Dict" if is_keyed else "List")
        items = [*getattr(value, "elts", ()), *getattr(value, "values", ())]
        need(all(isinstance(each, (ast.Call, ast.Name, ast.Attribute, ast.Starred)) for each in items))
        need(not any(text(each).startswith(("F.", "torch.")) and not isinstance(each, ast.Call) for each in items))
        contents = "" if text(value) in ("[]", "{}", "list()", "dict()") else edit.atom(value)
        edit.replace(value, f"{edit.spelled(f'torch.nn.{kind}', value)}({contents})")


def _wrap(edit: Editor, value: ast.expr) -> None:
    if called_name(value) in ("requires_grad_", "Variable"):
        call = edit.call(value)
        edit.replace(value, edit.text(call.args[0] if called_name(value) == "Variable" else edit.operand(call)))
    elif isinstance(value, ast.Call):
        edit.remove_argument(value, "requires_grad")
    edit.replace(value, f"{edit.spelled('torch.nn.Parameter', value)}({edit.text(value)})")


def _takes_the_whole_model(edit: Editor, update: OptimizerStep, leaves: list[int]) -> None:
    """Else registering them would not bring them to the optimizer."""
    names, records = edit.facts.names, edit.facts.trace.leaves
    roots = set(map(names.root, leaves))
    family = {key for key, leaf in records.items() if names.root(key) in roots and leaf.trainable and not leaf.gone}
    need(family - set(leaves) <= update.held)


def _built(edit: Editor, site: Site | None) -> tuple[ast.Call, ast.expr]:
    call = edit.call(site)
    return call, need(edit.argument(call, "params", 0))


def _parameters_of(edit: Editor, leaves: list[int], update: OptimizerStep, at: ast.AST) -> list[str]:
    """As items of a list."""
    facts = edit.facts
    modules = {each.name for each in facts.trace.modules.values()}
    stack = need(facts.trace.optimizers[need(update.optimizer)].made).stack
    names = {name: edit.name(name, stack, at) for name in owners(facts, leaves)}
    need(
        all(
            leaf.made is None or leaf.born < need(update.optimizer)
            for leaf in map(facts.trace.leaves.__getitem__, leaves)
        )
    )
    for root in {re.split(r"[.\[]", spelling)[0] for spelling in names.values()} - {"self"}:
        stores = [each.statement for each in facts.routes.stores_to(root)]
        need(not any(edit.frames.node_in(stack, each) for each in stores))  # it is still being made
        need(
            not stores
            or any(
                edit.code.root(each) is not edit.code.root(at) or each.lineno < edit.statement(at).lineno
                for each in stores
            )
        )
    return [f"*{spelling}.parameters()" if name in modules else spelling for name, spelling in names.items()]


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
    if root is not None and f"{edit.facts.names.module(root)}.parameters()" in text(given):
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
    edit.insert_item(last, added)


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
    building, born = (
        edit.assignment(call),
        need(max((facts.trace.leaves[key] for key in leaves), key=lambda leaf: leaf.born).made),
    )
    beside = (each for _, each in edit.frames.statements(born.stack) if edit.code.scope(each) is edit.code.scope(call))
    made = edit.assignment(next(beside, None))
    model = of_type(made.targets[0], ast.Name).id
    need(called_name(given) == "parameters" and model == facts.names.module(need(facts.names.root(max(leaves)))))
    name = text(building.targets[0])
    users = [
        each
        for each in ast.walk(edit.code.scope(call))
        if isinstance(each, ast.Assign) and isinstance(each.value, ast.Call)
    ]
    need(not any("scheduler" in text(each).lower() and name in order.reads(each) for each in users))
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
    born = need(max((facts.trace.leaves[key] for key in leaves), key=lambda leaf: leaf.born).made)
    call, given = _built(edit, built)
    stack = need(facts.trace.optimizers[need(update.optimizer)].made).stack
    if _are_newer(facts, leaves, update) and not update.held.isdisjoint(facts.grads.ever_updated):
        build_another(leaves, update, built, edit)
        return
    building, completing = order.side_by_side(edit, stack, born.stack)
    need(building is edit.statement(call) and not edit.frames.node_in(update.place.stack, completing))
    need(not any(each.id < facts.trace.leaves[leaves[0]].born for each in facts.trace.optimizer_steps))
    model = edit.name(facts.names.module(need(facts.names.root(leaves[0]))), stack, call)
    need(f"{model}.parameters()" in text(given))
    # A new layer may get its place in the model only some lines after it is made.
    made = order.binds(completing)
    attaching = (
        each for each in order.after(edit, completing) if not hasattr(each, "body") and made & order.reads(each)
    )
    completing = next(
        (each for each in attaching if model in order.reads(each) and model not in made and "." not in min(made)),
        completing,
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
