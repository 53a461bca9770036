"""Folds a forward pass into a tree: modules, repeated blocks and loops, and stretches too long for one picture."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from typing import Literal

from gradwidget.data.schema import Node
from gradwidget.views.graph.wiring import Wiring

_COMFORTABLE = 11  # boxes in a column that fit one screen at full size
_CROWDED = 26
_NEARLY_ALL = 0.9
_PERIODS_TRIED = 12
_LONGEST_PERIODS = (4, 32, math.inf)  # one pass each, so that inner loops fold before outer ones
_WORTH_FOLDING_TWICE = 8  # nodes in a block; smaller ones fold from three repeats
_DIGITS = re.compile(r"\d+")
_RESHAPES = re.compile(
    r"(unsafe)?(view|reshape|reshapealias|transpose|t|permute|expand|(un)?squeeze|clone|contiguous|select|(un)?flatten)"
    r"(backward\d*)?",
    re.IGNORECASE,
)


@dataclass(eq=False, slots=True)
class Part:
    """One box: a node, or something that opens."""

    kind: Literal["node", "module", "repeat", "stretch"]
    nodes: list[Node]
    signature: int = -1  # equal for parts that do the same thing and fare the same
    module: str = ""
    insides: list[list[Part]] = field(default_factory=list)  # one, or one for each turn of a repeat


def fold(wiring: Wiring) -> list[Part]:
    return _Folder(wiring).level(wiring.sequence, 0)


def arrange(parts: list[Part], wiring: Wiring) -> list[Part]:
    """The boxes of one picture: containers are opened while there is room, and a crowd is bundled."""
    parts = _open_containers(parts)
    while opened := _open_the_model(parts, wiring):
        parts = _open_containers(opened)
    if len(parts) > _COMFORTABLE:
        parts = _bundle_reshapes(parts, wiring)
    if len(parts) <= _CROWDED:
        return parts
    lines = [list(run) for _, run in groupby(parts, key=lambda part: part.nodes[0].location)]
    if 1 < len(lines) <= _CROWDED:
        return [stretch(run) for run in lines]
    size = max(_COMFORTABLE, math.ceil(len(parts) / _COMFORTABLE))
    return [stretch(parts[start : start + size]) for start in range(0, len(parts), size)]


def stretch(parts: list[Part]) -> Part:
    return parts[0] if len(parts) == 1 else Part("stretch", _nodes(parts), insides=[parts])


class _Folder:
    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self.signatures: dict[Hashable, int] = {}
        self.paths = {name: self._path(name) for name in {node.module for node in wiring.sequence}}

    def level(self, nodes: Sequence[Node], depth: int) -> list[Part]:
        parts: list[Part] = []

        def child_of(node: Node) -> list[str]:
            # The loss stays in sight even where a module computed it.
            return [] if node.kind == "loss" else self.paths[node.module][depth : depth + 1]

        for child, run in groupby(nodes, key=child_of):
            if child:
                parts.append(self._module(child[0], list(run), depth))
            else:
                parts.extend(map(self._single, run))
        for longest in _LONGEST_PERIODS:
            parts = self._fold_repeats(parts, longest)
        return parts

    def _path(self, module: str) -> list[str]:
        prefixes = accumulate(module.split("."), lambda prefix, name: f"{prefix}.{name}")
        return [prefix for prefix in prefixes if prefix and (prefix == module or prefix in self.wiring.graph.modules)]

    def _sign(self, *traits: Hashable) -> int:
        return self.signatures.setdefault(traits, len(self.signatures))

    def _single(self, node: Node) -> Part:
        # How a node fared is part of its signature, so that a broken block never hides among healthy twins.
        leaves = [leaf for leaf in self.wiring.leaves_of[node.id] if leaf.kind == "parameter"]
        fates = frozenset([(each.flow, each.mark or self.wiring.blame.get(each.id)) for each in (node, *leaves)])
        return Part("node", [node], self._sign(node.kind, node.op, node.location, fates))

    def _module(self, name: str, nodes: list[Node], depth: int) -> Part:
        inside = self.level(nodes, depth + 1)
        signature = self._sign(_DIGITS.sub("#", name), *(part.signature for part in inside))
        only = inside[0]
        has_weights = only.kind == "node" and any(
            leaf.kind == "parameter" for leaf in self.wiring.leaves_of[only.nodes[0].id]
        )
        if len(inside) == 1 and not has_weights:
            return Part(only.kind, nodes, signature, only.module or name, only.insides)
        return Part("module", nodes, signature, name, [inside])

    def _fold_repeats(self, parts: list[Part], longest: float) -> list[Part]:
        signatures = [part.signature for part in parts]
        next_alike = _next_alike(signatures)
        if not next_alike:
            return parts
        folded = []
        start = 0
        while start < len(parts):
            period, turns = _longest_repeat(signatures, next_alike, start, longest)
            if turns < 2 or (turns == 2 and len(_nodes(parts[start : start + period])) < _WORTH_FOLDING_TWICE):
                folded.append(parts[start])
                start += 1
                continue
            end = start + period * turns
            bodies = [parts[first : first + period] for first in range(start, end, period)]
            signature = self._sign("repeat", turns, *signatures[start : start + period])
            folded.append(Part("repeat", _nodes(parts[start:end]), signature, insides=bodies))
            start = end
        return folded


def _nodes(parts: Sequence[Part]) -> list[Node]:
    return [node for part in parts for node in part.nodes]


def _next_alike(signatures: Sequence[int]) -> dict[int, int]:
    """From each position to the next one with the same signature."""
    following, latest = {}, dict[int, int]()
    for position, signature in enumerate(signatures):
        if signature in latest:
            following[latest[signature]] = position
        latest[signature] = position
    return following


def _longest_repeat(signatures: list[int], next_alike: dict[int, int], start: int, longest: float) -> tuple[int, int]:
    """The period and the number of turns of the repeat from `start` that covers most."""
    best = (1, 1)
    again = start
    for _ in range(_PERIODS_TRIED):
        if again not in next_alike:
            break
        again = next_alike[again]
        period = again - start
        if period > longest or again + period > len(signatures):
            break
        if signatures[again - 1] != signatures[again + period - 1]:
            continue
        body, turns = signatures[start:again], 1
        while signatures[start + turns * period : again + turns * period] == body:
            turns += 1
        if turns > 1 and period * turns > best[0] * best[1]:
            best = (period, turns)
    return best


def _open_the_model(parts: list[Part], wiring: Wiring) -> list[Part] | None:
    """Where one module is nearly all of a picture, its layers take the room of the operations around them."""
    total = sum(len(part.nodes) for part in parts)
    model = next((part for part in parts if part.kind == "module" and len(part.nodes) > _NEARLY_ALL * total), None)
    if model is None or not any(part.insides for part in model.insides[0]):
        return None
    opened = [each for part in parts for each in (part.insides[0] if part is model else [part])]
    runs = groupby(opened, key=lambda part: _is_plain(part, wiring))
    bundled = [each for is_plain, run in runs for each in ([stretch(list(run))] if is_plain else run)]
    return bundled if len(bundled) <= _COMFORTABLE else None


def _is_plain(part: Part, wiring: Wiring) -> bool:
    node = part.nodes[0]
    return part.kind == "node" and node.kind == "op" and not node.mark and node.id not in wiring.blame


def _open_containers(parts: list[Part]) -> list[Part]:
    while len(parts) == 1 and parts[0].kind == "module":
        parts = parts[0].insides[0]
    while len(parts) <= _COMFORTABLE:
        containers = [part for part in parts if part.kind == "module" and any(each.insides for each in part.insides[0])]
        for container in sorted(containers, key=lambda part: -len(part.nodes)):
            # All calls of a module open together, so that they look alike.
            calls = [part for part in containers if part.module == container.module]
            opened = [each for part in parts for each in (part.insides[0] if part in calls else [part])]
            if len(opened) <= _COMFORTABLE:
                parts = opened
                break
        else:
            break
    return parts


def _bundle_reshapes(parts: list[Part], wiring: Wiring) -> list[Part]:
    def only_reshapes(part: Part) -> bool:
        return _is_plain(part, wiring) and _RESHAPES.fullmatch(part.nodes[0].op) is not None

    runs: list[list[Part]] = []
    run_ending_at: dict[int, list[Part]] = {}
    for part in parts:
        key = part.nodes[0].id
        sources = wiring.sources[key]
        chained = only_reshapes(part) and len(sources) == 1 and len(wiring.users[sources[0]]) == 1
        run = run_ending_at.get(sources[0]) if chained else None
        if run is None:
            runs.append(run := [])
        run.append(part)
        if only_reshapes(part):
            run_ending_at[key] = run
    return parts if len(runs) == 1 else [stretch(run) for run in runs]
