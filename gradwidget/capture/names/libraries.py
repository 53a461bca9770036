"""Tells installed code from the user's own."""

import sysconfig
from pathlib import Path

import torch

TORCH = str(Path(torch.__file__).parent / "_")[:-1]
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def is_library(filename: str, folders: tuple[str, ...]) -> bool:
    if filename.startswith((TORCH, _STANDARD_LIBRARY, "<frozen")):
        return True
    path = Path(filename)
    is_in_a_folder = bool(folders) and path.is_file() and any(map(path.resolve().is_relative_to, folders))
    return is_in_a_folder or bool({"site-packages", "dist-packages"} & set(path.parts))
