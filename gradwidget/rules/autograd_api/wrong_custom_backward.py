import json
import re
from dataclasses import replace
from functools import partial

from gradwidget.analysis.failure import custom_backward
from gradwidget.analysis.graph import backward_graph
from gradwidget.data.trace import BackwardGraph, BackwardPass, Failure, FunctionCall, Site
from gradwidget.data.wording import number
from gradwidget.fixes.builders import wrong_custom_backward
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage, errors, raised_at


def check(facts: Facts) -> Diagnoses:
    if facts.error is errors.BAD_BACKWARD and facts.failure:
        yield _refused(facts, facts.failure.message, facts.failed_pass)
    elif (
        (node := custom_backward(facts.trace))
        and facts.failure
        and facts.error in (None, errors.NO_GRAPH, errors.NONE_USED)
    ):
        yield from _raised(facts, facts.failure, node)
    yield from _returns_none(facts)
    for call, argument, numeric, analytic, surrogate in facts.trace.mismatches:
        diagnosis = _about(
            facts,
            call,
            f"`{call.name}.backward` disagrees with finite differences",
            f"For one entry of argument {argument + 1} it returns {number(analytic)}, where nudging the input shows "
            f"{number(numeric)}.",
            "Derive the formula again. Multiply by the incoming gradient, and sum over all that an input feeds.",
        )
        if surrogate:
            diagnosis = replace(diagnosis, severity="note", fix="Nothing, if that is what you meant.").adding(
                " Its forward is a step function or the identity, so this looks like a deliberate surrogate."
            )
        yield diagnosis


def _refused(facts: Facts, message: str, backward: BackwardPass | None) -> Diagnosis:
    named = re.search(r"[Ff]unction (\w+)Backward", message)
    graph = backward.graph if backward else BackwardGraph()
    nodes = [
        node
        for node, (kind, seq) in enumerate(zip(graph.names, graph.seqs, strict=True))
        if seq in facts.calls or kind in facts.trace.backwards
        if not named or kind == f"{named[1]}Backward"
    ]
    call = facts.calls.get(graph.seqs[nodes[0]]) if nodes else None
    name = named[1] if named else call.name if call else "The Function"
    title = f"`{name}` has no usable `backward`"
    what = "PyTorch could not use what it got from this Function's `backward`."
    fix = (
        "Define a static `backward` that returns a tensor for each tensor argument, and None for every other argument."
    )
    site = facts.trace.backwards.get(graph.names[nodes[0]]) if nodes else None
    site, patch = site or (call.backward if call else None), None
    if counts := re.search(r"expected (\d+), got (\d+)", message):
        title = f"`{name}.backward` returns the wrong number of gradients"
        what = f"`forward` takes {counts[1]} arguments after `ctx`, and `backward` returned {counts[2]}."
        what += " A missing `return` counts as one value." * (counts[2] == "1")
        fix = f"Return {counts[1]} values, in the order of the arguments, with None for those that need no gradient."
        edges = graph.edges[nodes[0]] if nodes else ()
        patch = partial(wrong_custom_backward.count, site, edges, int(counts[1]), int(counts[2]))
    elif shapes := re.search(r"index (\d+) - got (\[.*?\]) but expected shape compatible with (\[.*?\])", message):
        title = f"`{name}.backward` returns a gradient of the wrong shape"
        what = f"Argument {int(shapes[1]) + 1} has the shape {shapes[3]}, and its gradient has the shape {shapes[2]}."
        fix = "Give each gradient the shape of its argument, and check the order in which you return them."
        patch = partial(wrong_custom_backward.shape, site, int(shapes[1]), *map(json.loads, shapes.groups()[1:]))
    diagnosis = _about(facts, call, title, what, fix, site)
    return replace(diagnosis, patch=patch, severity="error", spot=Spot(backward, nodes[:1])).adding(
        "", raised_at(facts)
    )


def _raised(facts: Facts, failure: Failure, kind: str) -> Diagnoses:
    backward, site = facts.failed_pass, facts.trace.backwards[kind]
    if backward is None or failure.kind in ("KeyboardInterrupt", "BdbQuit"):
        return
    node, name = backward.graph.names.index(kind), f"`{site.function}`"
    title, what = f"{name} raises {failure.kind}", "The error comes from the Function's own code, as backward runs it."
    fix = "Mend that line. `torch.autograd.gradcheck` tries a Function on its own."
    if failure.kind == "TypeError" and f"{site.function}() " in failure.message:
        title, what = f"{name} takes the wrong number of gradients", f"Python says: {failure.message}."
        fix = "After `ctx`, give `backward` one argument for each value that `forward` returns."
    elif facts.error is errors.NO_GRAPH:
        title = f"{name} differentiates something that was computed with grad mode off"
        what = "Autograd runs a `backward` with grad mode off, so what is computed in it has no graph."
        fix = "Recompute under `with torch.enable_grad():`, from an input that is `.detach().requires_grad_()`."
    diagnosis = _about(facts, facts.calls.get(backward.graph.seqs[node]), title, what, fix, site)
    diagnosis = replace(
        diagnosis, patch=partial(wrong_custom_backward.record_inside, site) if facts.error is errors.NO_GRAPH else None
    )
    if any(each.function == site.function for each in failure.place.stack):
        diagnosis = replace(diagnosis, site=failure.place.site, label="raised here")
    diagnosis = replace(diagnosis, severity="error", spot=Spot(backward, [node]))
    yield diagnosis


def _returns_none(facts: Facts) -> Diagnoses:
    timeline = facts.timeline
    starved = {
        key for key in timeline.reached - timeline.norms.keys() if key in timeline.trained or not timeline.updates
    }
    starved -= timeline.had_grad
    for backward in [each for each in timeline.completed if each.flows and starved][-1:]:
        for node, flow in backward.flows.items():
            call = facts.calls.get(backward.graph.seqs[node])
            edges = zip(backward.graph.edges[node], flow.sent, strict=False)
            unserved = [target for target, norm in edges if norm is None and call]
            leaves = backward_graph.leaves_below(backward.graph, unserved) & starved
            if call and call.backward and leaves:
                group = facts.names.group(sorted(leaves))
                diagnosis = _about(
                    facts,
                    call,
                    f"`{call.name}.backward` returns None for an argument that needs a gradient",
                    f"That argument is the only way back to {group}, so `.grad` stays None.",
                    "Return a gradient in that argument's position.",
                )
                diagnosis = replace(
                    diagnosis,
                    leaves=sorted(leaves),
                    reason=f"`{call.name}.backward` returns None for it",
                    spot=Spot(backward, [node]),
                )
                if wrong_custom_backward.inner_derivative(facts.code, call.backward):
                    diagnosis = replace(
                        diagnosis,
                        fix="Compute what you differentiate under `with torch.enable_grad():`.",
                        patch=partial(wrong_custom_backward.record_inside, call.backward),
                    ).adding(
                        " It calls `autograd.grad`, and a `backward` runs with grad mode off: what is computed in it "
                        "has no graph, and setting `requires_grad` on the result brings none back."
                    )
                yield diagnosis


def _about(
    facts: Facts, call: FunctionCall | None, title: str, what: str, fix: str, backward: Site | None = None
) -> Diagnosis:
    backward = backward or (call.backward if call else None)
    applied = call.place.site if call else None
    return Diagnosis(
        title=title,
        details=what,
        fix=fix,
        site=facts.code.definition(backward) if backward else applied,
        label="does not match its `forward`",
        related=[(applied, "applied here")],
        concerns=_leaves_behind(facts, call) if call else (),
        symptom="There is no error, but the model does not train as it should.",
    )


def _leaves_behind(facts: Facts, call: FunctionCall) -> set[int]:
    graph = next((each.graph for each in facts.trace.passes if call.seq in each.graph.seqs), None)
    return backward_graph.leaves_below(graph, [graph.seqs.index(call.seq)]) if graph else set()


RULE = Rule(
    code="wrong-custom-backward",
    group="autograd_api",
    stage=Stage.GRAPH,
    check=check,
    summary="A custom `autograd.Function` returns the wrong number, shape or value of gradients.",
    why="Inside a custom Function autograd records nothing and trusts your `backward`. It checks the number and the "
    "shapes of the results, but never their values; gradwidget's option `numeric` does that.",
    rule_of_thumb="One result for each argument of `forward`, in the same order and shape; then check it numerically.",
    messages=[errors.BAD_BACKWARD],
    causes=["zero-gradient"],
    arguments="--numeric",
    example="""
        class Cube(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x)
                return x**3

            @staticmethod
            def backward(ctx, incoming):
      -         return incoming * 2 * ctx.saved_tensors[0] ** 2
      +         return incoming * 3 * ctx.saved_tensors[0] ** 2

        Cube.apply(torch.rand(3, requires_grad=True) + 1).sum().backward()
    """,
)
