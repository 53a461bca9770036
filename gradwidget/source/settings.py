"""Where the user wrote a setting that a library's object holds."""

import ast
from typing import NamedTuple

from gradwidget.analysis.facts import Facts
from gradwidget.data.settings import Setting
from gradwidget.data.trace import Site
from gradwidget.source.calls import called_name, last_name, meaning
from gradwidget.source.definitions import Definitions

_NO_MODELS = ("Tokenizer", "TokenizerFast", "Processor", "Extractor", "Config")


class Written(NamedTuple):
    holder: ast.expr  # the call that takes it, or what a method returns
    value: ast.expr | None  # None where it is left out
    site: Site
    option: str = ""  # of the command line, if the value comes from one


def written(facts: Facts, setting: Setting) -> Written | None:
    code = facts.code
    holders = sorted(_holders(facts, setting), key=code.moment)
    # Of a cell that ran again the last one counts; several in one file cannot be told apart.
    holders = [each for each in holders if code.root(each) is code.root(holders[-1])]
    values = {each: _value(facts, each, setting.name) for each in holders}
    if len(holders) > 1 and (start := _start_of_training(facts)):  # a later call loads what the run has saved
        is_later = {each: code.scope(each) is code.scope(start) and each.lineno > start.lineno for each in holders}
        holders = [each for each in holders if not is_later[each]]
    if len(holders) > 1:
        holders = [each for each, value in values.items() if value and getattr(value, "value", None) == setting.value]
    if len(holders) != 1:
        return None
    holder, value = holders[0], values[holders[0]]
    options = [
        each
        for each in facts.routes.calls_of("add_argument")
        if isinstance(value, ast.Attribute) and _sets(each, value.attr)
    ]
    option = str(getattr(options[0].args[-1], "value", "")) if options else ""
    return Written(holder, value, code.site(value or holder), option)


def _start_of_training(facts: Facts) -> ast.expr | None:
    """The outermost call that led to the first backward pass, or to the error, unless a loop holds it."""
    place = facts.trace.passes[0].place if facts.trace.passes else facts.failure.place if facts.failure else None
    node = facts.code.node_at(place.stack[-1]) if place and place.stack else None
    if not isinstance(node, ast.expr) or any(
        isinstance(each, ast.For | ast.While) for each in facts.code.ancestors(node)
    ):
        return None
    return node


def _holders(facts: Facts, setting: Setting) -> list[ast.expr]:
    calls = facts.routes.calls_of(setting.call)
    if setting.call == "from_pretrained":
        kinds = {each: last_name(getattr(each.func, "value", None)) for each in calls}
        wants_peft = setting.role == "frozen adapter"
        return [
            each
            for each, kind in kinds.items()
            if not kind.endswith(_NO_MODELS)
            and ("Peft" in kind or meaning(each).name.startswith("peft.")) == wants_peft
        ]
    methods = [
        node
        for tree in facts.code.trees()
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef) and node.name == setting.call
    ]
    return [
        *calls,
        *(each.value for method in methods for each in ast.walk(method) if isinstance(each, ast.Return) and each.value),
    ]


def _value(facts: Facts, holder: ast.expr, name: str) -> ast.expr | None:
    """As a keyword, or as an entry of a dict among the arguments."""
    resolved = Definitions(facts).resolved
    parts = [holder, *(resolved(each) for each in ast.walk(holder) if isinstance(each, ast.Name))]
    for node in (
        node
        for part in parts
        for node in ast.walk(part)
        if node is holder or not called_name(node) or called_name(node) == "dict"
    ):
        pairs = [(each.arg, each.value) for each in node.keywords] if isinstance(node, ast.Call) else []
        if isinstance(node, ast.Dict):
            pairs = [(getattr(key, "value", None), value) for key, value in zip(node.keys, node.values, strict=True)]
        for key, value in pairs:
            if key in (name, f"torch_{name}"):
                return origin if isinstance(origin := resolved(value), ast.Constant) else value
    return None


def _sets(option: ast.Call, name: str) -> bool:
    flags = (getattr(each, "value", None) for each in option.args)
    return any(isinstance(each, str) and each.lstrip("-").replace("-", "_") == name for each in flags)


def function_line(facts: Facts, setting: Setting) -> Site | None:
    """The `return` of the user's function that a setting names, such as a collator."""
    found = written(facts, setting)
    name = last_name(found.value) if found else ""
    functions = [
        node
        for tree in facts.code.trees()
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef) and node.name == name
    ]
    returns = [each for function in functions[-1:] for each in ast.walk(function) if isinstance(each, ast.Return)]
    return facts.guess.site(returns[-1]) if returns else found.site if found else None
