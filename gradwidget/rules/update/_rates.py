"""What the rules about the learning rate share."""

from gradwidget.analysis.learning.progress import Training
from gradwidget.rules._base import Facts

# Where the optimizers' own documentation starts. Plain SGD has no such rate: it depends on the loss.
USUAL_RATES = {"Adam": 1e-3, "AdamW": 1e-3, "Adamax": 2e-3, "NAdam": 2e-3, "RAdam": 1e-3}


def usual_rate(facts: Facts, training: Training) -> float | None:
    return None if training.optimizer is None else USUAL_RATES.get(facts.trace.optimizers[training.optimizer].kind)


def has_idle_group(facts: Facts, training: Training) -> bool:
    return bool(training.idle_group) and not (facts.is_cut_short and facts.pending.rate_may_rise(training))


def is_one_of_a_sweep(facts: Facts, training: Training) -> bool:
    """Whether the same code also trains at another rate. Some of the rates that are compared are bound to be bad."""
    alike = [each for each in facts.trainings if each.updates[0].place.site == training.updates[0].place.site]
    return len({each.rates[0][1] if each.rates else id(each) for each in alike}) > 1
