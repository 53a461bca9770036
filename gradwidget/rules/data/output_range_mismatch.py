import math
import statistics
from functools import partial

from gradwidget.analysis.learning.objectives import Criterion
from gradwidget.analysis.learning.origins import called
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import BackwardPass
from gradwidget.data.wording import number
from gradwidget.fixes.builders.activation_before_loss import remove
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage
from gradwidget.rules._learning import AFTERMATH, once_for_each_line

OUT_OF_REACH = 0.15  # of the targets
_RANGES = {
    "relu": (0, math.inf),
    "softplus": (0, math.inf),
    "sigmoid": (0, 1),
    "softmax": (0, 1),
    "tanh": (-1, 1),
    "relu6": (0, 6),
    "log_softmax": (-math.inf, 0),
}


def check(facts: Facts) -> Diagnoses:
    return once_for_each_line(_out_of_reach(facts, *each) for each in facts.objectives.criteria)


def _out_of_reach(facts: Facts, backward: BackwardPass, criterion: Criterion) -> Diagnosis | None:
    last, found = facts.kinds.unwrapped(criterion.prediction), facts.trace.statistics.get(criterion.target.id)
    name = plain_name(last.name)
    is_a_distance = criterion.measure in ("squared", "absolute") or is_a(criterion.op.name, "symmetric")
    if name not in _RANGES or not is_a_distance or not found or len(found.entries) < 8:
        return None
    low, high = _RANGES[name]
    slack = 0.1 * statistics.pstdev(found.entries) if math.isfinite(found.root_mean_square) else math.inf
    outside = [max(low - each, each - high) for each in found.entries if not low - slack <= each <= high + slack]
    # Noise around an edge of the range is beyond any model, and costs little beside the spread of the targets.
    cost = sum(each * each for each in outside) / len(found.entries)
    if len(outside) < OUT_OF_REACH * len(found.entries) or cost < 0.1 * statistics.pvariance(found.entries):
        return None
    reach = (
        f"at least {low}" if high == math.inf else f"at most {high}" if low == -math.inf else f"from {low} to {high}"
    )
    is_only_use = all(each.id == criterion.op.id or plain_name(each.name) == "sub" for each in facts.flow.takers(last))
    share, span = len(outside) / len(found.entries), f"from {number(found.minimum)} to {number(found.maximum)}"
    return Diagnosis(
        title=f"The model ends in {called(facts, last)}, which cannot reach {share:.0%} of the targets",
        details=f"Its outputs are {reach}, and the targets run {span}.",
        fix=f"Leave out the `{name}` after the last layer, or scale the targets into its range.",
        site=last.place.site,
        label=f"gives values that are {reach}",
        related=[(criterion.op.place.site, "compares them with the targets")],
        symptom="The loss levels off early, and a part of the targets is never predicted.",
        concerns=backward.reached,
        spot=Spot(backward, ops=[last.id]),
        patch=partial(remove, last)
        if is_only_use and found.root_mean_square < 3 and facts.objectives.is_fixed(criterion.target)
        else None,
    )


RULE = Rule(
    code="output-range-mismatch",
    group="data",
    stage=Stage.DATA,
    check=check,
    summary="The model's last activation cannot give the values that the targets have.",
    why="ReLU gives no negative number, sigmoid gives only numbers from 0 to 1, and tanh from -1 to 1. A target "
    "outside that range pushes the activation into its flat part, where the gradient dies.",
    rule_of_thumb="A model that predicts numbers ends in a `Linear` layer, unless its targets have a fixed range.",
    causes=[*AFTERMATH, "constant-output", "missing-nonlinearity"],
    blames_a_layer=True,
    example="""
        x = torch.randn(64, 2)
      - net = nn.Sequential(nn.Linear(2, 1), nn.ReLU())
      + net = nn.Sequential(nn.Linear(2, 1))
        nn.functional.mse_loss(net(x), x[:, :1]).backward()
    """,
)
