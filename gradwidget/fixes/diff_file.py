"""Patches as a unified diff that `git apply` accepts. It is made of the file's own bytes, line ends and all."""

import codecs
import difflib
import io
import json
import os
import re
import tokenize
from collections.abc import Iterable
from pathlib import Path

from gradwidget.data.patch import Edit, Patch, applied, compatible, digest, is_cell

_FOR_NOTEBOOKS = (
    b"Apply this with `patch -p1 --binary < FILE`. Under a filter such as nbstripout, git would delete the outputs.\n"
)
_LINE_END = r"\r\n|\r|\n"


def render(patches: Iterable[Patch], notebook: Path | None = None) -> bytes:
    """Paths are from the working folder. With `notebook`, the cells are that file's, and so is their diff.

    Raises ValueError if a file is no longer as it ran.
    """
    patches = compatible(patches)
    edits: dict[str, list[Edit]] = {}
    for edit in dict.fromkeys(edit for patch in patches for edit in patch.edits):
        edits.setdefault(edit.file, []).append(edit)
    digests = {file: each for patch in patches for file, each in patch.digests.items()}
    cells = {cell: digests.get(cell) for patch in patches for cell in patch.cells}
    home = notebook.parent if notebook else Path()
    paths = {(home / Path(file).expanduser()).resolve(): file for file in edits if not is_cell(file)}
    changes = {path: _edited_file(path, edits[file], digests.get(file)) for path, file in paths.items()}
    if notebook and cells:
        changes[notebook.resolve()] = _edited_notebook(notebook, cells, edits)
    # git refuses a path that leads out of the folder in which it runs.
    here = Path.cwd().resolve()
    folder = Path(os.path.commonpath([here, *(path.parent for path in changes)]))
    levels = len(here.relative_to(folder).parts)
    parts = [b"Apply this in the folder %s\n" % b"/".join([b".."] * levels)] if levels else []
    parts += [_FOR_NOTEBOOKS] if notebook and cells else []
    parts += [_diff(path.relative_to(folder).as_posix(), *change) for path, change in changes.items()]
    return b"".join(parts) + (b"" if notebook else _diff_of_cells(patches))


def _diff_of_cells(patches: list[Patch]) -> bytes:
    """From the lines that the report holds, since a cell is in no file."""
    edits = tuple(dict.fromkeys(edit for patch in patches for edit in patch.edits if is_cell(edit.file)))
    rows, file, shift = [], "", 0
    for hunk in Patch(edits, tuple(each for patch in patches for each in patch.excerpts)).hunks():
        if hunk.file != file:
            file, shift = hunk.file, 0
            rows += [f"--- a/{file}\t", f"+++ b/{file}\t"]
        first = next((row.line for row in hunk.rows if row.line), 1)
        old, new = (sum(row.sign != sign for row in hunk.rows) for sign in "+-")
        rows += [f"@@ -{first},{old} +{first + shift},{new} @@", *(row.sign + row.text for row in hunk.rows)]
        shift += new - old
    return "".join(f"{row}\n" for row in rows).encode(errors="backslashreplace")


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ValueError(f"the patch is for {path}, which cannot be read: {error.strerror}") from None


def _changed(path: Path) -> ValueError:
    return ValueError(f"{path.name} has changed since the run, so the patch may no longer fit: run it again")


def _edited_file(path: Path, edits: list[Edit], expected: str | None) -> tuple[bytes, bytes]:
    content = _read(path)
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(content).readline)[0]
        pieces = re.split(f"({_LINE_END})", content.decode(encoding))
    except (SyntaxError, UnicodeError):
        raise _changed(path) from None
    lines, ends = pieces[::2], pieces[1::2] or ["\n"]
    if digest(lines) != expected:
        raise _changed(path)
    ends += ends[-1:] * (len(lines) - len(ends))  # the last line gets one for now, in case lines are added below it
    whole = [line + end for line, end in zip(lines, ends, strict=True)]
    for edit in sorted(edits, key=lambda edit: (edit.line, len(edit.old)), reverse=True):
        end = ends[min(edit.line, len(ends)) - 1]
        whole[edit.line - 1 : edit.line - 1 + len(edit.old)] = [line + end for line in edit.new]
    return content, re.sub(rf"({_LINE_END})\Z", "", "".join(whole), count=1).encode(encoding)


def _edited_notebook(path: Path, cells: dict[str, str | None], edits: dict[str, list[Edit]]) -> tuple[bytes, bytes]:
    content, is_old = _read(path), False
    try:
        text = content.decode("utf-8-sig")
        notebook = json.loads(text)
        is_old = "worksheets" in notebook
        code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code" and "".join(cell["source"]).strip()]
        for label, expected in cells.items():
            cell = code[int(label.removeprefix("Cell In[").removesuffix("]")) - 1]
            typed = re.split(_LINE_END, "".join(cell["source"]))
            if digest(typed) != expected:
                raise ValueError
            source = "\n".join(applied(typed, edits[label]))
            cell["source"] = source if isinstance(cell["source"], str) else re.findall(r".*\n|.+", source)
    except (ValueError, LookupError):
        if is_old:
            advice = "open it in Jupyter and save it, which converts it"
            raise ValueError(f"{path.name} is in notebook format 3, for which no patch is written: {advice}") from None
        raise _changed(path) from None
    indent = re.match(r"\{\r?\n([ \t]+)", text)
    edited = json.dumps(notebook, indent=indent and indent[1], ensure_ascii=text.isascii())
    edited = edited.replace("\n", "\r\n" if "\r\n" in text else "\n") + text[len(text.rstrip()) :]
    return content, codecs.BOM_UTF8 * content.startswith(codecs.BOM_UTF8) + edited.encode()


def _diff(name: str, old: bytes, new: bytes) -> bytes:
    path = os.fsencode(name) + b"\t" * (" " in name)  # the tab tells where a name with spaces ends
    versions = (io.BytesIO(each).readlines() for each in (old, new))
    rows = difflib.diff_bytes(difflib.unified_diff, next(versions), next(versions), b"a/" + path, b"b/" + path)
    return b"".join(row if row.endswith(b"\n") else row + b"\n\\ No newline at end of file\n" for row in rows)
