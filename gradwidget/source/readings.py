"""What rules ask of the code around an event that the run showed."""

import ast
from collections.abc import Iterable
from typing import NamedTuple

from gradwidget.analysis.facts import Facts
from gradwidget.data.operations import CONSTRUCTORS, is_a
from gradwidget.data.trace import BackwardPass, GraphContainer, Op, Place, Site
from gradwidget.source.calls import called_name, last_name, mentions
from gradwidget.source.code import text
from gradwidget.source.frames import Frames


class Scheduler(NamedTuple):
    built: ast.Call
    steps: list[ast.Call]


def scheduler(facts: Facts, optimizer: int | None) -> Scheduler | None:
    """The latest object that was built from this optimizer and is stepped, or that has set its first rate."""
    name = facts.names.optimizer(optimizer).rpartition(".")[2]
    is_scheduled = optimizer is not None and facts.trace.optimizers[optimizer].is_scheduled
    calls = [node for tree in facts.code.trees() for node in ast.walk(tree) if isinstance(node, ast.Call)]
    steps = [each for each in calls if called_name(each) == "step" and isinstance(each.func, ast.Attribute)]
    for call in calls[::-1]:
        given = (*call.args[:1], *(each.value for each in call.keywords if each.arg == "optimizer"))
        holder = facts.code.parent(call)
        if (
            isinstance(holder, ast.Assign)
            and len(holder.targets) == 1
            and any(last_name(each) == name for each in given)
        ):
            own = [each for each in steps if text(each.func) == f"{text(holder.targets[0])}.step"]
            latest = [each for each in own if facts.code.root(each) is facts.code.root(own[-1])]
            if own or is_scheduled:
                return Scheduler(call, latest)
    return None


def is_for_the_loss(facts: Facts, place: Place) -> bool:
    """By the source, since the error came first: whether this value, or a call that it is in, leads to a backward."""
    calls = _backward_calls(facts, place)
    return any(facts.routes.between(place.stack, (facts.code.site(call),), same_run=True) is not None for call in calls)


def learns_anyway(facts: Facts, place: Place, tensor: Op | None) -> bool:
    """Whether the loss also depends on the same weights by another way, so that this one gives only a constant."""
    code, failed = facts.code, facts.code.node_at(place.site) if place.site else None
    if tensor is None or not facts.timeline.reached.isdisjoint(facts.flow.leaves(facts.flow.live[tensor.id])):
        return tensor is not None
    graph = facts.flow.in_graph([tensor.id])
    outer = [node for site in place.stack[1:] if (node := code.node_at(site))]
    models = {
        text(node.func)
        for op in graph
        if op.place.module is not None
        for node in map(code.node_at, op.place.stack)
        if isinstance(node, ast.Call) and node not in outer
    }
    for call in _backward_calls(facts, place):
        at = (code.site(call),)
        walk = facts.routes.walk(call, at, lambda node: node is failed)
        if any(isinstance(node, ast.Call) and node not in outer and text(node.func) in models for node, _ in walk):
            return True
        if any(
            facts.routes.between(op.place.stack, at, lambda node: node is failed, True) is not None for op in graph[-3:]
        ):
            return True
    return False


def stored_at(facts: Facts, container: GraphContainer, maker: Op | None) -> Site | None:
    code, routes = facts.code, facts.routes
    key = container.name.rpartition("['")[2].removesuffix("']") if container.name.endswith("']") else None
    stores = [each for each in routes.stores_to(container.name) if each.key in (None, key) or key is None]
    stores = [
        each for each in stores if not each.replaces or isinstance(each.value, (ast.ListComp, ast.DictComp, ast.Call))
    ]
    fed = [each for each in stores if maker and routes.feeds(maker.place.stack, each.value)]
    adding = [each for each in stores if not each.replaces]
    if chosen := [each for each in fed if not each.replaces] or (fed if len(adding) != 1 else []):
        return code.site(chosen[-1].statement)
    candidates = adding if len(adding) == 1 else stores
    return facts.guess.site(candidates[0].statement) if len(candidates) == 1 else None


def joins_several(facts: Facts, op: Op, site: Site | None) -> bool:
    """Whether `torch.tensor` or its kin is given a list of tensors."""
    call = facts.code.node_at(site) if site else None
    if not isinstance(call, ast.Call) or called_name(call) not in CONSTRUCTORS:
        return False
    is_listed = any(isinstance(each, (ast.List, ast.Tuple, ast.ListComp)) for each in call.args[:1])
    return is_listed or [each.shape for each in facts.flow.operands(op)] != [op.shape] or op.value_kind == "number"


def are_named_pieces(facts: Facts, piece: Op) -> bool:
    node = facts.code.node_at(piece.place.site) if piece.place.site else None
    statement = facts.code.statement(node) if node else None
    return isinstance(statement, ast.Assign) and len(getattr(statement.targets[0], "elts", ())) > 1


def zeroes(facts: Facts, site: Site | None) -> bool:
    node = facts.code.node_at(site) if site else None
    return node is not None and any(
        getattr(each, "attr", "") == "zero_" for each in ast.walk(facts.code.statement(node))
    )


def only_tests_for_none(facts: Facts, site: Site | None) -> bool:
    """`assert p.grad is None` expects what it finds, and so does a guard around clearing it."""
    node = facts.code.node_at(site) if site else None
    if node is None or not isinstance(facts.code.parent(node), ast.Compare):
        return False
    around = ast.walk(facts.code.statement(node))
    uses = [each for each in around if getattr(each, "attr", "") == "grad" and each is not node]
    parents = [facts.code.parent(each) for each in uses if isinstance(getattr(each, "ctx", None), ast.Load)]
    return all(
        isinstance(each, ast.Compare) or getattr(each, "attr", "") in ("zero_", "data", "detach_") for each in parents
    )


def failing_helper(facts: Facts, backward: BackwardPass) -> str:
    """A function that the loop calls to clear gradients by hand. The mistake is then in that."""
    loops = Frames(facts.code).loops(backward.place.stack)
    called = {called_name(node) for loop in loops[:1] for node in ast.walk(loop)}
    functions = (node for tree in facts.code.trees() for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    for function in (each for each in functions if each.name in called):
        stores = (
            each for each in ast.walk(function) if isinstance(each, ast.Attribute) and type(each.ctx) is ast.Store
        )
        clears = any(each.attr == "grad" for each in stores) or (
            mentions(function, "grad") and mentions(function, "zero_")
        )
        updates = mentions(function, "backward", "add_", "sub_") or any(
            type(each) is ast.AugAssign for each in ast.walk(function)
        )
        if clears and not updates:
            return function.name
    return ""


def uncalled_step(facts: Facts, sites: Iterable[Site | None], optimizer: str) -> ast.Attribute | None:
    """A statement beside these that names `step` and does not call it."""
    scopes = (facts.code.scope(node) for site in sites if site and (node := facts.code.node_at(site)))
    statements = (each for scope in dict.fromkeys(scopes) for each in ast.walk(scope) if isinstance(each, ast.Expr))
    named = [each.value for each in statements if isinstance(each.value, ast.Attribute) and each.value.attr == "step"]
    # Under another name it is the same optimizer only if none steps at all.
    own = [each for each in named if last_name(each.value) == optimizer.rpartition(".")[2]]
    return next(iter(own or ([] if facts.trace.optimizer_steps else named)), None)


def is_never_read(facts: Facts, site: Site | None) -> bool:
    """Whether the result goes into a local variable that nothing reads. At the top level, a later cell may."""
    node, name = facts.code.node_at(site) if site else None, facts.code.assigned(site)
    if node is None or not name.isidentifier() or isinstance(scope := facts.code.scope(node), ast.Module):
        return False
    reads = (each for each in ast.walk(scope) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load))
    return all(each.id != name for each in reads)


def operand_nodes(facts: Facts, op: Op) -> list[ast.expr]:
    node = facts.code.node_at(op.place.site) if op.place.site else None
    if isinstance(node, ast.BinOp):
        return [node.left, node.right]
    is_own_call = op.place.direct or (is_a(op.name, "loss") and op.place.via.endswith("Loss.forward"))
    return node.args[:2] if isinstance(node, ast.Call) and is_own_call and len(node.args) > 1 else []


def is_edited_away(facts: Facts, site: Site | None) -> bool:
    """Whether this statement of a class is missing from the later definition of that class."""
    code, node = facts.code, facts.code.node_at(site) if site else None
    outdated = {each.kind for each in facts.trace.modules.values() if each.is_outdated}
    owners = [each for each in (code.ancestors(node) if node else ()) if getattr(each, "name", "") in outdated]
    if not node or not owners:
        return False
    classes = (each for tree in code.trees() for each in ast.walk(tree) if isinstance(each, ast.ClassDef))
    latest = max((each for each in classes if each.name == getattr(owners[0], "name", "")), key=code.moment)
    return text(code.statement(node)) not in {text(each) for each in ast.walk(latest) if isinstance(each, ast.stmt)}


def cell_to_run_again(facts: Facts, built: Site | None, model: str, running: Site) -> str:
    """The optimizer's cell, if another cell has since assigned the model's name, and that is all that is wrong."""
    code, call = facts.code, facts.code.node_at(built) if built else None
    stores = [each.statement for each in facts.routes.stores_to(model) if each.replaces and not each.owner]
    stores = [each for each in stores if code.scope(each) is code.root(each)]
    if not built or not call or not stores or not code.is_cell(call) or model not in map(last_name, ast.walk(call)):
        return ""
    latest = max(stores, key=code.moment)
    is_apart = code.file(latest) != running.file and code.root(call) not in map(code.root, stores)
    return code.location(built).file if is_apart and code.moment(latest) > code.moment(call) else ""


def _backward_calls(facts: Facts, place: Place) -> list[ast.Call]:
    """Those that the error kept from running. The top level of an earlier cell is over and done with."""
    code, running = facts.code, {site.file for site in place.stack}
    calls = facts.routes.calls_of("backward")
    return [each for each in calls if code.file(each) in running or code.scope(each) is not code.root(each)]
