"""Makes a record of each forward pass, from its first layer to its losses, and of whether backward went through it.

It needs no module and no loader: a pass begins where a weight first meets a tensor that is not computed from weights.
"""

import math
from dataclasses import dataclass
from types import FrameType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from gradwidget.capture import internals, sequence
from gradwidget.capture.data import reading
from gradwidget.capture.data.reading import Array
from gradwidget.capture.data.rows import TrainedRows, checksums
from gradwidget.capture.names.inventory import Inventory
from gradwidget.capture.names.places import Places, locals_of
from gradwidget.capture.schedule import Schedule
from gradwidget.capture.tensors import graphs
from gradwidget.capture.tensors.storages import Storages
from gradwidget.data.batches import Batch, Loader, Score
from gradwidget.data.operations import TABLE, is_a

_FIRST_LAYERS = {name for name in TABLE if is_a(name, "layer", "norm", "attention")} | {
    "embedding",
    "mm",
    "addmm",
    "__matmul__",
}
_LOSSES = {name for name in TABLE if is_a(name, "loss")}
WATCHED = frozenset({*_FIRST_LAYERS, *_LOSSES, "eq", "__eq__"})
MOST_BATCHES, MOST_IN_A_ROUND, MOST_UNSCORED = 2048, 64, 6
_MOST_NODES, _MOST_NORMS, _MOST_FRAMES, _MOST_SETS, _MOST_MODELS = 20_000, 2, 24, 4, 8


@dataclass(slots=True)
class _Pass:
    batch: Batch
    entry: tuple[str, int]
    seq: int
    builds_a_graph: bool
    is_frozen: bool
    rows: list[int]
    ids: Array | None = None
    mask: Array | None = None
    labels: list[float] | None = None
    given_labels: Array | None = None
    norms: int = 0


class Learned(NamedTuple):
    """What an earlier cell last trained a model on."""

    batches: list[Batch]
    rows: TrainedRows | None


class Batches:
    def __init__(
        self, schedule: Schedule, places: Places, storages: Storages, inventory: Inventory, learned: dict[int, Learned]
    ) -> None:
        self._inventory, self._learned = inventory, learned
        self._schedule, self._places, self._storages = schedule, places, storages
        self.found: list[Batch] = []
        self.loaders: dict[int, Loader] = {}
        self.loader: int | None = None  # the one that last handed out a batch
        self._waiting: list[_Pass] = []  # since the last backward pass
        self._current: _Pass | None = None
        self._unscored = 0  # passes in a row
        self._trained: dict[int, TrainedRows] = {}
        self._in_graph: dict[object, list[bool]] = {}
        self._last_seen = 0

    def observe(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any, frame: FrameType) -> None:
        current = self._current
        if name not in _FIRST_LAYERS:
            if current and len(current.batch.scores) < 4 and len(args) > 1 and type(result) is Tensor:
                with np.errstate(all="ignore"):
                    self._score(current, name, args, kwargs, result, frame)
            return
        weight, data = _weight_and_data((*args, *kwargs.values()))
        if weight is not None and data is not None and not (data.requires_grad and not data.is_leaf):
            entry = name, id(weight)
            if current is None or current.entry == entry or current.batch.scores:
                with np.errstate(all="ignore"):
                    self._begin(entry, weight, data, frame)
        if name == "batch_norm" and (current := self._current) and current.norms < _MOST_NORMS:
            current.norms += 1
            if kwargs.get("training") and all(map(reading.is_dense, args[:3])) and len(self.found) % 4 == 1:
                with np.errstate(all="ignore"):
                    gap = reading.norm_gap(*args[:3])
                if not current.batch.norm_gap or gap > current.batch.norm_gap[0]:
                    current.batch.norm_gap = gap, self._places.at(frame)

    def backward(self, roots: Any, line: int) -> None:
        waiting, iteration = [each for each in self._waiting if each.builds_a_graph], self._schedule.iteration
        for each, is_used in zip(waiting, self._are_in_graph(waiting, roots, line), strict=True):
            if is_used:
                batch, trained = each.batch, self._rows_of(each.batch)
                batch.line, trained.is_unbroken = line, trained.is_unbroken and iteration - self._last_seen <= 1
                if each.given_labels is not None and each.ids is not None and not batch.loss:
                    # The loss is fused or computed in chunks. Such losses are those of the next token.
                    tokens = reading.tokens(each.ids, each.mask, each.given_labels[:, 1:], -100)
                    batch.scores.append(Score("labels", batch.place, math.nan, math.nan, tokens=tokens))
                loader = self.loaders.get(batch.loader or 0)
                trained.train(batch, each.rows, each.labels, bool(loader and loader.is_shuffled))
                self._last_seen = iteration
        self.close()

    def close(self) -> None:
        """The passes that are left were scoring passes."""
        self._look_up_rows()
        self._waiting, self._current, self._unscored = [], None, 0
        if len(self.found) > MOST_BATCHES:
            first, later = self.found[: MOST_BATCHES // 4], self.found[MOST_BATCHES // 4 :]
            kept = set(sorted({each.iteration for each in later})[::-2])
            self.found = first + [each for each in later if each.iteration in kept][-MOST_BATCHES // 2 :]

    def end_epoch(self, loader: int) -> None:
        last = next((each for each in self.found[:-MOST_IN_A_ROUND:-1] if each.loader == loader), None)
        if last and last.is_trained and self._last_seen == self._schedule.iteration:
            self._rows_of(last).end_epoch()

    def forget_rows(self) -> None:
        """A new optimizer may start a new fold on the same weights."""
        self._look_up_rows()
        self._trained.clear()

    def end_cell(self) -> None:
        """A notebook often scores in one cell what it has trained in another."""
        self.close()
        for model in {each.model for each in self.found if each.is_trained}:
            batches = [each for each in self.found if each.is_trained and each.model == model]
            self._learned.pop(model, None)
            self._learned[model] = Learned(batches[-MOST_IN_A_ROUND:], self._trained.get(model))
        while len(self._learned) > _MOST_MODELS:
            del self._learned[next(iter(self._learned))]

    def earlier(self) -> tuple[Batch, ...]:
        """The training batches of the models that this cell only scored."""
        models = {each.model for each in self.found} - {each.model for each in self.found if each.is_trained}
        return tuple(each for model in sorted(models & self._learned.keys()) for each in self._learned[model].batches)

    def _look_up_rows(self) -> None:
        for each in self._waiting:
            if each.batch.known is None and each.rows:
                earlier = self._learned.get(each.batch.model) if not self._schedule.iteration else None
                if trained := self._trained.get(each.batch.model) or (earlier and earlier.rows):
                    trained.score(each.batch, each.rows)

    def _rows_of(self, batch: Batch) -> TrainedRows:
        if batch.model not in self._trained and len(self._trained) >= _MOST_MODELS:
            del self._trained[next(iter(self._trained))]
        return self._trained.setdefault(batch.model, TrainedRows())

    def _begin(self, entry: tuple[str, int], weight: Tensor, data: Tensor, frame: FrameType) -> None:
        previous, self._current = self._current, None
        is_again = previous is not None and not previous.batch.scores
        self._unscored = self._unscored + 1 if is_again else 0
        if self._unscored >= MOST_UNSCORED and previous:  # a loop over positions, or over frames of a game
            self._current, previous.batch.is_whole = previous, False
            return
        # The last place is kept for the batch that the next backward pass trains on.
        builds_a_graph = torch.is_grad_enabled()
        # Each loader has places of its own, so that a long validation leaves some for the test after it.
        taken = sum(each.batch.loader == self.loader for each in self._waiting)
        taken = max(taken, len(self._waiting) - (_MOST_SETS - 1) * MOST_IN_A_ROUND)
        if taken >= MOST_IN_A_ROUND and builds_a_graph:
            del self._waiting[-1], self.found[-1]
        elif taken >= MOST_IN_A_ROUND - 1 and not builds_a_graph:
            self._schedule.end_scoring()
            return
        if not reading.is_dense(data) or not data.dim() or internals.in_cuda_graph():
            return
        is_ids = not data.is_floating_point() and data.dim() == 2 and data.numel() <= reading.MOST_TOKENS
        rows = reading.copy(data) if is_ids else reading.table(data)
        mask = _argument(frame, "attention_mask", data) if is_ids else None
        self._schedule.watching -= 10 + rows.size // 1000
        place, inputs = self._places.at(frame), reading.spread(rows) if rows.dtype.kind == "f" else None
        model, varied = self._storages.of(weight).key, reading.is_varied(rows)
        batch = Batch(self._schedule.iteration, place, model, len(data), self.loader, inputs, varied)
        sums = checksums(rows, mask) if len(rows) == len(data) else []
        batch.inputs_key, batch.is_whole = (
            hash(tuple(sums)),
            not (is_again and previous and previous.batch.place == place),
        )
        if previous and not batch.is_whole:
            previous.batch.is_whole = False
        is_frozen, ids = not weight.requires_grad, rows if is_ids else None
        self._current = _Pass(batch, entry, sequence.upcoming(), builds_a_graph, is_frozen, sums, ids, mask)
        self._current.given_labels = _argument(frame, "labels", data) if is_ids and builds_a_graph else None
        self._waiting.append(self._current)
        self.found.append(batch)

    def _score(
        self, current: _Pass, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], result: Tensor, frame: FrameType
    ) -> None:
        prediction, target, batch = args[0], args[1], current.batch
        if not all(map(reading.is_dense, (prediction, target, result))) or target.numel() > reading.MOST_TOKENS * 64:
            return
        self._unscored = 0
        if name not in _LOSSES:
            if result.numel() == target.numel() == prediction.numel() == batch.rows:
                share = float(reading.copy(result).mean())
                batch.scores.append(Score("eq", self._places.at(frame), share, share))
            return
        reported = float(result.item() if not result.dim() else reading.table(result).mean())
        score, count = Score(name, self._places.at(frame), reported, reported), target.numel()
        is_classes = name in ("cross_entropy", "nll_loss") and prediction.dim() > 0
        targets = reading.copy(target) if count <= reading.MOST_TOKENS and (count == batch.rows or is_classes) else None
        if is_classes:
            score = score._replace(guess=math.log(prediction.size(min(1, prediction.dim() - 1))))
            if targets is not None and targets.dtype.kind == "i":
                ids = current.ids if current.ids is not None else np.zeros((1, 1), int)
                tokens = reading.tokens(ids, current.mask, targets, kwargs.get("ignore_index", -100))
                score, count = score._replace(tokens=tokens), tokens.counted
        elif is_a(name, "entry by entry") or name.startswith("binary"):
            fit, guess = reading.fit(name, prediction, target)
            score = score._replace(fit=fit, guess=guess)
        if targets is not None and targets.size == batch.rows and not batch.loss:
            current.labels = targets.ravel().tolist()
            batch.labels_key, score = (
                hash(tuple(current.labels)),
                score._replace(labels=reading.labels(targets.ravel())),
            )
        is_a_sum = kwargs.get("reduction") == "sum" or kwargs.get("size_average") is False
        batch.scores.append(score._replace(value=reported / max(count, 1)) if is_a_sum else score)

    def _are_in_graph(self, waiting: list[_Pass], roots: Any, line: int) -> list[bool]:
        """The graph is walked once for each pattern of passes."""
        pattern = line, *(id(each.batch.place) for each in waiting)
        if len(waiting) > 1 and pattern not in self._in_graph and len(self._in_graph) < MOST_BATCHES:
            seqs = set(graphs.walk(roots, self._inventory, _MOST_NODES).graph.seqs)
            later = set(np.searchsorted([each.seq for each in waiting], list(seqs), side="right").tolist())
            # The first layer had just made its node when the pass was noted, unless it is frozen.
            used = [at + 1 in later if each.is_frozen else each.seq - 1 in seqs for at, each in enumerate(waiting)]
            self._in_graph[pattern] = used if len(seqs) < _MOST_NODES - 1 else [True] * len(waiting)
        return self._in_graph.get(pattern, [True] * len(waiting))


def _weight_and_data(arguments: tuple[Any, ...]) -> tuple[Tensor | None, Tensor | None]:
    weight = data = None
    for argument in arguments:
        each = argument[0] if type(argument) is list and argument else argument
        if issubclass(kind := type(each), Tensor):
            if weight is None and issubclass(kind, torch.nn.Parameter):
                weight = each
            elif data is None and not issubclass(kind, torch.nn.Parameter):
                data = each
    return weight, data


def _argument(frame: FrameType | None, name: str, ids: Tensor) -> Array | None:
    """One that goes with the ids, as the models of transformers take it, in the nearest call that has one."""
    for _ in range(_MOST_FRAMES):
        if frame is None:
            break
        if name in frame.f_code.co_varnames[: frame.f_code.co_argcount + frame.f_code.co_kwonlyargcount]:
            found: Any = locals_of(frame).get(name)
            return reading.copy(found) if reading.is_dense(found) and found.shape == ids.shape else None
        frame = frame.f_back
    return None
