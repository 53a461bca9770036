"""Plants each mistake in the source, and chooses among the mutants."""

import ast
import random
from collections import defaultdict
from dataclasses import dataclass
from itertools import zip_longest

from planting import data_mistakes, gradient_mistakes, learning_mistakes
from planting.mistake import Silent
from planting.script import Node, Script, lines

FAMILIES = {
    "gradients": gradient_mistakes.OPERATORS,
    "learning": learning_mistakes.OPERATORS,
    "data": data_mistakes.OPERATORS,
}


@dataclass(frozen=True)
class Mutant:
    kind: str
    line: int
    old: str
    new: str
    codes: tuple[str, ...]
    lines: tuple[int, ...]
    silent: Silent
    source: str


def _statement_of(script: Script, node: Node) -> Node:
    while not isinstance(node, ast.stmt):
        node = script.parent[node]
    return node


def mutants(script: Script, family: str | None = None) -> list[Mutant]:
    found: dict[str, Mutant] = {}
    operators = [operator for name in FAMILIES if family in (name, None) for operator in FAMILIES[name]]
    for mistake in (mistake for operator in operators for mistake in operator(script)):
        source = script.edited(mistake.edits)
        try:
            compile(source, "<mutant>", "exec")
        except SyntaxError:  # such as a `with` after a semicolon
            continue
        changed = [_statement_of(script, node) for node, _ in mistake.edits]
        pairs = [pair for pair in zip(script.source.split("\n"), source.split("\n"), strict=True) if pair[0] != pair[1]]
        if pairs and source not in found:
            old, new = ("\n".join(line.strip() for line in side) for side in zip(*pairs, strict=True))
            line, right = mistake.edits[0][0].lineno, tuple(sorted(lines(*changed, *mistake.also)))
            found[source] = Mutant(mistake.kind, line, old, new, mistake.codes, right, mistake.silent, source)
    return sorted(found.values(), key=lambda mutant: mutant.line)


def spread(candidates: list[Mutant], most: int, seed: int) -> list[Mutant]:
    """A sample that takes from each kind in turn. A larger sample holds every smaller one, so kept runs stay useful."""
    kinds: defaultdict[str, list[Mutant]] = defaultdict(list)
    for mutant in random.Random(seed).sample(candidates, len(candidates)):
        kinds[mutant.kind].append(mutant)
    turns = [mutant for turn in zip_longest(*kinds.values()) for mutant in turn if mutant]
    return sorted(turns[:most], key=lambda mutant: mutant.line)
