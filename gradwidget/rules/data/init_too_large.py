import math

from gradwidget.analysis.learning.batches import pooled
from gradwidget.analysis.learning.histories import ModelHistory
from gradwidget.data.trace import Place
from gradwidget.data.wording import number
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._learning import AFTERMATH, once_for_each_line
from gradwidget.source import feeding

MANY_TIMES = 5  # chance
LARGE = 3  # the factor by which a layer multiplies the size of its input; PyTorch's defaults give 0.6


def check(facts: Facts) -> Diagnoses:
    return once_for_each_line(_too_large(facts, each) for each in facts.histories)


def _too_large(facts: Facts, history: ModelHistory) -> Diagnosis | None:
    guess, leaves = history.guess, facts.trace.leaves
    first = next((each for each in history.passes if each.weights), None)
    if (
        not guess
        or not first
        or not history.start > MANY_TIMES * guess
        or history.end < guess
        or history.steps < 2
        or history.has_moving_targets
    ):
        return None
    inputs = pooled([each for each in facts.batches.trained[:8] if each.line == first.line])
    lookups = (
        op for op in facts.timeline.ops if op.name == "embedding" or (op.name == "__getitem__" and op.inputs[1:])
    )
    tables = {each.leaf for op in lookups for each in facts.flow.operands(op)}
    gains = {
        key: norm / math.sqrt(leaves[key].shape[0])
        for key, norm in first.weights.items()
        if len(leaves[key].shape) > 1 and key not in tables and 0 not in leaves[key].shape
    }
    large = [key for key, gain in gains.items() if gain > LARGE]
    was_loaded = any(op.place.is_through("load_state_dict") for op in facts.timeline.ops if op.id < first.id)
    if (
        not large
        or was_loaded
        or first.iteration > history.span[0]
        or (inputs and math.hypot(inputs.mean, inputs.std) > 5)
    ):
        return None
    # A weight may be drawn before it is a leaf. Moving a model writes its weights too, and draws nothing.
    storages = {leaves[key].storage for key in large}
    made = (op.id for op in facts.timeline.ops if op.storage in storages and op.id < first.id and not op.writes)
    writes = sorted(op for op in facts.flow.upstream(made) if op.name.startswith("rand"))
    writes += [op for op, key in facts.timeline.leaf_writes if key in large and op.id < first.id]
    writes = [op for op in writes if op.name != "set_data" or op.place.direct]
    own: list[Place | None] = [op.place for op in writes if not op.place.is_through("__init__")] or [
        leaves[key].made for key in large[:1]
    ]
    group = facts.names.group(large)
    return Diagnosis(
        title=f"The weights of {group} start far too large",
        details=f"The first loss is {number(history.start)}, where guessing scores {number(guess)}, and it ends at "
        f"{number(history.end)}. Such a layer makes its input about {max(gains.values()):.0f} times as large.",
        fix="Keep PyTorch's own initialisation, or use `nn.init.kaiming_normal_`. If you draw the weights yourself, "
        "centre them on 0 and divide them by the square root of the layer's number of inputs.",
        site=(own[-1] and own[-1].site) or feeding.initialisation(facts),
        label="draws the weights",
        # A poor start that is still being made up for may only need more steps.
        severity="note" if facts.is_cut_short or history.steps < 20 or history.end < 2 * guess else "warning",
        symptom="The first loss is many times that of a guess, and training never makes up for it.",
        concerns=history.held,
    )


RULE = Rule(
    code="init-too-large",
    group="data",
    stage=Stage.DATA,
    check=check,
    summary="The weights start so large that the model is confidently wrong, and cannot recover.",
    why="A unit adds up all its inputs, so weights of size 1 make a sum that grows with the width of the layer, and "
    "again in each layer after it. PyTorch's own initialisation scales the weights down to prevent that.",
    rule_of_thumb="The first loss of a classifier should be close to the logarithm of the number of classes.",
    causes=[*AFTERMATH, "exploding-gradient"],
    example="""
        x, labels = torch.randn(64, 100), torch.arange(64) % 4
        net = nn.Sequential(nn.Linear(100, 100), nn.ReLU(), nn.Linear(100, 4))
      - for layer in net[::2]:
      -     nn.init.normal_(layer.weight)
        opt = torch.optim.Adam(net.parameters(), lr=0.001)
        for _ in range(30):
            opt.zero_grad()
            nn.functional.cross_entropy(net(x), labels).backward()
            opt.step()
    """,
)
