"""The table of parameters, and the run's history."""

import math
from collections.abc import Mapping
from functools import cached_property

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.graph import backward_graph
from gradwidget.data.schema import Histogram, History, Parameter, Status
from gradwidget.data.settings import Origin
from gradwidget.data.trace import LOWEST_DECADE, Detail, Leaf
from gradwidget.diagnose.curves import losses_by_step
from gradwidget.diagnose.norms import Norms
from gradwidget.diagnose.series import reading, series, thinned

MOST_STEPS = 60
MOST_READINGS = 60_000  # over all parameters


class Table:
    def __init__(self, facts: Facts, reasons: Mapping[int, str]) -> None:
        """`reasons` are what the findings say of the leaves that they concern."""
        self._facts, self._reasons, self._trace, self._timeline = facts, reasons, facts.trace, facts.timeline

    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(self._row(name, keys) for name, keys in self._rows.items())

    def history(self, first_bad_step: int | None) -> History:
        histories = self._facts.histories
        alone = histories[0] if len(histories) == 1 and histories[0].points else None
        return History(self._facts.step.total, self._steps, *series(losses_by_step(self._facts, alone)), first_bad_step)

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
    def _norms(self) -> Norms:
        """A sample misses a leaf that the loop makes anew, which would then seem to have had no gradient."""
        is_renewed = any(sum(key in self._timeline.norms for key in keys) > 1 for keys in self._rows.values())
        return Norms(self._facts, use_samples=not is_renewed)

    @cached_property
    def _steps(self) -> tuple[int, ...]:
        norms, most = self._norms, max(2, min(MOST_STEPS, MOST_READINGS // max(len(self._rows), 1)))
        steps = {*norms.whole_steps, *norms.first_spoiled, *[self._facts.step.total] * norms.has_tail}
        return thinned(steps, most, norms.first_spoiled)

    @cached_property
    def _order(self) -> dict[int, int]:
        """Building and loading a model use its weights too, and in another order than its forward pass."""
        timeline = self._timeline
        roots = [root for group in timeline.by_model for each in group[:1] for root in each.roots]
        forward = {op.id for op in self._facts.flow.upstream(roots, lambda op: op.leaf is None)}
        firsts = {
            leaf: next((op.id for op in ops if op.id in forward or op.place.module is not None), 0)
            for leaf, ops in timeline.uses.items()
        }
        order = {leaf: rank for rank, leaf in enumerate(sorted(filter(firsts.get, firsts), key=firsts.__getitem__))}
        for group in timeline.by_line:
            for leaf, _ in sorted(backward_graph.first_uses(group[-1].graph).items(), key=lambda item: item[1]):
                order.setdefault(leaf, len(order))
        for leaf, ops in timeline.uses.items():
            if any(op.place.direct for op in ops):
                order.setdefault(leaf, len(order))
        return order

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
        norm, step = (None, None) if self._is_stale(key) else self._latest_norm(key)
        status = _status(leaf, norm)
        by_step: dict[int, float | None] = {
            at: value for each in keys for at, value in self._norms.by_leaf.get(each, {}).items()
        }
        if self._norms.has_tail:
            by_step[self._facts.step.total] = self._trace.final.get(key)
        detail = self._trace.details.get(key, Detail(0))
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
            1.0 if status == "zero" else detail.zero_share if status == "ok" else None,
            _finite(leaf.weight_norm),
            _finite(detail.update_ratio),
            leaf.sharded,
            min((self._order[each] for each in keys if each in self._order), default=None),
            tuple(reading(by_step.get(step)) for step in self._steps)
            if any(v is not None for v in by_step.values())
            else (),
            _histogram(detail.decades) if status == "ok" else None,
            None if norm is None else step or None,
            self._norms.step(detail.iteration) or None,
            leaf.other_names,
            self._facts.is_a_weight(key),
            self._origins.get(key, ""),
        )

    def _is_stale(self, key: int) -> bool:
        """Whether it is frozen, and what `.grad` holds is from before that. A GAN's critic is frozen in turns."""
        passes, measured = self._timeline.completed, self._timeline.norms.get(key)
        if self._trace.leaves[key].trainable or not measured:
            return not self._trace.leaves[key].trainable
        latest, last = measured[-1][0], passes[-1]
        takes_turns = any(each.place == last.place and key not in each.norms for each in passes if each.id < latest.id)
        return latest is not last and not (takes_turns and latest.iteration >= last.iteration - 1)

    def _latest_norm(self, key: int) -> tuple[float | None, int]:
        """The norm of `.grad` after the latest measured pass, and the step of that pass."""
        norms, at_the_end = self._norms, (self._trace.final.get(key), self._facts.step.total)
        if key not in norms.latest or (norms.has_tail and at_the_end[0]):
            return at_the_end
        latest, last = norms.latest[key], self._timeline.completed[-1]
        if latest.iteration < last.iteration and self._cleared.get(key, 0) > latest.id:
            return at_the_end
        return norms.by_leaf[key][norms.step(latest)], norms.step(latest)

    @cached_property
    def _origins(self) -> dict[int, Origin]:
        """Beside loaded weights, those that the run filled at random or with a constant are fresh."""
        found: dict[int, Origin] = {key: leaf.origin for key, leaf in self._trace.leaves.items() if leaf.origin}
        first = self._timeline.completed[0].id if self._timeline.completed and found else 0
        for op, key in self._timeline.leaf_writes:
            if op.id < first and not op.place.is_through("from_pretrained"):
                found[key] = self._trace.leaves[key].origin if op.name == "copy_" else "fresh"
        return found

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


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _histogram(decades: tuple[int, ...]) -> Histogram | None:
    filled = [at for at, count in enumerate(decades) if count]
    return Histogram(LOWEST_DECADE + filled[0], decades[filled[0] : filled[-1] + 1]) if filled else None
