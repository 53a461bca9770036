"""Lets our own computations draw random numbers without changing those that the user draws next."""

import random
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch


def of(device: torch.device) -> torch.Tensor:
    return torch.get_rng_state() if device.type == "cpu" else getattr(torch, device.type).get_rng_state(device)


def restore(device: torch.device, state: torch.Tensor) -> None:
    if device.type == "cpu":
        torch.set_rng_state(state)
    else:
        getattr(torch, device.type).set_rng_state(state, device)


@contextmanager
def of_torch_kept(devices: Iterable[torch.device]) -> Iterator[None]:
    with ExitStack() as stack:
        for device in {torch.device("cpu"), *(each for each in devices if each.type != "meta")}:
            stack.callback(restore, device, of(device))
        yield


@contextmanager
def random_state_kept(tensors: Iterable[torch.Tensor]) -> Iterator[None]:
    """For Python, NumPy, the CPU and the devices of these tensors."""
    with of_torch_kept(each.device for each in tensors), ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        yield
