"""Notices a thread that has built a graph, as each replica of a `DataParallel` does. Its operations are not traced."""

import threading
import weakref
from typing import Any

from gradwidget.capture import internals
from gradwidget.capture.hooks.patches import Patches, hide_our_frames
from gradwidget.capture.state import CellState


def install(cell: CellState, patches: Patches) -> None:
    reference = weakref.ref(cell)  # a thread may outlive the cell

    def around(original: Any) -> Any:
        def run(thread: threading.Thread) -> Any:
            try:
                return original(thread)
            except BaseException as error:
                hide_our_frames(error)
                raise
            finally:
                if internals.next_seq() and (living := reference()):
                    living.has_foreign_nodes = True

        return run

    patches.wrap(threading.Thread, "run", around)
