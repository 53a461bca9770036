import ast
from functools import partial

from gradwidget.analysis.graph.cuts import BlockedGradient, Cut
from gradwidget.fixes import order
from gradwidget.fixes.reconnect import Reconnection, fellows
from gradwidget.rules._base import Diagnoses, Editor, Facts, Rule, Stage, errors, need, of_type
from gradwidget.rules.no_graph import _blocked
from gradwidget.source.routes import parameters_of


def check(facts: Facts) -> Diagnoses:
    for found in _blocked.of_kind(facts, "gradient"):
        if found.intended:
            continue
        happened = "This gradient was computed without `create_graph=True`, so it is plain numbers with no history."
        fix = "Pass `create_graph=True` to this call."
        if found.cut.op.name == "grad":
            fix = "Take the gradient with `torch.autograd.grad(output, inputs, create_graph=True)`, not from `.grad`."
        cause, patch = "A gradient taken without `create_graph=True`", partial(_repair, found)
        diagnosis = _blocked.diagnose(facts, found, cause, happened, "its result has no graph", fix, patch)
        diagnosis.not_a_fix = "`retain_graph=True`. It keeps the old graph, and builds none for the gradient."
        if facts.error is errors.SECOND_BACKWARD:
            diagnosis.details = f"{happened} The call also freed the graph that the loss still needs."
        yield diagnosis


def _repair(found: BlockedGradient, edit: Editor) -> None:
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


RULE = Rule(
    code="missing-create-graph",
    stage=Stage.GRAPH,
    check=check,
    summary="A gradient is differentiated again, but no graph was recorded for it.",
    why="Backward is a computation too, and by default PyTorch does not record it. `create_graph=True` does, so that "
    "the gradient has a `grad_fn` and can be part of a loss.",
    rule_of_thumb="If a gradient goes into a loss or into another `autograd.grad`, take it with `create_graph=True`.",
    messages=[errors.NO_GRAPH, errors.SECOND_BACKWARD],
    explains=["zero-gradient"],  # the terms that are left, such as a boundary condition at 0, may move nothing
    example="""
        x = torch.linspace(0, 1, 5, requires_grad=True)
      - (slope,) = torch.autograd.grad(x.sin().sum(), x)
      + (slope,) = torch.autograd.grad(x.sin().sum(), x, create_graph=True)
        (curvature,) = torch.autograd.grad(slope.sum(), x)
    """,
)
