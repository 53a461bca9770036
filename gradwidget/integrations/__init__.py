"""What is particular to a library. An adapter reads that library's live objects, and never imports or patches it.

Each is a module with `settings(found)`, which is given an object of the library's, and perhaps `origins(model)`.
An attribute that a version lacks gives no setting, and the general rules apply.
"""

from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

_ADAPTERS = {"transformers": "transformers", "peft": "peft", "lightning": "lightning", "pytorch_lightning": "lightning"}


def adapters_of(found: object) -> Iterator[ModuleType]:
    """By the packages of its class and of its base classes."""
    packages = {str(vars(kind).get("__module__")).partition(".")[0] for kind in type(found).__mro__}
    return (
        import_module(f"{__name__}.{name}") for name in sorted({_ADAPTERS[each] for each in packages & {*_ADAPTERS}})
    )


def is_an(found: object, name: str) -> bool:
    return any(kind.__name__ == name for kind in type(found).__mro__)
