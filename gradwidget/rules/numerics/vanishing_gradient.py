from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import BackwardPass
from gradwidget.data.wording import counted, number
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage
from gradwidget.rules.numerics import _depth

DECADES = -4  # at an ordinary learning rate, such a layer would need millions of steps to move
MOVING = 1e-6  # of a weight in one step: ten times the resolution of float32, below which an update is mostly lost


def check(facts: Facts) -> Diagnoses:
    for group in _depth.probed(facts):
        last = {path.leaf: path for path in _faded(group[-1])}
        first = {path.leaf: path for path in _faded(group[0])} if last else {}
        backward, timeline = group[-1], facts.timeline
        others = [each for each in timeline.completed if each.place.stack != backward.place.stack]
        leaves = [key for key in last if key in first and not any(each.norms.get(key) for each in others[-4:])]
        leaves = [key for key in leaves if (key in timeline.trained if timeline.updates else facts.is_a_weight(key))]
        if not leaves or _depth.is_learning(facts, backward):
            continue
        # The first step shows it best: later on the last layers may have settled, with small gradients of their own.
        # A bias that starts at zero always moves much for its size, so a matrix is the better witness.
        matrices = [key for key in leaves if len(facts.trace.leaves[key].shape) > 1]
        if not matrices and any(len(facts.trace.leaves[key].shape) > 1 for key in backward.norms):
            continue  # a bias whose own matrix is sound cancels by design, as a key's does under a softmax
        backward, path = group[0], min((first[key] for key in matrices or leaves), key=lambda each: each.decades)
        name, operation = facts.names.leaf(path.leaf), plain_name(backward.graph.names[path.node])
        how = f"It shrinks a little at each of {counted(path.stages, 'operation')}, most at `{operation}`."
        fix = (
            "Use ReLU or GELU with Kaiming initialisation, add skip connections or normalisation, or use fewer layers."
        )
        leaf = facts.trace.leaves[path.leaf]
        if any(facts.trace.modules[key].from_library for key in facts.names.lineage(leaf.module)):
            if (leaf.update_ratio or 0) > MOVING or any(each.is_warming_up for each in facts.histories):
                continue  # queries and keys get little while attention is even, and Adam makes up for that
            fix = (
                "This model's design is sound, so look at what has spoiled it: the learning rate, or how it was loaded."
            )
        elif not path.is_gradual:
            how = f"Nearly all of it is lost at one `{operation}`, whose input lies far out on its flat part."
            fix = "Scale the inputs and the initial weights down, so that this function works on its steep part."
        ratio = facts.trace.leaves[path.leaf].update_ratio or 0.0
        if ratio > MOVING:
            how += f" The optimizer rescales it, and still moves that weight by {number(ratio)} of its size in a step."
        yield Diagnosis(
            title=f"The gradient fades to {10**path.decades:.0e} of its size before it reaches `{name}`",
            details=f"{how} In step {facts.step(backward)} `{name}` gets the norm "
            f"{number(backward.norms.get(path.leaf, 0))}, and the largest gradient in the model is "
            f"{number(max(backward.norms.values()))}.",
            fix=fix,
            site=facts.node_place(backward, path.node).site,
            label="the largest single drop",
            severity="note" if ratio > MOVING else "warning",
            symptom="The first layers hardly change, and the loss stalls.",
            leaves=leaves,
            spot=Spot(backward, [path.node]),
        )
        return


def _faded(backward: BackwardPass) -> list[_depth.Path]:
    largest = max(backward.norms.values())
    return [
        path
        for path in _depth.paths(backward)
        if path.decades < DECADES
        if path.is_gradual or is_a(backward.graph.names[path.node], "saturates")
        if backward.norms.get(path.leaf, 0) < 10**DECADES * max(largest, abs(backward.loss or 0))
    ]


RULE = Rule(
    code="vanishing-gradient",
    group="numerics",
    stage=Stage.COVERAGE,
    check=check,
    summary="The gradient fades to almost nothing on its way back through the layers.",
    why="Backward multiplies one factor for each layer. A sigmoid's slope is at most 0.25 and small weights shrink "
    "the signal further, so after a dozen layers next to nothing is left.",
    rule_of_thumb="Deep stacks need ReLU-like activations, a matching initialisation, or skip connections.",
    blames_a_layer=True,
    example="""
      - net = nn.Sequential(*(nn.Sequential(nn.Linear(8, 8), nn.Sigmoid()) for _ in range(12)))
      + net = nn.Sequential(*(nn.Sequential(nn.Linear(8, 8), nn.LayerNorm(8), nn.GELU()) for _ in range(12)))
        net(torch.randn(16, 8)).square().mean().backward()
    """,
)
