"""Notes what `load_state_dict` loads, and where a `state_dict` is taken for a copy."""

import sys
from collections import Counter
from collections.abc import Mapping
from types import FrameType
from typing import Any

import torch
from torch import Tensor, nn

from gradwidget.capture import internals
from gradwidget.capture.hooks.patches import Patches, hide_our_frames
from gradwidget.capture.names.places import locals_of
from gradwidget.capture.state import CellState
from gradwidget.data.settings import Load, StaleCheckpoint
from gradwidget.data.trace import Place

MOST_RECORDS = 32
_TASK = "observe a checkpoint"
_is_compiling = torch.compiler.is_dynamo_compiling


class Checkpoints:
    def __init__(self, cell: CellState) -> None:
        self._cell = cell
        # By the id of a dict's first tensor: its memory, and the place and the step at which it was taken.
        self._taken: dict[int, tuple[int, Place, int]] = {}

    def install(self, patches: Patches) -> None:
        patches.wrap(nn.Module, "state_dict", lambda original: self._followed_by(original, self._note_taken))
        patches.wrap(nn.Module, "load_state_dict", lambda original: self._followed_by(original, self._note_load))
        patches.before(torch.serialization, internals.STARTS_SAVING, self._note_saving)

    def _followed_by(self, original: Any, note: Any) -> Any:
        cell = self._cell

        def method(module: Any, *args: Any, **kwargs: Any) -> Any:
            try:
                result = original(module, *args, **kwargs)
                if not _is_compiling() and "destination" not in kwargs and cell.open and cell.on_own_thread():
                    with cell.gaps.guard(_TASK), internals.unobserved():
                        note(module, args[0] if args else kwargs.get("state_dict"), result, sys._getframe(1))
                return result
            except BaseException as error:
                hide_our_frames(error)
                raise

        return method

    def _note_taken(self, module: nn.Module, _: object, result: Any, frame: FrameType) -> None:
        trained = (name for name, each in nn.Module.named_parameters(module) if each.requires_grad)
        first = result.get(next(trained, "")) if isinstance(result, dict) else None
        if type(first) is Tensor and self._cell.places.is_users(frame):
            if len(self._taken) > MOST_RECORDS:
                del self._taken[next(iter(self._taken))]
            self._taken.pop(id(first), None)
            self._taken[id(first)] = (
                self._cell.storages.of(first).key,
                self._cell.places.here(frame),
                self._cell.counter.steps,
            )

    def _note_saving(self, *args: Any, **kwargs: Any) -> None:
        if self._taken and self._cell.open and self._cell.on_own_thread():
            with self._cell.gaps.guard(_TASK), internals.unobserved():
                saved = locals_of(frame := sys._getframe(2)).get("obj")
                for each in (saved, *(saved.values() if type(saved) is dict else ())):
                    self._note_use(each, frame)

    def _note_use(self, state: object, frame: FrameType) -> None:
        cell = self._cell
        for tensor in state.values() if isinstance(state, dict) and not cell.stale_checkpoints else ():
            memory, place, step = self._taken.get(id(tensor), (0, Place(), 0))
            if (
                memory
                and type(tensor) is Tensor
                and memory == cell.storages.of(tensor).key
                and step < cell.counter.steps
            ):
                held = {cell.inventory.leaves[key].storage for each in cell.optimizer_steps[-4:] for key in each.held}
                if memory in held:
                    cell.stale_checkpoints.append(
                        StaleCheckpoint(place, cell.places.here(frame), cell.counter.steps - step)
                    )

    def _note_load(self, module: nn.Module, given: Any, result: Any, frame: FrameType) -> None:
        cell = self._cell
        self._note_use(given, frame)
        if len(cell.loads) >= MOST_RECORDS or not isinstance(given, Mapping) or not hasattr(result, "missing_keys"):
            return
        missing, unexpected = set(result.missing_keys), set(result.unexpected_keys)
        parameters = dict(nn.Module.named_parameters(module))
        matched = sum(key in parameters for key in given)
        trained = frozenset().union(*{each.held for each in cell.optimizer_steps})
        for name, tensor in parameters.items() if matched else ():
            if (key := cell.inventory.leaf(tensor)) in trained:
                continue  # going back to the best epoch does not make it a pretrained weight
            leaf = cell.inventory.leaves[key]
            # A few keys are an adapter's, and say nothing of the rest.
            leaf.origin = (
                "loaded" if name not in missing else leaf.origin or ("fresh" if 2 * matched >= len(parameters) else "")
            )
        remedy = _remedy(given, unexpected, missing) if unexpected else None
        cell.loads.append(
            Load(
                cell.tick(),
                cell.places.here(frame),
                cell.inventory.module(module),
                matched + len(unexpected),
                matched,
                remedy,
            )
        )


def _remedy(given: Mapping[str, Any], unexpected: set[str], missing: set[str]) -> Any:
    def prefixes(longer: set[str], shorter: set[str]) -> list[str]:
        return [
            key[: at + 1]
            for key in longer
            for at, letter in enumerate(key)
            if letter == "." and key[at + 1 :] in shorter
        ]

    found = Counter(
        [("remove", each) for each in prefixes(unexpected, missing)]
        + [("add", each) for each in prefixes(missing, unexpected)]
    )
    found.update(
        {("enter", key): len(missing & value.keys()) for key, value in given.items() if isinstance(value, dict)}
    )
    best, count = max(found.items(), key=lambda each: (each[1], each[0]), default=(None, 0))
    return (
        best
        if 2 * count > min(len(missing), len(unexpected) if best and best[0] != "enter" else len(missing))
        else None
    )
