"""What every patch must pass before it is shown. Nothing is run."""

import ast
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping

from gradwidget.fixes import signatures
from gradwidget.fixes.draft import Draft, NoPatch
from gradwidget.fixes.editor import Editor
from gradwidget.source import scopes
from gradwidget.source.calls import is_of, meaning, resolve

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_RECEIVERS = (
    "torch.Tensor",
    "torch.nn.Module",
    "torch.optim.Optimizer",
    "torch.distributions.Normal",
    "builtins.list",
    "builtins.dict",
    "builtins.str",
)
_DISPLAYS = {ast.List: "list", ast.ListComp: "list", ast.Tuple: "tuple", ast.Dict: "dict", ast.DictComp: "dict"}


def check(edit: Editor) -> None:
    """Raises `NoPatch` with the reason."""
    code = edit.code
    trees = {file: _compiled(draft) for file, draft in edit.drafts.items()}
    for file, tree in trees.items():
        draft, before = edit.drafts[file], code.tree(file) or ast.Module([], [])
        resolve(tree, code.bindings(file))
        _keeps_the_rest(draft, before, tree)
        _keeps_expressions_whole(draft)
        others = [trees.get(code.file(each), each) for each in edit.visible(before) if each is not before]
        in_sight = {*code.bindings(file), *(name for each in others for name in _known_to(each))}
        if missing := scopes.unbound(tree) - scopes.unbound(before) - (in_sight - _only_local(before)):
            raise NoPatch(f"`{min(missing)}` would have no value where it is used.")
        known = {ast.dump(each) for each in ast.walk(before) if isinstance(each, ast.Call)}
        written = {each.attr for each in ast.walk(before) if isinstance(each, ast.Attribute)}
        written |= {
            each.attr for each in ast.walk(tree) if isinstance(each, ast.Attribute) and type(each.ctx) is ast.Store
        }
        for call in (each for each in ast.walk(tree) if isinstance(each, ast.Call) and ast.dump(each) not in known):
            _fits(call, written, _collections(edit, tree))


def _compiled(draft: Draft) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(draft.result(), "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
            return ast.parse(draft.result())
    except SyntaxError as error:
        raise NoPatch(f"The result is not Python: {error.msg}.") from None


def _keeps_the_rest(draft: Draft, before: ast.Module, after: ast.Module) -> None:
    kept = Counter(_head(each) for each in _statements(before) if each not in draft.meant)
    if kept - Counter(map(_head, _statements(after))):
        raise NoPatch("It would change or remove a statement that it was not meant to touch.")


def _keeps_expressions_whole(draft: Draft) -> None:
    """`a + b` behind a minus sign, or before a dot, is no longer `a + b`."""
    used = (scopes.parsed(f"({text})") for text in draft.quoted if draft.holds(text))
    operations = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Lambda)
    wanted = [each.value for tree in filter(None, used) for each in tree.body if isinstance(each, ast.Expr)]
    present = {ast.unparse(each) for each in ast.walk(ast.parse(draft.result())) if isinstance(each, operations)}
    for each in wanted:
        if isinstance(each, operations) and ast.unparse(each) not in present:
            raise NoPatch(f"`{ast.unparse(each)}` would need brackets.")


def _fits(call: ast.Call, written: set[str], collections: Mapping[str, str]) -> None:
    keywords = [each.arg for each in call.keywords if each.arg]
    if is_of(call, "torch"):
        positional = sum(not isinstance(each, ast.Starred) for each in call.args)
        if not signatures.accepts(meaning(call).name, positional, {*keywords, *meaning(call).keywords}):
            raise NoPatch(f"`{meaning(call).name}` does not take the call `{ast.unparse(call)}`.")
    elif isinstance(call.func, ast.Attribute) and not meaning(call).name:
        owner, method = call.func.value, call.func.attr
        kind = collections.get(owner.id) if isinstance(owner, ast.Name) else _DISPLAYS.get(type(owner))
        if kind and not signatures.is_a_method(method, f"builtins.{kind}"):
            raise NoPatch(f"`{ast.unparse(owner)}` is a {kind}, which has no `{method}`.")
        if method not in written and not signatures.is_a_method(method, *_RECEIVERS):
            raise NoPatch(f"Neither a tensor nor a module has a method `{method}`.")


def _collections(edit: Editor, tree: ast.Module) -> Mapping[str, str]:
    """The run shows what a variable held in the end, which says something only if it is assigned once."""
    stores = Counter(each.id for each in ast.walk(tree) if isinstance(each, ast.Name) and type(each.ctx) is ast.Store)
    stores.update(each.arg for each in ast.walk(tree) if isinstance(each, ast.arg))
    return {name: kind for name, kind in edit.facts.trace.collections.items() if stores[name] <= 1}


def _known_to(tree: ast.AST) -> set[str]:
    """What another cell makes, or reads and so must have found."""
    return scopes.bound_in(tree) | scopes.unbound(tree)


def _only_local(tree: ast.Module) -> set[str]:
    """Names that hide another cell's, since a function here assigns them."""
    functions = (each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef))
    return {name for each in functions for name in scopes.assigned(each)}


def _statements(tree: ast.Module) -> Iterator[ast.stmt]:
    return (each for each in ast.walk(tree) if isinstance(each, ast.stmt))


def _head(statement: ast.stmt) -> str:
    parts = [value for name, value in ast.iter_fields(statement) if name not in _BLOCKS]
    flat = [each for part in parts for each in (part if isinstance(part, list) else [part])]
    return repr([type(statement), *(ast.dump(each) if isinstance(each, ast.AST) else each for each in flat)])
