"""Patches for `missing-create-graph`."""

import ast

from gradwidget.analysis.graph.cuts import BlockedGradient, Cut
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.fixes.reconnect import Reconnection, fellows
from gradwidget.source.routes import parameters_of


def repair(found: BlockedGradient, edit: Editor) -> None:
    cuts = fellows(edit.facts, found)
    for cut in cuts:
        need(cut.op.name == "gradient" and not cut.op.switch)
        call = edit.call(cut.site, "grad")
        retain = edit.argument(call, "retain_graph", 3) if all(each.arg for each in call.keywords) else None
        need(retain is None or isinstance(retain, ast.Constant))
        if retain:
            edit.replace(retain, "True")
        if not all(each.arg for each in call.keywords):
            need(getattr(getattr(edit.code.scope(call), "args", None), "kwarg", None))
            _ask_in_the_callers(edit, cut, call, "create_graph")
        elif isinstance(given := edit.argument(call, "create_graph", 4), ast.Name):
            _ask_in_the_callers(edit, cut, call, given.id)
        else:
            need(given is None or isinstance(given, ast.Constant))
            edit.set_argument(call, "create_graph", "True", 4)
    Reconnection(edit, found, cuts).finish(graph_is_kept=True)


def _ask_in_the_callers(edit: Editor, cut: Cut, call: ast.Call, parameter: str) -> None:
    """A helper leaves the choice to its callers, and those whose gradient goes on into the loss must make it."""
    helper = of_type(edit.code.scope(call), ast.FunctionDef)
    names = [each.arg for each in helper.args.args if each.arg != "self"]
    need(parameter not in order.binds(helper) and (parameter in parameters_of(helper) or helper.args.kwarg))
    for stack in {edit.facts.flow.ops[key].place.stack for key in cut.ops}:
        caller = edit.call(need([each for each in stack if not edit.frames.node_in((each,), helper)])[0], helper.name)
        edit.set_argument(caller, parameter, "True", names.index(parameter) if parameter in names else None)
