"""One sentence on whether the run was seen to learn, or on why that cannot be told."""

from gradwidget.analysis.facts import Facts
from gradwidget.data.schema import Check
from gradwidget.data.wording import counted, number
from gradwidget.rules._learning import course, model_name

_WHY_NOT = {
    "few steps": "that takes more steps",
    "warm-up": "the run ended while the learning rate may still be warming up",
    "still falling": "the run ended with the loss still falling, and not yet clearly below chance",
    "several losses": "several losses work on the same weights, as in a GAN, and none of them has to fall",
    "moving targets": "a model makes the targets, as in reinforcement learning, and so the loss does not have to fall",
    "unknown loss": "this kind of loss does not have to fall",
    "changed loss": "the loss gains a term part of the way through",
    "trained": "the loss was low from the first step",
}


def check(facts: Facts) -> Check:
    histories = facts.histories
    if not histories:
        return Check("learning", "not checked", "Learning was not judged, because no update of the weights was seen.")
    if failed := next((each for each in histories if each.has_failed), None):
        whose = f"This is {model_name(facts, failed)}. " if histories[1:] else ""
        return Check("learning", "failed", whose + course(failed))
    learned = [each for each in histories if each.judgement == "learned"]
    unjudged = next((each for each in histories if each.judgement not in ("learned", "trained")), None)
    if unjudged or not learned:
        history = unjudged or histories[0]
        seen = f" {course(history)}" if history.judgement in ("warm-up", "still falling", "trained") else ""
        return Check(
            "learning", "not checked", f"Learning was not judged, because {_WHY_NOT[history.judgement]}.{seen}"
        )
    chance = f" A constant answer would score {number(learned[-1].chance)}." if learned[-1].chance else ""
    return Check("learning", "passed", f"The loss {fall(facts)}.{chance}")


def fall(facts: Facts) -> str:
    *others, last = (each for each in facts.histories if each.judgement == "learned")
    end = "about " * last.jitters + number(last.end)
    course = f"from {number(last.start)} to {end} in {counted(last.steps, 'step')}"
    return f"fell in each of {len(others) + 1} training runs, in the last one {course}" if others else f"fell {course}"


def scoring(facts: Facts) -> str:
    """The latest held-out loss, or else what was scored. Empty if nothing was."""
    if validations := facts.batches.validations:
        worst = max(validations, key=lambda each: (each[-1].scored.first.iteration, each[-1].held_out))[-1]
        iteration, unit = worst.scored.first.iteration, " for each target" * (worst.score.value != worst.score.reported)
        models = {each[-1].scored.first.model for each in validations}
        whose = " of an earlier run" * (len(facts.histories) > 1 and facts.batches.trained[-1].model not in models)
        return f"The held-out loss{whose} was {number(worst.held_out)}{unit} in step {facts.step(iteration):,}."
    scored = sum(each[-1].rows for each in facts.batches.scored_sets if each[-1].first.scores)
    return f"No fault was found in the scoring of {counted(scored, 'sample')}." if scored else ""
