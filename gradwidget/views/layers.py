"""Gradient norms by layer, in forward order: what the flow tab and `Report.plot` both draw."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gradwidget.data.schema import History, Parameter, Reading, ReportData
from gradwidget.views.listing import common_home, shared_prefix

MAX_ROWS = 100
MAX_COLUMNS = 64
_FEW_MODULES = 3
_LONGEST_LABEL = 36  # characters, which fit beside the bars and the heat map in a window of 700 pixels


@dataclass(frozen=True)
class Layer:
    name: str
    label: str  # shorter, and still unlike that of any other layer
    norm: Reading
    history: tuple[Reading, ...]  # at each of `Flow.steps`
    frozen: bool


@dataclass(frozen=True)
class Flow:
    layers: tuple[Layer, ...]
    steps: tuple[int, ...]
    is_merged: bool  # some rows hold several layers
    frozen: int  # tensors that have no row
    prefix: str  # of all names, which the labels leave out


def gradient_flow(report: ReportData) -> Flow:
    columns = thinned_columns(report.history, MAX_COLUMNS)
    shown = [each for each in report.parameters if each.status != "frozen" or each.history]
    groups, prefix = _by_layer(shown), shared_prefix(shown)
    rows = _merged(groups) if len(groups) > MAX_ROWS else groups
    labels = _shortened([name.removeprefix(prefix) for name in rows])
    layers = (_layer(name, label, rows[name], columns) for name, label in zip(rows, labels, strict=True))
    steps = tuple(report.history.steps[column] for column in columns)
    return Flow(tuple(layers), steps, len(rows) < len(groups), len(report.parameters) - len(shown), prefix)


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


def _merged(groups: dict[str, list[Parameter]]) -> dict[str, list[Parameter]]:
    """By the module around them while that leaves enough rows to compare, and else with their neighbours."""
    paths = {name: name.split(".") for name in groups}
    depth = max(map(len, paths.values()))
    homes = {name: [name] for name in groups}
    while len(homes) > MAX_ROWS and (depth := depth - 1):
        outer: dict[str, list[str]] = {}
        for name, path in paths.items():
            outer.setdefault(".".join(path[:depth]), []).append(name)
        if len(outer) < MAX_ROWS // 5:
            break
        homes = outer
    names, size, rows = list(homes), math.ceil(len(homes) / MAX_ROWS), {}
    for band in (names[start : start + size] for start in range(0, len(names), size)):
        inside = [name for home in band for name in homes[home]]
        rows[_range_name(band) if band[1:] else _home_name(inside)] = [each for name in inside for each in groups[name]]
    return rows


def _range_name(names: list[str]) -> str:
    return f"{names[0]}–{names[-1].removeprefix(common_home(names) + '.')}"


def _home_name(layers: list[str]) -> str:
    """The module that holds them, and what trains in it: `attention.query (down, up)`."""
    if len(layers) == 1:
        return layers[0]
    home, ending = common_home(f"{name}." for name in layers), common_home(name[::-1] for name in layers)[::-1]
    kinds = list(dict.fromkeys(name.removesuffix(f".{ending}").rpartition(".")[2] for name in layers))
    return f"{home} ({', '.join([*kinds[:2], *['…'] * (len(kinds) > 2)])})"


def _shortened(names: list[str]) -> list[str]:
    """Leaves out the outermost words that tell no two names apart. Numbers stay."""
    paths, tried = [name.split(".") for name in names], set[str]()

    def labels(paths: list[list[str]]) -> list[str]:
        return [re.sub(r"\.?(…\.)+", "…", ".".join(path)) for path in paths]

    while True:
        long = (path for path, label in zip(paths, labels(paths), strict=True) if len(label) > _LONGEST_LABEL)
        word = next((each for path in long for each in path[:-1] if each.isidentifier() and each not in tried), None)
        if word is None or len(tried) > MAX_ROWS:
            return labels(paths)
        tried.add(word)
        without = [["…" if each == word else each for each in path[:-1]] + path[-1:] for path in paths]
        paths = without if len(set(labels(without))) == len(names) else paths


def _layer(name: str, label: str, members: Sequence[Parameter], columns: Sequence[int]) -> Layer:
    histories = [member.history for member in members if member.history]
    return Layer(
        name,
        label,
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
