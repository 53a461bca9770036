"""Runs a program with and without the magic, and describes all that the user could tell apart."""

import io
import pickle
import random
import re

import numpy as np
import torch
from shell import PRELUDE, fresh_shell

import gradwidget


def run(setup, cell, options=None):
    """(what the run left behind, its report); with `options` None, the cell runs plain."""
    with fresh_shell("pass" if options is None else "%load_ext gradwidget", PRELUDE, *setup) as shell:
        torch.set_warn_always(True)  # else the first of two runs uses up the warnings that come once in a process
        ran = shell.run(cell if options is None else f"%%gradcheck --quiet {options}\n{cell}")
        torch.set_warn_always(False)
        names = [name for name in shell.variables if name[0] != "_" and name not in ("In", "Out")]
        outcome = {name: describe(shell.variables[name]) for name in names} | {
            "(value)": describe(ran.value),
            "(error)": ran.error and _without_addresses(repr(ran.error)),
            "(printed)": _without_addresses(ran.printed),
            "(warnings)": sorted({each for each in ran.warned if each[0] == "UserWarning"}),
            "(random)": describe([torch.get_rng_state(), pickle.dumps((np.random.get_state(), random.getstate()))]),
            "(grad mode)": torch.is_grad_enabled(),
        }
    return outcome, None if options is None else gradwidget.last_report()


def checked_and_unchanged(setup, cell, options=""):
    """The cell's report, once it is sure that the magic changed nothing."""
    plain, _ = run(setup, cell)
    checked, report = run(setup, cell, options)
    differing = [name for name in plain | checked if plain.get(name) != checked.get(name)]
    assert not differing, [(name, plain.get(name), checked.get(name)) if name[0] == "(" else name for name in differing]
    return report


def describe(value, depth=4):
    match value:
        case torch.Tensor():
            has_grad = value.is_leaf or value.retains_grad
            return value.requires_grad, value.dtype, _bits(value), describe(value.grad) if has_grad else None
        case torch.nn.Module():
            return describe([*value.parameters(), *value.buffers()])
        case torch.optim.Optimizer():
            return describe(list(value.state.values()))
        case np.ndarray() | np.generic():
            return value.tobytes() if value.dtype != object else None
        case int() | float() | complex() | bytes():
            return repr(value)
        case list() | tuple() | dict() if depth:
            return [describe(each, depth - 1) for each in (value.values() if isinstance(value, dict) else value)]
    return describe(vars(value), depth - 1) if depth and type(value).__module__ == "__main__" else None


def _bits(tensor):
    if tensor.is_meta or tensor.is_nested or torch.nn.parameter.is_lazy(tensor):
        return None
    dense = tensor.detach().to_dense().cpu().resolve_conj()
    buffer = io.BytesIO()
    np.save(buffer, (dense.float() if dense.dtype == torch.bfloat16 else dense).contiguous().numpy())
    return buffer.getvalue()


def _without_addresses(text):
    return re.sub(r"0x[0-9a-f]+", "", text)
