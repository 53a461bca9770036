"""A patch as a diff to read: close to the margin, and bounded. `Report.save` writes the one that git applies."""

import textwrap

from gradwidget.data.patch import LONGEST_ROW, MOST_ROWS, Hunk, Patch
from gradwidget.data.wording import counted
from gradwidget.views.formatting import clip


def hunks(patch: Patch) -> list[Hunk]:
    shown, room = [], MOST_ROWS
    for file, rows in patch.hunks():
        kept = [row for row in rows if row.sign != " " or row.text.strip()][:room]
        texts = textwrap.dedent("\n".join(" ".join(row.text.splitlines()).expandtabs(4) for row in kept)).split("\n")
        if kept:
            pairs = zip(kept, texts, strict=True)
            shown.append(Hunk(file, tuple(row._replace(text=clip(text, 4 * LONGEST_ROW)) for row, text in pairs)))
        room -= len(kept)
    return shown


def left_out(patch: Patch) -> str:
    changed = sum(len(edit.old) + len(edit.new) for edit in patch.edits)
    missing = changed - sum(row.sign != " " for hunk in hunks(patch) for row in hunk.rows)
    return f"{counted(missing, 'more changed line')} not shown." if missing else ""


def plain(patch: Patch) -> str:
    lines, file = [], None
    for hunk in hunks(patch):
        lines.append("     ..." if hunk.file == file else f"  edit {hunk.file}:")
        lines += [f"{row.line or '':>4} {row.sign.strip() or '|'}  {row.text}".rstrip() for row in hunk.rows]
        file = hunk.file
    return "\n".join([*lines, *filter(None, [left_out(patch)])])
