from gradwidget.analysis.learning.batches import Comparison, calling_line
from gradwidget.data.experiments import Modes
from gradwidget.data.wording import counted, number
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._learning import built_at, once_for_each_line
from gradwidget.source import feeding

FAR = 0.5  # standard deviations; a fair batch of 32 samples lies about 0.2 away
APART = 3  # times the loss of the same batch in train mode
SETTLED = 50  # batches, after which the running statistics have forgotten their start


def check(facts: Facts) -> Diagnoses:
    return once_for_each_line(
        [*(_unlike_the_batches(facts, each) for each in facts.batches.bad_in_eval_mode), _drift(facts)]
    )


def _unlike_the_batches(facts: Facts, last: Comparison) -> Diagnosis | None:
    before = facts.batches.before(last.scored)
    gaps = [each.norm_gap for each in before[len(before) // 2 :] if each.norm_gap]
    if len(gaps) < 3:
        return None
    gap, place = sorted(gaps, key=lambda each: each[0])[len(gaps) // 2]
    both = (each for each in facts.trace.experiments if isinstance(each, Modes))
    modes = next((each for each in both if each.norm.place.model == place.model), None)
    # A training batch that does as well in eval mode clears the statistics: the model has only memorised its data.
    if modes and modes.in_eval <= modes.in_training:
        return None
    is_shown = modes and modes.in_eval > max(APART * modes.in_training, last.held_out / 2) and len(before) >= SETTLED
    if not is_shown and (gap < FAR or 2 * last.scored.known > last.scored.rows):
        return None
    layer, rows = f"`{facts.names.module(place.module)}`" if place.module is not None else "batch norm", before[-1].rows
    return Diagnosis(
        title=f"The running statistics of {layer} do not fit the batches that it was trained on",
        details=f"In training, a batch of {counted(rows, 'sample')} is normalised by its own statistics, which "
        f"lie about {number(gap)} standard deviations from the running ones. Eval mode uses the running ones, and the "
        f"loss is {number(last.held_out)} against {number(last.training)} in training."
        + (f" {modes.text}" if modes else ""),
        fix="Use larger batches, or a layer that does the same in both modes, such as `nn.GroupNorm`."
        if rows < 16
        else "Shuffle the data, so that each batch is a fair sample, and keep the layer's `momentum` near 0.1. If one "
        "batch norm is called in two places, give each place its own.",
        site=built_at(facts, place.module) or feeding.loop_of(facts, before[-1]) or place.site,
        label="normalises in one way in training and in another in scoring",
        related=[(calling_line(last.scored.first.place), "scores in eval mode")],
        symptom="The model trains well, and does badly after `eval()`.",
        concerns=facts.timeline.reached,
    )


def _drift(facts: Facts) -> Diagnosis | None:
    """Freezing stops the weights, and not the statistics."""
    norms = (
        op for op in facts.timeline.ops if op.name == "batch_norm" and op.argument("training") and len(op.inputs) == 5
    )
    op = next((op for op in norms if not op.requires_grad and not op.switch and op.place.calls), None)
    if op is None or not facts.timeline.updates or facts.step.total < 2:
        return None
    name = facts.names.module(op.place.module or op.place.model)
    return Diagnosis(
        title=f"`{name}` is frozen, and its running statistics still change",
        details="It runs in train mode, where batch norm adds each batch to its running statistics. `requires_grad` "
        "has no say in that. So the frozen part does not stay the function that it was.",
        fix="If it should stay as it is, call `.eval()` on the frozen part after each `.train()`.",
        site=feeding.train_call(facts, op) or calling_line(op.place),
        label="leaves the frozen part in train mode",
        severity="note",
        symptom="A frozen part gives other results after the training than before it.",
    )


RULE = Rule(
    code="batchnorm-stats-mismatch",
    group="validation",
    stage=Stage.VALIDATION,
    check=check,
    summary="Batch norm's running statistics are not those that the model was trained with.",
    why="In train mode, batch norm uses the mean and the variance of the batch. In eval mode it uses running averages "
    "of them. The two agree only if every batch is much like the others.",
    rule_of_thumb="If a score is bad in eval mode, score the same batch in train mode and compare.",
    causes=["overfitting"],
    example="""
        def batch():
            signal = torch.randn(1, 1, 32)
            return signal + 5 * torch.randn(()), signal
      - net = nn.Sequential(nn.BatchNorm1d(1), nn.Conv1d(1, 1, 1))
      + net = nn.Sequential(nn.GroupNorm(1, 1), nn.Conv1d(1, 1, 1))
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
        for x, y in [batch() for _ in range(60)]:
            opt.zero_grad()
            nn.functional.mse_loss(net(x), y).backward()
            opt.step()
        net.eval()
        losses = [nn.functional.mse_loss(net(x), y).item() for x, y in [batch() for _ in range(16)]]
    """,
)
