"""Matplotlib figures of a report. They are built without pyplot, and change none of its state."""

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from gradwidget.data.schema import History, Parameter, Reading, ReportData
from gradwidget.data.wording import number
from gradwidget.views import training
from gradwidget.views.formatting import clip, clip_name
from gradwidget.views.layers import Flow, gradient_flow

_BLUE, _RED, _AMBER, _GREY = "#2b7de9", "#e5283c", "#d98a00", "#dddddd"
_HEAT_COLUMNS = 400
# Norms are drawn as their logarithms on a linear axis: matplotlib's log axes overflow on an exploding run.
_POWERS = FuncFormatter(lambda power, _: f"1e{power:g}")


class NotebookFigure(Figure):
    """IPython shows a plain Figure as a picture only once pyplot has set up its backend."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


def figure(report: ReportData) -> Figure:
    """The losses and the learning rates, and beneath them the gradient norm by layer and layers against steps."""
    flow, plots = gradient_flow(report), training.plots(report)
    heights = [*(1.3 if each.curves[0].kind == "rate" else 2 for each in plots), 1.3 + 0.17 * max(len(flow.layers), 7)]
    drawing = NotebookFigure(figsize=(10, sum(heights) + 0.2), layout="constrained")
    grid = drawing.add_gridspec(len(heights), 1, height_ratios=heights)
    halves = drawing.add_subfigure(grid[-1]).subplots(1, 2)
    _norms_by_layer(halves[0], flow)
    _heat_map(halves[1], flow, report.history.first_bad_step)
    if plots:
        above = drawing.add_subfigure(grid[:-1])
        rows = above.subplots(len(plots), sharex=True, squeeze=False, height_ratios=heights[:-1])[:, 0]
        for axes, each in zip(rows, plots, strict=True):
            _curves(axes, each, report.history.first_bad_step)
            axes.label_outer()
    return drawing


def parameter_figure(parameter: Parameter, history: History, step: int | None) -> Figure:
    """One parameter's gradient norm over the run, and the sizes of its latest gradient's entries."""
    drawing = NotebookFigure(figsize=(8, 2.7), layout="constrained")
    drawing.suptitle(clip_name(parameter.name, 80), parse_math=False, fontsize="medium", fontweight="bold")
    _history(drawing.add_subplot(1, 2, 1), parameter, history, step)
    _histogram(drawing.add_subplot(1, 2, 2), parameter)
    return drawing


def _norms_by_layer(axes: Axes, flow: Flow) -> None:
    _title(axes, "Gradient norm by layer, in forward order")
    if not flow.layers:
        _say(axes, "no parameters")
        return
    powers = [_power(layer.norm) for layer in flow.layers]
    low, high = _decades(powers)
    axes.barh(range(len(powers)), [0 if math.isnan(each) else each - low for each in powers], left=low, color=_BLUE)
    for row, layer in enumerate(flow.layers):
        if math.isnan(powers[row]):
            words = number(layer.norm) or ("frozen" if layer.frozen else "None")
            axes.text(low, row, f" {words}", va="center", fontsize="small", color="grey" if layer.frozen else _RED)
    names = [clip_name(layer.label, 40) for layer in flow.layers]
    axes.set_yticks(range(len(powers)), names, parse_math=False, fontsize="small")
    axes.set(xlim=(low, high), ylim=(len(powers) - 0.5, -0.5))
    axes.xaxis.set(major_locator=MaxNLocator(6, integer=True), major_formatter=_POWERS)


def _heat_map(axes: Axes, flow: Flow, first_bad_step: int | None) -> None:
    _title(axes, "Layers against steps")
    if not flow.layers or not flow.steps:
        _say(axes, "no gradient was measured")
        return
    # Evenly spaced columns, each between two measured steps, keep the axis true to the steps.
    first, last = flow.steps[0], flow.steps[-1]
    columns = np.linspace(first, last, min(last - first + 1, _HEAT_COLUMNS))
    before = np.searchsorted(flow.steps, columns, side="right") - 1
    measured = np.array([[_power(norm) for norm in layer.history] for layer in flow.layers])
    between = np.array([np.interp(columns, flow.steps, row) for row in measured])
    powers = np.where(np.isnan(between), measured[:, before], between)
    extent = (first - 0.5, last + 0.5, len(flow.layers) - 0.5, -0.5)
    placed: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest", "extent": extent}
    colours = colormaps["viridis"].with_extremes(bad=_GREY)
    scale = Normalize(*_decades(powers.ravel().tolist()))
    image = axes.imshow(powers, cmap=colours, norm=scale, **placed)
    axes.figure.colorbar(image, ax=axes, format=_POWERS, ticks=MaxNLocator(6, integer=True))
    keys = []
    for label, colour, readings in (
        ("None", _GREY, [None]),
        ("zero", _AMBER, [0]),
        ("NaN or Inf", _RED, ["nan", "inf"]),
    ):
        cells = np.array([[1 if norm in readings else np.nan for norm in layer.history] for layer in flow.layers])
        if np.isfinite(cells).any():
            axes.imshow(cells[:, before], cmap=ListedColormap([colour]), **placed)
            keys.append(Patch(color=colour, label=label))
    if keys:
        above: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0, "frameon": False}
        axes.legend(handles=keys, ncols=len(keys), fontsize="x-small", handlelength=1, columnspacing=0.8, **above)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.set_xticks(flow.steps, minor=True)
    axes.set(yticks=[], xlabel="step, counted from 1")
    if first_bad_step is not None and first_bad_step <= flow.steps[-1]:
        axes.axvline(first_bad_step - 0.5, color="black", linestyle="--")


def _curves(axes: Axes, plot: training.Plot, first_bad_step: int | None) -> None:
    _title(axes, clip(plot.title, 80))
    chances = {each.chance for each in plot.curves if each.chance}
    finite = [*chances, *(value for each in plot.curves for value in each.values if isinstance(value, int | float))]
    is_log = bool(finite) and min(finite) > 0 and max(finite) > 100 * min(finite)
    height = _power if is_log else lambda value: value if isinstance(value, int | float) else math.nan
    if is_log:
        _use_powers(axes, [*map(_power, finite)])
    for each in plot.curves:
        label = f" {clip(each.name, 60)}"  # matplotlib hides a label that starts with an underscore
        axes.plot(each.steps, [*map(height, each.values)], marker="." if len(each.steps) < 50 else "", label=label)
    for chance in chances:
        axes.axhline(height(chance), color="grey", linestyle=":", label=f"chance {number(chance)}")
    _finish_step_axis(axes, plot.curves[0].steps, plot.curves[0].values, first_bad_step)


def _history(axes: Axes, parameter: Parameter, history: History, step: int | None) -> None:
    _title(axes, "Gradient norm")
    norms = parameter.history[: len(history.steps)]
    if not norms:
        _say(axes, "it never had a gradient")
        return
    steps, powers = history.steps[: len(norms)], [_power(norm) for norm in norms]
    axes.plot(steps, powers, color=_BLUE, marker=".")
    _use_powers(axes, powers)
    if step is not None:
        axes.axvline(step, color="grey", linestyle=":")
    _mark_at_foot(axes, [each for each, norm in zip(steps, norms, strict=True) if norm == 0], "o", _AMBER, "zero")
    _finish_step_axis(axes, steps, norms, history.first_bad_step)


def _histogram(axes: Axes, parameter: Parameter) -> None:
    zeros = f" ({parameter.zero_share:.0%} are zero)" if parameter.zero_share else ""
    _title(axes, "Entries of the latest gradient" + zeros)
    if parameter.histogram is None:
        _say(axes, "no entries to count")
        return
    lowest, counts = parameter.histogram.lowest, parameter.histogram.counts
    axes.bar(range(lowest, lowest + len(counts)), counts, width=1, align="edge", color=_BLUE, edgecolor="white")
    axes.xaxis.set(major_locator=MaxNLocator(6, integer=True), major_formatter=_POWERS)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set_xlabel("absolute value")


def _finish_step_axis(axes: Axes, steps: Sequence[int], readings: Sequence[Reading], first_bad: int | None) -> None:
    broken = [step for step, reading in zip(steps, readings, strict=True) if isinstance(reading, str)]
    _mark_at_foot(axes, broken, "x", _RED, "NaN or Inf")
    if first_bad is not None:
        axes.axvline(first_bad, color="black", linestyle="--", label=f"first bad step: {first_bad}")
    if axes.get_legend_handles_labels()[0]:
        for text in axes.legend(loc="upper right", fontsize="small").texts:
            text.set_parse_math(False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set_xlabel("step, counted from 1")


def _mark_at_foot(axes: Axes, steps: Sequence[int], marker: str, colour: str, label: str) -> None:
    if steps:
        axes.plot(steps, [0.05] * len(steps), marker, color=colour, label=label, transform=axes.get_xaxis_transform())


def _use_powers(axes: Axes, powers: Sequence[float]) -> None:
    axes.set_ylim(*_decades(powers))
    axes.yaxis.set(major_locator=MaxNLocator(5, integer=True), major_formatter=_POWERS)


def _power(reading: Reading) -> float:
    return math.log10(reading) if isinstance(reading, int | float) and 0 < reading < math.inf else math.nan


def _decades(powers: Sequence[float]) -> tuple[int, int]:
    known = [power for power in powers if not math.isnan(power)] or [0]
    return math.floor(min(known) - 0.1), math.ceil(max(known))


def _title(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", parse_math=False, fontsize="medium")
    axes.spines[["top", "right"]].set_visible(False)


def _say(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, ha="center", va="center", color="grey", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])
