"""Phrases and lines that the rules about learning share."""

from collections.abc import Iterable

from gradwidget.analysis.learning.course import Course
from gradwidget.analysis.learning.histories import ModelHistory
from gradwidget.analysis.learning.origins import called
from gradwidget.analysis.learning.progress import Training
from gradwidget.data.trace import Op, Place, Site
from gradwidget.data.wording import counted, listed, number
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts
from gradwidget.rules._settings import is_in_a_trainer, setting
from gradwidget.source.definitions import Definitions
from gradwidget.source.settings import written

SYMPTOM = "The loop runs without error, and the model learns little or nothing."
# What bad numbers lead to, once the run has been spoiled by them.
AFTERMATH = ("nan-gradient", "non-finite-loss", "zero-gradient", "vanishing-gradient")


def once_for_each_line(diagnoses: Iterable[Diagnosis | None]) -> Diagnoses:
    seen: set[object] = set()
    for each in filter(None, diagnoses):
        if (line := each.site and each.site[:2]) not in seen:
            seen.add(line)
            yield each


def layer_name(facts: Facts, op: Op) -> str:
    """For prose: the layer that an operation ran in, where it is one of torch's; else the operation."""
    is_layer = op.place.module is not None and not op.place.direct
    return f"`{facts.names.module(op.place.module)}`" if op.place.module is not None and is_layer else called(facts, op)


def built_at(facts: Facts, module: int | None) -> Site | None:
    """The line that built a layer. Where that was not traced, it is the one call that its name leads to."""
    if module is not None and (place := facts.trace.modules[module].made) and place.site:
        return place.site
    call = Definitions(facts).layer(module)
    return facts.code.site(call) if call else None


def layer_line(facts: Facts, place: Place) -> Site | None:
    """A `Sequential` calls its layers itself, so the line that ran only calls the whole."""
    return (built_at(facts, place.module) if place.is_through("Sequential") else None) or place.site


def rate_site(facts: Facts, training: Training) -> Site | None:
    """Where the optimizer was built, or the hand-written update."""
    if training.optimizer is None:
        return training.updates[0].place.site
    made = facts.trace.optimizers[training.optimizer].made
    rate = setting(facts, "rate", training.first) if made and is_in_a_trainer(made) else None
    if rate and (place := written(facts, rate)):
        return place.site
    return (
        (made and made.site)
        or facts.guess.assignment(facts.names.optimizer(training.optimizer))
        or training.updates[0].place.site
    )


def updater(facts: Facts, training: Training) -> str:
    name = facts.names.optimizer(training.optimizer)
    return name if training.optimizer is None else f"`{name}`"


def numeric_hint(facts: Facts) -> str:
    """A wrong derivative looks like any other reason not to learn."""
    own = dict.fromkeys(each.name for each in facts.trace.calls if each.backward)
    if not (names := listed([f"`{name}`" for name in own])):
        return ""
    return f" The gradient goes through your own {names}; {facts.words.numeric} checks its `backward`."


def course(training: Course) -> str:
    """One sentence on how the loss went."""
    chance = f", where a constant answer would score {number(training.chance)}" if training.chance else ""
    if training.steps < 2:
        return f"The first loss is {number(training.start)}{chance}."
    end = "about " * training.jitters + number(training.end)
    return f"In {counted(training.steps, 'step')} the loss went from {number(training.start)} to {end}{chance}."


def model_name(facts: Facts, history: ModelHistory) -> str:
    """For prose, where the run trains several."""
    ordinal = f"model number {facts.histories.index(history) + 1}"
    names = [facts.names.frozen_group(each.held) for each in facts.histories]
    name = facts.names.frozen_group(history.held)
    return name if name and names.count(name) == 1 else ordinal
