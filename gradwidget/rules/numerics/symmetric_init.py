from functools import partial

from gradwidget.analysis.graph import backward_graph
from gradwidget.fixes.layers import randomise
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage


def check(facts: Facts) -> Diagnoses:
    probed = [each for each in facts.timeline.completed if each.weights]
    for backward in probed[-1:]:
        order, leaves = backward_graph.first_uses(backward.graph), facts.trace.leaves
        matrices = [key for key in order if len(leaves[key].shape) > 1 and facts.is_a_weight(key)]
        last_layer = max(matrices, key=order.__getitem__, default=None)  # its units may well share one job
        equal_rows = [
            key for key in matrices if key in backward.equal_rows and backward.norms.get(key) and key != last_layer
        ]
        equal_rows = [
            key for key in equal_rows if all(key in each.equal_rows for each in probed if key in each.weights)
        ]
        if equal_rows:
            group = facts.names.group(equal_rows)
            setting = [op for op, key in facts.timeline.leaf_writes if key == equal_rows[0] and op.id < probed[0].id]
            made = leaves[equal_rows[0]].made
            yield Diagnosis(
                title=f"The units of {group} are copies of each other",
                details=f"The rows of `{facts.names.leaf(equal_rows[0])}` are equal, and so are their gradients. Every "
                f"update keeps them equal, so its {leaves[equal_rows[0]].shape[0]} units do the work of one.",
                fix="Start the weights from random values: keep PyTorch's default, or use `nn.init.kaiming_uniform_`.",
                patch=partial(randomise, equal_rows),
                site=setting[-1].place.site if setting else made.site if made else None,
                label="gives every weight the same value",
                symptom="The loss levels off early, as if the network were tiny.",
                leaves=equal_rows,
                spot=Spot(backward, leaves=equal_rows),
            )


RULE = Rule(
    code="symmetric-init",
    group="numerics",
    stage=Stage.COVERAGE,
    check=check,
    summary="All the weights of a hidden layer start equal, and so stay equal.",
    why="Units with the same weights in and out compute the same value and get the same gradient. "
    "Nothing in gradient descent tells them apart; only a random start does.",
    rule_of_thumb="Biases may start constant; weights start random.",
    example="""
        net = nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, 1))
        for weight in net.parameters():
      -     nn.init.constant_(weight, 0.1)
      +     nn.init.normal_(weight, std=0.1)
        net(torch.randn(16, 3)).square().mean().backward()
    """,
)
