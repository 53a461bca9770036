"""Decides which experiments a run gives a reason for, and runs them."""

import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import torch

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.learning.histories import ModelHistory
from gradwidget.analysis.learning.rates import highest_rate, may_be_to_blame
from gradwidget.capture.keeping.function_inputs import FunctionInputs
from gradwidget.capture.keeping.keeper import Keeper
from gradwidget.capture.keeping.steps import KeptModel
from gradwidget.data import interruptions
from gradwidget.data.experiments import LeftOut, Name, Outcome
from gradwidget.data.gaps import Gaps
from gradwidget.data.options import Options
from gradwidget.data.trace import Trace
from gradwidget.diagnose.ranking import Cause, root_causes
from gradwidget.experiments import dependence, last_weights, numeric, progress, sequences
from gradwidget.experiments.replay import NotPossible, OverBudget, isolated, trust
from gradwidget.experiments.retraining import TRIALS, Retraining, work_of_a_step
from gradwidget.rules import all_rules

BUDGET = 300_000  # units of work for the rates; one batch gets half as much
PATIENCE = 2  # seconds before progress is shown
_CHANGE_NO_GRADIENT = ("CheckpointFunctionBackward", "BackwardHookFunctionBackward")  # torch's own Functions
_RATES = ("learning-rate-too-high", "learning-rate-too-low")


class Laboratory:
    def __init__(self, options: Options, keeper: Keeper, function_inputs: FunctionInputs | None) -> None:
        self._options, self._keeper, self._function_inputs = options, keeper, function_inputs
        self._next_word, self._has_spoken = math.inf, False
        if options.experiments != "off":
            keeper.examine_now = _examine_now

    def examine(self, trace: Trace) -> Facts:
        """Adds the outcomes to the trace, and lets go of all that was kept."""
        models, inputs = list(self._keeper.models.values()), self._function_inputs
        self._keeper.models.clear()
        self._keeper.clear()
        if inputs:
            mismatches = tuple(numeric.mismatches(inputs, gaps := Gaps(trace.gaps)))
            trace = replace(trace, mismatches=mismatches, gaps=tuple(gaps))
            inputs.samples.clear()
        facts, self._next_word = Facts(trace), time.monotonic() + PATIENCE
        may_replay = self._options.experiments != "off" and not facts.is_interrupted
        try:
            for model in models:
                trace.experiments.extend(_of_sequences(model, may_replay) if model.outcomes is None else model.outcomes)
            if may_replay and trace.watched:
                self._examine_learning(facts, models)
        except KeyboardInterrupt:
            text = "The experiments were interrupted. The report holds those that had finished."
            trace.experiments.append(LeftOut("learning rates", text, 0, False))
        finally:
            if self._has_spoken:
                progress.show(sys.stderr, "", "\r")
        return facts

    def _examine_learning(self, facts: Facts, models: list[KeptModel]) -> None:
        is_all, doubted = self._options.experiments == "all", self._doubted(facts)
        for history in facts.histories:
            passes = {each.id for each in history.passes if each.iteration <= history.span[0]}  # before any update
            has_reason = is_all or doubted & history.held
            doubted = frozenset() if has_reason else doubted  # the budget is that of one model
            if (model := next((each for each in models if each.steps[0].backward.id in passes), None)) is None:
                text = "No experiment on learning was possible, because the model's first step could not be kept."
                facts.trace.experiments.extend([LeftOut("learning rates", text, 0, False)] if has_reason else [])
                continue
            run = partial(_add, facts, model)
            if last_weights.batch_norms(model.steps[0]) and (is_all or facts.batches.bad_in_eval_mode):
                run("both modes", partial(last_weights.score_in_both_modes, model))
            if has_reason:
                run("learning rates", partial(self._try_rates, facts, model, history))
            if is_all or (has_reason and any(each.rule.code == "not-learning" for each in self._causes(facts))):
                if last_weights.batches(model):
                    run("swapped inputs", partial(last_weights.swap_inputs, model))
                run("one batch", partial(self._fit_one_batch, model, history))

    def _doubted(self, facts: Facts) -> frozenset[int]:
        """The weights that did not learn, or whose rate is blamed. A plainer fault needs no experiment."""
        stalled = [each.held for each in facts.histories if may_be_to_blame(facts, each)]
        with Gaps().guard("check the rates"):
            if stalled or any(any(all_rules()[code].check(facts)) for code in _RATES):
                causes = self._causes(facts)
                is_open = all(each.diagnosis.severity == "note" for each in causes)
                is_open &= "not-learning" not in self._options.ignore
                return frozenset().union(
                    *stalled * is_open, *(each.leaves for each in causes if each.rule.code in _RATES)
                )
        return frozenset()

    def _causes(self, facts: Facts) -> list[Cause]:
        """As the report would have them now."""
        return root_causes(facts, Gaps(facts.trace.gaps), self._options.ignore)[0]

    def _fit_one_batch(self, model: KeptModel, history: ModelHistory) -> Outcome:
        return self._retraining(model, history).fit_one_batch()

    def _try_rates(self, facts: Facts, model: KeptModel, history: ModelHistory) -> Outcome:
        retraining, rate = self._retraining(model, history), highest_rate(facts, history)
        optimizers = [*model.optimizers.values()] or [(torch.optim.SGD, [{"params": [*history.held], "lr": 1.0}])]
        if len(optimizers) > 1 or len(history.trainings) != 1:
            raise NotPossible("several optimizers train the model")
        kind = optimizers[0][0]
        if rate is None or kind is torch.optim.LBFGS or not kind.__module__.startswith("torch.optim."):
            raise NotPossible("the update is not one of torch's optimizers with a learning rate")
        return retraining.try_rates(optimizers[0], rate)

    def _retraining(self, model: KeptModel, history: ModelHistory) -> Retraining:
        nodes = model.steps[0].backward.graph.names
        if any(each.endswith("Backward") and each not in _CHANGE_NO_GRADIENT for each in nodes):
            raise NotPossible("the gradient goes through a custom `Function`, which is never called again")
        if any(
            each.learns and each.copy is not None and each.copy.dtype == torch.float16
            for each in model.weights.values()
        ):
            raise NotPossible("the weights are float16, in which an optimizer can fail at any rate")
        budget: float = BUDGET
        if self._options.experiments == "all":
            budget = max(10 * BUDGET, 31 * TRIALS * work_of_a_step(model))
        return Retraining(model, history, budget, self._tell)

    def _tell(self, doing: str) -> None:
        """Time decides only what is shown."""
        if time.monotonic() > self._next_word and progress.can_redraw(sys.stderr):
            self._next_word, self._has_spoken = time.monotonic() + 0.5, True
            progress.show(sys.stderr, f"gradcheck: {doing}")


def _examine_now(model: KeptModel) -> None:
    """The next update will overwrite weights of which there is no copy."""
    model.outcomes = _of_sequences(model, may_replay=True)


def _of_sequences(model: KeptModel, may_replay: bool) -> list[Outcome]:
    step, asked = model.steps[0], list[dependence.Probe]()

    def look() -> list[Outcome]:
        match = sequences.best_match(step)
        asked.extend(dependence.probes(step, match) if may_replay else ())
        return [found] if match and (found := dependence.unshifted(step, match)) else []

    found = _attempt(model, ["later positions"], look)
    return found + (
        _attempt(model, [each.name for each in asked], lambda: dependence.run(model, asked)) if asked else []
    )


def _add(facts: Facts, model: KeptModel, name: Name, experiment: Callable[[], Outcome]) -> None:
    def if_trusted() -> Iterator[Outcome]:
        learners = (each for each in model.weights.values() if each.learns)
        if not model.obstacle and any(each.copy is None for each in (*learners, *model.steps[0].data.values())):
            raise OverBudget("a copy of the weights and the batch would take too much memory")
        trust(model)
        yield experiment()

    facts.trace.experiments.extend(_attempt(model, [name], if_trusted))


def _attempt(model: KeptModel, names: list[Name], experiment: Callable[[], Iterable[Outcome]]) -> list[Outcome]:
    """Whatever goes wrong, such as running out of memory, ends this experiment and nothing else."""
    is_over_budget = False
    try:
        with isolated(model):
            return list(experiment())
    except NotPossible as obstacle:
        reason, is_over_budget = str(obstacle), isinstance(obstacle, OverBudget)
    except Exception as error:
        interruptions.pass_on(error)
        if not isinstance(error, RuntimeError | MemoryError):
            Gaps().fault("run an experiment", error)
        reason = f"it raised {type(error).__name__}"
    what, backward = "left out" if is_over_budget else "not possible", model.steps[0].backward.id
    return [
        LeftOut(name, f'The experiment "{name}" was {what}, because {reason}.', backward, is_over_budget)
        for name in names
    ]
