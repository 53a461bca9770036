"""`--numeric`: checks each custom Function's backward against finite differences, after the cell has run."""

import contextlib
import io
import math
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from gradwidget.capture.keeping.function_inputs import FunctionInputs, corner, double, entries
from gradwidget.capture.random_state import random_state_kept
from gradwidget.data import interruptions
from gradwidget.data.gaps import Gaps
from gradwidget.data.trace import FunctionCall, Mismatch

MOST_WHOLE = 256  # entries up to which every derivative is compared, and not a random mix of them
STEP = 1e-6
TOLERANCE = 1e-3


def mismatches(inputs: FunctionInputs, gaps: Gaps) -> Iterator[Mismatch]:
    for function, (call, sample) in inputs.samples.items():
        arguments = [_varied(each) for each in sample]
        candidates = [[double(corner(each)) for each in arguments]] if entries(arguments) > MOST_WHOLE else []
        reason = ""
        for candidate in [*candidates, arguments]:
            try:
                with _leaving_no_trace(candidate):
                    found = _compare(function, candidate, call)
                yield from found
                break
            except Exception as error:  # the user's Function may reject these copies in any way
                interruptions.pass_on(error)
                reason = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:160]}"
        else:
            gaps.add(f"The numeric check could not run `{call.name}` on double-precision copies ({reason}).")


def _compare(function: Any, arguments: list[Any], call: FunctionCall) -> list[Mismatch]:
    def apply(*inputs: Any) -> tuple[Tensor, ...]:
        torch.default_generator.manual_seed(0)  # a Function that draws noise must draw the same each time
        outputs = function.apply(*(each.clone() if isinstance(each, Tensor) else each for each in inputs))
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        return tuple(each for each in outputs if isinstance(each, Tensor) and each.is_floating_point())

    if any(output.dtype != torch.float64 for output in apply(*arguments)):
        raise TypeError("it computes in lower precision")
    fast = entries(arguments) > MOST_WHOLE
    options: dict[str, Any] = {"raise_exception": False, "check_undefined_grad": False, "fast_mode": fast}
    if torch.autograd.gradcheck(apply, arguments, eps=STEP, rtol=TOLERANCE, **options):
        return []
    wanted = [number for number, each in enumerate(arguments) if isinstance(each, Tensor) and each.requires_grad]
    found = (_explain(apply, arguments, number, call) for number in wanted)
    return [mismatch for mismatch in found if mismatch][:1]


def _explain(apply: Any, arguments: list[Any], number: int, call: FunctionCall) -> Mismatch | None:
    """Compare one argument's gradient entry by entry, to quote the worst and to recognise a surrogate."""
    argument, outputs = arguments[number], apply(*arguments)
    generator = torch.Generator().manual_seed(0)
    weights = [torch.rand(each.shape, dtype=each.dtype, generator=generator).to(each.device) + 0.5 for each in outputs]

    def total(value: Tensor) -> Tensor:
        results = apply(*arguments[:number], value, *arguments[number + 1 :])
        return torch.stack([(each * weight).sum() for each, weight in zip(results, weights, strict=True)]).sum()

    (gradient,) = torch.autograd.grad(total(argument), argument, materialize_grads=True)
    pairs, middle = [], total(argument).item()
    for index in range(0, argument.numel(), math.ceil(argument.numel() / MOST_WHOLE)):
        nudge = torch.zeros(argument.shape, dtype=argument.dtype, device=argument.device)
        nudge.view(-1)[index] = STEP
        right, left = (total(argument + nudge).item() - middle) / STEP, (middle - total(argument - nudge).item()) / STEP
        if math.isclose(left, right, rel_tol=0.01, abs_tol=1e-4):  # else it sits on a kink, where any value will do
            pairs.append(((left + right) / 2, gradient.flatten()[index].item()))
    wrong = [pair for pair in pairs if not math.isclose(*pair, rel_tol=TOLERANCE, abs_tol=1e-5)]
    if not wrong:
        return None
    is_identity = outputs[0].shape == argument.shape and torch.equal(outputs[0], argument)
    is_staircase = all(abs(numeric) < 1e-8 for numeric, _ in pairs)
    numeric, analytic = max(wrong, key=lambda pair: abs(pair[0] - pair[1]))
    return Mismatch(call, number, numeric, analytic, is_identity or is_staircase)


@contextlib.contextmanager
def _leaving_no_trace(arguments: list[Any]) -> Iterator[None]:
    kept = random_state_kept(each for each in arguments if isinstance(each, Tensor))
    with kept, torch.enable_grad(), warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        yield


def _varied(argument: Any) -> Any:
    """At all zeros, a running sum passes for the identity and a square for a step."""
    if not isinstance(argument, Tensor) or not argument.requires_grad or argument.is_complex() or argument.any():
        return argument
    noise = torch.rand(argument.shape, dtype=argument.dtype, device="cpu", generator=torch.Generator().manual_seed(0))
    return (0.1 + 0.3 * noise).to(argument.device).requires_grad_()
