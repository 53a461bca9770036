"""What the table of parameters says in every view, and its rows where they cannot be opened or sorted."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gradwidget.data.schema import Parameter, ReportData
from gradwidget.data.wording import counted, listed, number
from gradwidget.views.formatting import shape, status_word

_SHORT_NAME = 28  # characters; if no name is longer, all stay whole
_FEW_FROZEN = 2


class Row(NamedTuple):
    name: str
    shape: str
    status: str
    norm: str
    reason: str


class Listing(NamedTuple):
    heading: str
    rows: list[Row]
    left_out: str


def listing(report: ReportData, limit: int) -> Listing:
    """What trains comes first, and then a row for the frozen part of each model."""
    prefix, steps = shared_prefix(report.parameters), [each.step for each in report.parameters if each.step]
    step = max(set(steps), key=steps.count, default=None)
    bases = frozen_bases(report.parameters)
    folded = {each.name for members in bases.values() for each in members}
    single = [each for each in report.parameters if each.name not in folded]
    kept = most_telling(report, single, limit)
    rows = [_row(each, prefix, step) for each in sorted(kept, key=lambda each: each.status == "frozen")]
    for name, members in list(bases.items())[:limit]:
        reason = listed(list(dict.fromkeys(each.reason or "frozen" for each in members)), 2)
        rows.append(Row(name.removeprefix(prefix), counted(len(members), "tensor"), "frozen", "", reason))
    heading = [summary(report.parameters)]
    heading += [f"The names begin with `{prefix[:-1]}`."] if prefix else []
    heading += [f"The norms are from step {step:,}."] if step and step != report.history.total_steps else []
    missing = len(single) - len(kept)
    left_out = f"{counted(missing, 'more parameter')} left out; those with a problem were listed first."
    return Listing(" ".join(heading), rows, left_out if missing else "")


def summary(parameters: Sequence[Parameter]) -> str:
    weights = [each for each in parameters if each.is_weight] or parameters
    trainable = [each for each in weights if each.status != "frozen"]
    some, total = (sum(math.prod(each.shape) for each in group) for group in (trainable, weights))
    if len(trainable) == len(weights):
        return f"Trainable: {'all ' * (total > 1)}{counted(total, 'value')}, in {counted(len(weights), 'tensor')}."
    share = f"{some:,} of {counted(total, 'value')} ({min(100 * some / max(total, 1), 99.9):.3g}%)"
    return f"Trainable: {share}, in {len(trainable):,} of {counted(len(weights), 'tensor')}."


def shared_prefix(parameters: Sequence[Parameter]) -> str:
    """With its last dot. It is empty where the names are short enough as they are."""
    names = [name for each in parameters for name in (each.name, *each.other_names)]
    home = common_home(names) if max(map(len, names), default=0) > _SHORT_NAME else ""
    return home and f"{home}."


def common_home(names: Iterable[str]) -> str:
    """The innermost module that holds all of these."""
    columns = zip(*(name.split(".")[:-1] for name in names), strict=False)
    return ".".join(pieces[0] for pieces in itertools.takewhile(lambda pieces: len(set(pieces)) == 1, columns))


def frozen_bases(parameters: Sequence[Parameter]) -> dict[str, list[Parameter]]:
    """The frozen parameters of each model that has more than a few, under a name for them all."""
    models: dict[str, list[Parameter]] = {}
    for each in parameters:
        if each.status == "frozen" and each.module:
            models.setdefault(each.module.partition(".")[0], []).append(each)
    others, bases = [each.name for each in parameters if each.status != "frozen"], {}
    for members in (each for each in models.values() if len(each) > _FEW_FROZEN):
        home = common_home(each.name for each in members)
        is_mixed = any(name.startswith(f"{home}.") for name in others)
        bases[f"the rest of {home if len(models) > 1 else 'the model'}" if is_mixed else home] = members
    return bases


def most_telling(report: ReportData, parameters: Sequence[Parameter], limit: int) -> list[Parameter]:
    """At most `limit` of them, in their own order. Those with a problem are the last to be left out."""
    blamed = {name for finding in report.findings for name in finding.parameters}

    def urgency(index: int) -> tuple[bool, ...]:
        each = parameters[index]
        return each.name not in blamed, status_word(each) in ("ok", "frozen"), each.status == "frozen"

    return [parameters[index] for index in sorted(sorted(range(len(parameters)), key=urgency)[:limit])]


def _row(parameter: Parameter, prefix: str, step: int | None) -> Row:
    norm = number(parameter.grad_norm) + " (shard)" * parameter.sharded
    if parameter.grad_norm is not None and parameter.step not in (None, step):
        norm += f" (step {parameter.step:,})"
    name = " = ".join(each.removeprefix(prefix) for each in (parameter.name, *parameter.other_names[:2]))
    return Row(name, shape(parameter.shape), status_word(parameter), norm, parameter.reason or "")
