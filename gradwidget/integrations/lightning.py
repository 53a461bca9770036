"""Lightning's `Trainer`."""

import math
from collections.abc import Iterator
from typing import Any

from gradwidget.data.settings import Setting
from gradwidget.integrations import is_an


def settings(found: Any) -> Iterator[Setting]:
    if not is_an(found, "Trainer") or "fit_loop" not in vars(found):
        return
    batches, epochs, limit = (
        getattr(found, name, None) for name in ("num_training_batches", "max_epochs", "max_steps")
    )
    by_epochs = math.inf
    if isinstance(batches, int) and (epochs or 0) > 0:
        by_epochs = math.ceil(batches / getattr(found, "accumulate_grad_batches", 1)) * (epochs or 0)
    if limit and 0 < limit < by_epochs:
        yield Setting("planned steps", "Trainer", "max_steps", limit)
    elif by_epochs < math.inf:
        yield Setting("planned steps", "Trainer", "max_epochs", by_epochs)
    if [getattr(each, "interval", "") for each in getattr(found, "lr_scheduler_configs", ())] == ["epoch"]:
        yield Setting("schedule interval", "configure_optimizers", "interval", epochs, '"step"')
