import itertools
from dataclasses import replace

from gradwidget.analysis.graph.second_backward import SecondBackward
from gradwidget.fixes.builders import carried_graph
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage, errors, raised_at

FEWEST_GROWING = 4  # passes in a row


def check(facts: Facts) -> Diagnoses:
    found = facts.second_backward
    if found and found.carried:
        diagnosis = _diagnose(facts, found)
        diagnosis = replace(diagnosis, severity="error")
        if facts.error is errors.OVERWRITTEN:
            diagnosis = diagnosis.adding(
                " `retain_graph=True` kept that graph, but the update has since changed the weights that it saved: "
                "the in-place error is the same bug under another name.",
                fix=" Then drop `retain_graph=True`.",
            )
        else:
            diagnosis = diagnosis.adding(" The earlier backward had already freed it.")
        diagnosis = diagnosis.adding("", raised_at(facts, "goes back through the old graph again"))
        if found.earlier and found.earlier.place.site != found.backward.place.site:
            diagnosis = diagnosis.adding("", (found.earlier.place.site, "freed that graph"))
        yield diagnosis
    elif not facts.failed_pass:
        yield from _growing(facts)


def _growing(facts: Facts) -> Diagnoses:
    """With `retain_graph=True`, or with nothing saved to free, carried state raises no error."""
    for group in facts.timeline.by_line:
        run = [each for each in group if each.accumulates and each.traced and not each.creates_graph][:FEWEST_GROWING]
        grows = all(len(a.graph.names) < len(b.graph.names) for a, b in itertools.pairwise(run))
        if len(run) < FEWEST_GROWING or not grows:
            continue
        first, last = run[0], run[-1]
        shared = set(first.graph.seqs) & set(last.graph.seqs) - {-1}
        if shared and (any(first.id < each.id < last.id for each in facts.timeline.updates) or not first.retains):
            before = set(run[-2].graph.seqs) - {-1}
            found = facts.second_backwards.of(last, [node for node, seq in enumerate(last.graph.seqs) if seq in before])
            if found.carried:
                diagnosis = _diagnose(facts, found)
                sizes = (
                    f"{len(first.graph.names):,} nodes in step {facts.step(first)} to {len(group[-1].graph.names):,}"
                )
                diagnosis = replace(
                    diagnosis,
                    title=f"`{found.name}` carries every step's graph into the next",
                    symptom="Each step is slower than the one before, and memory keeps growing.",
                    spot=Spot(last, found.nodes[:1]),
                ).adding(
                    f" The graph grew from {sizes} in step {facts.step(group[-1])}; time and memory grow with it.",
                    (last.place.site, "goes back through all earlier steps"),
                    fix=" Then drop `retain_graph=True`." * first.retains,
                )
                yield diagnosis


def _diagnose(facts: Facts, found: SecondBackward) -> Diagnosis:
    name, step = found.name, facts.step(found.backward)
    before = facts.step(found.backward.iteration - 1)
    subject = f"`{name}`" if name else "A kept tensor"
    steps = f"step {before}'s graph into step {step}" if 0 < before < step else "one forward pass's graph into the next"
    user, (fix, patch) = found.user, carried_graph.remedy(facts, found)
    suggested = ", which PyTorch suggests" * (facts.error is errors.SECOND_BACKWARD)
    return Diagnosis(
        title=f"{subject} carries {steps}",
        details=f"{subject} keeps what one step computed, still attached to its graph, and the next step uses it.",
        fix=fix,
        patch=patch,
        site=found.site,
        label="kept for the next step, graph and all",
        related=[(user.place.site if user else None, "the next step takes it up here")],
        not_a_fix=f"`retain_graph=True`{suggested}. The graph would grow with every step, "
        "or fail with an in-place error once the weights change."
        if facts.failed_pass
        else "",
        concerns=found.backward.reached,
        spot=Spot(found.backward, found.nodes, mark="overwritten" if facts.error is errors.OVERWRITTEN else "freed"),
    )


RULE = Rule(
    code="state-carried-over",
    group="graph_lifetime",
    stage=Stage.GRAPH,
    check=check,
    summary="A tensor kept from one step leads the next backward into the old step's graph.",
    why="A computed tensor holds on to the graph that made it. Use it in the next step and the two graphs are joined, "
    "so backward walks on into the old one, whose saved tensors the last backward freed.",
    rule_of_thumb="Each training step should build a graph of its own, and take only numbers from the step before.",
    messages=[errors.SECOND_BACKWARD, errors.OVERWRITTEN],
    causes=["graph-kept-alive", "exploding-gradient", "missing-zero-grad"],
    example="""
        cell, state = nn.RNNCell(2, 4), torch.zeros(1, 4)
        for x in torch.randn(3, 1, 2):
      -     state = cell(x, state)
      +     state = cell(x, state.detach())
            state.square().mean().backward()
    """,
)
