"""For `not-in-optimizer`: makes a module count what it keeps in a plain list, dict or tensor."""

import ast
import re

from gradwidget.analysis.facts import Facts
from gradwidget.data.trace import OptimizerStep
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need
from gradwidget.source.calls import called_name, meaning
from gradwidget.source.code import text
from gradwidget.source.definitions import Definitions

# A `ModuleDict` refuses the name of one of its own methods as a key.
_METHODS = ("train", "eval", "type", "to", "forward", "keys", "values", "items", "update", "pop", "clear", "apply")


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
    need(not any(f"[{name!r}]" in facts.trace.leaves[key].name for key in leaves for name in _METHODS))
    for value, key in {need(holder_of(facts, key)): key for key in leaves}.items():
        leaf = facts.trace.leaves[key]
        need(getattr(edit.code.scope(value), "name", "") != "forward")
        if leaf.is_parameter:
            _use_torchs_container(edit, value, leaf.name)
        else:
            need(leaf.name.rpartition(".")[2].isidentifier())
            _wrap(edit, value)


def _use_torchs_container(edit: Editor, value: ast.expr, path: str) -> None:
    """`path` names one of the parameters in it."""
    given, name = edit.definitions.resolved(value), edit.code.assigned(edit.code.site(value))
    is_keyed = isinstance(given, (ast.Dict, ast.DictComp)) or called_name(given) == "dict"
    need(path.count("[") == 1 and not isinstance(given, ast.Constant) and is_keyed == ("['" in path))
    need(not order.uses_of(f"{name}.get", edit.code.root(value)))
    items = [*getattr(given, "elts", ()), *getattr(given, "values", ())]
    items += [each.value for each in edit.facts.routes.stores_to(name) if not each.replaces]
    is_a_function = any(
        isinstance(each, (ast.Constant, ast.Lambda)) or (meaning(each).name and not called_name(each)) for each in items
    )
    need(not is_a_function)
    kind = ("Parameter" if path.endswith("]") else "Module") + ("Dict" if is_keyed else "List")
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
