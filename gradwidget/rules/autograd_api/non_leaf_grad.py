import re
from dataclasses import replace

from gradwidget.analysis import errors, failure
from gradwidget.analysis.graph import backward_graph
from gradwidget.data.trace import Op, Site
from gradwidget.fixes.builders import non_leaf_grad
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Related, Rule, Spot, Stage, raised_at
from gradwidget.source.definitions import Definitions


def check(facts: Facts) -> Diagnoses:
    if facts.error is errors.NON_LEAF and facts.failure:
        yield _refused(facts, facts.failure.message)
        return
    retained = {key for op in facts.timeline.ops if op.name == "retain_grad" for key in op.inputs}
    reads: dict[object, tuple[Op, Op]] = {}
    for read, tensor in facts.timeline.reads:
        is_updated = tensor.id in facts.flow.from_gradient and failure.raised_on(facts.trace, facts.routes, read)
        is_computed = tensor.leaf is None and (tensor.requires_grad or is_updated)
        if read.value_kind == "nothing" and read.place.direct and is_computed and tensor.id not in retained:
            reads.setdefault(tensor.place.site, (read, tensor))
    for read, tensor in reads.values():
        name = facts.code.operand(read.place.site) or facts.names.value(tensor)
        related = [(read.place.site, "reads `.grad`, and gets None")]
        diagnosis = _diagnose(facts, tensor, name, "its `.grad` stays None", related, read)
        if source := _recomputed_from(facts, tensor):
            diagnosis = replace(
                diagnosis,
                site=related[0][0],
                label=related[0][1],
                related=[],
                details=f"`{name}` is computed anew from `{source}` at every call, as after pruning or a weight norm.",
                fix=f"Read `{source}.grad`.",
                patch=None,
            )
        if failure.raised_on(facts.trace, facts.routes, read):
            diagnosis = replace(diagnosis, severity="error")
        yield diagnosis
    if not any(
        failure.raised_on(facts.trace, facts.routes, read) for read, _ in facts.timeline.reads[-failure.RECENT :]
    ):
        yield from _read_unseen(facts)
    yield from _converted_parameters(facts)


def _read_unseen(facts: Facts) -> Diagnoses:
    """The code failed on a `.grad` outside the log, and that variable still holds a computed tensor."""
    name = facts.guess.none_gradient()
    for variable in facts.trace.variables:
        if variable.seq >= 0 and variable.name in (name, re.sub(r"\[(\d+)\]", r".\1", name)):
            read = raised_at(facts, "reads `.grad`, and gets None")
            diagnosis = _diagnose(facts, None, name, "its `.grad` stays None", [read])
            diagnosis = replace(diagnosis, severity="error", site=facts.guess.assignment(variable.name))
            if diagnosis.site is None:
                diagnosis = replace(diagnosis, site=read[0], label=read[1])
            yield diagnosis


def _recomputed_from(facts: Facts, tensor: Op) -> str:
    """The parameter behind a module's attribute that library code computes."""
    is_attribute = any(each.op == tensor.id and each.module is not None for each in facts.trace.variables)
    leaves = facts.flow.leaves(facts.flow.live[tensor.id]) if is_attribute and tensor.place.via else []
    own = [key for key in leaves if facts.trace.leaves[key].module == tensor.place.module]
    return facts.names.leaf(own[-1]) if own and own == leaves else ""


def _refused(facts: Facts, message: str) -> Diagnosis:
    if "optimize" in message:
        tensor, effect = facts.trace.ops.get(facts.trace.refused or 0), "an optimizer refuses it"
    else:
        tensor = next(iter(facts.flow.operands(facts.failed_op)), None)
        effect = "its `requires_grad` cannot be set" if "flags" in message else "it cannot take this hook"
    site = facts.failure.place.site if facts.failure else None
    name = facts.names.value(tensor) if tensor else facts.code.operand(site) or "tensor"
    if tensor and "optimize" not in message:
        name = facts.code.operand(site) or name
    diagnosis = _diagnose(facts, tensor, name, effect, [raised_at(facts, "needs a leaf")])
    return replace(diagnosis, severity="error")


def _converted_parameters(facts: Facts) -> Diagnoses:
    """`self.w = nn.Parameter(...).to(...)`: the module holds the copy, and the parameter has no name at all."""
    trace, timeline = facts.trace, facts.timeline
    if not trace.optimizer_steps or not timeline.completed:
        return
    first, backward = timeline.completed[0], timeline.completed[-1]
    for variable in trace.variables:
        in_every_step = variable.seq >= 0 and variable.seq in first.graph.seqs and variable.seq in backward.graph.seqs
        if variable.module is not None and in_every_step:
            leaves = backward_graph.leaves_below(backward.graph, [backward.graph.seqs.index(variable.seq)])
            if leaves and all(not trace.leaves[key].name and key not in timeline.held for key in leaves):
                tensor = trace.ops.get(variable.op or 0)
                value = Definitions(facts).attribute(variable.module, variable.name.rpartition(".")[2])
                effect, site = "the module does not count it as a parameter", facts.code.site(value) if value else None
                diagnosis = _diagnose(facts, tensor, variable.name, effect, [], site=site)
                diagnosis = replace(
                    diagnosis,
                    symptom=f"`{variable.name}` never changes.",
                    leaves=list(leaves),
                    reason=f"only a copy of it is kept, as `{variable.name}`",
                ).adding(" The optimizer was never given it, so it keeps its initial value.")
                yield diagnosis


def _diagnose(
    facts: Facts,
    tensor: Op | None,
    name: str,
    effect: str,
    related: list[Related],
    read: Op | None = None,
    site: Site | None = None,
) -> Diagnosis:
    site = site or _made_at(facts, tensor)
    made = (
        f"the result of `{facts.code.expression(site)}`" if tensor and tensor.name != "input" else "a computed tensor"
    )
    fix, patch = non_leaf_grad.remedy(facts, tensor, name, site, read)
    backward = facts.flow.pass_after(tensor.id) if tensor else None
    return Diagnosis(
        title=f"`{name}` is not a leaf, so {effect}",
        details=f"`{name}` holds {made}. The gradient flows through it to the leaf that it was made from.",
        fix=fix,
        patch=patch,
        site=site,
        label="makes a new tensor, which is not a leaf",
        related=related,
        symptom=f"`{name}.grad` is None.",
        concerns=facts.flow.leaves(facts.flow.live[tensor.id]) if tensor else (),
        spot=Spot(backward, ops=[tensor.id] if tensor and tensor.name != "input" else []),
    )


def _made_at(facts: Facts, tensor: Op | None) -> Site | None:
    if tensor is None:
        return None
    if tensor.name == "input":
        variable = next((each for each in facts.trace.variables if each.op == tensor.id), None)
        return facts.guess.assignment(variable.name) if variable else None
    if tensor.name in ("alias", "apply") and (sources := facts.flow.operands(tensor)):
        return sources[-1].place.site
    return tensor.place.site


RULE = Rule(
    code="non-leaf-grad",
    group="autograd_api",
    stage=Stage.SETUP,
    check=check,
    summary="A computed tensor is treated as a leaf.",
    why="A leaf is a tensor that you created; anything computed from one, even by `.to()`, a slice or `* 0.01`, is "
    "not. Backward fills in `.grad` on leaves only, and only leaves can be optimised.",
    rule_of_thumb="Make `requires_grad` the last thing that you do to a tensor that should learn.",
    messages=[errors.NON_LEAF, errors.NON_LEAF_READ, errors.NONE_USED],
    causes=["grad-read-at-wrong-time", "state-carried-over"],
    example="""
      - w = torch.randn(3, requires_grad=True) * 0.01
      + w = (torch.randn(3) * 0.01).requires_grad_()
        w.square().sum().backward()
        print(w.grad)
    """,
)
