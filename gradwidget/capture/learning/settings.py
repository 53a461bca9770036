"""Asks the adapters about the libraries' objects that are at work."""

from types import FrameType
from typing import Any

from gradwidget.capture import internals
from gradwidget.capture.names.places import locals_of
from gradwidget.capture.state import CellState
from gradwidget.data import interruptions
from gradwidget.integrations import adapters_of

_DEPTH = 3  # of modules in modules: a user's wrapper, PEFT's two, and the model


def read(cell: CellState, frames: list[FrameType]) -> None:
    """A trainer is found as the `self` of a running method, wherever it was made."""
    methods = (each for each in frames if each.f_code.co_varnames[:1] == ("self",) and _is_of_a_trainer(each))
    found: dict[int, Any] = {id(each): each for frame in methods if (each := locals_of(frame).get("self")) is not None}
    found |= {id(each): each for each in cell.inventory.outer_modules(_DEPTH)}
    for each in found.values():
        for adapter in adapters_of(each):
            try:
                with internals.unobserved():
                    _ask(cell, adapter, each)
            except (AttributeError, TypeError, LookupError, RuntimeError) as error:
                interruptions.pass_on(error)
                library = adapter.__name__.rpartition(".")[2]
                cell.gaps.add(f"The settings of this version of {library} could not be read.")


def _ask(cell: CellState, adapter: Any, found: Any) -> None:
    for setting in adapter.settings(found):
        latest = next(
            (each for each in cell.settings[::-1] if each.role == setting.role and each.call == setting.call), None
        )
        if latest is None or latest[:-1] != setting[:-1]:
            cell.settings.append(setting._replace(since=cell.schedule.iteration))
    for tensor, origin in adapter.origins(found) if hasattr(adapter, "origins") else ():
        if (key := cell.inventory.known_leaf(tensor)) is not None:
            cell.inventory.leaves[key].origin = cell.inventory.leaves[key].origin or origin


def _is_of_a_trainer(frame: FrameType) -> bool:
    return "Trainer." in frame.f_code.co_qualname
