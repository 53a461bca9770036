"""A few samples out of the user's batch, whatever tuples and dicts it is made of."""

from __future__ import annotations

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

_TARGETS = ("labels", "label", "targets", "target", "y")


@dataclass(frozen=True)
class Samples:
    inputs: Any
    targets: Any
    size: int
    keyword: str  # under which a model that takes a dict is given the targets

    @classmethod
    def pick(cls, batch: Any, most: int) -> Samples:
        keyword = "labels"
        if isinstance(batch, Mapping):
            if not (keyword := next((each for each in _TARGETS if each in batch), "")):
                raise ValueError(f'a dict batch must have its targets under "labels", but its keys are {list(batch)}')
            batch = {key: each for key, each in batch.items() if key != keyword}, batch[keyword]
        if not isinstance(batch, tuple | list) or len(batch) != 2:
            found = f"{len(batch)} items" if isinstance(batch, tuple | list) else type(batch).__name__
            raise TypeError(f"batch must be (inputs, targets) or a dict, as next(iter(loader)) is, and not {found}")
        for name, part in zip(("inputs", "targets"), batch, strict=True):
            if not _batched(part):
                raise TypeError(f"the {name} must be a tensor with a row for each sample, or a tuple or dict of such")
        sizes = list(dict.fromkeys(len(each) for each in _batched(batch)))
        if len(sizes) > 1:
            raise ValueError(
                f"every tensor in the batch must have the samples in dimension 0, but it has sizes {sizes}"
            )
        if sizes[0] < 2:
            raise ValueError(f"the test needs at least 2 samples, and the batch has {sizes[0]}")
        # Not the first rows: in a sorted data set they are all of one class.
        rows = sorted(random.Random(0).sample(range(sizes[0]), min(most, sizes[0])))
        inputs, targets = _mapped(batch, lambda each: each.detach()[rows] if each.ndim else each.detach())
        picked = cls(inputs, targets, len(rows), keyword)
        if all(are_same(targets, 0, row) for row in range(1, picked.size)):
            raise ValueError(
                f"all {picked.size} samples taken have the same target, so there is nothing to memorise; "
                "pass a batch with different targets"
            )
        return picked

    def feed(self, model: nn.Module, *targets: Any) -> Any:
        inputs = _mapped(self.inputs, torch.clone)  # the model may write into them
        if isinstance(inputs, Mapping):
            return model(**inputs, **({self.keyword: targets[0]} if targets else {}))
        return model(*inputs, *targets) if isinstance(inputs, tuple | list) else model(inputs, *targets)

    def own_loss(self, model: nn.Module, targets: Any) -> Tensor:
        """It is the output, its entry "loss", or its one entry that is a single number."""
        output = self.feed(model, targets)
        found = output.get("loss") if isinstance(output, Mapping) else getattr(output, "loss", output)
        if len(numbers := [each for each in tensors_in(found) if each.numel() == 1]) != 1:
            raise TypeError(f"given the targets, {type(model).__name__} did not return one loss; pass a loss_fn")
        return numbers[0]

    def equal_targets(self) -> Any:
        return _mapped(self.targets, lambda each: each[[0] * self.size] if each.ndim else each.clone())

    def shifted_targets(self, places: int) -> Any:
        return _mapped(self.targets, lambda each: each.roll(places, 0) if each.ndim else each.clone())

    def targets_on_cpu(self) -> Any:
        return _mapped(self.targets, lambda each: each.cpu().clone())


def tensors_in(value: Any) -> list[Tensor]:
    found: list[Tensor] = []
    _mapped(value, found.append)
    return found


def are_same(value: Any, row: int, other: int) -> bool:
    return all(torch.equal(each[row], each[other]) for each in _batched(value))


def _batched(value: Any) -> list[Tensor]:
    return [each for each in tensors_in(value) if each.ndim]


def _mapped(value: Any, change: Callable[[Tensor], Any]) -> Any:
    if isinstance(value, Tensor):
        return change(value)
    if isinstance(value, Mapping):
        return {key: _mapped(each, change) for key, each in value.items()}
    if isinstance(value, tuple | list):
        items = [_mapped(each, change) for each in value]
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    return value
