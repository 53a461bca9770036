"""What to call things, in the user's own words where there are any."""

import itertools
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from gradwidget.data.operations import plain_name
from gradwidget.data.trace import BackwardPass, Op, Trace
from gradwidget.data.wording import listed
from gradwidget.source.code import Code

_INDEXING = {"__getitem__": "indexing", "__setitem__": "assignment by index"}


class Names:
    def __init__(self, trace: Trace, code: Code) -> None:
        self._trace, self._code = trace, code
        self._modules: dict[int, str] = {}

    def module(self, key: int) -> str:
        if key not in self._modules:
            module = self._trace.modules[key]
            self._modules[key] = module.name or module.kind  # in place first, in case modules hold each other
            if not module.name and module.parent is not None:
                self._modules[key] = f"{self.module(module.parent)}.{module.attribute or module.kind}"
        return self._modules[key]

    def leaf(self, key: int) -> str:
        leaf = self._trace.leaves[key]
        if leaf.module is not None and leaf.registered:
            return f"{self.module(leaf.module)}.{leaf.attribute}"
        site = leaf.made.site if leaf.made else None
        name = leaf.name or (self._code.assigned(site) if leaf.made and leaf.made.direct else "")
        if not name and site and not leaf.is_parameter:
            flagged = self._code.name_at(site) in ("requires_grad_", "requires_grad")
            name = self._code.operand(site) if flagged else ""
        if name:
            return name
        kind = "Parameter" if leaf.is_parameter else "tensor"
        return f"<{kind} {list(leaf.shape)}" + (f" from line {self._code.location(site).line}>" if site else ">")

    def root(self, key: int) -> int | None:
        """The outermost module that a leaf belongs to."""
        module, seen = self._trace.leaves[key].module, set()
        while module is not None and module not in seen and (parent := self._trace.modules[module].parent) is not None:
            seen.add(module)
            module = parent
        return module

    def lineage(self, module: int | None) -> list[int]:
        """A module and those around it, innermost first."""
        found: list[int] = []
        while module is not None and module not in found:
            found.append(module)
            module = self._trace.modules[module].parent
        return found

    def group(self, leaves: Iterable[int]) -> str:
        """Leaves for prose, as whole modules where they make up whole modules."""
        records = self._trace.leaves
        chosen = sorted(set(leaves), key=lambda key: (self.root(key) or key, records[key].rank))
        counts = Counter(key for leaf in chosen for key in self.lineage(records[leaf].module))
        parts: dict[str, None] = {}
        for leaf in chosen:
            whole = [key for key in self.lineage(records[leaf].module) if counts[key] >= self._sizes[key] > 1]
            tightest = max(whole[::-1], key=counts.__getitem__, default=None)
            parts[self.leaf(leaf) if tightest is None or not records[leaf].trainable else self.module(tightest)] = None
        return listed([f"`{part}`" for part in parts])

    def frozen_group(self, leaves: Iterable[int]) -> str:
        roots = {self.leaf(leaf) if (root := self.root(leaf)) is None else self.module(root): None for leaf in leaves}
        return listed([f"`{name}`" for name in roots])

    def optimizer(self, key: int | None) -> str:
        if key is None:
            return "the hand-written update"
        optimizer = self._trace.optimizers[key]
        return optimizer.name or self._code.assigned(optimizer.made.site if optimizer.made else None) or optimizer.kind

    def value(self, op: Op) -> str:
        """The variable that holds an operation's result; else the expression that made it."""
        if op.leaf is not None:
            return self.leaf(op.leaf)
        if op.name == "input":
            return self.variable(op) or "a tensor that was made out of view"
        if op.name == "apply" and (name := self.variable(op)):  # its place is that of its first use
            return name
        name = self._code.assigned(op.place.site)
        if "," in name and "[" not in name:  # one of several results
            parts, ops = [part.strip("() ") for part in name.split(",")], self._trace.ops
            before = itertools.takewhile(lambda key: key in ops and ops[key].seqs == op.seqs, range(op.id - 1, 0, -1))
            name = parts[min(len(list(before)), len(parts) - 1)]
        outer = op.place.stack[1] if len(op.place.stack) > 1 and self._code.is_returned(op.place.site) else None
        if not name and outer:
            name = self._code.assigned(outer) or self._code.expression(outer)
        return name or self.variable(op) or self._code.expression(op.place.site) or self.operation(op)

    def operand(self, op: Op) -> str:
        """The tensor that an operation acts on."""
        return self._code.operand(op.place.site, is_layer=bool(op.place.via) and op.place.module is not None)

    def variable(self, op: Op) -> str:
        matches = (each for each in self._trace.variables if each.op == op.id)
        return next((each.name for each in matches), "")

    def loss(self, backward: BackwardPass) -> str:
        """What the pass starts from, as the user wrote it."""
        return self._start_of(backward) or "loss"

    def the_loss(self, backward: BackwardPass | None) -> str:
        """The same for prose, where a long expression would get in the way."""
        name = self._start_of(backward) if backward else ""
        if name and len(name) <= 20:
            return f"`{name}`"
        return "the output" if backward and not backward.accumulates else "the loss"

    def operation(self, op: Op) -> str:
        return _INDEXING.get(op.name, plain_name(op.name) if op.name.startswith("__") else op.name)

    def _start_of(self, backward: BackwardPass) -> str:
        is_own_call = backward.place.via in ("", "Tensor.backward", "backward", "grad")
        return self._code.operand(backward.place.site) if is_own_call else ""

    @cached_property
    def _sizes(self) -> Counter[int]:
        trainable = (leaf for leaf in self._trace.leaves.values() if leaf.trainable)
        return Counter(key for leaf in trainable for key in self.lineage(leaf.module))
