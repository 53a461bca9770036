"""What trains what: the terms of each loss against the parts of the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from gradwidget.data.schema import Parameter, ReportData, Term
from gradwidget.data.wording import listed

State = Literal["trains", "unused", "cut", "unconnected"]
Fate = tuple[str | None, tuple[State, ...]]  # a parameter's optimizer, and what each term does to it

WORDS: dict[State, str] = {
    "trains": "reached",
    "unused": "reached, not used",
    "cut": "cut",
    "unconnected": "unconnected",
}
_FEW_PARTS = 6
_MOST_PARTS = 16


@dataclass(frozen=True)
class Part:
    name: str
    optimizer: str | None
    states: tuple[State, ...]  # for each of the report's terms


def is_worth_showing(report: ReportData) -> bool:
    optimizers = {each.optimizer for each in report.parameters if each.optimizer and each.status != "frozen"}
    return bool(report.terms) and (len(report.terms) > 1 or len(optimizers) > 1) and bool(parts(report)[0])


def parts(report: ReportData) -> tuple[list[Part], int]:
    """The largest modules whose parameters all fare alike, and how many more there are."""
    fates = _fates(report.terms, report.parameters)
    found = list(_split(fates, 1))
    if len(found) == 1 and len(inside := list(_split(fates, 2))) <= _FEW_PARTS and _has_submodules(fates):
        found = inside
    if len(found) > _FEW_PARTS:
        alike: dict[Fate, list[str]] = {}
        for part in found:
            alike.setdefault((part.optimizer, part.states), []).append(part.name)
        found = [Part(listed(names, 2), *fate) for fate, names in alike.items()]
    return found[:_MOST_PARTS], len(found[_MOST_PARTS:])


def loss_title(term: Term) -> str:
    return f"`{term.loss}`" + (f", with backward at line {term.backward_at.line}" if term.backward_at else "")


def words(term: Term, state: State) -> str:
    if state != "cut" or term.cut_at is None:
        return WORDS[state]
    is_nearby = term.location is not None and term.location.file == term.cut_at.file
    return f"cut at {'' if is_nearby else f'{term.cut_at.file}, '}line {term.cut_at.line}"


def _fates(terms: Sequence[Term], parameters: Sequence[Parameter]) -> dict[str, Fate]:
    states: list[dict[str, State]] = [
        {
            **dict.fromkeys(term.cut_from, "cut"),
            **dict.fromkeys(term.trains, "trains"),
            **dict.fromkeys(term.unused, "unused"),
        }
        for term in terms
    ]
    return {
        each.name: (each.optimizer, tuple(of_term.get(each.name, "unconnected") for of_term in states))
        for each in parameters
        if each.status != "frozen"
    }


def _split(fates: dict[str, Fate], depth: int) -> Iterator[Part]:
    groups: dict[str, dict[str, Fate]] = {}
    for name, fate in fates.items():
        groups.setdefault(".".join(name.split(".")[:depth]), {})[name] = fate
    for name, members in groups.items():
        first, *others = dict.fromkeys(members.values())
        yield from _split(members, depth + 1) if others else [Part(name, *first)]


def _has_submodules(fates: dict[str, Fate]) -> bool:
    return any(name.count(".") > 1 for name in fates)
