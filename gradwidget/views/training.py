"""The plots of the Training tab and of `Report.plot`: the losses, and beneath them the learning rates."""

from dataclasses import replace
from typing import NamedTuple

from gradwidget.data.schema import Curve, ReportData


class Plot(NamedTuple):
    title: str
    curves: list[Curve]  # each under the name that its legend shows


def plots(report: ReportData) -> list[Plot]:
    """Losses of one name, as when one loop trains several models, share a plot."""
    history, curves = report.history, list(report.curves)
    if history.losses and not any(each.kind == "loss" for each in curves):  # as in a run that made no update
        curves.insert(0, Curve("loss", "loss", history.loss_steps, history.losses))
    titles = {each.model: each.name for each in curves[::-1] if each.kind == "loss"}
    groups: dict[str, list[Curve]] = {}
    for each in curves:
        if each.kind != "rate" and each.steps:
            groups.setdefault(each.name if each.kind == "loss" else titles.get(each.model, each.name), []).append(each)
    found = [Plot(title, _told_apart(members)) for title, members in groups.items()]
    rates = [each for each in curves if each.kind == "rate" and each.steps]
    return [*found, Plot("Learning rate", _told_apart(rates))] if rates else found


def is_worth_showing(report: ReportData) -> bool:
    return any(len(curve.steps) > 1 for plot in plots(report) for curve in plot.curves)


def _told_apart(curves: list[Curve]) -> list[Curve]:
    names = [each.name for each in curves]
    return [
        replace(each, name=f"{each.name} of {each.model}") if each.model and names.count(each.name) > 1 else each
        for each in curves
    ]
