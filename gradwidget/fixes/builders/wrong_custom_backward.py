"""For `wrong-custom-backward`: mends the form of what `backward` returns. Its formula is the user's to derive."""

import ast
import math

from gradwidget.data.trace import Site
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.source.calls import is_of, last_name, mentions
from gradwidget.source.code import Code, own_nodes, text
from gradwidget.source.routes import parameters_of


def function_at(code: Code, site: Site | None) -> ast.FunctionDef | None:
    line = code.definition(site).line if site else 0
    nodes = ast.walk(code.tree(site.file) or ast.Pass()) if site else ()
    return next((each for each in nodes if isinstance(each, ast.FunctionDef) and each.lineno == line), None)


def _forward_of(edit: Editor, backward: ast.FunctionDef) -> list[str]:
    """The names of the arguments that want a result each."""
    forward = need([each for each in edit.block(backward) if getattr(each, "name", "") == "forward"])[0]
    has_setup = any(getattr(each, "name", "") == "setup_context" for each in edit.block(backward))
    return parameters_of(of_type(forward, ast.FunctionDef))[not has_setup :]


def _returns(function: ast.FunctionDef) -> list[ast.Return]:
    return [each for each in own_nodes(function) if isinstance(each, ast.Return)]


def _parts(statement: ast.Return) -> list[ast.expr]:
    value = need(statement.value)
    return value.elts if isinstance(value, ast.Tuple) else [value]


def count(site: Site | None, edges: tuple[int, ...], expected: int, given: int, edit: Editor) -> None:
    """`edges` has one entry for each tensor argument, which is negative if that needs no gradient."""
    function = need(function_at(edit.code, site))
    wanted = max(need([at + 1 for at, edge in enumerate(edges) if edge >= 0]))
    if not _returns(function):
        last = edit.assignment(function.body[-1]).targets[0]
        names = getattr(last, "elts", [last])
        need(wanted <= len(names) <= expected)
        edit.insert_after(last, "return " + ", ".join([*map(text, names), *["None"] * (expected - len(names))]))
        return
    idle = [name for each in function.body if isinstance(each, ast.Assign) for name in sorted(order.binds(each))]
    idle = [name for name in idle if name not in order.reads(function) and name != "_"]
    if wanted == expected == given + 1 and len(idle) == len(_returns(function)) == 1:  # computed, and not returned
        statement = _returns(function)[0]
        need(idle[0].endswith(_forward_of(edit, function)[-1]))
        edit.replace(statement, f"return {', '.join([*map(edit.text, _parts(statement)), *idle])}")
        return
    # The results that are there must be those of the first arguments, so these must all be tensors.
    arguments = _forward_of(edit, function)[:given]
    calls = (
        each
        for each in edit.facts.routes.calls_of("apply")
        if last_name(getattr(each.func, "value", None)) in need(site).function.split(".")
    )
    numbers = any(isinstance(each, ast.Constant) for call in calls for each in call.args[:given])
    need(wanted <= given < expected and len(edges) >= len(arguments) and not numbers)
    for statement in _returns(function):
        parts = _parts(statement)
        need(len(parts) == given and not any(isinstance(each, ast.Starred) for each in parts))
        results = ", ".join([*map(edit.text, parts), *["None"] * (expected - given)])
        edit.replace(statement, f"return {results}")


def shape(site: Site | None, index: int, got: list[int], expected: list[int], edit: Editor) -> None:
    """Only where dimensions were merged. Swapped ones have as many entries too, in another order."""
    function = need(function_at(edit.code, site))
    need(len(got) < len(expected) and math.prod(got) == math.prod(expected))
    starts = {math.prod(expected[:at]) for at in range(len(expected) + 1)}
    need(all(math.prod(got[:at]) in starts for at in range(len(got))))
    name = need(_forward_of(edit, function)[index : index + 1])[0]
    need(any(mentions(each, "saved_tensors") and name in order.binds(each) for each in function.body))
    need(sum(name in order.binds(each) for each in function.body) == 1)
    for statement in need(_returns(function)):
        edit.append(need(_parts(statement)[index : index + 1])[0], f".reshape({name}.shape)")


def inner_derivative(code: Code, site: Site | None) -> ast.Call | None:
    """A call of `autograd.grad` in a `backward` that never turns grad mode on."""
    function = function_at(code, site)
    calls = [each for each in ast.walk(function or ast.Pass()) if isinstance(each, ast.Call)]
    if mentions(function or ast.Pass(), "enable_grad", "set_grad_enabled"):
        return None
    return next((each for each in calls if is_of(each, "torch.autograd.grad")), None)


def record_inside(site: Site | None, edit: Editor) -> None:
    call = need(inner_derivative(edit.code, site))
    output = of_type(edit.argument(call, "outputs", 0), ast.Name)
    made = edit.statement(edit.origin(output))
    block = edit.block(made)
    saved = {name for each in block if mentions(each, "saved_tensors") for name in order.binds(each)}
    flags = [each for each in block if mentions(each, "requires_grad_", "requires_grad")]
    inputs = order.reads(need(edit.argument(call, "inputs", 1)))
    is_direct = (order.reads(made) & order.binds(*block)) <= saved | inputs
    need(is_direct and inputs <= saved | order.reads(*flags) | order.binds(*flags))
    edit.enclose([made], f"with {edit.spelled('torch.enable_grad', made)}():")
    for each in (each for each in flags if output.id in order.reads(each)):
        edit.delete(each)
