"""A short verdict with a few lines under it, as HTML that needs no stylesheet."""

import html
from collections.abc import Iterable

from gradwidget.views.formatting import prose_pieces


def render(headline: str, lines: Iterable[str], is_good: bool) -> str:
    style = f"border-left:4px solid {'#2da44e' if is_good else '#d98a00'};padding:6px 12px;line-height:1.6"
    body = "".join(f"<div>{prose(line)}</div>" for line in lines)
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}"><b>{prose(headline)}</b>{body}</div>'


def line(text: str) -> str:
    return f'<div class="tex2jax_ignore mathjax_ignore" style="padding:2px 0">{prose(text)}</div>'


def prose(text: str) -> str:
    pieces = ((html.escape(piece), is_code) for piece, is_code in prose_pieces(text))
    return "".join(f"<code>{piece}</code>" if is_code else piece for piece, is_code in pieces)
