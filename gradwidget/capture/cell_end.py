"""Reads what a cell left behind: its exception, its variables and its gradients."""

import dis
from contextlib import suppress
from types import FrameType
from typing import Any, Literal

import torch

from gradwidget.capture import internals, sequence
from gradwidget.capture.hooks.backward import asked_about, shape_of
from gradwidget.capture.hooks.node_hooks import describe_gradients
from gradwidget.capture.learning import failed_call, weights
from gradwidget.capture.names.libraries import TORCH
from gradwidget.capture.state import CellState, identity
from gradwidget.capture.tensors import graphs, measure
from gradwidget.data.options import is_stop
from gradwidget.data.trace import BackwardPass, Failure, Place


def examine_error(cell: CellState, error: BaseException) -> tuple[Failure | None, list[FrameType]]:
    """The failure, unless the code ended on purpose; and the user's frames at that moment."""
    error = _behind_exit(cell, error)
    place, frames = cell.places.of_traceback(error.__traceback__)
    if is_stop(error) or (isinstance(error, SystemExit) and error.code in (None, 0)):
        return None, frames
    op = cell.failed_op[1] if cell.failed_op and cell.failed_op[0] == identity(error) else None
    message = ""
    with suppress(Exception):  # its `__str__` is the user's code
        message = text if len(text := str(error)) < 5000 else text[:5000] + "…"
    call = failed_call.read(cell, error.__traceback__)
    backward = _failed_pass(cell, error, place)
    return Failure(type(error).__name__, message, place, op, backward, call, _raised_by(error)), frames


def _raised_by(error: BaseException) -> Literal["torch", "python", "other"]:
    """torch's compiled code has no frame, and raises only some types. A wrapper may quote the error that it caught."""
    entry = error.__traceback__
    while entry and entry.tb_next:
        entry = entry.tb_next
    if entry is None or entry.tb_frame.f_code.co_filename.startswith(TORCH):
        return "torch"
    if dis.opname[entry.tb_frame.f_code.co_code[entry.tb_lasti]] == "RAISE_VARARGS":
        return _raised_by(behind) if (behind := error.__cause__ or error.__context__) else "other"
    return "torch" if isinstance(error, RuntimeError | IndexError) else "python"


def _behind_exit(cell: CellState, error: BaseException) -> BaseException:
    """Hydra and many scripts print an error, and then exit. An exit with no error status hides only torch's own."""
    if not isinstance(error, SystemExit) or (behind := error.__cause__ or error.__context__) is None:
        return error
    is_torchs = internals.failed_backward(behind.__traceback__) or (cell.failed_op or [0])[0] == identity(behind)
    return _behind_exit(cell, behind) if is_torchs or error.code not in (None, 0) else error


def _failed_pass(cell: CellState, error: BaseException, place: Place) -> BackwardPass | None:
    found = internals.failed_backward(error.__traceback__)
    if found is None:
        return None
    (roots, accumulates, inputs), counter = found, cell.counter
    live = graphs.walk(roots, cell.inventory)
    if cell.failed_pass and cell.failed_pass[0] == identity(error):
        record = cell.failed_pass[1]
    else:  # it was not being recorded, or was refused before it reached the engine
        known = [cell.values.known(root) for root in roots if isinstance(root, torch.Tensor)]
        in_engine = internals.reached_engine(error.__traceback__)
        record = BackwardPass(
            cell.tick(), place, cell.schedule.iteration + (not in_engine), sequence.upcoming(),
            counter.previous_seq if in_engine else counter.seq, counter.repeats,
            cell.schedule.unbroken and None not in known, accumulates,
            roots=tuple(op for op in known if op is not None), shape=shape_of(roots), graph=live.graph,
            reached=frozenset(live.leaves), asked=asked_about(inputs, live, cell.values), failed=True,
        )  # fmt: skip
        cell.passes.append(record)
    record.saved = graphs.saved_by(live.nodes, cell.storages, record.traced and not cell.shared.code.has_checkpoint)
    for name, node in zip(live.graph.names, live.nodes, strict=False):
        if site := cell.places.definition_of(getattr(internals.custom_function(node), "backward", None)):
            cell.custom_backwards[name] = site
    return record


def measure_gradients(cell: CellState, scopes: list[dict[str, Any]]) -> dict[int, float]:
    inventory, values = cell.inventory, cell.values
    everything = not cell.watched and not any(record.reached for record in cell.passes)
    tensors = cell.variable_names.take(scopes, everything) | inventory.living_leaves()
    inventory.note_freed()
    inventory.drop_stand_ins(frozenset().union(*{record.reached for record in cell.passes}))
    for key, tensor in tensors.items():
        leaf = inventory.leaves[key]
        leaf.trainable = tensor.requires_grad
        made = values.ops.get(values.known(tensor) or 0)
        if made and not leaf.made and not leaf.is_parameter and made.name != "input":
            leaf.made = made.place
    final = measure.norms({key: each.grad for key, each in tensors.items() if each.is_leaf and each.grad is not None})
    describe_gradients(cell, tensors, BackwardPass(0, Place(), 0, 0))
    sampled = {key: tensors[key] for key in cell.sampled_leaves & tensors.keys()}
    weights.sample(sampled, cell.final_samples, cell.sampled_leaves)
    return final
