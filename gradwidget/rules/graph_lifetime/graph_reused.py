from gradwidget.analysis.graph import backward_graph
from gradwidget.analysis.training.turns import REPEATED
from gradwidget.data.operations import is_a
from gradwidget.fixes.builders import reuse_by_two_losses, reuse_in_a_loop
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage, errors, raised_at


def check(facts: Facts) -> Diagnoses:
    found = facts.second_backward
    if found is None or found.carried is not False:
        yield from _kept_by_retain_graph(facts) if not facts.failed_pass else ()
        return
    backward, earlier = found.backward, found.earlier
    subject = f"`{found.name}`" if found.name else "Part of the forward pass"
    in_loop = earlier.place.stack == backward.place.stack if earlier else backward.repeats
    is_stale = facts.error is errors.OVERWRITTEN
    what = f"{subject} was computed once, and two backward passes go through it."
    not_a_fix = "`retain_graph=True`. The second gradient would be for the weights as they were before the update."
    fix, patch = "Add the losses and call backward once, or compute it again for the second.", None
    if in_loop:
        what = f"{subject} was computed once, before the first of these steps, and each of them goes back through it."
        fix, patch = reuse_in_a_loop.remedy(facts, found)
        not_a_fix = "`retain_graph=True`. Every step would go through the graph of the old weights."
    elif earlier:
        fix, patch = reuse_by_two_losses.remedy(facts, found, earlier)
        behind = backward_graph.leaves_below(backward.graph, found.nodes)
        not_a_fix *= any(earlier.id < each.id < backward.id and each.held & behind for each in facts.timeline.updates)
    elif not backward.previous_seq:
        what = f"{subject} was computed before this backward call, and an earlier call has gone through it already."
        fix = f"Run the forward pass again before each backward, and keep the two in one {facts.trace.subject}."
    what += (
        " `retain_graph=True` kept its graph, but the update changed the weights in it."
        if is_stale
        else " The first one freed its graph."
    )
    twice = "keeps the graph, then finds it changed" if is_stale else "frees its graph, then needs it again"
    yield Diagnosis(
        rests_on_a_gap=found.op is None or found.op.name in ("input", "apply"),
        title=f"{subject} is computed once and backpropagated twice",
        details=what,
        fix=fix,
        patch=patch,
        site=found.site,
        label="computed once, here",
        related=[
            (earlier.place.site if earlier and not in_loop else None, "the first backward through it"),
            raised_at(facts, twice if in_loop else "needs that graph again"),
            (found.user.place.site if found.user else None, "used again here"),
        ],
        severity="error",
        not_a_fix=not_a_fix,
        spot=Spot(backward, found.nodes, mark="overwritten" if is_stale else "freed"),
    )


def _kept_by_retain_graph(facts: Facts) -> Diagnoses:
    """Where backward needs none of the changed weights, it goes through the old graph without an error."""
    retaining = (
        [each for each in group if each.retains and each in facts.grads.uses] for group in facts.timeline.by_line
    )
    for first in (each for group in retaining for each in group[:REPEATED]):
        update = facts.timeline.update_after(first)
        second = facts.flow.pass_after(update.id) if update else None
        if second is None or second not in facts.grads.uses or not second.roots:
            continue
        graph, old = second.graph, set(first.graph.seqs)
        # A view of a weight shows its new values, so it may well be made only once.
        nodes = [node for node, seq in enumerate(graph.seqs) if seq in old and not is_a(graph.names[node], "view")]
        leaves = (
            backward_graph.leaves_below(graph, nodes)
            & facts.grads.uses[second].updated
            & (update.had_grad if update else set())
        )
        if leaves and (found := facts.second_backwards.of(second, nodes)).carried is False:
            subject = f"`{found.name}`" if found.name else "Part of the forward pass"
            fix, patch = reuse_in_a_loop.remedy(facts, found)
            yield Diagnosis(
                title=f"{subject} is computed once, and later steps train on that old value",
                details=f"{subject} was computed from {facts.names.group(leaves)} before an update. "
                "`retain_graph=True` lets backward run again, but the value never sees the new weights.",
                fix=fix,
                patch=patch,
                site=found.site,
                label="computed once, here",
                related=[(second.place.site, "goes through the same graph after the update")],
                symptom="The loss does not follow the weights from step to step.",
                concerns=leaves,
                spot=Spot(second, found.nodes[:1]),
            )
            return


RULE = Rule(
    code="graph-reused",
    group="graph_lifetime",
    stage=Stage.GRAPH,
    check=check,
    summary="Something that was computed once is backpropagated twice.",
    why="To save memory, backward frees the tensors that the forward pass saved as soon as it has used them. "
    "A second backward through the same part of the graph finds them gone.",
    rule_of_thumb="One forward pass, one backward pass.",
    messages=[errors.SECOND_BACKWARD, errors.OVERWRITTEN],
    example="""
        raw = torch.zeros(3, requires_grad=True)
      - scale = raw.exp()
        for x in torch.randn(2, 3):
      +     scale = raw.exp()
            (scale * x).sum().backward()
    """,
)
