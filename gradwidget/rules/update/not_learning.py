from dataclasses import replace

from gradwidget.analysis.learning.histories import ModelHistory
from gradwidget.data.experiments import Fit, Swap, Sweep
from gradwidget.data.wording import counted, number
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._learning import SYMPTOM, course, layer_line, layer_name, model_name, numeric_hint
from gradwidget.rules.update._rates import has_idle_group, outcome

_OVERFIT = (
    "`gradwidget.overfit` tests whether the model can learn a few samples. If it can, see whether the inputs say "
    "anything about the targets."
)


def check(facts: Facts) -> Diagnoses:
    if failed := [each for each in facts.histories if each.has_failed]:
        history = failed[0]
        who = model_name(facts, history) if len(facts.histories) > 1 else "the model"
        what, fix = _account(history)
        others = f" {counted(len(failed) - 1, 'other model')} did not learn either." if failed[1:] else ""
        site = history.signed_error.place.site if history.signed_error else None
        diagnosis = Diagnosis(
            title=f"{who[0].upper()}{who[1:]} did not learn: {what}",
            details=course(history) + others,
            fix=fix,
            site=site,
            label="errors of opposite signs cancel",
            related=[(each.place.site, "backpropagates this loss") for each in history.passes[:1]],
            severity="note",
            symptom=SYMPTOM,
            concerns=history.held,
        )
        yield _answered(facts, history, diagnosis).adding(fix=numeric_hint(facts))
    elif training := next((each for each in facts.trainings if has_idle_group(facts, each)), None):
        yield Diagnosis(
            title=f"A part of the model did not learn: {facts.names.group(training.idle_group)} has the rate 0",
            details=course(training),
            fix="Give that part a positive rate, or freeze it with `.requires_grad_(False)`.",
            severity="note",
            symptom=SYMPTOM,
            concerns=training.held,
        )


def _answered(facts: Facts, history: ModelHistory, diagnosis: Diagnosis) -> Diagnosis:
    """With what the experiments showed, in place of the advice to make them by hand."""
    sweep, swap, fit = outcome(facts, Sweep, history), outcome(facts, Swap, history), outcome(facts, Fit, history)
    diagnosis = replace(diagnosis, rate_curve=sweep.curve if sweep else None)
    if history.judgement not in ("at chance", "flat", "rose", "no gradient"):
        return diagnosis
    if swap and (end := swap.end):
        what = (
            layer_name(facts, end)
            if end.place.module is not None
            else f"`{facts.code.expression(end.place.site) or end.name}`"
        )
        fix = (
            f"The output stops depending on the input at {what}: with the inputs swapped between samples, nothing "
            "after it changes. Print what goes into it and what comes out, for a few samples."
        )
        return replace(
            diagnosis, fix=fix, site=layer_line(facts, end.place), label="the dependence on the input ends here"
        )
    if sweep and sweep.is_held_out and (better := sweep.curve.advised) and better != sweep.curve.own:
        fix = f"A copy of the model learns at the rate {better:g}, so try that, or train for longer."
    elif fit and fit.has_memorised:
        fix = (
            "The model can memorise one batch, so look at the data and the labels. See whether the inputs say anything "
            "about the targets, and whether each input still has its own label."
        )
    elif fit and sweep and sweep.curve.advised is None:
        fix = (
            "No learning rate helps, and the model cannot memorise one batch either. Either the model or the loss is "
            "at fault, or the labels are noise and too many to learn by heart. `gradwidget.overfit` tries just ten."
        )
    else:
        return diagnosis
    return replace(diagnosis, fix=fix)


def _account(history: ModelHistory) -> tuple[str, str]:
    """What was seen, and what to try."""
    steps, start = counted(history.steps, "step"), number(history.start)
    end = "about " * history.jitters + number(history.end)
    rates = [rate for point in history.points for rate in point.rates]
    lower = "Try a lower learning rate."
    if rates and all(rate == 0 for rate in rates):
        return f"its learning rate was 0 in all {steps}", "Give it a positive learning rate."
    match history.judgement:
        case "at chance":
            answer = "a constant answer" if history.chance else "the same probability for every class"
            what = f"the loss is no better than chance after {steps}. It went from {start} to {end}, and {answer}"
            return f"{what} would score {number(history.guess)}", _OVERFIT
        case "rose":
            return f"the loss rose from {start} to {end} in {steps}", f"{lower} {_OVERFIT}"
        case "relapsed":
            what = f"the loss fell from {start} to {number(history.best)}, and then went back up to {end}"
            return what, "See what changes late in the run: the learning rate, the data, or a write to the weights."
        case "no gradient":
            return f"every gradient is exactly zero at a loss of {end}", f"{lower} Dead units and saturation do this."
        case "zero weights":
            return "all its weights are zero at the end", "Find the line that overwrites the weights."
        case "not finite":
            return "its loss or its weights end as NaN or infinity", f"{lower} Check the data with `torch.isfinite`."
        case "unbounded":
            what = f"the loss is the mean of a signed difference, which has fallen to {end} and has no minimum"
            return what, "Square the difference, or take its absolute value, before the mean."
    what = f"the loss did not clearly fall in {steps}. It went from {start} to {end}"
    return what, f"{_OVERFIT} A model that was trained before may have nothing left to learn."


RULE = Rule(
    code="not-learning",
    group="update",
    stage=Stage.PROGRESS,
    check=check,
    summary="No cause is known, and the loss stayed at chance, never moved, or ended worse than it began.",
    why="Chance is the loss of the best answer that ignores the input, such as the share of each class. A model whose "
    "loss does not get below that has found nothing in its inputs. This is always a note, since the labels may be "
    "noise, but the run is not called healthy.",
    rule_of_thumb="Compare the loss with chance, and not only with where it began.",
    example="""
        x = torch.randn(512, 2)
      - y = torch.randint(2, (512,))
      + y = (x[:, 0] > 0).long()
        net = nn.Linear(2, 2)
        opt = torch.optim.SGD(net.parameters(), lr=0.5)
        for _ in range(40):
            opt.zero_grad()
            nn.functional.cross_entropy(net(x), y).backward()
            opt.step()
    """,
)
