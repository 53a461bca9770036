"""What a program does in plain PyTorch, without gradwidget."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import torch
from diagnoses.stored import kept
from shell import PRELUDE, fresh_shell
from torch.optim.optimizer import register_optimizer_step_pre_hook


class Outcome(NamedTuple):
    error: str | None
    proof: bool  # of the bug; false where there is none, or the program raised
    learners: Counter  # how many leaves of each shape got a gradient or were changed
    numbers: list[np.ndarray]  # of each leaf in the end, and of its gradient

    def ends_like(self, other):
        """Two ways to write one formula may round differently."""
        return len(self.numbers) == len(other.numbers) and all(
            ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=1e-4, atol=1e-6, equal_nan=True)
            for ours, theirs in zip(self.numbers, other.numbers, strict=True)
        )


@kept
def outcome(program, proof):
    stepped = {}

    def note_step(optimizer, *_):
        stepped.update({id(each): each for each in _tensors([optimizer]) if _has_gradient(each)})

    with fresh_shell(PRELUDE, *program.setup) as shell:
        before = [(each, _array(each)) for each in _leaves(shell.variables)]
        with register_optimizer_step_pre_hook(note_step):  # by the end, its gradients may have been cleared
            error = shell.run(program.cell).error
        leaves = _leaves(shell.variables)
        changed = [each for each, old in before if not np.array_equal(old, _array(each))]
        learners = stepped | {id(each): each for each in (*changed, *filter(_has_gradient, leaves))}
        shapes = Counter(tuple(each.shape) for each in learners.values())
        numbers = [_array(part) for each in leaves for part in (each, each.grad) if part is not None]
        proved = shell.run("" if error else proof)
        assert proved.error is None, f"the proof raises {proved.error!r}"
        return Outcome(error and f"{type(error).__name__}: {error}", bool(proved.value), shapes, numbers)


def _leaves(variables):
    """Those that require grad and have a name, or lie in something that has one."""
    found = _tensors(variables[name] for name in sorted(variables) if name[0] != "_" and name not in ("In", "Out"))
    leaves = (each for each in found if each.is_leaf and each.requires_grad and not torch.nn.parameter.is_lazy(each))
    return list({id(each): each for each in leaves}.values())


def _tensors(values, depth=3):
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, torch.nn.Module):
            yield from value.parameters()
        elif isinstance(value, torch.optim.Optimizer):
            yield from (each for group in value.param_groups for each in group["params"])
        elif depth and isinstance(value, list | tuple | dict):
            yield from _tensors(value.values() if isinstance(value, dict) else value, depth - 1)
        elif depth and type(value).__module__ == "__main__":
            yield from _tensors(getattr(value, "__dict__", {}).values(), depth - 1)


def _has_gradient(tensor):
    return tensor.is_leaf and tensor.grad is not None and bool(_array(tensor.grad).any())


def _array(tensor):
    dense = tensor.detach().to_dense().cpu().resolve_conj()
    return (dense if dense.is_complex() else dense.double()).numpy().copy()
