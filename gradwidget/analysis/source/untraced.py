"""A loss with no graph, in a step that was not traced: what the cheap tier and the earlier steps still show."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from gradwidget.analysis.graph.cuts import BlockedGradient, Cut, Kind
from gradwidget.analysis.graph.dataflow import Dataflow
from gradwidget.analysis.graph.no_graph import NoGradInputs
from gradwidget.analysis.source.code import Code, called_name
from gradwidget.analysis.source.novelty import Novelty
from gradwidget.analysis.source.routes import Routes
from gradwidget.data.trace import BackwardPass, GradModeChange, Op, Place, Site, Trace

_CUTTERS: dict[str, Kind] = {
    **dict.fromkeys(("detach", "item", "numpy", "tolist", "data"), "detached"),
    **dict.fromkeys(("argmax", "argmin", "long", "int", "sample"), "discrete"),
}


_IDENTITY = (ast.Is, ast.IsNot, ast.In, ast.NotIn)
_CONSTRUCTORS = {"tensor", "as_tensor", "Tensor", "FloatTensor", "new_tensor", "from_numpy"}
_FILLERS = {"zeros", "ones", "full", "zeros_like", "new_zeros", "scalar_tensor"}


def explain(
    trace: Trace, code: Code, routes: Routes, flow: Dataflow, novelty: Novelty, backward: BackwardPass
) -> BlockedGradient | NoGradInputs | None:
    earlier = [each for each in trace.passes if each.place.stack == backward.place.stack and each.reached]
    leaves = list(earlier[-1].reached) if earlier else sorted(trace.used_leaves)

    def broken(kind: Kind, site: Site | None, name: str, switch: GradModeChange | None = None) -> BlockedGradient:
        trainable = [key for key in leaves if trace.leaves[key].trainable]
        return BlockedGradient(Cut(kind, site, _unseen(name, site), switch=switch), "fatal", trainable, backward)

    def switched_off(switch: GradModeChange) -> BlockedGradient:
        return broken(
            "grad-mode", code.decorator(switch.decorated) if switch.decorated else switch.place.site, "", switch
        )

    if trace.still_off:
        return switched_off(trace.still_off)
    if leaves and not any(trace.leaves[key].trainable for key in leaves):
        return NoGradInputs(leaves, [], backward)
    start = code.node_at(backward.place.site) if backward.place.site else None
    if start is None or not earlier:
        return None

    # The code that leads to the loss: what feeds it here, and the functions that did so in a traced step.
    feeding = {node for node, _ in routes.walk(start, backward.place.stack)}
    traced = next((each for each in earlier[::-1] if each.traced), None)
    sites = {site for op in flow.in_graph(traced.roots if traced else ()) for site in op.place.stack}
    for scope in {code.scope(node) for site in sites if (node := code.node_at(site))} - {code.scope(start)}:
        results = [node for node in ast.walk(scope) if isinstance(node, ast.Return)]
        feeding |= {node for result in results for node, _ in routes.walk(result, ())}

    harmless = {op.switch.place.site for op in trace.ops.values() if op.switch}
    for switch in trace.switches[::-1]:
        node = code.node_at(switch.place.site) if switch.place.site else None
        is_new = switch.seq >= backward.previous_seq and switch.place.site not in harmless
        if is_new and node and not feeding.isdisjoint(ast.walk(code.statement(node))):
            return switched_off(switch)
    if cut := novelty.only(node for node in feeding if _name_of(node) in _CUTTERS):
        return broken(_CUTTERS[_name_of(cut)], code.site(cut), _name_of(cut))
    comparisons = (node for node in feeding if isinstance(node, ast.Compare) and not isinstance(node.ops[0], _IDENTITY))
    if cut := novelty.only(node for node in comparisons if ast.unparse(node.left) in novelty.tensor_variables):
        return broken("discrete", code.site(cut), "gt")
    if made := novelty.only(node for node in feeding if _name_of(node) in _CONSTRUCTORS | _FILLERS):
        if _name_of(made) in _FILLERS or not any(isinstance(each, ast.Name) for each in _in_arguments(made)):
            return NoGradInputs([], [_unseen(_name_of(made), code.site(made))], backward)
        if any(ast.unparse(each) in novelty.tensor_variables for each in _in_arguments(made)):
            return broken("detached", code.site(made), "tensor")
    return None


def _unseen(name: str, site: Site | None) -> Op:
    return Op(0, name, Place((site,) if site else ()), (), False, "float", "", (), 0)


def _name_of(node: ast.AST) -> str:
    """Of a method, a function of torch's, or `.data`."""
    if isinstance(node, ast.Attribute):
        return node.attr if node.attr == "data" else ""
    return called_name(node) if isinstance(getattr(node, "func", None), ast.Attribute) else ""


def _in_arguments(call: ast.AST) -> Iterator[ast.AST]:
    return (node for argument in getattr(call, "args", ()) for node in ast.walk(argument))
