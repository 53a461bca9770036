"""Whether torch takes a call. It is asked by name, so that the rules can be listed without importing it."""

import inspect
from collections.abc import Collection
from pkgutil import resolve_name

from gradwidget.data.operations import NUMPY_NAMES

_ADDED_BY_PYTHON = {"input", "out", "requires_grad"}


def accepts(name: str, positional: int, keywords: Collection[str]) -> bool:
    """Whether this function or class exists and takes such a call."""
    try:
        found = resolve_name(name)
    except (AttributeError, ImportError):
        return False
    if inspect.isfunction(found) or (isinstance(found, type) and inspect.isfunction(found.__init__)):  # type: ignore[misc]
        try:
            inspect.signature(found).bind_partial(*[None] * positional, **dict.fromkeys(keywords))
        except TypeError:
            return False
        return True
    # A compiled function has no signature, but its operator has one for each way to call it.
    schemas = resolve_name("torch._C._jit_get_schemas_for_operator")(f"aten::{name.rpartition('.')[2]}")
    wanted = {NUMPY_NAMES.get(each, each) for each in keywords} - _ADDED_BY_PYTHON
    free = (
        {each.name for at, each in enumerate(one.arguments) if at >= positional or each.kwarg_only} for one in schemas
    )
    return not schemas or any(wanted <= each for each in free)


def is_a_method(name: str, *kinds: str) -> bool:
    return any(hasattr(resolve_name(kind), name) for kind in kinds)
