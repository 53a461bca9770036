"""Gradient norms by layer, in forward order: what the flow tab and `Report.plot` both draw."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gradwidget.data.schema import History, Parameter, Reading, ReportData

MAX_ROWS = 100
MAX_COLUMNS = 64
_FEW_MODULES = 3


@dataclass(frozen=True)
class Layer:
    name: str
    norm: Reading
    history: tuple[Reading, ...]  # at each of `Flow.steps`
    frozen: bool


@dataclass(frozen=True)
class Flow:
    layers: tuple[Layer, ...]
    steps: tuple[int, ...]
    layers_per_row: int  # above 1 where neighbours share a row


def gradient_flow(report: ReportData) -> Flow:
    columns = thinned_columns(report.history, MAX_COLUMNS)
    groups = list(_by_layer(report.parameters).items())
    per_row = max(1, math.ceil(len(groups) / MAX_ROWS))
    layers = []
    for start in range(0, len(groups), per_row):
        band = groups[start : start + per_row]
        name = band[0][0] if len(band) == 1 else f"{band[0][0]} +{len(band) - 1}"
        layers.append(_layer(name, [parameter for _, members in band for parameter in members], columns))
    return Flow(tuple(layers), tuple(report.history.steps[column] for column in columns), per_row)


def thinned_columns(history: History, limit: int) -> list[int]:
    """Evenly spread indices into `history.steps`, with the first, the last and the first bad one."""
    total = len(history.steps)
    if total <= limit:
        return list(range(total))
    kept = {round(index * (total - 1) / (limit - 2)) for index in range(limit - 1)}
    if (bad := history.first_bad_step) is not None:
        kept.add(next((index for index, step in enumerate(history.steps) if step >= bad), total - 1))
    return sorted(kept)


def latest_norm(parameter: Parameter) -> Reading:
    if parameter.status != "non-finite":
        return parameter.grad_norm
    return "inf" if parameter.history[-1:] == ("inf",) else "nan"


def _by_layer(parameters: Sequence[Parameter]) -> dict[str, list[Parameter]]:
    # With one or two modules, such as a lone RNN cell, the parameters themselves say more.
    by_module = len({parameter.module or parameter.name for parameter in parameters}) >= _FEW_MODULES
    groups: dict[str, list[Parameter]] = {}
    for parameter in sorted(parameters, key=lambda each: math.inf if each.order is None else each.order):
        groups.setdefault((by_module and parameter.module) or parameter.name, []).append(parameter)
    return groups


def _layer(name: str, members: Sequence[Parameter], columns: Sequence[int]) -> Layer:
    histories = [member.history for member in members if member.history]
    return Layer(
        name,
        _combined(latest_norm(member) for member in members),
        tuple(_combined([each[column] for each in histories if column < len(each)]) for column in columns),
        all(member.status == "frozen" for member in members),
    )


def _combined(norms: Iterable[Reading]) -> Reading:
    """The norm of several gradients taken as one vector."""
    sizes = [float(norm) for norm in norms if norm is not None]
    if not sizes:
        return None
    if any(map(math.isnan, sizes)):
        return "nan"
    total = math.hypot(*sizes)
    return total if math.isfinite(total) else "inf"
