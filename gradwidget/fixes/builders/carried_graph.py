"""For `state-carried-over`: what kind of state it is decides whether to detach it, reset it or not keep it at all."""

import ast
import re
from functools import partial

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.graph.second_backward import SecondBackward
from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass, Op
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.fixes.engine import Repair
from gradwidget.fixes.in_place import out_of_place
from gradwidget.fixes.recompute import drop_retain_graph
from gradwidget.source.calls import is_of
from gradwidget.source.code import text
from gradwidget.source.routes import Stack, parameters_of


def remedy(facts: Facts, found: SecondBackward) -> tuple[str, Repair | None]:
    fix, patch = _choose(facts, found)
    return fix, patch and partial(_and_free_the_graph, patch, found.backward)


def _and_free_the_graph(patch: Repair, backward: BackwardPass, edit: Editor) -> None:
    drop_retain_graph(edit, backward)
    patch(edit)


def _choose(facts: Facts, found: SecondBackward) -> tuple[str, Repair | None]:
    name, op, user = found.name, found.op, found.user
    node = facts.code.node_at(found.site) if found.site else None
    statement = facts.code.statement(node) if node else None
    if appended := _appended_to(statement):
        if op and user and _is_also_used_at_once(facts, op, user, found.backward):
            return f"Store a detached copy in `{text(appended)}`.", partial(_store_detached, statement)
        fix = f"Empty `{text(appended)}` after each update, so that a step uses only its own values."
        return fix, partial(_empty, found, statement)
    if op and user and op.place.site == user.place.site:
        added = [each for each in facts.flow.operands(user) if each is not op]
        is_from_weights = bool(added) and all(_is_of_weights_alone(facts, each, op) for each in added)
        if op.writes and is_from_weights and not found.on_object and op.name != "__setitem__":
            fix = f"This line overwrites the tensor that `{name}` stands for, which is your data. Make a new tensor "
            return fix + f"instead: {facts.code.out_of_place(op.place.site)}.", partial(out_of_place, op.place)
        if found.on_object and is_from_weights and not op.writes:
            return f"Keep the result in a local variable, and leave `{name}` as it is.", partial(_keep_local, found)
        if _is_a_running_loss(facts, found, statement):
            fix = f"Set `{name}` back to 0 after each backward, so that a step adds up only its own losses."
            return fix, partial(_reset, found, statement)
    if starved := _reached_only_through_it(facts, found):
        fix = f"Start `{name or 'it'}` afresh in each step, from {facts.names.group(starved)}. Detaching it would end "
        return fix + "the error, but later steps would send no gradient there.", None
    if not name:
        return "Detach what is kept at the end of each step, and assign the result.", None
    return f"Cut it loose after each backward: `{name} = {_detached(facts, name, op)}`.", partial(_detach, found)


def _is_of_weights_alone(facts: Facts, value: Op, kept: Op) -> bool:
    """A weight, or what this step computed from weights with no data, such as `self.logits.sigmoid()`."""
    if value.leaf is not None:
        return True
    made = {op.id: op for op in facts.flow.upstream([value.id], lambda op: op.leaf is None and op.id > kept.id)}
    sources = [each for op in made.values() for each in facts.flow.operands(op) if each.id not in made]
    return all(op.inputs for op in made.values()) and all(each.leaf is not None for each in sources)


def _appended_to(statement: ast.stmt | None) -> ast.expr | None:
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=container, attr="append"), args=[_])):
            return container
    return None


def _is_also_used_at_once(facts: Facts, op: Op, user: Op, backward: BackwardPass) -> bool:
    """As the features in a memory bank are, and the terms of an episode's loss are not."""
    graph = facts.flow.in_graph(backward.roots)
    alike = {each.id for each in graph if each.place.site == op.place.site and each.id > op.id and each.name == op.name}
    direct = {each.place.site for each in graph if op.id in each.inputs}
    return any(each.place.site not in direct for each in graph if not alike.isdisjoint(each.inputs))


def _store_detached(statement: ast.stmt | None, edit: Editor) -> None:
    value = edit.call(statement).args[0]
    need(not isinstance(value, (ast.Tuple, ast.List, ast.Dict)))
    call, user = edit.statement(statement), need(need(edit.facts.second_backward).user)
    beside = edit.frames.statement_in(user.place.stack, edit.block(call))
    need(beside and order.precedes(beside, call))  # else this step's own entry would lose its graph too
    edit.append(value, ".detach()")


def _empty(found: SecondBackward, statement: ast.stmt | None, edit: Editor) -> None:
    """With the lists that are filled beside it, such as the rewards beside the log-probabilities."""
    facts, stack, op = edit.facts, found.backward.place.stack, need(found.op)
    call, own = edit.node(stack[0]), edit.statement(statement)
    around = [edit.code.scope(own)] * (not edit.loops(own)) + edit.frames.loops(op.place.stack)[:1]
    around = [each for each in around if not isinstance(each, ast.Module)]
    lists: dict[str, ast.AST] = {}
    starts = (call, edit.node(need(found.user).place.site))
    for start in starts:
        for node, _ in facts.routes.walk(start, stack):
            stores = facts.routes.stores_to(text(node)) if isinstance(node, (ast.Name, ast.Attribute)) else []
            filling = [each.statement for each in stores if _appended_to(each.statement)]
            is_beside = any(each in edit.code.ancestors(one) for one in filling for each in around)
            if is_beside and not order.is_emptied(edit, text(node)):
                if edit.code.scope(node) is edit.code.scope(call):
                    lists.setdefault(text(node).rpartition(".")[2], node)
                else:
                    need(edit.code.scope(node) in map(edit.code.scope, filling))
    need(text(need(_appended_to(own))).rpartition(".")[2] in lists)
    emptying = "\n".join(f"{text(each)}.clear()" for each in lists.values())
    _at_the_end_of_the_step(edit, found.backward, own, op, emptying)


def _at_the_end_of_the_step(edit: Editor, backward: BackwardPass, filling: ast.stmt, op: Op, line: str) -> None:
    """Before the next round starts to collect, where that is in the same loop; else after the update."""
    call = edit.statement(backward.place.site)
    block = edit.block(call)
    collecting = edit.frames.statement_in(op.place.stack, block) or (filling if filling in block else None)
    if collecting and order.precedes(collecting, call):
        names = order.reads(ast.parse(line)) | order.binds(ast.parse(line))
        names = {name for name in names if name != "self" and not any(each.startswith(f"{name}.") for each in names)}
        first = next(each for each in block if each is collecting or not names.isdisjoint(order.reads(each)))
        edit.insert_before(first, line)
        return
    need(not collecting)
    last = block[-1]
    if isinstance(last, (ast.Return, ast.Break, ast.Continue)):
        need(order.reads(last).isdisjoint(order.reads(ast.parse(line)) - {"self"} | order.binds(ast.parse(line))))
        edit.insert_before(last, line)
    else:
        edit.insert_after(last, line)


def _is_a_running_loss(facts: Facts, found: SecondBackward, statement: ast.stmt | None) -> bool:
    match statement:
        case ast.AugAssign(op=ast.Add() | ast.Sub()):
            pass
        case ast.Assign(targets=[target], value=ast.BinOp(left=left, op=ast.Add() | ast.Sub())):
            if text(target) != text(left):
                return False
        case _:
            return False
    graph = facts.flow.upstream(found.backward.roots, lambda op: is_a(op.name, "sum", "scale", "reduction"))
    return found.op is not None and found.op in graph and found.op.shape in ((), (1,))


def _reset(found: SecondBackward, statement: ast.stmt | None, edit: Editor) -> None:
    stores = [each for each in edit.facts.routes.stores_to(found.name) if each.statement is not statement]
    start = of_type(need(stores)[-1].value, ast.expr)
    number = start.args[0] if isinstance(start, ast.Call) and is_of(start, "torch.tensor") else start
    need(is_of(start, "torch.zeros") or of_type(number, ast.Constant).value == 0)
    need(edit.code.scope(edit.node(statement)) is edit.code.scope(edit.node(found.backward.place.site)))
    line = f"{found.name} = {edit.text(start)}"
    _at_the_end_of_the_step(edit, found.backward, edit.statement(statement), need(found.op), line)


def _keep_local(found: SecondBackward, edit: Editor) -> None:
    statement = edit.assignment(found.site)
    target, function = of_type(statement.targets[0], ast.Attribute), edit.code.scope(statement)
    need(statement in function.body)
    inside = order.uses_of(text(target), function)
    every = (each for tree in edit.code.trees() for each in ast.walk(tree) if getattr(each, "attr", "") == target.attr)
    others = {edit.code.scope(each) for each in every} - {function}
    graph = edit.facts.flow.in_graph(found.backward.roots)
    made = {op.id for op in graph if op.place.site == need(found.op).place.site}
    users = {edit.code.scope(edit.node(op.place.site)) for op in graph if not made.isdisjoint(op.inputs)}
    need(users.isdisjoint(others))
    is_free = target.attr not in order.reads(function) | order.binds(function) | set(parameters_of(function))
    name = target.attr if is_free else edit.unused_name(f"new_{target.attr}", statement)
    for use in (target, *need([each for each in inside if order.precedes(statement, each)])):
        edit.replace(use, name)


def _reached_only_through_it(facts: Facts, found: SecondBackward) -> set[int]:
    """Leaves, such as a learnt initial state, that this step's own operations do not use."""
    before = facts.flow.pass_before(found.backward.id)
    if found.op is None or before is None:
        return set()
    start = max(before.id, found.op.id)
    graph = facts.flow.upstream(found.backward.roots, lambda op: op.id > start or op.leaf is not None)
    used = {key for op in graph for key in (op.leaf, *op.unseen_leaves)}
    return {key for key in found.backward.reached - used if facts.is_a_weight(key)}


def _detached(facts: Facts, name: str, op: Op | None) -> str:
    """As the run shows it to be: a tensor, or several in a tuple or a list."""
    last = re.escape(name.rpartition(".")[2])
    paths = [re.search(rf"(?:^|\.){last}((\[\d+\]|\.\d+)*)$", each.name) for each in facts.trace.variables]
    depths = {len(re.findall(r"\d+", each[1])) for each in paths if each}
    depth = (
        max(depths) if depths else int(bool(op and op.name in ("lstm", "lstm_cell") and not _is_unpacked(facts, op)))
    )
    if depth == 0:
        return f"{name}.detach()"
    values = [each.value for each in facts.routes.stores_to(name) if each.replaces]
    is_list = any(isinstance(getattr(each, "left", each), (ast.List, ast.ListComp)) for each in values)
    item = "each.detach()" if depth == 1 else "tuple(part.detach() for part in each)"
    return f"[{item} for each in {name}]" if is_list else f"tuple({item} for each in {name})"


def _is_unpacked(facts: Facts, op: Op) -> bool:
    return facts.code.assigned(op.place.site).count(",") >= (2 if op.name == "lstm" else 1)


def _detach(found: SecondBackward, edit: Editor) -> None:
    """Right after backward, so that the graph is cut just as often as it is freed."""
    facts, stack = edit.facts, found.backward.place.stack
    done: set[str] = set()
    for each in (found, *found.others):
        keeper, op = edit.statement(each.site), need(each.op)
        need(not _appended_to(keeper))
        kept, call = need(edit.frames.side_by_side((edit.code.site(keeper), *_callers(edit, op, keeper)), stack))
        name = re.sub(r"(\[\d+\])+$", "", each.name)
        if kept is keeper and order.precedes(call, keeper):
            _cut_at_once(edit, each, keeper, done)
            continue
        if edit.code.scope(keeper) is not edit.code.scope(call):
            if _can_be_cut_at_once(edit, each, keeper):
                _cut_at_once(edit, each, keeper, done)
                continue
            need(kept is call or order.precedes(kept, call))
            name = edit.name(_path_of(facts, name, op), stack, call)
        need(re.fullmatch(r"[\w.]+(\[\d+\][\w.]+)*", name) and not isinstance(call, ast.Return))
        # Of `h, c = cell(x, (h, c))`, the run may show only one to lead into the old graph.
        fed_back = {one for one in order.binds(keeper) & order.reads(keeper) if one.isidentifier()}
        for one in sorted(({name} | fed_back if each.name in fed_back else {name}) - done):
            done.add(one)
            for idle in (line for line in edit.block(keeper) if text(line) == f"{one}.detach()"):
                edit.delete(idle)
            edit.insert_after(call, f"{one} = {_detached(facts, one, op)}")


def _can_be_cut_at_once(edit: Editor, found: SecondBackward, keeper: ast.stmt) -> bool:
    """Whether its function runs once for each backward, and nothing in this step reads the state after it is stored."""
    facts, op = edit.facts, need(found.op)
    before = need(facts.flow.pass_before(found.backward.id))
    again = [each for each in facts.timeline.ops if each.id > before.id and each.place.site == op.place.site]
    is_once = len({each.seqs for each in again if each.name == op.name}) <= 1 and not edit.loops(keeper)
    graph = facts.flow.in_graph(found.backward.roots)
    is_outermost = len({each.place.stack for each in graph if each.place.site == op.place.site}) == 1
    last = re.split(r"\.|\[", found.name.replace("'", "").rstrip("]"))[-1]
    mentions = (
        each
        for tree in edit.code.trees()
        for each in ast.walk(tree)
        if isinstance(each, (ast.Attribute, ast.Subscript))
    )
    reading = [
        each
        for each in mentions
        if isinstance(each.ctx, ast.Load) and re.search(rf"\W{re.escape(last)}\W*$", text(each))
    ]
    is_unread = all(
        edit.code.scope(each) is edit.code.scope(keeper) and not order.precedes(keeper, each) for each in reading
    )
    return is_once and is_outermost and is_unread and not op.writes and isinstance(keeper, ast.Assign)


def _cut_at_once(edit: Editor, found: SecondBackward, keeper: ast.stmt, done: set[str]) -> None:
    name = re.sub(r"(\[\d+\])+$", "", found.name)
    detached, assignment = _detached(edit.facts, name, found.op), edit.assignment(keeper)
    if name not in done and detached == f"{name}.detach()" and not isinstance(assignment.targets[0], ast.Tuple):
        edit.append(assignment.value, ".detach()")
    elif name not in done:
        edit.insert_after(keeper, f"{name} = {detached}")
    done.add(name)


def _callers(edit: Editor, op: Op, keeper: ast.stmt) -> Stack:
    depths = [
        at for at, site in enumerate(op.place.stack) if edit.code.scope(edit.node(site)) is edit.code.scope(keeper)
    ]
    return op.place.stack[need(depths)[-1] + 1 :]


def _path_of(facts: Facts, name: str, op: Op) -> str:
    """From `self.state` to `model.state`, if only one object has such a graph."""
    paths = (re.sub(r"(\[\d+\])+$", "", each.name) for each in facts.trace.variables if each.seq >= 0)
    found = {each for each in paths if each.endswith("." + name.rpartition(".")[2]) and not each.startswith("self.")}
    need(len(found) == 1 and "." in name)
    return found.pop()
