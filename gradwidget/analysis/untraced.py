"""A loss with no graph, in a step that was not traced: what the cheap tier and the earlier steps still show."""

from __future__ import annotations

import ast

from gradwidget.analysis.cuts import Break, Cut, Kind
from gradwidget.analysis.dataflow import Dataflow
from gradwidget.analysis.no_graph import Inert
from gradwidget.analysis.routes import Routes
from gradwidget.analysis.source import Code, called_name
from gradwidget.trace import Op, Pass, Site, Switch, Trace

_CUTTERS: dict[str, Kind] = {
    **dict.fromkeys(("detach", "item", "numpy", "tolist", "data"), "detached"),
    **dict.fromkeys(("argmax", "argmin", "long", "int", "sample"), "discrete"),
}


def explain(trace: Trace, code: Code, routes: Routes, flow: Dataflow, backward: Pass) -> Break | Inert | None:
    earlier = [each for each in trace.passes if each.place.stack == backward.place.stack and each.reached]
    leaves = list(earlier[-1].reached) if earlier else [key for key, leaf in trace.leaves.items() if leaf.used]

    def broken(kind: Kind, site: Site | None, name: str, switch: Switch | None = None) -> Break:
        op = Op(0, name, backward.place._replace(stack=(site,) if site else (), via=""), (), False, "float", (), 0)
        trainable = [key for key in leaves if trace.leaves[key].trainable]
        return Break(Cut(kind, site, op, switch=switch), "fatal", trainable, backward)

    def switched_off(switch: Switch) -> Break:
        return broken(
            "grad-mode", code.decorator(switch.decorated) if switch.decorated else switch.place.site, "", switch
        )

    if trace.still_off:
        return switched_off(trace.still_off)
    if leaves and not any(trace.leaves[key].trainable for key in leaves):
        return Inert(leaves, [], backward)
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
    ran = {code.node_at(site) for site in {op.place.site for op in trace.ops.values()} if site}
    new = {node: name for node in feeding - ran if (name := _cutter(node, code))}
    if len({code.statement(node) for node in new}) == 1:
        site, name = min(((code.site(each), name) for each, name in new.items()), key=lambda pair: pair[0].end_column)
        return broken(_CUTTERS[name], site, name)
    return None


def _cutter(node: ast.AST, code: Code) -> str:
    name = node.attr if isinstance(node, ast.Attribute) and node.attr == "data" else called_name(node)
    return name if name in _CUTTERS and isinstance(getattr(node, "func", node), ast.Attribute) else ""
