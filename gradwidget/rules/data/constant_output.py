import statistics

from gradwidget.data.batches import Batch
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._learning import course, once_for_each_line

FEWEST_STEPS = 100  # the decoder of a VAE may take some dozens of steps before it listens to its code
FLAT, FROZEN = 0.25, 0.02  # of the targets' spread
UNRELATED = 0.15


def check(facts: Facts) -> Diagnoses:
    return once_for_each_line(_constant(facts, each) for each in facts.batches.training_sets)


def _constant(facts: Facts, batches: list[Batch]) -> Diagnosis | None:
    late = [
        each.loss for each in batches if each.iteration > 0.6 * facts.trace.iterations and each.loss and each.loss.fit
    ]
    histories = (each for each in facts.histories if any(one.line == batches[0].line for one in each.passes))
    history = next((each for each in histories if each.steps >= FEWEST_STEPS and each.objectives), None)
    if (
        not history
        or len(late) < 3
        or history.trend >= 0
        or not history.has_levelled_off
        or history.judgement in ("several losses", "moving targets")
    ):
        return None
    spread, correlation = (
        statistics.median(each) for each in zip(*(each.fit for each in late[-20:] if each.fit), strict=True)
    )
    objective, score = history.objectives[0], late[-1]
    rivals = [
        each.op
        for each in (*objective.others, *(one.term for one in objective.criteria))
        if each.op.place.stack != score.place.stack
    ]
    # Labels that cannot be learned end much the same way, so with no other term to blame it takes more.
    if spread > (FLAT if rivals else FROZEN) or (abs(correlation) > UNRELATED and spread > FROZEN):
        return None
    return Diagnosis(
        title="The model gives nearly the same output for every input",
        details=f"{course(history)} But from one sample to the next, the outputs vary only {spread:.0%} as much as the "
        "targets do. The model has learned their average.",
        fix="Another term of the loss outweighs this one. Reduce both in the same way, so that one is not a mean where "
        "the other is a sum, and then lower the weight of the other term."
        if rivals
        else "Find the first layer whose output is the same for two different inputs. Dead or saturated units, and a "
        "rate that is too high, are the usual causes.",
        site=score.place.site,
        label="ends no better than a constant answer",
        related=[(each.place.site, "is added to it") for each in rivals[:1]],
        severity="warning" if rivals else "note",
        symptom="The loss falls and levels off, and every prediction looks alike.",
        concerns=history.held,
    )


RULE = Rule(
    code="constant-output",
    group="data",
    stage=Stage.PROGRESS,
    check=check,
    summary="The loss fell because the model learned the average target, and its output ignores the input.",
    why="The quickest way to lower a loss is to answer with the average. A model stays there if using its input costs "
    "more in another term than it gains, as it does in a VAE whose KL term is too heavy.",
    rule_of_thumb="Compare the predictions for two different inputs, and watch each term of the loss by itself.",
    example="""
        x, net = torch.randn(64, 4), nn.Linear(4, 1)
        opt = torch.optim.Adam(net.parameters(), lr=0.05)
        for _ in range(150):
            fit = nn.functional.mse_loss(net(x), x[:, :1] + 2)
      -     loss = fit + 100 * net.weight.square().sum()
      +     loss = fit + 0.001 * net.weight.square().sum()
            opt.zero_grad()
            loss.backward()
            opt.step()
    """,
)
