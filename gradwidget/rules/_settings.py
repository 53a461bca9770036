"""Points a finding at the setting behind it, in the library's own words."""

import math
from dataclasses import replace
from functools import partial

from gradwidget.data.settings import Role, Setting
from gradwidget.data.trace import Place
from gradwidget.fixes.builders.settings import set_to
from gradwidget.rules._base import Diagnosis, Facts
from gradwidget.source.settings import written


def setting(facts: Facts, role: Role, iteration: float = math.inf) -> Setting | None:
    """The one that held in an iteration."""
    return next((each for each in facts.trace.settings[::-1] if each.role == role and each.since <= iteration), None)


def at_setting(facts: Facts, diagnosis: Diagnosis, found: Setting, value: str = "") -> Diagnosis:
    """With a patch, if there is a `value` for it or the setting knows a better one."""
    place, value = written(facts, found), value or found.better
    if place is None or place.option:
        source = f"the option `{place.option}`" if place else "a command line, a file or code that was not seen"
        diagnosis = diagnosis.adding(f" The setting `{found.name}` has its value from {source}." * bool(found.name))
    if place is None:
        return replace(diagnosis, patch=None)
    label = f"sets `{found.name}`" if place.value else f"leaves out `{found.name}`"
    return replace(
        diagnosis,
        site=place.site,
        label=label if found.name else diagnosis.label,
        patch=partial(set_to, place, found.name, value) if value else None,
    )


def is_in_a_trainer(place: Place) -> bool:
    """Whether the user's line only starts a library's loop."""
    return place.via.partition(".")[0].endswith("Trainer")
