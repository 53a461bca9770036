"""Stands in front of one object's method while a cell runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def wrapped(owner: object, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """`wrapper` gets the method and then its arguments. If the cell wraps it too, ours stays below, and is inert."""
    method, was_its_own, is_active = getattr(owner, name), name in vars(owner), True

    def stand_in(*args: Any, **kwargs: Any) -> Any:
        return wrapper(method, *args, **kwargs) if is_active else method(*args, **kwargs)

    try:
        setattr(owner, name, stand_in)
        yield
    finally:
        is_active = False
        if getattr(owner, name) is stand_in:
            if was_its_own:
                setattr(owner, name, method)
            else:
                delattr(owner, name)
