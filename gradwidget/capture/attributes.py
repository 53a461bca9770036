"""`vars()` for the user's objects, whose properties and metaclasses must not run."""

from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any

from gradwidget.data import interruptions

_BASES, _MEMBERS = vars(type)["__mro__"].__get__, vars(type)["__dict__"].__get__


def attributes(value: object) -> dict[str, Any]:
    """Empty where the object has none, or keeps them behind code of its own."""
    for base in _BASES(type(value)):
        reader = _MEMBERS(base).get("__dict__")
        if type(reader) is GetSetDescriptorType or type(reader) is MemberDescriptorType:
            try:
                found = reader.__get__(value)
            except Exception as error:  # a proxy that is written in C
                interruptions.pass_on(error)
                return {}
            return found if type(found) is dict else dict(dict.items(found)) if issubclass(type(found), dict) else {}
    return {}
