"""Tells a learner whether an exercise is solved. It asks the report and the trained model, and imports no torch."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from IPython.core.getipython import get_ipython

from gradwidget.data.schema import Parameter
from gradwidget.data.wording import counted, listed, number
from gradwidget.report import Report
from gradwidget.source import shortcuts
from gradwidget.source.code import Node
from gradwidget.source.scopes import assigned, parsed
from gradwidget.views import callout

# These can get rid of an error and leave a report that looks healthy, so they are looked for in the cell's code.
_SHORTCUTS = {
    "retain_graph": "`retain_graph=True` only keeps the old graph alive. Solve it without.",
    "create_graph": "`create_graph=True` only keeps the old graph alive. Solve it without.",
    "data": "`.data` only hides a change from autograd's checks. Solve it without.",
}
_CONVERGED = 1e-4  # the last gradient's share of the largest
_SYMPTOMS = {
    "none": "gets no gradient",
    "zero": "has a gradient of exactly zero",
    "non-finite": "has NaN or infinity in its gradient",
    "frozen": "is frozen, but it is meant to get a gradient",
}


@dataclass(frozen=True, repr=False)
class Outcome:
    """What is still missing, in words that do not give the answer away. It is true when nothing is."""

    missing: tuple[str, ...]

    def __bool__(self) -> bool:
        return not self.missing

    def __repr__(self) -> str:
        return "\n- ".join([self._headline, *self.missing])

    def _repr_html_(self) -> str:
        return callout.render(self._headline, self.missing, bool(self))

    @property
    def _headline(self) -> str:
        return "✓ Solved." if self else "Not solved yet."


class _Attempt(NamedTuple):
    report: Report
    code: Node
    replaced: set[str]  # variables that it set and that a later cell has set again


# For each exercise: a report, what was asked of its model, and what was missing. The model may be gone next time.
_judged: dict[str, tuple[Report, object, list[str]]] = {}


def check_exercise(
    name: str,
    *,
    gradients: Iterable[str] = (),
    trains: Iterable[str] = (),
    steps: int = 1,
    loss_below: float | None = None,
    fits: Callable[[], tuple[Any, Any]] | None = None,
    error_below: float = 0.01,
    goals: Mapping[str, Callable[[], object]] | None = None,
    allow: Iterable[str] = (),
) -> Outcome:
    """Judge the latest run of the cell that starts with `%%gradcheck -o NAME`. Its report must be healthy, and:

    gradients    these tensors, parameters or modules get a finite gradient that is not zero
    trains       so do these, and an optimizer changes them
    steps        at least this many training steps ran
    fits         this function returns the trained model's predictions and the right answers, and
    error_below  their mean squared difference is lower than this, whatever the learner's loss says
    loss_below   the learner's last loss is lower than this; under a positive bound it must not be negative
    goals        each function returns true; its key tells the learner what is wanted
    allow        which of "retain_graph", "create_graph" and "data" the cell may use
    """
    gradients, trains, allow, goals = _listed(gradients), _listed(trains), _listed(allow), goals or {}
    if not (isinstance(name, str) and name.isidentifier()):
        raise TypeError('give the name of the report as a string: check_exercise("NAME") for `%%gradcheck -o NAME`')
    if not (gradients or trains):
        raise ValueError("name what must learn in `gradients` or `trains`; else deleting it would solve the exercise")
    if unknown := [each for each in allow if each not in _SHORTCUTS]:
        raise ValueError(f"allow takes {', '.join(map(repr, _SHORTCUTS))}, not {unknown[0]!r}")
    if not (isinstance(goals, Mapping) and all(map(callable, goals.values()))):
        raise TypeError('each goal must be a function under its wording: {"Reach 90%.": lambda: accuracy > 0.9}')
    if not (fits is None or callable(fits)):
        raise TypeError("fits must be a function that gives the predictions and the answers: fits=lambda: (net(x), y)")

    run = _latest_run(name)
    if isinstance(run, str):
        return Outcome((run,))
    report = run.report
    missing = [*_shortcuts(run.code, allow), *_alarms(report)]
    # Each later test means little until the earlier ones pass, and its words could give the answer away.
    missing = missing or [*_starved(report, gradients), *_starved(report, trains, must_change=True)]
    missing = missing or list(_too_little_training(report, steps, loss_below))
    if missing or not (fits or goals):
        return Outcome(tuple(missing))

    asked = (fits is not None, error_below, list(goals))
    if replaced := run.replaced & _variables([*gradients, *trains], [fits, *goals.values()]):
        earlier = _judged.get(name)
        if earlier and earlier[0] is report and earlier[1] == asked:
            return Outcome(tuple(earlier[2]))
        names = listed([f"`{each}`" for each in sorted(replaced)])
        return Outcome((f"A later cell has replaced {names}. Run the exercise again, and then this cell.",))
    missing = [*(_misfit(fits, error_below) if fits else ()), *_unmet(goals)]
    _judged[name] = report, asked, missing
    return Outcome(tuple(missing))


def _latest_run(name: str) -> _Attempt | str:
    """The exercise's latest run, or why it is not at hand."""
    shell = get_ipython()
    if shell is None or shell.history_manager is None:
        raise RuntimeError("check_exercise needs IPython; in a script, use `report.assert_healthy()`")
    magic = re.compile(rf"(?:\s*#.*\n)*\s*%%gradcheck\b[^\n#]*\s(?:-o\s*|--output[\s=]+){name}\b")
    history = shell.history_manager
    at = next((at for at, cell in reversed(list(enumerate(history.input_hist_raw))) if magic.match(cell)), None)
    if at is None:
        return f"Run the exercise first. Its first line must keep `%%gradcheck` and `-o {name}`."
    code, *later = map(parsed, history.input_hist_parsed[at:])
    if code is None:
        return "The exercise has a syntax error."
    report = shell.user_ns.get(name)
    if not isinstance(report, Report):
        return f"`{name}` no longer holds the exercise's report. Run the exercise again, and then this cell."
    return _Attempt(report, code, assigned(code) & {name for cell in later if cell for name in assigned(cell)})


def _variables(names: Iterable[str], functions: Iterable[object]) -> set[str]:
    """Those that the check looks at."""
    used = (getattr(getattr(each, "__code__", None), "co_names", ()) for each in functions)
    return {re.split(r"\W", name)[0] for name in names}.union(*used)


def _shortcuts(code: Node, allow: Collection[str]) -> list[str]:
    used = shortcuts.used_in(code)
    return [why for shortcut, why in _SHORTCUTS.items() if shortcut in used and shortcut not in allow]


def _alarms(report: Report) -> Iterator[str]:
    if report.silenced:
        yield "A finding was silenced, which hides the problem and does not fix it."
    elif report.error:
        yield f"The cell still raises `{report.error.partition(':')[0]}`."
    elif report.verdict.level == "unknown" and report.verdict.doubt:  # an exercise sets its own bar for the loss
        yield report.verdict.text
    elif report.verdict.level in ("error", "warning"):
        yield "The cell runs, but its report still shows a problem."


def _starved(report: Report, names: Iterable[str], must_change: bool = False) -> Iterator[str]:
    for name in names:
        rows = [each for each in report.parameters if each.name == name or each.name.startswith(f"{name}.")]
        if not rows:
            yield f"`{name}` is not among the report's parameters. It must exist, by that name, and get a gradient."
        elif bad := next((each for each in rows if each.status != "ok" and not _has_converged(each)), None):
            yield f"`{bad.name}` {_SYMPTOMS[bad.status]}."
        elif must_change and (bad := next((each for each in rows if not _is_updated(each, rows)), None)):
            yield f"`{bad.name}` has a gradient, but no optimizer step changes it."


def _is_updated(parameter: Parameter, model: list[Parameter]) -> bool:
    """A bias in front of a normalisation has no effect, so its gradient is only rounding, and too small to move it."""
    is_idle = (parameter.grad_norm or 0) < _CONVERGED * max(each.grad_norm or 0 for each in model)
    return parameter.optimizer is not None and (bool(parameter.update_ratio) or is_idle or _has_converged(parameter))


def _has_converged(parameter: Parameter) -> bool:
    """At a minimum the last gradient, and so the last update, can round to exactly zero."""
    largest = max((norm for norm in parameter.history if isinstance(norm, int | float)), default=0)
    return parameter.grad_norm is not None and parameter.grad_norm < _CONVERGED * largest


def _too_little_training(report: Report, steps: int, loss_below: float | None) -> Iterator[str]:
    history = report.history
    last = history.losses[-1] if history.losses else None
    if max(history.total_steps, 1) < steps:
        yield f"Only {counted(history.total_steps, 'step')} ran; the exercise needs {steps:,}."
    elif loss_below is None:
        return
    elif not (isinstance(last, int | float) and last < loss_below):
        yield f"The last loss is {number(last) or 'unknown'}; it should be below {number(loss_below)}."
    elif last < 0 < loss_below:
        yield f"The last loss is {number(last)}. A loss that can be negative does not measure the error."


def _misfit(fits: Callable[[], tuple[Any, Any]], error_below: float) -> Iterator[str]:
    try:
        guesses, answers = (each.detach() for each in fits())
        if guesses.squeeze().shape != answers.squeeze().shape:
            yield f"The model's predictions have shape {list(guesses.shape)}, and the answers {list(answers.shape)}."
        elif not (error := (guesses.squeeze() - answers.squeeze()).square().mean().item()) < error_below:
            yield f"The model's mean squared error is {number(error)}; it should be below {number(error_below)}."
    except Exception as error:  # the learner may have renamed or reshaped the model
        yield f"The trained model could not be tested. (That raised {type(error).__name__}: {error})"


def _unmet(goals: Mapping[str, Callable[[], object]]) -> Iterator[str]:
    for wanted, is_met in goals.items():
        try:
            if not is_met():
                yield wanted
        except Exception as error:  # the learner may have renamed or reshaped what the goal looks at
            yield f"{wanted} (Checking this raised {type(error).__name__}: {error})"


def _listed(names: Iterable[str]) -> list[str]:
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    strings = [each for each in listed if isinstance(each, str)]
    if len(strings) < len(listed):
        raise TypeError('give names as strings: trains=["net.head"], not trains=[net.head]')
    return strings
