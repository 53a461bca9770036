"""Tells installed code from the user's own."""

import copy
from pathlib import Path

import torch

TORCH = str(Path(torch.__file__).parent / "_")[:-1]
# Homebrew loads it from another path than the one that `sysconfig` gives.
_STANDARD_LIBRARY = str(Path(copy.deepcopy.__code__.co_filename).parent / "_")[:-1]


def is_library(filename: str, folders: tuple[str, ...]) -> bool:
    if filename.startswith((TORCH, _STANDARD_LIBRARY, "<frozen")):
        return True
    path = Path(filename)
    is_in_a_folder = bool(folders) and path.is_file() and any(map(path.resolve().is_relative_to, folders))
    return is_in_a_folder or bool({"site-packages", "dist-packages"} & set(path.parts))
