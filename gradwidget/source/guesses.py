"""Every guess that is made from source text alone, where the run shows a state but not the line that made it.

A guess only locates a finding: it is never the reason for one. Its site is marked, and most guesses name a line only
where it is the one candidate, since no line is better than a wrong one.
"""

import ast
import re
from collections.abc import Callable, Collection

from gradwidget.analysis import errors
from gradwidget.analysis.names import Names
from gradwidget.analysis.training.timeline import Timeline
from gradwidget.data.operations import is_a
from gradwidget.data.trace import Site, Trace
from gradwidget.source.calls import called_name
from gradwidget.source.code import Code
from gradwidget.source.routes import Routes, Stack, Store


class Guesses:
    def __init__(self, trace: Trace, code: Code, routes: Routes, names: Names, timeline: Timeline) -> None:
        self._trace, self._code, self._routes, self._names, self._timeline = trace, code, routes, names, timeline

    def site(self, node: ast.AST) -> Site:
        return self._code.site(node)._replace(guessed=True)

    def assignment(self, name: str) -> Site | None:
        """The only one to this variable. A cell that ran twice counts once."""
        stores = [each for each in self._routes.stores_to(name) if not isinstance(each.value, ast.Constant)]
        stores = stores if len(stores) == 1 else [each for each in stores if each.replaces or not name.endswith("]")]
        stores = [each for each in stores if not isinstance(each.statement, ast.AugAssign)] or stores
        return self.site(stores[-1].statement) if len({ast.dump(each.statement) for each in stores}) == 1 else None

    def definition(self, leaf: int) -> Site | None:
        """Where a leaf, or the layer or the list that it is part of, was made. Only a guess if that was not traced."""
        made, name = self._trace.leaves[leaf].made, self._names.leaf(leaf)
        site = made.site if made else None
        if not self._trace.leaves[leaf].is_parameter and self._code.assigned(site) != name and self.assignment(name):
            site = None  # `Variable(t)` runs unseen, so that is only where it was first used
        while name and not site:
            site, name = self.assignment(name), name.rpartition(".")[0] if name.count(".") > 1 else ""
        return site

    def freezing(self, leaves: Collection[int]) -> Site | None:
        def freezes(node: ast.AST) -> bool:
            if isinstance(node, ast.Assign):
                target, flags = node.targets[0], [node.value]
            elif isinstance(node, ast.Call):
                target, flags = node.func, _arguments(node)
            else:
                return False
            if not isinstance(target, ast.Attribute) or target.attr.rstrip("_") != "requires_grad" or _are_true(flags):
                return False
            return self._may_stand_for(target.value, leaves)

        return self._only_untraced(freezes, may_have_run=self._timeline.has_holes)

    def grad_mode_switch(self) -> Site | None:
        """`set_grad_enabled` as a statement of its own, which unlike a `with` block has no end."""

        def switches_off(node: ast.AST) -> bool:
            is_statement = called_name(node) == "set_grad_enabled" and isinstance(self._code.parent(node), ast.Expr)
            return is_statement and isinstance(node, ast.Call) and not _are_true(_arguments(node))

        return self._only_untraced(switches_off)

    def call_after(self, node: ast.AST, functions: Collection[str]) -> Site | None:
        """The first such call in this node's function, from its line on."""
        line = self._code.site(node).line
        calls = (each for each in ast.walk(self._code.scope(node)) if called_name(each) in functions)
        later = [self.site(each) for each in calls if isinstance(each, ast.Call) and each.lineno >= line]
        return min(later, key=lambda each: each.line, default=None)

    def only_keeper(self, stack: Stack) -> Store | None:
        """The one statement that can hand a graph from an earlier round of a loop to this place."""
        keepers = {each.statement: each for each in self._routes.keepers(stack)[::-1] if not _detaches(each)}
        found = [*filter(_feeds_itself, keepers.values())] or [*keepers.values()]  # and not its starting value
        return found[0] if len(found) == 1 else None

    def keeper_of(self, name: str, stack: Stack) -> Store | None:
        """A statement that can keep a graph in this variable for the next round."""
        statements = {each.statement for each in self._routes.keepers(stack)}
        stores = (each for each in self._routes.stores_to(name) if each.statement in statements or _feeds_itself(each))
        return next((each for each in stores if not _detaches(each)), None)

    def is_grad_read_after(self, name: str, site: Site) -> bool:
        """Whether the lines that never ran go on to ask for this variable's gradient."""
        reads = (each for each in ast.walk(self._code.tree(site.file) or ast.Pass()) if isinstance(each, ast.Attribute))
        return any(each.lineno > site.line and ast.unparse(each) == f"{name}.grad" for each in reads)

    def reads_a_gradient(self, site: Site | None) -> bool:
        """Whether the statement here, which was not traced, uses a `.grad`."""
        node = self._code.node_at(site) if site else None
        parts = ast.walk(self._code.statement(node)) if node else ()
        return any(isinstance(each, ast.Attribute) and each.attr == "grad" for each in parts)

    def none_gradient(self) -> str:
        """The `x` of an `x.grad` in the expression that failed on a None."""
        failure = self._trace.failure
        site = failure.place.site if failure and errors.of(failure) is errors.NONE_USED else None
        node = self._code.node_at(site) if site else None
        node = node.func if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else node
        parts = (each for each in ast.iter_child_nodes(node or ast.Pass()) if isinstance(each, ast.Attribute))
        return next((ast.unparse(each.value) for each in parts if each.attr == "grad"), "")

    def _may_stand_for(self, subject: ast.expr, leaves: Collection[int]) -> bool:
        """Whether it is taken from a variable that holds these leaves, or from one that went into such a variable."""
        routes, holders = self._routes, {re.split(r"[.\[]", self._names.leaf(key))[0] for key in leaves}
        if not all(map(routes.stores_to, holders)):
            return True
        sources = [each.value for name in holders for each in routes.stores_to(name)]
        called = {called_name(node) for source in sources for node, _ in routes.walk(source, ())}
        sources += [node for tree in self._code.trees() for node in tree.body if getattr(node, "name", None) in called]
        holders |= {node.id for each in sources for node, _ in routes.walk(each, ()) if isinstance(node, ast.Name)}
        taken = [node for node, _ in routes.walk(subject, (), lambda node: called_name(node) == "deepcopy")]
        taken += getattr(self._code.statement(subject), "targets", [])  # as in `net = Net().requires_grad_(False)`
        names = {node.id for node in taken if isinstance(node, ast.Name)}
        return "self" in names or any(map(routes.stores_to, names & holders))  # an object's variable is not known here

    def _only_untraced(self, matches: Callable[[ast.AST], bool], may_have_run: bool = False) -> Site | None:
        """`may_have_run`: a line of the checked cell counts too, since it may have run while nothing was traced."""
        code, failure = self._code, self._trace.failure
        traced = {op.place.site[:2] for op in self._timeline.ops if op.place.site}
        checked = failure.place.stack[-1].file if failure and failure.place.stack else ""
        found: dict[str, Site] = {}  # by text, so that a cell that ran twice counts once
        for node in (node for tree in code.trees() for node in ast.walk(tree) if matches(node)):
            site, outer = self.site(node), code.parent(code.statement(node))
            if may_have_run or (site[:2] not in traced and site.file != checked):
                found[ast.unparse(outer if isinstance(outer, ast.For) else node)] = site
        return found.popitem()[1] if len(found) == 1 else None


def _arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(each.value for each in call.keywords)]


def _are_true(flags: list[ast.expr]) -> bool:
    return all(isinstance(each, ast.Constant) and each.value is True for each in flags)


def _feeds_itself(store: Store) -> bool:
    return store.name[0] == "." and any(f".{getattr(node, 'attr', '')}" == store.name for node in ast.walk(store.value))


def _detaches(store: Store) -> bool:
    return any(is_a(getattr(node, "attr", ""), "cut", "to python") for node in ast.walk(store.value))
