"""`%%gradcheck` and `%gradcheck`: the arguments, and the hooks into IPython. Importing this imports no torch.

The cell is not run by us. An input transformer turns its first line into a call that starts the recorder, IPython
runs the rest as it runs any cell, and `post_run_cell` ends the recording. So errors, `await`, `;` and the last
expression need no imitating.
"""

from __future__ import annotations

import argparse
import keyword
import re
import sys
import traceback
import unicodedata
from collections.abc import Iterable
from types import FrameType
from typing import TYPE_CHECKING, Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, line_magic, magics_class, no_var_expand
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring
from traitlets import Bool, List, TraitError, Unicode, validate

from gradwidget.data.options import is_stop, library_folders, step_count
from gradwidget.ipython.changes import FIX_LINE, Cell, History, identify, is_same_cell
from gradwidget.source.scopes import compiled_with_its_result

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell

    from gradwidget.ipython.notebook import Notebook

_MAGIC = re.compile(r"[\s\ufeff]*%%gradcheck(?![^\s#])\s*(.*?)\s*", re.DOTALL)
_ARM = "_gradcheck"
_MISPLACED = "%gradcheck"  # the line magic that IPython looks for when `%%gradcheck` is not on the first line
_WATCHING = "Watching every cell from the next one on; a report shows only for a problem."
_QUOTES = "'\"`"


@magics_class
class Gradcheck(Magics):
    widget = Bool(False, help="Show reports as ipywidgets, as --widget does.").tag(config=True)
    ignore = List(Unicode(), help="Codes to silence in every report, as --ignore does.").tag(config=True)
    library = List(Unicode(), help="Folders whose code counts as an installed library's.").tag(config=True)

    def __init__(self, shell: InteractiveShell) -> None:
        super().__init__(shell)
        self._shell = shell
        self._notebook: Notebook | None = None
        self._history = History()
        self._failed: Cell | None = None  # the latest cell that raised
        self._mended = False  # that cell has since run to its end
        self._before_typo: BaseException | None = None  # the error that IPython forgets when a magic is mistyped

    @validate("ignore")
    def _check_ignore(self, proposal: Any) -> list[str]:
        try:
            return sorted(_codes(proposal.value))
        except ValueError as error:
            raise TraitError(str(error)) from None

    @validate("library")
    def _check_library(self, proposal: Any) -> list[str]:
        try:
            return list(library_folders(proposal.value))
        except ValueError as error:
            raise TraitError(str(error)) from None

    @property
    def notebook(self) -> Notebook:
        if self._notebook is None:
            from gradwidget.ipython.notebook import Notebook

            self._notebook = Notebook(self._shell)
        return self._notebook

    @magic_arguments(name="%gradcheck")
    @argument("-o", "--output", metavar="NAME", help="also store the report in the variable NAME")
    @argument("--quiet", action="store_true", help="show nothing; `gradwidget.last_report()` has the report")
    @argument("--trace", choices=("auto", "all"), default="auto", help="all: trace every step of a long run")
    @argument("--steps", metavar="N", help="stop the cell after N training steps, and report")
    @argument("--numeric", action="store_true", help="check custom autograd Functions against finite differences")
    @argument("--experiments", choices=("auto", "all", "off"), default="auto", help="replay steps on copies")
    @argument("--widget", action="store_true", help="show the report as ipywidgets, with more controls")
    @argument("--hints", action="store_true", help="hold the answer back, and reveal it click by click")
    @argument("--ignore", metavar="CODE", action="append", default=[], help="silence a code; may be repeated")
    @no_var_expand
    @cell_magic("gradcheck")  # type: ignore[arg-type]
    def check_cell(self, line: str, cell: str) -> object:
        """Run this cell, and report on its gradients: which are missing or wrong, and the line that caused it.

        Unlike torch.autograd.gradcheck, which tests one function's derivative numerically, this watches a whole run.
        """
        # Only `run_cell_magic` gets here: a typed cell has been rewritten before IPython looks for its magic.
        # Its caller expects a function call, which returns the value or raises the error without showing either.
        shell, raw = self._shell, f"%%gradcheck {line}\n{cell}"
        options = self._cell_options(line, _has_code(cell))
        raised: BaseException | None = None
        try:
            compiled = _compile(shell, raw)
            self._begin(options, sys._getframe(), (None, raw))
            for code in compiled:
                value = eval(code, shell.user_global_ns, shell.user_ns)
            return value
        except BaseException as error:
            raised = error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)
            if is_stop(error):
                return None
            raise  # bare, so that this frame stays out of the traceback
        finally:
            if self._notebook:
                self._notebook.after(raw, raised)
            del raised  # else it would hold this frame, and through it the user's, in a cycle

    @no_var_expand
    @line_magic("gradcheck")  # type: ignore[arg-type]
    def check_line(self, line: str) -> None:
        """Explain gradients without running anything. To check a cell, start it with %%gradcheck.

        %gradcheck                 explain the last error, and list the gradients as they are now
        %gradcheck fix             as a cell's first line: make the newest report's edits in that cell
        %gradcheck on              watch every cell, and show a report only for an error or a warning
        %gradcheck off             stop watching
        %gradcheck explain [CODE]  the long explanation of a code, or the list of codes
        """
        match line.partition("#")[0].split():
            case []:
                self._look_back()
            case ["fix"]:
                print(self.notebook.fixes(self._history).apply((self._running() or (None, ""))[1]))
            case ["on"] | ["off"] as words:
                self.notebook.set_watching(words == ["on"])
                print(_WATCHING if words == ["on"] else "No longer watching every cell.")
            case ["explain", *codes] if len(codes) < 2:
                self.notebook.explain(*(code.strip(_QUOTES + "[]") for code in codes))
            case _:
                raise UsageError(
                    f"%gradcheck takes nothing, `fix`, `on`, `off` or `explain [CODE]`, not `{line.strip()}`. "
                    "To check a cell, start it with %%gradcheck (two percent signs)."
                )

    def arm(self, line: str, has_body: bool = True) -> None:
        options, running = self._cell_options(line, has_body), self._running()
        if running is None:
            print("%%gradcheck is not at the start of a cell, so this code runs unchecked.", file=sys.stderr)
        else:
            self._begin(options, sys._getframe(1).f_back, running)

    def is_to_be_repaired(self, cell: str) -> bool:
        return bool(FIX_LINE.search(cell) and self.notebook.fixes(self._history).cell_for(cell))

    def before_cell(self, info: ExecutionInfo) -> None:
        if self._notebook and not _is_inside_a_cell():
            self._notebook.abandon()  # an interrupt may have kept the last cell from ending
        cell = identify(self._shell, info)
        self._history.cells.append(cell)
        self._before_typo = self._last_error()
        if self._notebook and self._notebook.is_watching:
            self._notebook.begin(self._options(""), None, cell, only_alarms=True)

    def after_cell(self, result: ExecutionResult | None) -> None:
        cell = identify(self._shell, result.info) if result and result.info else None  # a cancelled cell may have none
        error = _error_of(result) if result else None
        if error is not None and not isinstance(error, UsageError):
            self._failed, self._mended = cell, False
        elif error is None and cell and self._failed and not self._mended and not self.is_to_be_repaired(cell[1]):
            is_its_repair = bool(self._notebook and self._notebook.changes.is_a_version(self._failed, cell))
            self._mended = is_its_repair or is_same_cell(self._failed, cell)
        if self._mended or not isinstance(getattr(sys, "last_value", None), UsageError):
            self._before_typo = None
        if self._notebook:
            self._notebook.after(cell[1] if cell else None, error)

    def after_any_code(self) -> None:
        """The cells of a notebook or an .ipy file under `%run` are silent: they have no `post_run_cell`."""
        result = self._shell.last_execution_result
        if self._notebook and result and result.info and result.info.silent and self._running() is None:
            self._notebook.after(result.info.raw_cell, _error_of(result))

    def events(self) -> dict[str, Any]:
        return {"pre_run_cell": self.before_cell, "post_execute": self.after_any_code, "post_run_cell": self.after_cell}

    def close(self) -> None:
        if self._notebook:
            self._notebook.abandon()

    def _begin(self, options: argparse.Namespace, caller: FrameType | None, cell: Cell) -> None:
        try:
            self.notebook.begin(options, caller, cell)
        except ImportError as error:  # a broken installation, where not even a report can be made
            print(f"gradwidget failed to start ({error}), so this cell runs unchecked.", file=sys.stderr)

    def _running(self) -> Cell | None:
        result = self._shell.displayhook.exec_result
        return identify(self._shell, result.info) if result and result.info else None

    def _last_error(self) -> BaseException | None:
        shown: BaseException | None = getattr(sys, "last_value", None)
        return self._before_typo if isinstance(shown, UsageError) else shown

    def _look_back(self) -> None:
        running = self._running()
        first, _, rest = (running[1] if running else "").lstrip().partition("\n")
        if first.startswith("%gradcheck") and _has_code(rest):
            print("The code below %gradcheck runs unchecked. To check it, write %%gradcheck (two percent signs).")
        self.notebook.look_back(self._options(""), None if self._mended else self._last_error())

    def _cell_options(self, line: str, has_body: bool) -> argparse.Namespace:
        if line.split()[:1] in (["fix"], ["on"], ["off"], ["explain"]):
            raise UsageError(
                f"`{line.split()[0]}` belongs to the line magic: write %gradcheck {line} (one percent sign)."
            )
        options = self._options(line)
        if not has_body:
            raise UsageError("%%gradcheck has no code to check: put the code under it, in the same cell.")
        return options

    def _options(self, line: str) -> argparse.Namespace:
        try:
            words = re.sub(r", (?!-)", ",", " ".join(line.partition("#")[0].split()))
            options: argparse.Namespace = parse_argstring(Gradcheck.check_cell, words)
            options.ignore = _codes([*options.ignore, *self.ignore])
            options.steps = None if options.steps is None else step_count(options.steps)
        except (UsageError, ValueError) as error:
            reason = str(error) if str(error).endswith((".", "?")) else f"{error}."
            raise UsageError(f"%%gradcheck: {reason} `%%gradcheck?` lists the options.") from None
        if options.output is not None:
            options.output = unicodedata.normalize("NFKC", options.output.strip(_QUOTES))  # as Python reads a name
            if not options.output.isidentifier() or keyword.iskeyword(options.output):
                raise UsageError(f"%%gradcheck: -o needs a variable name, and {options.output!r} is not one.")
        options.widget |= self.widget
        options.library = tuple(self.library)
        return options


class _Rewriter:
    has_side_effects = True  # keeps it out of the terminal's test for whether a cell is complete

    def __init__(self, shell: InteractiveShell, magics: Gradcheck) -> None:
        self._shell, self._magics = shell, magics

    def __call__(self, lines: list[str]) -> list[str]:
        if self._magics.is_to_be_repaired("".join(lines)):
            return ["%gradcheck fix\n"]  # nothing else of the cell runs
        filled = [number for number, line in enumerate(lines) if _has_code(line)][:2]
        if len(filled) == 2 and _belongs_below(lines[filled[0]], lines[filled[1]]):
            lines = lines.copy()
            lines[filled[0]], lines[filled[1]] = lines[filled[1]], lines[filled[0]]
        match = _MAGIC.fullmatch(lines[filled[0]]) if filled else None
        if match is None:
            return lines
        at = filled[0]
        below = lines[at + 1 :]
        if not _has_code("".join(below)):
            return [f"get_ipython().{_ARM}({match[1]!r}, has_body=False)\n"]
        # IPython handles indentation, prompts and cell magics only at the top of a cell, so tidy the body too.
        blank = next(number for number, line in enumerate(below) if line.strip())
        manager = self._shell.input_transformer_manager
        body = below[blank:]
        for transform in (*manager.cleanup_transforms, *manager.line_transforms):
            body = transform(body)
        # The call goes on line 1, above any blank lines and comments, so that Python counts lines as the gutter does.
        return [f"get_ipython().{_ARM}({match[1]!r})\n", *["\n"] * (at + blank), *body]


def _belongs_below(first: str, second: str) -> bool:
    """`%%time` must compile its body after we start, and a leftover `%gradcheck fix` must not hide a cell magic."""
    if FIX_LINE.match(first):
        return second.startswith("%%")
    return first.split()[0] == "%%time" and bool(_MAGIC.fullmatch(second))


def _is_inside_a_cell() -> bool:
    return any(frame.f_code.co_name in ("run_code", "check_cell") for frame, _ in traceback.walk_stack(sys._getframe()))


def _has_code(body: str) -> bool:
    return any(line.partition("#")[0].lstrip("\ufeff").strip() for line in body.splitlines())


def _codes(lists: Iterable[str]) -> frozenset[str]:
    codes = [code for each in lists for code in re.split(rf"[,\s{_QUOTES}]+", each) if code]
    if not codes:
        return frozenset()
    from gradwidget.rules import known_codes

    return known_codes(codes)


def _error_of(result: ExecutionResult) -> BaseException | None:
    return result.error_in_exec if result.error_before_exec is None else result.error_before_exec


def _compile(shell: InteractiveShell, raw: str) -> list[Any]:
    """The statements of a checked cell, and then its last expression if it has one."""
    source = "# %%gradcheck\n" + shell.transform_cell(raw).partition("\n")[2]
    running = shell.displayhook.exec_result
    number = running and running.execution_count
    name = shell.compile.cache(source, number or shell.execution_count, raw_code=source)
    return compiled_with_its_result(shell.transform_ast(shell.compile.ast_parse(source, name)), name)


def _misplaced(line: str) -> None:
    """%%gradcheck must be the first line of its cell."""
    raise UsageError("%%gradcheck must be the first line of the cell. Move the code above it to below it.")


def load(shell: InteractiveShell) -> None:
    unload(shell)
    magics = Gradcheck(shell)
    shell.register_magics(magics)
    shell.register_magic_function(_misplaced, "line", _MISPLACED)
    setattr(shell, _ARM, magics.arm)
    shell.input_transformers_cleanup.insert(0, _Rewriter(shell, magics))
    for event, callback in magics.events().items():
        shell.events.register(event, callback)


def unload(shell: Any) -> None:
    manager = shell.magics_manager
    magics = manager.registry.pop(Gradcheck.__name__, None)
    if magics is None:
        return
    magics.close()
    for kind, name in (("cell", "gradcheck"), ("line", "gradcheck"), ("line", _MISPLACED)):
        manager.magics[kind].pop(name, None)
    delattr(shell, _ARM)
    shell.configurables[:] = [each for each in shell.configurables if each is not magics]
    transformers = shell.input_transformers_cleanup
    transformers[:] = [each for each in transformers if type(each).__name__ != _Rewriter.__name__]
    for event, callback in magics.events().items():
        shell.events.unregister(event, callback)
