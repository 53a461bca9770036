"""Answers questions about torch's own signatures, for the check of a patch."""

import inspect
from collections.abc import Collection
from functools import cache
from pkgutil import resolve_name
from typing import Any

import torch


def accepts(name: str, positional: int, keywords: Collection[str]) -> bool:
    """Whether this function or class exists and takes such a call. Compiled functions have no signature to ask."""
    try:
        signature = _signature(name)
    except (AttributeError, ImportError):
        return False
    try:
        return signature is None or bool(signature.bind_partial(*[None] * positional, **dict.fromkeys(keywords)))
    except TypeError:
        return False


@cache
def _signature(name: str) -> inspect.Signature | None:
    found: Any = (
        getattr(torch.Tensor, name.rpartition(".")[2]) if name.startswith("torch.Tensor.") else resolve_name(name)
    )
    return (
        inspect.signature(found)
        if inspect.isfunction(found) or (isinstance(found, type) and inspect.isfunction(found.__init__))
        else None
    )
