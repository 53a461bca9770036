import statistics

from gradwidget.analysis.learning.batches import Comparison
from gradwidget.data.wording import number
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._learning import once_for_each_line

RISEN = 1.25  # times its lowest value
APART = 3  # times the training loss


def check(facts: Facts) -> Diagnoses:
    return once_for_each_line(_overfits(facts, each) for each in facts.batches.validations)


def _overfits(facts: Facts, rounds: list[Comparison]) -> Diagnosis | None:
    last, best = rounds[-1], min(rounds, key=lambda each: each.held_out)
    # Several rounds in a row, since the loss of a small set jitters. Among many rounds, one may be low by luck.
    width, at = 1 + len(rounds) // 10, rounds.index(best)
    low = statistics.fmean(each.held_out for each in rounds[max(at - width // 2, 0) :][:width])
    has_risen = (
        len(rounds) > 2
        and min(each.held_out for each in rounds[-max(width, 2) :]) > RISEN * low
        and last.training < best.training
    )
    is_no_use = last.score.guess is not None and last.held_out > last.score.guess
    is_apart = last.held_out > APART * last.training and last.held_out > 0.1 * (last.score.guess or 0)
    if not (is_apart and is_no_use) and not (
        has_risen and last.held_out > 1.5 * last.training and last.held_out > 0.1 * (last.score.guess or 0)
    ):
        return None
    step = facts.step(best.scored.first.iteration)
    return Diagnosis(
        title=f"The loss is {number(last.training)} in training, and {number(last.held_out)} on held-out data",
        details=(
            f"The held-out loss was lowest in step {step:,}, at {number(best.held_out)}, and has risen since. "
            if has_risen
            else ""
        )
        + (f"Guessing scores {number(last.score.guess or 0)}. " if is_no_use else "")
        + "The model has learned things about its training samples that do not hold for others.",
        fix=(
            "Keep the weights from the step with the lowest held-out loss. "
            if has_risen
            else "Check that both sets are prepared and labelled in the same way. "
        )
        + "More data, weight decay, dropout or a smaller model narrow the gap.",
        site=last.score.place.site,
        label="the held-out loss",
        severity="note",
        step=step if has_risen else None,
        symptom="The training loss falls, and the held-out loss does not follow it.",
        concerns=facts.timeline.reached,
    )


RULE = Rule(
    code="overfitting",
    group="validation",
    stage=Stage.SIDE_EFFECTS,
    check=check,
    summary="The model does far better on its training samples than on held-out ones.",
    why="A model with enough weights can lower its loss by remembering each sample. Only data that it was never "
    "trained on shows whether it has learned a rule.",
    rule_of_thumb="Judge a model by its held-out loss, and stop when that stops falling.",
    example="""
        x = torch.randn(1100, 40)
        labels, net = (x[:, 0] + torch.randn(1100) > 0).long(), nn.Linear(40, 2)
      - rows = slice(40)
      + rows = slice(1000)
        opt = torch.optim.Adam(net.parameters(), lr=0.1)
        for _ in range(60):
            opt.zero_grad()
            nn.functional.cross_entropy(net(x[rows]), labels[rows]).backward()
            opt.step()
        with torch.no_grad():
            loss = nn.functional.cross_entropy(net(x[1000:]), labels[1000:])
    """,
)
