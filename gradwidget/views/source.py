"""The lines of a finding, ready to show: in context, dedented and highlighted."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from gradwidget.data.finding import LONGEST_LINE, Finding, Span, with_shown_source
from gradwidget.views.formatting import clip

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_CONTEXT_LINES = 4
_TOKEN_CLASSES = {
    "Token.Keyword": "keyword",
    "Token.Operator.Word": "keyword",
    "Token.Literal.String": "string",
    "Token.Literal.Number": "literal",
    "Token.Comment": "comment",
    "Token.Name.Builtin": "builtin",
    "Token.Name.Function": "builtin",
    "Token.Name.Class": "builtin",
}


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    labelled: bool

    @property
    def indent(self) -> str:
        return " " * (len(self.text) - len(self.text.lstrip()))


def spans(finding: Finding) -> tuple[Span, ...]:
    if not finding.spans:
        return (Span(finding.location, ""),) if finding.location else ()
    return with_shown_source(finding).spans


def excerpt(span: Span) -> list[Line]:
    before, after = span.before[-_CONTEXT_LINES:], span.after[:_CONTEXT_LINES]
    texts = [" ".join(text.splitlines()).expandtabs(4) for text in (*before, span.location.source, *after)]
    first = span.location.line - len(before)
    return [
        Line(number, clip(text, 4 * LONGEST_LINE), number == span.location.line)
        for number, text in enumerate(textwrap.dedent("\n".join(texts)).split("\n"), first)
    ]


def highlight(line: str) -> Markup:
    """One line at a time, because an excerpt may begin inside a string or a bracket."""
    pieces = []
    for _, token, text in _lexer().get_tokens_unprocessed(line):
        style = next((name for prefix, name in _TOKEN_CLASSES.items() if str(token).startswith(prefix)), None)
        pieces.append(Markup('<span class="gw-{}">{}</span>').format(style, text) if style else escape(text))
    return Markup().join(pieces)


@cache
def _lexer() -> Lexer:
    from pygments.lexers.python import PythonLexer

    return PythonLexer()
