from functools import partial

from gradwidget.analysis import errors, failure
from gradwidget.analysis.training.grad_history import GradRead
from gradwidget.analysis.training.turns import REPEATED
from gradwidget.data.trace import Place, Site
from gradwidget.fixes.builders.grad_read_at_wrong_time import (
    clear_before_each,
    move_clipping,
    set_to_none,
)
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.source.readings import only_tests_for_none, zeroes


def check(facts: Facts) -> Diagnoses:
    yield from _found_empty(facts)
    yield from _clipped_in_vain(facts)
    yield from _read_piled_up(facts)
    yield from _cleared_before_it_exists(facts)


def _clipped_in_vain(facts: Facts) -> Diagnoses:
    by_line: dict[Place, list[GradRead]] = {}
    for read in facts.grads.reads:
        if read.op.place.clips:
            by_line.setdefault(read.op.place._replace(via=""), []).append(read)
    for place, reads in by_line.items():
        leaves = {read.leaf for read in reads} & facts.grads.ever_updated
        rounds = {facts.flow.iteration_of(read.op.id) for read in reads}
        if not leaves or len(rounds) < REPEATED or not all(read.is_empty or read.used_by for read in reads):
            continue
        update = next((read.used_by for read in reads if read.used_by), None)
        node = facts.code.node_at(place.site) if place.site else None
        if update and node and not facts.code.is_discarded(facts.code.site(node), at_once=True):
            continue  # it returns the norm, which is right after the step too
        backward = facts.flow.pass_after(reads[0].op.id)
        yield Diagnosis(
            title=f"The gradients are clipped {'after the step' if update else 'before backward'}, to no effect",
            details="The optimizer has already used them as they were."
            if update
            else "There are no gradients yet at this line, so the optimizer gets those of backward as they are.",
            fix="Move this line between `backward()` and `step()`.",
            patch=partial(move_clipping, place, update, backward),
            site=place.site,
            label="clips too late" if update else "finds nothing to clip",
            related=[
                (update.place.site, "uses them unclipped")
                if update
                else (backward.place.site if backward else None, "computes them")
            ],
            symptom="The loss has spikes, although the gradients are clipped.",
            concerns=leaves,
        )


def _read_piled_up(facts: Facts) -> Diagnoses:
    """Each of several losses is backpropagated to read its gradient, and what is read goes on into training."""
    for read in facts.grads.reads:
        if len(read.passes) < 2 or not read.op.place.direct:
            continue
        earlier, latest = read.passes[-2:]
        if read.leaf not in earlier.read or read.leaf not in latest.wiped:
            continue
        roots = {key for each in facts.trace.passes if each.id > read.op.id for key in each.roots}
        if any(op.id in roots for op in facts.flow.downstream([read.op.id], lambda op: op.leaf is None)):
            yield Diagnosis(
                title=f"`{facts.code.expression(read.op.place.site)}` is read while it holds the sum of several "
                "backward passes",
                details="Nothing clears `.grad` between these backward calls, so each reading after the first also has "
                "the gradients of the losses before it. The loss that is trained on is computed from those readings.",
                fix="Clear the gradients before each of these backward calls, or use `torch.autograd.grad`, which "
                "returns each gradient by itself.",
                patch=partial(clear_before_each, latest.backward, read.leaf),
                site=latest.backward.place.site,
                label="adds to the gradient of the loss before",
                related=[(read.op.place.site, "reads the sum")],
                symptom="The gradients that the code reads are too large.",
                concerns=[read.leaf],
            )
        return


def _cleared_before_it_exists(facts: Facts) -> Diagnoses:
    site = facts.failure.place.site if facts.failure else None
    if not zeroes(facts, site):
        return
    for read in facts.grads.reads[-1:]:
        if failure.raised_on(facts.trace, facts.routes, read.op):
            name = facts.names.leaf(read.leaf)
            yield Diagnosis(
                title=f"`{name}.grad` is cleared while it is still None",
                details=f"`{name}` has no gradient at this moment, so there is nothing to fill with zeros.",
                fix=f"Write `{facts.code.expression(read.op.place.site)} = None`, which works at any time, "
                "here and wherever else a gradient is zeroed in this way.",
                patch=partial(set_to_none, site),
                site=site,
                label="needs a tensor, and finds None",
                severity="error",
            )


def _found_empty(facts: Facts) -> Diagnoses:
    own = [
        each for each in facts.grads.reads if each.op.place.direct and facts.trace.ops[each.op.inputs[0]].requires_grad
    ]
    served = {each.leaf for each in own if not each.is_empty and each.op.value_kind != "nothing"}
    empty: dict[Site | None, list[GradRead]] = {}
    for each in own:
        if each.is_empty:
            empty.setdefault(each.op.place.site, []).append(each)
    for site, reads in empty.items():
        read, leaf, _, clear, *_ = reads[-1]
        raised = failure.raised_on(facts.trace, facts.routes, read)
        gets_one = any(norm for _, norm in facts.timeline.norms.get(leaf, ()))
        if raised and zeroes(facts, site):
            continue
        if facts.timeline.completed and not gets_one:
            continue  # it never gets a gradient at all, and another rule says why
        if not raised and (leaf in served or only_tests_for_none(facts, site)):
            continue
        is_repeated = clear or (gets_one and facts.trace.iterations > 1 and len(reads) > 1)
        name = facts.code.expression(site) or f"{facts.names.leaf(leaf)}.grad"
        later = facts.flow.pass_after(read.id)
        finds = "None" if read.value_kind == "nothing" else "zeros"
        yield Diagnosis(
            title=f"`{name}` is read after `zero_grad`" if clear else f"`{name}` is read before any backward",
            details=f"{'The gradient has just been cleared' if clear else 'No backward pass has filled it in yet'}, "
            f"so this line finds {finds}.",
            fix="Read it after `backward()` and before the next `zero_grad()`. Use `.clone()` to keep it longer.",
            site=site,
            label=f"finds {finds}",
            related=[
                (clear.place.site if clear else None, "clears it"),
                (later.place.site if later and not clear else None, "fills it in only here"),
            ],
            severity="error" if raised else "warning" if is_repeated else "note",
            symptom=f"`{name}` is {finds}.",
            concerns=[each.leaf for each in reads],
        )


RULE = Rule(
    code="grad-read-at-wrong-time",
    group="training",
    stage=Stage.SIDE_EFFECTS,
    check=check,
    summary="`.grad` is read or clipped at a moment when it does not hold what the code expects.",
    why="`.grad` starts as None, backward fills it in, and `zero_grad()` sets it back to None. "
    "It holds a gradient only between the two.",
    rule_of_thumb="Look at gradients right after `backward()`.",
    messages=[errors.NONE_USED],
    example="""
        net = nn.Linear(3, 1)
        net(torch.randn(4, 3)).square().mean().backward()
      + print(net.weight.grad)
        net.zero_grad()
      - print(net.weight.grad)
    """,
)
