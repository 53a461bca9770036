"""torchviz's graph of a live tensor, in the notebook's own names and coloured by gradient status."""

import gc
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import graphviz
import torch

from gradwidget.data.wording import number
from gradwidget.views.graph import render

_MAX_DRAWN_NODES = 1000  # Graphviz takes seconds beyond this, and nobody could read the result
_MAX_MEMBERS_NAMED = 200
_FILLS = {"ok": "palegreen", "none": "lightblue", "zero": "gold", "non-finite": "salmon"}
_ADVICE = "Run the cell under %%gradcheck, whose Graph tab folds and explains it."


class LiveGraph(graphviz.Digraph):
    """A `graphviz.Digraph` that a notebook shows, and `svg` draws, with no `dot` installed."""

    def svg(self) -> str:
        return render.svg(self.source)

    def _repr_mimebundle_(self, *args: Any, **kwargs: Any) -> dict[str, str]:
        nodes = len({line.split()[0] for line in self.body if " -> " not in line})
        if nodes > _MAX_DRAWN_NODES:
            return {"text/plain": f"This graph has {nodes:,} nodes, too many to draw. {_ADVICE}"}
        return {"image/svg+xml": self.svg(), "text/plain": f"<backward graph of {nodes:,} nodes>"}


def make_dot(
    tensor: torch.Tensor | Sequence[torch.Tensor],
    params: Mapping[str, torch.Tensor] | Iterable[tuple[str, torch.Tensor]] | None = None,
    *,
    show_attrs: bool = False,
    show_saved: bool = False,
) -> LiveGraph:
    """Draw the backward graph of `tensor`, or of several, as `torchviz.make_dot` does.

    Names come from the caller's variables, and from `params`. A parameter is green if its `.grad` is usable, blue if
    that is None, yellow if zero and red if NaN or infinite.
    """
    outputs = tuple(tensor) if isinstance(tensor, list | tuple) else (tensor,)
    tensors = [output for output in outputs if isinstance(output, torch.Tensor)]
    if not tensors or len(tensors) < len(outputs):
        raise TypeError(f"make_dot needs a tensor, such as the loss, or a tuple of them; got {type(tensor).__name__}")
    caller = sys._getframe(1)
    names = _names({**caller.f_globals, **caller.f_locals})
    names.update({id(value): name for name, value in _named(params)})

    drawn = _torchviz_graph(tuple(tensors), show_attrs, show_saved)
    graph = LiveGraph(graph_attr=drawn.graph_attr, node_attr=drawn.node_attr, body=drawn.body)
    # torchviz names a tensor's node by its id, and a later statement about a node overrides an earlier one.
    for output in tensors:
        graph.node(str(id(output)), _label(output, names, "" if output.requires_grad else "has no graph"))
    for leaf in _leaves(tensors):
        status, words = _status(leaf)
        graph.node(str(id(leaf)), _label(leaf, names, words), fillcolor=_FILLS[status])
    return graph


def _named(params: Any) -> list[tuple[str, torch.Tensor]]:
    given = params.items() if isinstance(params, Mapping) else () if params is None else params
    pairs = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[0], str) for pair in pairs):
        raise TypeError("params must give each tensor a name, as `net.named_parameters()` does, or a dict of them")
    return pairs


def _torchviz_graph(outputs: tuple[torch.Tensor, ...], show_attrs: bool, show_saved: bool) -> graphviz.Digraph:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # torchviz uses distutils
        import torchviz

        try:
            return torchviz.make_dot(outputs, show_attrs=show_attrs, show_saved=show_saved)
        except RecursionError:
            raise ValueError(f"this graph is too deep for torchviz. {_ADVICE}") from None
        except RuntimeError as error:
            raise ValueError(
                "torchviz could not read a tensor that this graph saved, because backward() freed it or it was "
                f"overwritten: call make_dot before that. {_ADVICE}"
            ) from error
        finally:
            gc.collect()  # torchviz's closures form a cycle that would keep the graph alive


def _names(variables: Mapping[str, object]) -> dict[int, str]:
    """The name of each tensor, by its id. The first variable that reaches a tensor names it."""
    names: dict[int, str] = {}
    for variable, value in variables.items():
        if not variable.startswith("_") and variable not in ("In", "Out"):
            for name, tensor in _tensors_in(variable, value):
                names.setdefault(id(tensor), name)
    return names


def _tensors_in(name: str, value: object, nested: bool = False) -> Iterator[tuple[str, object]]:
    kind = type(value)  # not isinstance, which would wake a lazy proxy
    if issubclass(kind, torch.Tensor):
        yield name, value
    elif issubclass(kind, torch.nn.Module) and isinstance(value, torch.nn.Module):
        yield from value.named_parameters(prefix=name)
        for path, module in value.named_modules(prefix=name):
            for attribute, member in vars(module).items():
                if not attribute.startswith("_") and not nested:
                    yield from _tensors_in(f"{path}.{attribute}", member)
    elif kind in (list, tuple, dict) and isinstance(value, list | tuple | dict) and not nested:
        members = value.items() if isinstance(value, dict) else enumerate(value)
        for key, member in islice(members, _MAX_MEMBERS_NAMED):
            yield from _tensors_in(f"{name}[{key!r}]", member, nested=True)


def _leaves(outputs: Sequence[torch.Tensor]) -> Iterator[torch.Tensor]:
    yield from (output for output in outputs if output.is_leaf and output.requires_grad)
    waiting: list[Any] = [output.grad_fn for output in outputs]
    seen = {None}
    while waiting:
        node = waiting.pop()
        if node not in seen:
            seen.add(node)
            waiting += [following for following, _ in node.next_functions]
            if hasattr(node, "variable"):
                yield node.variable


def _status(leaf: torch.Tensor) -> tuple[str, str]:
    if leaf.grad is None or leaf.grad.is_meta:
        return "none", "grad: None" if leaf.grad is None else "grad: no values"
    grad = leaf.grad.detach()
    sizes = (grad.coalesce().values() if grad.is_sparse else grad).abs()
    if not sizes.isfinite().all():
        return "non-finite", "grad: NaN or Inf"
    if not sizes.any():
        return "zero", "grad: zero"
    largest = sizes.max()  # scaled first, because the squares of finite values can overflow
    return "ok", f"grad norm: {number(largest.item() * (sizes / largest).float().norm().item())}"


def _label(tensor: torch.Tensor, names: Mapping[int, str], words: str) -> str:
    shape = f"({', '.join(map(str, tensor.shape))})"
    return render.literal(names.get(id(tensor), ""), shape, words)
