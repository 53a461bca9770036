"""Keeps the overfit test from leaving a mark on the user's model."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from gradwidget.experiments.overfitting.samples import tensors_in

_DROPOUTS = (nn.Dropout, nn.Dropout1d, nn.Dropout2d, nn.Dropout3d, nn.AlphaDropout, nn.FeatureAlphaDropout)


def copy_of(module: nn.Module) -> nn.Module:
    # deepcopy refuses tensors that are in a graph, such as a hidden state that the last forward pass stored.
    kept = [tensor for each in module.modules() for tensor in tensors_in(vars(each)) if not tensor.is_leaf]
    try:
        return copy.deepcopy(module, {id(tensor): tensor.detach().clone() for tensor in kept})
    except Exception as error:
        raise TypeError(f"overfit trains a copy, but {type(module).__name__} cannot be copied: {error}") from error


def copy_for_training(model: nn.Module) -> nn.Module:
    """In training mode, but without dropout, whose very purpose is to prevent memorising."""
    clone = copy_of(model).train()
    for module in clone.modules():
        if isinstance(module, _DROPOUTS):
            module.p = 0.0
        elif isinstance(module, nn.MultiheadAttention | nn.RNNBase):
            module.dropout = 0.0
    return clone


@contextmanager
def gradients_on() -> Iterator[None]:
    with torch.inference_mode(False), torch.enable_grad():
        yield
