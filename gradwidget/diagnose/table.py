"""The table of parameters, and the run's history."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import cached_property

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.graph import backward_graph
from gradwidget.data.schema import Histogram, History, Parameter, Reading, Status
from gradwidget.data.trace import LOWEST_DECADE, BackwardPass, Leaf

MOST_STEPS = 60
MOST_READINGS = 60_000  # over all parameters
MOST_LOSSES = 240


class Table:
    def __init__(self, facts: Facts, reasons: Mapping[int, str]) -> None:
        """`reasons` are what the findings say of the leaves that they concern."""
        self._facts, self._reasons, self._trace, self._timeline = facts, reasons, facts.trace, facts.timeline

    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(self._row(name, keys) for name, keys in self._rows.items())

    def history(self, first_bad_step: int | None) -> History:
        by_step: dict[int, float] = {}
        for iteration, loss in self._trace.losses:
            if self._step(iteration) not in by_step or iteration == self._trace.first_bad_loss:
                by_step[self._step(iteration)] = loss
        if len(self._facts.histories) == 1 and (points := (history := self._facts.histories[0]).points):
            by_step = dict(zip((each.step for each in points), history.losses[-len(points) :], strict=True)) | {
                step: loss for step, loss in by_step.items() if not math.isfinite(loss)
            }
        losses = _thin(sorted(by_step.items()), MOST_LOSSES, keep=self._step(self._trace.first_bad_loss or 0))
        steps, values = tuple(step for step, _ in losses), tuple(_reading(loss) for _, loss in losses)
        return History(self._facts.step.total, tuple(self._steps), steps, values, first_bad_step)

    def _step(self, when: BackwardPass | int) -> int:
        """What follows the last update is shown with it."""
        return min(self._facts.step(when), self._facts.step.total)

    @cached_property
    def _rows(self) -> dict[str, list[int]]:
        """A name that a loop gives to a new leaf at every step is one row."""
        facts, rows = self._facts, dict[str, list[int]]()
        names, leaves, held = facts.names, self._trace.leaves, self._timeline.held
        named = {leaves[key].made: names.leaf(key) for key in facts.missing_grads.in_view if leaves[key].name}
        for key in facts.missing_grads.in_view:
            leaf = leaves[key]
            is_users_own = key in self._timeline.reached and (leaf.made.direct if leaf.made else not leaf.gone)
            if leaf.is_parameter or leaf.name or is_users_own or key in self._reasons or key in held:
                namesake = named.get(leaf.made) if leaf.made and not leaf.name and not leaf.registered else None
                rows.setdefault(namesake or names.leaf(key), []).append(key)

        # Models in the order in which they were met, and each in the order of `named_parameters()`.
        return dict(
            sorted(rows.items(), key=lambda row: (names.root(row[1][-1]) or row[1][0], leaves[row[1][-1]].rank))
        )

    @cached_property
    def _pass_steps(self) -> dict[BackwardPass, int]:
        return {each: self._step(each) for each in self._timeline.completed}

    @cached_property
    def _steps(self) -> list[int]:
        bad = [step for each, step in self._pass_steps.items() if not math.isfinite(sum(each.norms.values()))][:1]
        steps = sorted({*self._whole_steps(), *bad, *[self._facts.step.total] * self._has_tail})
        most = max(2, min(MOST_STEPS, MOST_READINGS // max(len(self._rows), 1)))
        return [step for step, _ in _thin([(step, 0.0) for step in steps], most, keep=next(iter(bad), None))]

    def _whole_steps(self) -> list[int]:
        """Tracing may end between two backward passes of a step, and what the second reached would read as None."""
        counts = Counter(self._pass_steps.values())
        is_cut_short = self._trace.first_untraced is not None
        ends = {step for step in counts if is_cut_short and step + 1 not in counts}
        return [step for step in counts if step not in ends or counts[step] >= counts[step - 1]]

    @cached_property
    def _has_tail(self) -> bool:
        """Whether the run went on after the last measured pass, and `.grad` still shows how it ended."""
        completed, trace = self._timeline.completed, self._trace
        if not (completed and trace.iterations > trace.passes[-1].iteration and any(trace.final.values())):
            return False
        return not self._is_clipped or not math.isfinite(sum(trace.final.values()))

    @cached_property
    def _is_clipped(self) -> bool:
        """Whether the code rewrites `.grad`, so that what is left there at the end is not what backward gave."""
        ops = self._trace.ops
        holding = {op.id for op in ops.values() if op.name == "grad"}
        holding |= {op.id for op in ops.values() if op.name in ("data", "detach") and not holding.isdisjoint(op.inputs)}
        return any(op.writes and op.name != "zero_" and not holding.isdisjoint(op.inputs[:1]) for op in ops.values())

    @cached_property
    def _order(self) -> dict[int, int]:
        uses = {leaf: rank for rank, leaf in enumerate(self._facts.timeline.uses)}
        for group in self._timeline.by_line:
            for leaf, _ in sorted(backward_graph.first_uses(group[-1].graph).items(), key=lambda item: item[1]):
                uses.setdefault(leaf, len(uses))
        return uses

    @cached_property
    def _cleared(self) -> dict[int, int]:
        """For each leaf, its last clear that came before the last pass."""
        last = self._timeline.completed[-1].id if self._timeline.completed else 0
        latest = {clear.leaves: clear.id for clear in self._trace.zero_grads if clear.id < last and not clear.replaced}
        return {leaf: moment for leaves, moment in sorted(latest.items(), key=lambda item: item[1]) for leaf in leaves}

    @cached_property
    def _holders(self) -> dict[int, int]:
        """For each leaf, the optimizer that holds it and steps most often."""
        optimizers = sorted(self._trace.optimizers.items(), key=lambda item: -self._timeline.stepped[item[0]])
        return {leaf: key for key, optimizer in optimizers[::-1] for leaf in optimizer.held}

    def _row(self, name: str, keys: list[int]) -> Parameter:
        timeline, names = self._timeline, self._facts.names
        key = max(keys, key=lambda each: (timeline.norms[each][-1][0].id if each in timeline.norms else 0, each))
        leaf = self._trace.leaves[key]
        norm = None if self._is_stale(key) else self._latest_norm(key)
        status = _status(leaf, norm)
        by_step: dict[int, float | None] = {
            self._pass_steps[each]: _unscaled(value, each) for k in keys for each, value in timeline.norms.get(k, ())
        }
        if self._has_tail:
            by_step[self._facts.step.total] = self._trace.final.get(key)
        holder = self._holders.get(key)
        return Parameter(
            name,
            leaf.shape,
            status,
            None if status == "ok" else self._reason(key, status),
            _finite(norm),
            "" if leaf.module is None else names.module(leaf.module),
            leaf.dtype,
            leaf.device,
            None if holder is None else names.optimizer(holder),
            1.0 if status == "zero" else leaf.zero_share if status == "ok" else None,
            _finite(leaf.weight_norm),
            _finite(leaf.update_ratio),
            leaf.sharded,
            min((self._order[each] for each in keys if each in self._order), default=None),
            tuple(_reading(by_step.get(step)) for step in self._steps)
            if any(v is not None for v in by_step.values())
            else (),
            _histogram(leaf.decades) if status == "ok" else None,
        )

    def _is_stale(self, key: int) -> bool:
        """Whether it is frozen, and what `.grad` holds is from before that. A GAN's critic is frozen in turns."""
        passes, measured = self._timeline.completed, self._timeline.norms.get(key)
        if self._trace.leaves[key].trainable or not measured:
            return not self._trace.leaves[key].trainable
        latest, last = measured[-1][0], passes[-1]
        takes_turns = any(each.place == last.place and key not in each.norms for each in passes if each.id < latest.id)
        return latest is not last and not (takes_turns and latest.iteration >= last.iteration - 1)

    def _latest_norm(self, key: int) -> float | None:
        """The norm of `.grad` after the latest measured pass."""
        final, measured = self._trace.final.get(key), self._timeline.norms.get(key)
        if not measured:
            return final
        if self._has_tail and final:
            return final
        latest, norm = measured[-1]
        wiped_since = (
            self._cleared.get(key, 0) > latest.id and latest.iteration < self._timeline.completed[-1].iteration
        )
        return final if wiped_since else _unscaled(norm, latest)

    def _reason(self, key: int, status: Status) -> str:
        facts, timeline, leaf = self._facts, self._timeline, self._trace.leaves[key]
        if status == "frozen":
            return "frozen" + (
                f" at {facts.code.line(leaf.frozen.site)}" if leaf.frozen else ": `requires_grad` is False"
            )
        if key in self._reasons:
            return self._reasons[key]
        if status == "non-finite":
            return "the gradient holds NaN or infinity"
        if earlier := [(each, norm) for each, norm in timeline.norms.get(key, ()) if norm]:
            now = "the gradient is exactly zero" if status == "zero" else "not used in the last step"
            return f"{now}; it had a gradient in step {facts.step(earlier[-1][0])}"
        if status == "zero":
            return "the gradient is exactly zero"
        if any(key in each.reached for each in timeline.completed):
            in_hook = key in timeline.had_grad
            return (
                "a hook used and cleared it during backward" if in_hook else "in the graph, but no gradient was stored"
            )
        if facts.failed_pass and not timeline.completed:
            return "backward failed before it got here"
        if key in timeline.reached and not facts.failed_pass:
            return "`autograd.grad` returns gradients and leaves `.grad` alone"
        if not self._trace.watched:
            return "no gradient now; a checked run would say why"
        if not timeline.completed:
            return "no backward ran"
        dropped = next((each.dropped for each in facts.missing_grads.unused if key in each.leaves), None)
        if dropped:
            return f"result dropped at {facts.code.line(dropped.place.site)}"
        if not any(each.traced for each in timeline.completed):
            return "not in the graph"
        return "not on a path to the loss" if key in self._order else "never called"


def _status(leaf: Leaf, norm: float | None) -> Status:
    if norm is None:
        return "none" if leaf.trainable else "frozen"
    return "non-finite" if not math.isfinite(norm) else "ok" if norm else "zero" if leaf.trainable else "frozen"


def _unscaled(norm: float, backward: BackwardPass) -> float:
    return norm / (backward.scale or 1)


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _reading(value: float | None) -> Reading:
    if value is None:
        return None
    return float(f"{value:.5g}") if abs(value) < 1e308 else "nan" if math.isnan(value) else "inf"


def _histogram(decades: tuple[int, ...]) -> Histogram | None:
    filled = [at for at, count in enumerate(decades) if count]
    return Histogram(LOWEST_DECADE + filled[0], decades[filled[0] : filled[-1] + 1]) if filled else None


def _thin(points: list[tuple[int, float]], most: int, keep: int | None) -> list[tuple[int, float]]:
    """At most about `most` points, spread evenly over the steps, with the first, the last and the one to keep."""
    if len(points) <= most:
        return points
    width = points[-1][0] / most
    chosen = {int(point[0] / width): point for point in points[::-1]}
    return sorted({*chosen.values(), points[-1], *(point for point in points if point[0] == keep)})
