"""Notes each `DataLoader` that the user's code makes and loops over. It never asks one for anything."""

import sys
import weakref
from collections import Counter
from typing import Any

from torch.utils.data import DataLoader, RandomSampler, SequentialSampler, dataloader

from gradwidget.capture.hooks.patches import Patches, hide_our_frames
from gradwidget.capture.hooks.tracing import State, Tracing
from gradwidget.capture.state import CellState
from gradwidget.data.batches import Loader
from gradwidget.data.trace import Place

_TASK, _MOST_LOADERS = "observe a DataLoader", 256


class LoaderHooks:
    def __init__(self, cell: CellState, tracing: Tracing) -> None:
        self._cell, self._tracing = cell, tracing
        self._made: dict[int, tuple[object, Place, int]] = {}
        self._in_a_row: Counter[object] = Counter()
        self._numbers: dict[object, int] = {}
        self._by_sampler: dict[int, int] = {}  # an iterator knows its loader only by that

    def install(self, patches: Patches) -> None:
        patches.before(DataLoader, "__init__", self._note_new)
        patches.before(DataLoader, "__iter__", self._note_loop)
        self._tracing.while_on.append(
            lambda calls: calls.wrap(dataloader._BaseDataLoaderIter, "__next__", self._around_next)
        )

    def _note_new(self, loader: Any, *args: Any, **kwargs: Any) -> None:
        cell = self._cell
        if cell.open and cell.on_own_thread() and max(len(self._made), len(self._in_a_row) / 64) < _MOST_LOADERS:
            with cell.gaps.guard(_TASK):
                # One line may make the loaders of several sets in a row, or that of one set in every epoch.
                place, key = cell.places.here(sys._getframe(2)), id(loader)
                self._in_a_row[moment := (place.stack, cell.schedule.iteration)] += 1
                reference = weakref.ref(loader, lambda _: self._made.pop(key, None))
                self._made[key] = reference, place, self._in_a_row[moment]

    def _note_loop(self, loader: Any) -> None:
        cell = self._cell
        if not cell.open or not cell.on_own_thread() or len(self._numbers) >= _MOST_LOADERS:
            return
        with cell.gaps.guard(_TASK):
            (_, made, ordinal), state = self._made.get(id(loader), (None, None, 0)), vars(loader)
            key = (made.stack, ordinal) if made else id(loader)
            number = self._numbers.setdefault(key, len(self._numbers) + 1)
            if number not in cell.batches.loaders:
                batches = state.get("batch_sampler")
                order = type(getattr(batches, "__dict__", state).get("sampler"))
                looped = cell.places.here(sys._getframe(2))
                cell.batches.loaders[number] = Loader(made, looped, order is SequentialSampler, order is RandomSampler)
            if len(self._by_sampler) > _MOST_LOADERS:
                self._by_sampler.clear()
            self._by_sampler.update(dict.fromkeys((id(state.get("batch_sampler")), id(state.get("sampler"))), number))
            if not any(each.loader == number and each.is_trained for each in cell.batches.found[:64]):
                self._tracing.expect_scoring()

    def _around_next(self, original: Any) -> Any:
        cell, tracing = self._cell, self._tracing

        def take(iterator: Any) -> Any:
            is_own = cell.open and cell.on_own_thread()
            number = self._by_sampler.get(id(vars(iterator).get("_index_sampler"))) if is_own else None
            # What a data set computes is of interest only while every operation is traced.
            paused = is_own and tracing.state is State.LISTENING and tracing.pause("loader")
            try:
                batch = original(iterator)
                cell.batches.loader = number if is_own else cell.batches.loader
                return batch
            except BaseException as error:
                if number and type(error) is StopIteration:
                    cell.batches.end_epoch(number)
                    cell.batches.loader = None
                hide_our_frames(error)
                raise
            finally:
                if paused:
                    tracing.resume("loader")

        return take
