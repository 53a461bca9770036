"""Which cells must run again after an edit: a class, then the model, then its optimizer."""

import ast
from collections.abc import Collection, Iterator
from typing import NamedTuple

from gradwidget.data.patch import is_cell
from gradwidget.source.code import Code

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class _Step(NamedTuple):
    """One statement at the top level of a cell."""

    cell: str
    lines: range
    reads: frozenset[str]
    binds: frozenset[str]
    is_definition: bool  # it looks its names up when it is called, and so need not run again itself


def cells_to_rerun(code: Code, edited: Collection[tuple[str, int]], spoilt: Collection[str]) -> tuple[str, ...]:
    """`edited` holds the (cell, line) of each change, and `spoilt` the variables that must be made anew."""
    steps = list(_steps(code))
    if not steps:
        return ()
    checked = steps[-1].cell
    wanted = {checked, *(cell for cell, _ in edited if is_cell(cell))}
    steps = _needed(steps, wanted)
    changed = [step for step in steps if any(cell == step.cell and line in step.lines for cell, line in edited)]
    # Taking a line such as `net.requires_grad_(False)` out does not undo what it did.
    remade = {*spoilt}
    remade.update(name for step in changed if step.cell != checked and not step.binds for name in step.reads)
    for name in remade:
        makers = [step for step in steps if name in step.binds]
        wanted.update(step.cell for step in makers[-1:] if not step.is_definition)
    stale: set[str] = set()
    for _ in range(2):  # a cell that runs again does so whole, and a function may read what a later cell makes
        for step in steps:
            is_stale = not stale.isdisjoint(step.reads)
            if is_stale and not step.is_definition and _reads_what_ran_before(step, steps, stale):
                wanted.add(step.cell)
            if step.cell != checked and (step in changed or is_stale or step.cell in wanted):
                stale |= step.binds if step in changed or is_stale or not step.is_definition else set()
    return tuple(sorted(wanted, key=_number))


def _reads_what_ran_before(step: _Step, steps: list[_Step], stale: set[str]) -> bool:
    return any(each.binds & step.reads & stale for each in steps[: steps.index(step)])


def _needed(steps: list[_Step], wanted: Collection[str]) -> list[_Step]:
    """Without what a later run has replaced, and what the checked cell has no use for."""
    kept: list[_Step] = []
    open_names: set[str] = set()
    for step in steps[::-1]:
        if step.cell in wanted or step.binds & open_names or (not step.binds and step.reads & open_names):
            kept.append(step)
            open_names = (open_names - step.binds) | step.reads
    return kept[::-1]


def _steps(code: Code) -> Iterator[_Step]:
    cells = {source.label: file for file, source in code.sources.items() if is_cell(source.label)}
    trees = {label: tree for label in sorted(cells, key=_number) if (tree := code.tree(cells[label]))}
    made = {name for tree in trees.values() for statement in tree.body for name in _bound(statement)}
    for label, tree in trees.items():
        offset = code.sources[cells[label]].offset
        for statement in tree.body:
            names = [each for each in ast.walk(statement) if isinstance(each, ast.Name)]
            is_definition = isinstance(statement, _DEFINITIONS)
            own = {each.id for each in names if isinstance(each.ctx, ast.Store)} if is_definition else set()
            own |= {each.arg for each in ast.walk(statement) if isinstance(each, ast.arg)}
            reads = {each.id for each in names if isinstance(each.ctx, ast.Load)} - own
            first = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
            lines = range(first + offset, (statement.end_lineno or first) + offset + 1)
            yield _Step(label, lines, frozenset(reads & made), frozenset(_bound(statement)), is_definition)


def _bound(statement: ast.stmt) -> set[str]:
    """The names that a statement makes. Those of a loop are taken to be its own."""
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    if isinstance(statement, (ast.For, ast.While)):
        return set()
    return {each.id for each in ast.walk(statement) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}


def _number(cell: str) -> int:
    return int(cell.removeprefix("Cell In[").removesuffix("]"))
