"""What 16-bit weights do to an update."""

from dataclasses import replace
from functools import partial

from gradwidget.analysis.learning.progress import Training
from gradwidget.data.wording import counted
from gradwidget.fixes.builders.weights_not_updated import stay_in_float32
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts
from gradwidget.rules._learning import course, updater
from gradwidget.rules._settings import at_setting, setting
from gradwidget.source import feeding

HALVES = ("bfloat16", "float16")
FEWEST_STEPS = 10
IN_FLOAT32 = (
    "Keep the weights that learn in float32, and compute in 16 bits under `torch.autocast`, which is what `bf16=True` "
    "or `fp16=True` does in a `Trainer`."
)


def at_the_dtype(facts: Facts, diagnosis: Diagnosis) -> Diagnosis:
    """Points at the line that made the weights 16-bit."""
    if site := feeding.cast_to_half(facts):
        return replace(diagnosis, site=site, label="makes the weights 16-bit", patch=partial(stay_in_float32, site))
    found = setting(facts, "dtype")
    return (
        at_setting(facts, diagnosis.adding(fix=" Pass `dtype=torch.float32` to `from_pretrained`."), found)
        if found
        else diagnosis
    )


def rounded_away(facts: Facts) -> Diagnoses:
    leaves, final = facts.trace.leaves, facts.trace.final_samples
    for training in facts.trainings:
        sampled = [each.samples for each in training.passes if each.samples]
        halves = [
            key for key in (sampled[0] if sampled else ()) if leaves[key].dtype in HALVES and key in training.held
        ]
        # Entries at zero always move, and those with no gradient never do.
        pairs = [
            start == end
            for key in halves
            for start, gradient, end in zip(
                *sampled[0][key], final.get(key, sampled[-1].get(key, sampled[0][key])).weights, strict=False
            )
            if start and gradient
        ]
        is_early = training.is_warming_up or not any(rate for _, rate in training.rates)
        if len(pairs) < 32 or 2 * sum(pairs) <= len(pairs) or training.steps < FEWEST_STEPS or is_early:
            continue
        group, dtype = facts.names.group(halves), leaves[halves[0]].dtype
        diagnosis = Diagnosis(
            title=f"Most updates of {group} are rounded away in {dtype}",
            details=f"After {counted(training.steps, 'step')}, {sum(pairs) / len(pairs):.0%} of the sampled weights "
            f"that get a gradient have not changed at all. A {dtype} number has only two or three decimal digits, so "
            "a step that is much smaller than the weight leaves it as it is.",
            fix=IN_FLOAT32,
            site=training.updates[0].place.site,
            label="changes few of the weights",
            symptom="The loss falls far more slowly than it does in float32.",
            concerns=training.held,
        )
        yield at_the_dtype(facts, diagnosis)


def is_adaptive_in_float16(facts: Facts, training: Training) -> bool:
    """Such an optimizer divides by the root of a mean square, which is 0 in float16 for a small gradient."""
    optimizer = facts.trace.optimizers.get(training.optimizer or 0)
    has_halves = any(facts.trace.leaves[key].dtype == "float16" for key in training.updates[0].had_grad)
    return bool(optimizer and optimizer.has_state and optimizer.kind != "SGD" and has_halves)


def too_large_in_float16(facts: Facts, training: Training) -> Diagnosis:
    """In place of blaming the rate."""
    in_float16 = Diagnosis(
        title=f"The steps of {updater(facts, training)} are far too large, because the weights are float16",
        details="In float16, the usual `eps` of 1e-8 is 0, and so is the square of a small gradient. The step divides "
        f"by these, so it is huge at any learning rate. {course(training)}",
        fix=IN_FLOAT32,
        site=training.updates[0].place.site,
        label="updates float16 weights",
        symptom="The loss leaps, and ends no better than it began.",
        concerns=training.held,
    )
    return at_the_dtype(facts, in_float16)
