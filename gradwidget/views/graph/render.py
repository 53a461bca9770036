"""DOT source to SVG, with no `dot` program installed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from gradwidget.views.formatting import clip

_STDERR = 2


def svg(source: str) -> str:
    import pygraphviz

    with _muted_stderr():
        drawing: bytes = pygraphviz.AGraph(string=source).draw(format="svg", prog="dot")
    return drawing.decode()


def literal(*lines: str) -> str:
    """The inside of a quoted label in which Graphviz finds no escape and no entity. Quotes are the caller's."""
    escaped = (clip(line, 200).replace("\n", " ").replace("\\", "\\\\").replace("&", "&amp;") for line in lines if line)
    return "\\n".join(escaped)


@contextmanager
def _muted_stderr() -> Iterator[None]:
    """The wheel's Fontconfig warns straight to the file descriptor, which a kernel forwards to the notebook."""
    original = os.dup(_STDERR)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        yield
    finally:
        os.dup2(original, _STDERR)
        os.close(original)
