"""The norm of each leaf's gradient at each measured step, taken from the gradient that trained it."""

import math
from collections import Counter
from functools import cached_property

from gradwidget.analysis.facts import Facts
from gradwidget.data.trace import BackwardPass, GradientSample

Measured = BackwardPass | GradientSample


class Norms:
    def __init__(self, facts: Facts, use_samples: bool) -> None:
        self._facts, self._trace, self._completed = facts, facts.trace, facts.timeline.completed
        samples = [each for each in self._trace.gradient_samples if use_samples and self._ends_a_step(each.iteration)]
        both: list[Measured] = [*self._completed, *samples]
        self.passes = sorted(both, key=lambda each: each.id)
        self.by_leaf: dict[int, dict[int, float]] = {}
        self.latest: dict[int, Measured] = {}
        for each in self.passes:
            step, discarded = self.step(each), self._discarded.get(each.line, ())
            for leaf, norm in each.norms.items():
                if leaf not in discarded or not math.isfinite(norm):
                    self.by_leaf.setdefault(leaf, {})[step], self.latest[leaf] = norm / (each.scale or 1), each

    def step(self, when: Measured | int) -> int:
        """What follows the last update is shown with it."""
        step = self._facts.step
        if isinstance(when, BackwardPass):
            return min(step(when), step.total)
        iteration = when if isinstance(when, int) else when.iteration
        return self._trace.sampled_steps.get(iteration) or min(step(iteration), step.total)

    @cached_property
    def whole_steps(self) -> list[int]:
        """Tracing may end between two backward passes of a step, and what the second reached would read as None."""
        counts = Counter(map(self.step, self._completed))
        is_cut_short = self._trace.first_untraced is not None
        ends = {step for step in counts if is_cut_short and step + 1 not in counts}
        sampled = {self.step(each) for each in self.passes if isinstance(each, GradientSample) and each.norms}
        return [*sampled, *(step for step in counts if step not in ends or counts[step] >= counts[step - 1])]

    @cached_property
    def first_spoiled(self) -> list[int]:
        return [self.step(each) for each in self.passes if not math.isfinite(sum(each.norms.values()))][:1]

    @cached_property
    def has_tail(self) -> bool:
        """Whether the run went on after the last measured pass, and `.grad` still shows how it ended."""
        trace = self._trace
        if not (self.passes and trace.iterations > max(trace.passes[-1].iteration, self.passes[-1].iteration)):
            return False
        is_spoiled = not math.isfinite(sum(trace.final.values()))
        return is_spoiled or (any(trace.final.values()) and not self._is_clipped and not any(self._discarded.values()))

    def _ends_a_step(self, iteration: int) -> bool:
        """Before that, a gradient that is being accumulated is only a part of the step's."""
        if self._trace.last_step[1]:
            return iteration in self._trace.sampled_steps
        return self._facts.step(iteration) != self._facts.step(iteration + 1)

    @cached_property
    def _discarded(self) -> dict[int, set[int]]:
        """For each line of a loop, the leaves that it reaches and only other lines train, as a GAN's critic."""
        applied: dict[int, set[int]] = {}
        reached: dict[int, set[frozenset[int]]] = {}
        for each in self._completed:
            applied.setdefault(each.line, set()).update(self._facts.grads.uses[each].updated)
            reached.setdefault(each.line, set()).add(each.reached)
        trained, visits = self._facts.grads.ever_updated, Counter(each.line for each in self._completed)
        return {line: set().union(*reached[line]) & trained - applied[line] for line in applied if visits[line] > 1}

    @cached_property
    def _is_clipped(self) -> bool:
        """Whether the code rewrites `.grad`, so that what is left there at the end is not what backward gave."""
        ops = self._trace.ops
        holding = {op.id for op in ops.values() if op.name == "grad"}
        holding |= {op.id for op in ops.values() if op.name in ("data", "detach") and not holding.isdisjoint(op.inputs)}
        return any(op.writes and op.name != "zero_" and not holding.isdisjoint(op.inputs[:1]) for op in ops.values())
