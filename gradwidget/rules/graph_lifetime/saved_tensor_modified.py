from dataclasses import replace
from functools import partial

from gradwidget.analysis import errors, failure
from gradwidget.analysis.graph import backward_graph
from gradwidget.analysis.regions import overlap
from gradwidget.data.trace import BackwardPass, Op, OptimizerStep, Saved
from gradwidget.fixes.builders.saved_tensor_modified import spare_the_saved, stale_slots, step_out_of_the_way
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage, call_sites, raised_at
from gradwidget.rules._learning import layer_line

_DATA = "writing through `.data`. The error goes away, and backward silently computes with the wrong numbers."


def check(facts: Facts) -> Diagnoses:
    backward = facts.failed_pass
    if facts.error is errors.OVERWRITTEN and backward and not facts.second_backward:
        yield _raised(facts, backward)
    yield from _silenced(facts)


def _raised(facts: Facts, backward: BackwardPass) -> Diagnosis:
    node, storage = failure.overwritten_node(facts.trace) or (None, 0)
    saver = None if node is None else facts.node_op(backward, node)
    seq = 0 if node is None else backward.graph.seqs[node]
    needs = "an operation" if node is None else f"`{facts.node_name(backward, node)}`"
    diagnosis = Diagnosis(
        title=f"A tensor that {needs} saved for backward was changed in place",
        details=f"The backward of {needs} needs a tensor as it was in the forward pass, and that has been overwritten "
        "since. The line that did it was not traced.",
        fix="Look for `+=`, `x[i] = ...`, a method that ends in `_`, `inplace=True` or an `optimizer.step()` between "
        "the forward pass and this backward.",
        related=[
            (None if node is None else facts.node_place(backward, node).site, "saved it for backward"),
            raised_at(facts, "finds it changed"),
        ],
        severity="error",
        not_a_fix=_DATA,
        spot=Spot(backward, [] if node is None else [node], mark="overwritten"),
    )
    storages = {storage} if storage else _guess_storages(facts, backward, node, saver)
    writes = (op for op in facts.trace.ops.values() if op.writes and op.storage in storages and op.id < backward.id)
    write = next((op for op in writes if op.seqs[0] > seq and op is not saver and not op.through_data), None)
    owners = {op.leaf for op in facts.trace.ops.values() if op.storage in storages and op.leaf is not None}
    is_unknown = not storages or not backward.traced
    update = None if node is None else _update_between(facts, backward, node, owners, is_unknown)
    if update and (write is None or update.id < write.id):
        group = facts.names.group(owners & update.held) or "the weights"
        step = f"`{facts.code.expression(update.place.site) or 'optimizer.step()'}`"
        diagnosis = replace(
            diagnosis,
            title=f"{step} changed {group} while a backward pass still needed the old values",
            details=f"The forward pass saved {group}. Then the optimizer changed the values in place, "
            "before this backward.",
            fix="Move the step below backward.",
        )
        if any(each.seq > seq and each.id < update.id for each in facts.timeline.completed):
            diagnosis = replace(
                diagnosis, fix="Run this part of the forward pass after the step, so that it uses the new weights."
            )
        diagnosis = replace(
            diagnosis,
            patch=partial(step_out_of_the_way, backward, update),
            site=update.place.site,
            label="changes the weights in place",
        )
    elif write:
        name = facts.names.operand(write) or facts.names.value(write)
        diagnosis = replace(diagnosis, title=f"`{name}` is changed in place after {needs} saved it for backward")
        if write.place.is_through("load_state_dict"):
            diagnosis = replace(
                diagnosis, title=f"`load_state_dict` overwrites weights that {needs} saved for backward"
            )
        elif _is_a_layer(write) and write.place.module is not None:
            diagnosis = replace(
                diagnosis,
                title=f"`{facts.names.module(write.place.module)}` overwrites a tensor that {needs} saved for backward",
            )
        diagnosis = replace(
            diagnosis,
            details=f"The backward of {needs} needs the values from the forward pass, and this line overwrites them.",
            fix=_fix(facts, write, name),
        )
        slots = [(at, key or write.storage) for at, key in stale_slots(backward) if key or at == node]
        diagnosis = replace(
            diagnosis,
            patch=partial(spare_the_saved, backward, slots),
            site=layer_line(facts, write.place),
            label="overwrites it",
        ).adding("", (write.place.site, "it runs here"), *call_sites(write.place.stack))
    return diagnosis


def _guess_storages(facts: Facts, backward: BackwardPass, node: int | None, saver: Op | None) -> set[int]:
    """Older versions of torch do not show a stale tensor, only whether it is its saver's result or an operand."""
    if node is None:
        return set()
    met = (op for op in facts.timeline.ops if op.name == "input" and op.seqs[0] == backward.graph.seqs[node])
    if (saver := saver or next(met, None)) is None:
        return set()
    is_result = any(each.slot.startswith("result") for each in backward.saved[node] if each.state == "overwritten")
    return {op.storage for op in ([saver] if is_result else facts.flow.operands(saver))} - {0}


def _update_between(
    facts: Facts, backward: BackwardPass, node: int, owners: set[int], is_unknown: bool
) -> OptimizerStep | None:
    """Where the log does not know the tensor, it may be any leaf below the node."""
    if not owners and is_unknown:
        owners = set(backward_graph.leaves_below(backward.graph, [node]))
    later = (each for each in facts.trace.optimizer_steps if each.seq > backward.graph.seqs[node])
    return next((each for each in later if not each.held.isdisjoint(owners)), None)


def _is_a_layer(write: Op) -> bool:
    return write.place.is_through("forward") and not write.switch


def _fix(facts: Facts, write: Op, name: str) -> str:
    if write.place.is_through("load_state_dict"):
        return (
            "Leave the model's own weights alone until backward has run. To try other weights, as MAML does, compute "
            "them as new tensors and run `torch.func.functional_call(model, weights, inputs)`."
        )
    if _is_a_layer(write) and write.place.module is not None:
        return f"Build `{facts.names.module(write.place.module)}` without `inplace=True`."
    if write.switch or not write.requires_grad:
        return f"Make this change after backward, or let the forward pass use a `.clone()` of `{name}`."
    if write.name == "__setitem__":
        return f"Write into a `.clone()` of `{name}`, use `torch.where`, or `torch.stack` a list of the pieces."
    return f"Make a new tensor instead: {facts.code.out_of_place(write.place.site)}."


def _silenced(facts: Facts) -> Diagnoses:
    writes = [op for op in facts.timeline.ops if op.writes and op.through_data and op.name != "set_data"]
    for backward in facts.timeline.samples if writes else ():
        savers: dict[int, list[tuple[int, Saved]]] = {}
        for node, slots in sorted(backward.saved.items(), reverse=True):
            for each in slots:
                savers.setdefault(each.storage, []).append((node, each))
        for write in (op for op in writes if op.id < backward.id and op.storage):
            earlier = (pair for pair in savers.get(write.storage, ()) if backward.graph.seqs[pair[0]] < write.seqs[0])
            for node in (node for node, saved in earlier if overlap(saved.region, write.written)):
                needs = f"`{facts.node_name(backward, node)}`"
                yield Diagnosis(
                    title=f"A write through `.data` changes a tensor that {needs} saved for backward",
                    details=f"The backward of {needs} needs the values from the forward pass. `.data` hides the change "
                    "from autograd's check, so there is no error, and the gradient is computed from the new values.",
                    fix="Leave out `.data` and make a new tensor, or make the change after backward.",
                    patch=partial(spare_the_saved, backward, [(node, write.storage)]),
                    site=write.place.site,
                    label="overwrites it, unnoticed",
                    related=[
                        (facts.node_place(backward, node).site, "saved it for backward"),
                        (backward.place.site, "uses the changed values"),
                    ],
                    symptom="There is no error, but the gradients are wrong.",
                    spot=Spot(backward, [node], mark="overwritten"),
                )
                return


RULE = Rule(
    code="saved-tensor-modified",
    group="graph_lifetime",
    stage=Stage.GRAPH,
    check=check,
    summary="An in-place operation or an optimizer step changed a tensor that backward needs.",
    why="Many operations save their inputs or their result for backward, as a reference and not a copy. Each tensor "
    "counts its in-place changes, and backward refuses a saved tensor whose count has moved on.",
    rule_of_thumb="Between a forward pass and its backward, make new tensors and leave the old ones alone.",
    messages=[errors.OVERWRITTEN],
    causes=["step-order"],
    example="""
        w = torch.ones(3, requires_grad=True)
        gate = w.sigmoid()
      - gate *= 2
      + gate = gate * 2
        gate.sum().backward()
    """,
)
