"""Notes each learning-rate scheduler, and how often it steps."""

import sys
import weakref
from typing import Any

from torch.optim.lr_scheduler import LRScheduler

from gradwidget.capture.attributes import attributes
from gradwidget.capture.hooks.patches import Patches
from gradwidget.capture.state import CellState
from gradwidget.data.settings import Scheduler

MOST_SCHEDULES = 64


def install(cell: CellState, patches: Patches) -> None:
    known: dict[int, tuple[weakref.ref[Any], Scheduler]] = {}

    def note(scheduler: Any, *args: Any, **kwargs: Any) -> None:
        if not cell.open:
            return
        reference, record = known.get(id(scheduler), (None, None))
        if record and reference and reference() is scheduler and record.stepped:
            record.calls += 1
        elif len(cell.schedules) < MOST_SCHEDULES and cell.on_own_thread():
            with cell.gaps.guard("observe a scheduler"):
                state, place = attributes(scheduler), cell.places.here(sys._getframe(2))
                is_new = state.get("last_epoch") == -1  # its constructor takes the first step
                if not (record and reference and reference() is scheduler):
                    record = _describe(cell, state)
                    known[id(scheduler)] = weakref.ref(scheduler), record
                    cell.schedules.append(record)
                if is_new:
                    record.made = place
                else:
                    record.stepped, record.calls = place, record.calls + 1

    patches.before(LRScheduler, "step", note)


def _describe(cell: CellState, state: dict[str, Any]) -> Scheduler:
    """The schedules of transformers are functions with their lengths filled in by `partial`."""
    lengths = next((getattr(each, "keywords", {}) for each in state.get("lr_lambdas", ())), {})
    warm_up, length = lengths.get("num_warmup_steps"), lengths.get("num_training_steps", state.get("total_steps"))
    rate = max((each for each in state.get("base_lrs", ()) if isinstance(each, float)), default=0)
    warm_up, length = (int(each) if isinstance(each, (int, float)) else None for each in (warm_up, length))
    given = state["optimizer"]
    stepping = attributes(given).get("optimizer", given)  # accelerate wraps the one that takes the steps
    optimizer, done = cell.inventory.optimizer(stepping), max(state.get("last_epoch", 0), 0)
    return Scheduler(optimizer, None, None, done, cell.counter.steps, rate, warm_up, length)
