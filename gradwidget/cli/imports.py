"""The user's code finds the modules beside it, as under `python`, although gradwidget has imported others first."""

import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import BuiltinImporter, FrozenImporter
from pathlib import Path
from types import ModuleType

_folder = ""
_shadowed: set[str] = set()
_ours: dict[str, ModuleType] = {}


def search_first(folder: Path) -> None:
    """In place of the entry that Python made for gradwidget itself."""
    global _folder
    if sys.flags.safe_path:
        return
    sys.path[0] = _folder = str(folder)
    for _, name, _ in pkgutil.iter_modules([_folder]):
        file = Path(getattr(sys.modules.get(name), "__file__", None) or "")
        comes_first = BuiltinImporter.find_spec(name) or FrozenImporter.find_spec(name) or name == "encodings"
        if not comes_first and name not in ("__main__", "gradwidget") and folder not in file.parents[:2]:
            _shadowed.add(name)
    _ours.update(_take_out())


@contextmanager
def our_own() -> Iterator[None]:
    """What writes the report must not get the user's `html.py` or `token.py`."""
    theirs, path = _take_out(), sys.path.copy()
    sys.modules.update(_ours)
    sys.path.sort(key=lambda entry: entry == _folder)
    try:
        yield
    finally:
        sys.path[:] = path
        _ours.update(_take_out())
        sys.modules.update(theirs)


def _take_out() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in _shadowed}
