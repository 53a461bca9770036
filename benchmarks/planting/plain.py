"""A run in plain PyTorch, which decides whether a mutant counts. It patches torch for good, so it needs a fork."""

import hashlib
import io
import sys
import time
import traceback
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

from planting.survey import Facts, Survey

_MOST_BACKWARDS_A_STEP = 200


class Stop(BaseException):
    """Not an `Exception`, which the script might catch."""


@dataclass(frozen=True)
class Limits:
    steps: int
    backwards: int | None = None  # the original's count, which ends a mutant that has lost its step


@dataclass(frozen=True)
class Error:
    text: str
    line: int | None
    source: str


@dataclass(frozen=True)
class Outcome:
    weights: list[str]
    learned: set[str]  # the weights that were updated with a gradient other than zero
    backwards: int
    seconds: float
    error: Error | None
    facts: Facts
    losses: list[float]
    printed: set[str]


class Stopper:
    """Ends a run after its steps. Where there is no optimizer, each backward call is one."""

    def __init__(self, limits: Limits) -> None:
        self.optimizers: list[torch.optim.Optimizer] = []
        self.steps = self.backwards = 0
        self._limits = limits
        build, backward = torch.optim.Optimizer.__init__, torch.autograd.backward

        def built(optimizer: torch.optim.Optimizer, *args: Any, **kwargs: Any) -> None:
            build(optimizer, *args, **kwargs)
            self.optimizers.append(optimizer)

        def counted(tensors: Any, *args: Any, **kwargs: Any) -> None:
            self.before_backward(tensors)
            backward(tensors, *args, **kwargs)
            self.after_backward()

        torch.optim.Optimizer.__init__, torch.autograd.backward = built, counted
        register_optimizer_step_post_hook(self._stepped)

    def before_backward(self, tensors: Any) -> None:
        most = self._limits.backwards or self._limits.steps * (_MOST_BACKWARDS_A_STEP if self.optimizers else 1)
        if self.backwards >= most:
            raise Stop
        self.backwards += 1

    def after_backward(self) -> None:
        pass

    def _stepped(self, *_: object) -> None:
        self.steps += 1
        if self.steps >= self._limits.steps:
            raise Stop


class _Observer(Stopper):
    def __init__(self, limits: Limits) -> None:
        super().__init__(limits)
        self.losses: list[float] = []
        self._fed: set[str] = set()
        # For updates by hand: each leaf with its first value, and those that have had a gradient.
        self._leaves: dict[torch.Tensor, str] = {}
        self._fed_leaves: set[torch.Tensor] = set()
        register_optimizer_step_pre_hook(self._stepping)

    def before_backward(self, tensors: Any) -> None:
        super().before_backward(tensors)
        if isinstance(tensors, torch.Tensor) and tensors.numel() == 1 and not tensors.is_complex():
            self.losses.append(tensors.detach().item())
        if not self.optimizers:
            for leaf in _leaves([tensors] if isinstance(tensors, torch.Tensor) else tensors):
                if leaf not in self._leaves:
                    self._leaves[leaf] = _digest(leaf)

    def after_backward(self) -> None:
        self._fed_leaves.update(filter(_has_gradient, self._leaves))

    def weights(self) -> list[str]:
        held = [weight for optimizer in self.optimizers for weight in _held_by(optimizer)]
        return sorted(map(_digest, held or self._leaves))

    def learned(self) -> set[str]:
        # A bare leaf has no name that two runs share, so leaves of one shape are only counted.
        moved = Counter(tuple(leaf.shape) for leaf in self._fed_leaves if _digest(leaf) != self._leaves[leaf])
        return self._fed | {f"leaf {index} of shape {shape}" for shape in moved for index in range(moved[shape])}

    def _stepping(self, optimizer: torch.optim.Optimizer, *_: object) -> None:
        if optimizer not in self.optimizers:  # a copy, which was never built
            self.optimizers.append(optimizer)
        for index, weight in enumerate(_held_by(optimizer)):
            name = f"weight {index} of optimizer {self.optimizers.index(optimizer)}"
            if name not in self._fed and _has_gradient(weight):
                self._fed.add(name)


def _held_by(optimizer: torch.optim.Optimizer) -> list[torch.Tensor]:
    return [weight for group in optimizer.param_groups for weight in group["params"]]


def _has_gradient(weight: torch.Tensor) -> bool:
    return weight.grad is not None and bool(weight.grad.to_dense().any())


def _digest(weight: torch.Tensor) -> str:
    return hashlib.sha1(weight.detach().cpu().flatten().contiguous().view(torch.uint8).numpy()).hexdigest()


def _leaves(roots: list[torch.Tensor]) -> list[torch.Tensor]:
    nodes, seen = [root.grad_fn for root in roots], set()
    while nodes:
        if (node := nodes.pop()) and node not in seen:
            seen.add(node)
            nodes.extend(child for child, _ in node.next_functions)
    return [node.variable for node in seen if hasattr(node, "variable")]


def _described(error: BaseException, script: Path) -> Error:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(script)]
    line, source = (frames[-1].lineno, frames[-1].line or "") if frames else (None, "")
    return Error(f"{type(error).__name__}: {error}"[:300], line, source)


def plain_run(script: Path, args: list[str], limits: Limits, surveyed: bool = False) -> Outcome:
    observer, error = _Observer(limits), None
    survey = Survey(lambda: observer.backwards > 0)
    sys.stdout = output = io.TextIOWrapper(io.BytesIO(), "utf-8", "replace")
    code = (
        survey.compile(script.read_bytes(), str(script)) if surveyed else compile(script.read_bytes(), script, "exec")
    )
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(survey.globals, __file__=str(script))
    sys.argv, sys.path[0] = [str(script), *args], str(script.parent)
    began = time.monotonic()
    try:
        exec(code, vars(main))
    except Stop:
        pass
    except SystemExit as leaving:
        error = _described(leaving, script) if leaving.code else None
    except Exception as raised:
        error = _described(raised, script)
    seconds = time.monotonic() - began
    output.seek(0)
    weights, learned, printed = observer.weights(), observer.learned(), set(output)
    return Outcome(weights, learned, observer.backwards, seconds, error, survey.facts(), observer.losses, printed)
