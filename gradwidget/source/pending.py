"""What the source may yet do in a run that was cut short. It only ever excuses what the run showed."""

import ast
from collections.abc import Collection, Iterator
from functools import cached_property

from gradwidget.analysis.learning.progress import Training
from gradwidget.data.trace import BackwardPass, Op, OptimizerStep, Site, Trace
from gradwidget.source.calls import called_name
from gradwidget.source.code import Code
from gradwidget.source.routes import Routes

_LOOPS = (ast.For, ast.AsyncFor, ast.While)


class Pending:
    def __init__(self, trace: Trace, code: Code, routes: Routes) -> None:
        self._trace, self._code, self._routes = trace, code, routes

    def rate_may_rise(self, training: Training) -> bool:
        if training.optimizer is None:
            node = self._code.node_at(site) if (site := training.updates[0].place.site) else None
            names = (each.id for each in ast.walk(node or ast.Pass()) if isinstance(each, ast.Name))
            stores = (each for name in names for each in self._routes.stores_to(name) if each.replaces)
            return any(isinstance(each.statement, ast.Assign) and self._is_in_a_loop(each.statement) for each in stores)
        optimizer = self._trace.optimizers[training.optimizer]
        keys = (each.slice for each in self._nodes if isinstance(each, ast.Subscript) and type(each.ctx) is ast.Store)
        return (
            optimizer.is_scheduled or optimizer.has_own_schedule or "lr" in (getattr(key, "value", 0) for key in keys)
        )

    def is_switched(self, site: Site | None) -> bool:
        """Whether this runs on a condition that changes as the training goes on, or takes such a flag."""
        node = self._code.node_at(site) if site else None
        flags = [*node.args] if isinstance(node, ast.Call) and called_name(node) == "set_grad_enabled" else []
        flags += [item.context_expr for item in getattr(node, "items", ()) if getattr(item.context_expr, "args", ())]
        return node is not None and any(map(self._changes, (*flags, *self._conditions(node))))

    def has_changing_factor(self, site: Site | None) -> bool:
        """For a product with the number 0: that is no literal."""
        node = self._code.node_at(site) if site else None
        return isinstance(node, ast.BinOp) and not any(
            isinstance(each, ast.Constant) for each in (node.left, node.right)
        )

    def will_call(self, names: Collection[str], method: str = "") -> bool:
        """Whether a line that has not run calls one of these, or this method of it."""
        for call in (
            self._routes.calls_of(method)
            if method
            else (each for name in names for each in self._routes.calls_of(name))
        ):
            owner = getattr(call.func, "value", None)
            is_theirs = not method or not names or getattr(owner, "id", getattr(owner, "attr", "")) in names
            if is_theirs and self._is_yet_to_run(call):
                return True
        return False

    def will_use(self, name: str) -> bool:
        """Whether a line that has not run computes with this variable."""
        uses = (each for each in self._nodes if getattr(each, "id", "") == name and type(each.ctx) is ast.Load)  # type: ignore[attr-defined]
        computing = (
            each for each in uses if not isinstance(self._code.parent(each), ast.Attribute | ast.FormattedValue)
        )
        return any(
            self._is_yet_to_run(each) and called_name(self._code.parent(each) or each) != "print" for each in computing
        )

    def _is_yet_to_run(self, node: ast.AST) -> bool:
        site = self._code.site(node)
        if node in self._ran or self._code.parent(node) in self._ran:
            return False
        is_below = any(
            self._code.scope(loop) is self._code.scope(node)
            and loop.lineno < site.line
            and loop not in self._code.ancestors(node)
            for loop in self._running_loops
        )
        return is_below or any(map(self._changes, self._conditions(node)))

    def _conditions(self, node: ast.AST) -> Iterator[ast.expr]:
        for outer in self._code.ancestors(node):
            if isinstance(outer, ast.If | ast.IfExp):
                yield outer.test
            elif isinstance(outer, ast.BoolOp):
                yield outer.values[0]

    def _changes(self, condition: ast.AST) -> bool:
        """Whether it is made from a counter, or from a flag that a loop sets."""
        stores = (store for _, route in self._routes.walk(condition, ()) for store in route)
        counters = ("global_step", "current_epoch", "epoch")  # of Lightning and of `Trainer`, which count out of sight
        return any(getattr(each, "attr", "") in counters for each in ast.walk(condition)) or any(
            isinstance(each.statement, (ast.AugAssign, *_LOOPS)) or self._is_in_a_loop(each.statement)
            for each in stores
        )

    def _is_in_a_loop(self, node: ast.AST) -> bool:
        return any(isinstance(each, _LOOPS) for each in self._code.ancestors(node))

    @cached_property
    def _nodes(self) -> list[ast.AST]:
        return [node for tree in self._code.trees() for node in ast.walk(tree)]

    @cached_property
    def _ran(self) -> set[ast.AST | None]:
        trace = self._trace
        events: list[Op | BackwardPass | OptimizerStep] = [*trace.ops.values(), *trace.passes, *trace.optimizer_steps]
        return {self._code.node_at(site) for stack in {each.place.stack for each in events} for site in stack}

    @cached_property
    def _running_loops(self) -> list[ast.For | ast.AsyncFor | ast.While]:
        nodes = filter(
            None, (self._code.node_at(site) for each in self._trace.passes[-1:] for site in each.place.stack)
        )
        return [outer for node in nodes for outer in self._code.ancestors(node) if isinstance(outer, _LOOPS)]
