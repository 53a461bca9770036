"""Patches for `weights-not-loaded`."""

import json

from gradwidget.data.settings import Load
from gradwidget.fixes.editor import Editor, need


def rename_keys(load: Load, edit: Editor) -> None:
    given = need(edit.argument(edit.call(load.place.site, "load_state_dict"), "state_dict", 0))
    how, part = need(load.remedy)
    if how == "enter":
        edit.append(given, f"[{json.dumps(part)}]")
    else:
        key = f"key.removeprefix({json.dumps(part)})" if how == "remove" else f"{json.dumps(part)} + key"
        edit.replace(given, f"{{{key}: value for key, value in {edit.atom(given)}.items()}}")
