"""The public face of a report: its data, and the ways to show, save and load it."""

from __future__ import annotations

import json
import os
import secrets
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from gradwidget.data.schema import SCHEMA, ReportData
from gradwidget.views import text

if TYPE_CHECKING:
    from ipywidgets import Widget
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Report(ReportData):
    """What one checked cell or `watch()` block showed. It holds no tensors."""

    def to_dict(self) -> dict[str, Any]:
        """The report as strict JSON data."""
        # Through `json`, which unlike msgspec takes the lone surrogates of a badly encoded name or message.
        data = json.loads(json.dumps(msgspec.to_builtins(self)), parse_constant=lambda _: None)
        return {"schema": SCHEMA, **data}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, whole or not at all. Its ending picks the format: .html, .json, .md, .txt, .svg or .dot.

        With .patch it is a diff of the findings' patches, which is refused if the source has changed since the run.
        """
        target = Path(path).expanduser()
        check_target(target)
        if (suffix := target.suffix.lower()) == ".patch":
            write_patches(self, target)
        else:
            _write_atomically(target, self._render(suffix).encode(errors="backslashreplace"))

    def plot(self) -> Figure:
        """The gradient flow as a matplotlib figure that pyplot knows nothing of."""
        from gradwidget.views import plot

        return plot.figure(self)

    def widget(self) -> Widget:
        """All the views as one ipywidget, with controls to pick a step and a parameter."""
        from gradwidget.views import dashboard

        return dashboard.Dashboard(self)

    def assert_healthy(self, ignore: Iterable[str] = ()) -> None:
        """Raise AssertionError, with the text report, on an error or a warning whose code is not in `ignore`.

        A run that did not learn fails too, unless `not-learning` is ignored, and so does one that is far worse than
        guessing on held-out data, unless `overfitting` is. So does a run with no verdict: a test must not
        pass because its backward never ran.
        """
        __tracebackhide__ = True
        from gradwidget.rules import known_codes

        ignored = known_codes([ignore] if isinstance(ignore, str) else ignore)
        alarms = [each for each in self.findings if each.severity != "note" and each.code not in ignored]
        did_not_learn = any(each.code == "not-learning" for each in self.findings)
        is_excused = did_not_learn and "not-learning" in ignored
        is_excused |= (
            not self.verdict.doubt
            and not did_not_learn
            and "overfitting" in ignored & {each.code for each in self.findings}
        )
        if alarms or (not is_excused and (did_not_learn or self.verdict.level == "unknown")):
            raise AssertionError(str(self))
        if self.verdict.doubt:
            raise AssertionError(f"Apart from the ignored findings: {self.verdict.doubt}\n\n{self}")

    def _render(self, suffix: str) -> str:
        from gradwidget.views import export

        if suffix == ".json":
            return json.dumps(self.to_dict(), allow_nan=False) + "\n"
        return export.FORMATS[suffix](self)

    def __repr__(self) -> str:
        return text.render(self)

    def _repr_html_(self) -> str:
        from gradwidget.views import html

        return html.fragment(self)


def load(path: str | os.PathLike[str]) -> Report:
    """Read a report that `Report.save` wrote as .json. This needs no torch."""
    try:
        data = json.loads(Path(path).expanduser().read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not a report saved as .json: {error}") from None
    version = data.get("schema") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise ValueError(f"{path} is not a gradwidget report: it has no schema number")
    if version > SCHEMA:
        raise ValueError(f"{path} has schema {version}, newer than this release reads ({SCHEMA}): upgrade gradwidget")
    try:
        return msgspec.convert(data, Report)
    except msgspec.ValidationError as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def check_target(target: Path) -> None:
    """Raise where a report cannot be saved under this name."""
    from gradwidget.views import export

    if (suffix := target.suffix.lower()) not in (endings := [".json", *export.FORMATS, ".patch"]):
        ending = suffix or "a name with no ending"
        raise ValueError(f"cannot tell the format from {ending!r}: use one of {', '.join(endings)}")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {target}: the folder {target.parent} does not exist")
    if target.is_dir():
        raise IsADirectoryError(f"cannot save {target}: it is a folder")


def write_patches(report: ReportData, target: Path, notebook: Path | None = None) -> None:
    """With `notebook`, the report's cells are those of that file."""
    from gradwidget.fixes import diff_file

    content = diff_file.render((each.patch for each in report.findings if each.patch), notebook)
    if content or not target.exists():  # an empty diff must not replace one that has yet to be applied
        _write_atomically(target, content)


def _write_atomically(target: Path, content: bytes) -> None:
    """A file that is there keeps its mode, and a link goes on pointing at it."""
    real = target.resolve()
    draft = real.with_name(f".gradwidget-{secrets.token_hex(4)}")
    try:
        draft.touch(exist_ok=False)
        if real.exists():
            shutil.copymode(real, draft)
        draft.write_bytes(content)
        draft.replace(real)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(target)) from None
    finally:
        draft.unlink(missing_ok=True)
