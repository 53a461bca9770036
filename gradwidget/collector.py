"""Keeps Python's garbage collector out of our own bursts of work."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """They make many short-lived objects, and each full collection that they set off walks all of torch."""
    was_on = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_on:
            gc.enable()
