"""The one walk over a graph, be it of values or of autograd's nodes."""

from collections.abc import Callable, Iterable, Iterator


def walk(starts: Iterable[int], neighbours: Callable[[int], Iterable[int]]) -> Iterator[int]:
    """The starts and all that they lead to, each once. It does not recurse, so any depth will do."""
    waiting = list(dict.fromkeys(starts))
    visited = set(waiting)
    while waiting:
        yield (current := waiting.pop())
        for other in neighbours(current):
            if other not in visited:
                visited.add(other)
                waiting.append(other)
