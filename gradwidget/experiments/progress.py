"""One line that is drawn over and over, where the output allows that."""

from typing import TextIO

WIDTH = 72


def can_redraw(stream: TextIO) -> bool:
    return stream.isatty() or type(stream).__module__.startswith("ipykernel")


def show(stream: TextIO, line: str, end: str = "") -> None:
    print(f"\r{line:<{WIDTH}}" if can_redraw(stream) else line, end=end, flush=True, file=stream)
