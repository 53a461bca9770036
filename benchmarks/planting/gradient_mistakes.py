"""Mistakes that spoil the gradients, or their way to the weights."""

import ast
from collections.abc import Callable, Container, Iterator

from planting.mistake import STARVES, Mistake
from planting.script import Edit, Script, called, receiver, spelled, targets

_STILL_ATTACHED = ("graph-reused", "state-carried-over", "needs-detach", "graph-kept-alive")
_RESULT_UNUSED = ("unused-parameter", "zero-gradient", "nothing-requires-grad", "non-scalar-backward")
_NEVER_STEPPED = ("step-order", "not-in-optimizer", "weights-not-updated")


def _moved(statement: ast.stmt, before: ast.stmt | None = None, after: ast.stmt | None = None) -> list[Edit]:
    """A moved statement shares its new neighbour's line, so that no other line moves."""
    neighbour = before or after
    assert neighbour is not None
    pair = (statement, neighbour) if before else (neighbour, statement)
    return [(neighbour, "; ".join(map(spelled, pair))), (statement, "pass")]


def _update_of(script: Script, clearing: ast.stmt) -> list[ast.stmt]:
    """With no `zero_grad` to point at, one points at the backward that piles up, or at the step that uses the pile."""
    steps = script.steps_cleared_by(clearing)
    return [*steps, *(backward for step in steps for backward in script.backwards_of(step))]


def _around_step(script: Script, step: ast.stmt) -> list[ast.stmt]:
    """With no step to point at, one points at the backward that nothing follows, or at the idle optimizer."""
    return [*script.backwards_of(step), *script.assignments(receiver(step), step)]


def _names(value: ast.expr) -> dict[str, ast.expr]:
    return {spelled(part): part for part in ast.walk(value) if isinstance(part, ast.Name | ast.Attribute)}


def _sources(script: Script, value: ast.expr, at: ast.stmt, but: Container[str] = ()) -> list[ast.stmt]:
    """Where the tensors that `value` names were computed. Another function's `x` is another tensor."""
    return [
        source
        for text, name in _names(value).items()
        if "graph" in script.tags(name) and text not in but
        for source in script.assignments(name, at)
        if isinstance(name, ast.Attribute) or script.scope(source) is script.scope(at)
    ]


def _others(script: Script, node: ast.expr, at: ast.stmt, tags: set[str]) -> list[str]:
    """The other names that the same function uses for things with these tags."""
    names = {
        spelled(other)
        for statement, other in script.expressions()
        if isinstance(other, ast.Name | ast.Attribute)
        and tags <= script.tags(other)
        and script.scope(statement) is script.scope(at)
    }
    return sorted(names - {spelled(node), "self"})


def _cut_from(node: ast.AST | None) -> ast.expr | None:
    """The `x` of `x.detach()`, `x.item()` or `x.data`."""
    if isinstance(node, ast.Attribute) and node.attr == "data":
        return node.value
    return receiver(node) if isinstance(node, ast.Call) and called(node) in ("detach", "item") else None


def _is_sum(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)


def zero_grads(script: Script) -> Iterator[Mistake]:
    for clearing in script.having("zero_grad"):
        update = _update_of(script, clearing)
        yield Mistake("drop-zero-grad", [(clearing, "pass")], ("missing-zero-grad",), "always", update)
        steps = script.steps_cleared_by(clearing)
        if len(steps) != 1 or script.scope(steps[0]) is not script.scope(clearing):
            continue
        # Both moves give the same order of calls, so each place gets only one of them.
        following = next((other for other in script.statements if other.lineno > clearing.lineno), None)
        if following in script.backwards_of(steps[0]):
            swap: list[Edit] = [(following, spelled(clearing)), (clearing, spelled(following))]
            yield Mistake("move-backward", swap, ("step-order",), "always")
        elif isinstance(clearing, ast.Expr):  # an assignment to `.grad` leans on the lines around it
            yield Mistake("move-zero-grad", _moved(clearing, before=steps[0]), ("step-order",), "always")


def backwards(script: Script) -> Iterator[Mistake]:
    for backward in script.having("backward"):
        steps = script.steps_of(backward)
        by_hand = any(called(step) != "step" for step in steps)  # such an update reads a `.grad` that is None
        codes = ("step-order", "grad-read-at-wrong-time") if by_hand else ("step-order",)
        also = [*steps, *_sources(script, backward.value, backward)]
        yield Mistake("drop-backward", [(backward, "pass")], codes, STARVES, also)


def steps(script: Script) -> Iterator[Mistake]:
    for step in script.having("step"):
        yield Mistake("drop-step", [(step, "pass")], _NEVER_STEPPED, STARVES, _around_step(script, step))
        above = [other for other in script.backwards_of(step) if script.parent[other] is script.parent[step]]
        if above and called(step) == "step":
            codes = ("step-order", "saved-tensor-modified")
            yield Mistake("move-step", _moved(step, before=above[0]), codes, "always")
        if isinstance(step, ast.AugAssign) and isinstance(step.target, ast.Name):
            new = f"{step.target.id} = {spelled(ast.BinOp(step.target, step.op, step.value))}"
            yield Mistake("rebind-weight", [(step, new)], ("weights-not-updated", "non-leaf-grad"), "always")


def clipping(script: Script) -> Iterator[Mistake]:
    codes = ("grad-read-at-wrong-time", "step-order")
    for clip in script.having("clip"):
        yield Mistake("drop-clip", [(clip, "pass")], ("exploding-gradient",), "never")
        for backward in [other for other in script.beside(clip, "backward") if other.lineno < clip.lineno][-1:]:
            yield Mistake("move-clip", _moved(clip, before=backward), codes, "always")
        for step in [other for other in script.beside(clip, "step") if other.lineno > clip.lineno][:1]:
            yield Mistake("move-clip", _moved(clip, after=step), codes, "always")


def train_modes(script: Script) -> Iterator[Mistake]:
    for train in script.having("train"):
        evals = [other for other in script.having("eval") if spelled(receiver(other)) == spelled(receiver(train))]
        yield Mistake("drop-train", [(train, "pass")], ("wrong-train-mode",), "always", evals or script.having("eval"))
        for start in evals:
            if script.parent[start] is script.parent[train] and start.lineno < train.lineno:
                scoring = [other for other in script.statements if start.lineno < other.lineno < train.lineno]
                yield Mistake("move-train", _moved(train, after=start), ("wrong-train-mode",), "always", scoring)


def added_cuts(script: Script) -> Iterator[Mistake]:
    for statement, node in script.expressions():
        if "graph" not in script.tags(node) or isinstance(statement, ast.Expr):
            continue
        parent = script.parent[node]
        whole = parent is statement
        fed = isinstance(parent, ast.Call) and node in parent.args and "network" in script.tags(parent.func)
        if whole or fed:
            yield Mistake("add-detach", [(node, f"{script.atom(node)}.detach()")], ("graph-detached",), STARVES)
        if (whole or _is_sum(parent)) and "array" not in script.tags(node):
            yield Mistake("add-item", [(node, f"{script.atom(node)}.item()")], ("graph-detached",), STARVES)


def dropped_cuts(script: Script) -> Iterator[Mistake]:
    for statement, node in script.expressions():
        inner = _cut_from(node)
        if inner and script.tracked(inner):
            kind = "drop-item" if called(node) == "item" else "drop-detach"
            codes = ("inplace-on-leaf", "needs-detach") if "leaf" in script.tags(inner) else _STILL_ATTACHED
            # A missing cut is made good where the tensor is used, or where it is computed.
            yield Mistake(kind, [(node, script.atom(inner))], codes, "never", _sources(script, inner, statement))


def grad_modes(script: Script) -> Iterator[Mistake]:
    for statement in script.statements:
        value = statement.value
        if isinstance(statement, ast.Assign) and called(value) and script.tags(value) & {"graph", "graphs"}:
            new = f"with torch.no_grad(): {script.text(statement)}"
            yield Mistake("add-no-grad", [(statement, new)], ("grad-mode-off",), STARVES)
    for block in ast.walk(script.tree):
        if not isinstance(block, ast.With | ast.FunctionDef) or not any(map(script.ran, block.body)):
            continue
        switches = [item.context_expr for item in block.items] if isinstance(block, ast.With) else block.decorator_list
        for switch in switches:
            if called(switch) in ("no_grad", "inference_mode"):
                # The block needs a header, and this one changes nothing where gradients are on.
                codes = (*_STILL_ATTACHED, "inplace-on-leaf")
                yield Mistake("drop-no-grad", [(switch, "torch.enable_grad()")], codes, "never", [switch])


def samples(script: Script) -> Iterator[Mistake]:
    for _, node in script.expressions():
        if isinstance(node, ast.Attribute) and node.attr == "rsample":
            new = f"{script.atom(node.value)}.sample"
            yield Mistake("sample-for-rsample", [(node, new)], ("non-differentiable-op",), STARVES)


def other_optimizers(script: Script) -> Iterator[Mistake]:
    for statement in (*script.having("zero_grad"), *script.having("step")):
        optimizer = receiver(statement)
        if optimizer is None or "optimizer" not in script.tags(optimizer):
            continue
        if called(statement) == "step":
            codes, also = _NEVER_STEPPED, _around_step(script, statement)
        else:
            codes, also = ("missing-zero-grad", "step-order"), _update_of(script, statement)
        for other in _others(script, optimizer, statement, {"optimizer"}):
            yield Mistake("other-optimizer", [(optimizer, other)], codes, "always", also)


def other_networks(script: Script) -> Iterator[Mistake]:
    for statement, node in script.expressions():
        if not isinstance(node, ast.Call):
            continue
        if "network" in script.tags(node.func) and script.tags(node) & {"graph", "graphs"}:
            # Only a network of the same class, such as a target network, is likely to take the same input.
            for other in _others(script, node.func, statement, script.tags(node.func)):
                yield Mistake("other-network", [(node.func, other)], ("not-in-optimizer", "unused-parameter"), STARVES)
        network = receiver(node)
        if network and called(node) == "parameters" and "optimizer" in script.tags(statement.value):
            built = set(map(spelled, targets(statement)))
            its_steps = [step for step in script.having("step") if spelled(receiver(step)) in built]
            for other in _others(script, network, statement, {"network"}):
                yield Mistake("other-parameters", [(network, other)], ("not-in-optimizer",), "always", its_steps)


def dropped_assignments(script: Script) -> Iterator[Mistake]:
    """Only of names that keep an older value: any other dropped assignment is a NameError."""
    for statement in script.statements:
        value = statement.value
        if isinstance(statement, ast.AugAssign) and "graph" in script.tags(value):
            new = spelled(ast.BinOp(statement.target, statement.op, value))
            also = _sources(script, value, statement)
            yield Mistake("drop-assignment", [(statement, new)], _RESULT_UNUSED, STARVES, also)
        if not isinstance(statement, ast.Assign):
            continue
        for target in targets(statement):
            if spelled(target) not in _names(value):
                continue
            edit = (statement, script.atom(value)) if len(targets(statement)) == 1 else (target, "_")
            if script.tags(value) & {"graph", "graphs"}:
                yield Mistake("drop-assignment", [edit], _RESULT_UNUSED, STARVES)
            elif script.tracked(_cut_from(value)):
                yield Mistake("drop-assignment", [edit], _STILL_ATTACHED, "never", _sources(script, value, statement))


def dropped_terms(script: Script) -> Iterator[Mistake]:
    for statement, node in script.expressions():
        if _is_sum(node) and script.tracked(node.left) and script.tracked(node.right):
            sign = "-" if isinstance(node.op, ast.Sub) else ""
            for term, rest, prefix in ((node.right, node.left, ""), (node.left, node.right, sign)):
                also = _sources(script, term, statement, but=_names(rest))
                yield Mistake("drop-term", [(node, prefix + script.atom(rest))], _RESULT_UNUSED, STARVES, also)


def in_place(script: Script) -> Iterator[Mistake]:
    methods = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
    unary = ("relu", "tanh", "sigmoid", "exp", "log", "abs", "sqrt", "clamp", "pow", "masked_fill")
    for statement, node in script.expressions():
        if isinstance(node, ast.BinOp) and type(node.op) in methods:
            tensor, method, rest = node.left, methods[type(node.op)], [node.right]
        elif isinstance(node, ast.Call) and called(node) in unary and script.tracked(receiver(node)):
            tensor, method, rest = receiver(node), called(node), [*node.args, *node.keywords]
        elif isinstance(node, ast.Call) and called(node) in unary and node.args:
            tensor, method, rest = node.args[0], called(node), [*node.args[1:], *node.keywords]
        else:
            continue
        # Writing over a value that has no name harms nothing.
        if not isinstance(tensor, ast.Name | ast.Attribute) or not script.tracked(tensor):
            continue
        edit: Edit = (node, f"{spelled(tensor)}.{method}_({', '.join(map(spelled, rest))})")
        rebinds = node is statement.value and list(map(spelled, targets(statement))) == [spelled(tensor)]
        if isinstance(node, ast.BinOp) and isinstance(statement, ast.Assign) and rebinds:
            edit = (statement, spelled(ast.AugAssign(tensor, node.op, node.right)))
        yield Mistake("in-place", [edit], ("saved-tensor-modified", "inplace-on-leaf"), "never")


OPERATORS: tuple[Callable[[Script], Iterator[Mistake]], ...] = (
    zero_grads,
    backwards,
    steps,
    clipping,
    train_modes,
    added_cuts,
    dropped_cuts,
    grad_modes,
    samples,
    other_optimizers,
    other_networks,
    dropped_assignments,
    dropped_terms,
    in_place,
)
