"""Lets our own computations draw random numbers without changing those that the user draws next."""

import random
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch


@contextmanager
def random_state_kept(tensors: Iterable[torch.Tensor]) -> Iterator[None]:
    """For Python, NumPy, the CPU and the devices of these tensors."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        stack.callback(torch.set_rng_state, torch.get_rng_state())
        for device in {each.device for each in tensors if each.device.type not in ("cpu", "meta")}:
            backend = getattr(torch, device.type)
            stack.callback(backend.set_rng_state, backend.get_rng_state(device), device)
        yield
