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
import textwrap
from typing import TYPE_CHECKING, Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, line_magic, magics_class, no_var_expand
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring
from traitlets import Bool, List, Unicode

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell

    from gradwidget.notebook import Notebook

_MAGIC = re.compile(r"\s*%%gradcheck(?:\s+(.*?))?\s*$", re.DOTALL)
_ARM = "_gradcheck"
_MISPLACED = "%gradcheck"  # the line magic that IPython looks for when `%%gradcheck` is not on the first line


@magics_class
class Gradcheck(Magics):
    widget = Bool(False, help="Show reports as ipywidgets, as --widget does.").tag(config=True)
    ignore = List(Unicode(), help="Codes to silence in every report, as --ignore does.").tag(config=True)

    def __init__(self, shell: InteractiveShell) -> None:
        super().__init__(shell)
        self._shell = shell
        self._notebook: Notebook | None = None
        self._cells: list[ExecutionInfo] = []  # those now running: `%%capture` and the like nest them
        self._armed_at: int | None = None

    @property
    def notebook(self) -> Notebook:
        if self._notebook is None:
            from gradwidget.notebook import Notebook

            self._notebook = Notebook(self._shell)
        return self._notebook

    @magic_arguments(name="%gradcheck")
    @argument("-o", "--output", metavar="NAME", help="also store the report in the variable NAME")
    @argument("--quiet", action="store_true", help="show nothing; `gradwidget.last_report()` has the report")
    @argument("--trace", choices=("auto", "all"), default="auto", help="all: trace every step of a long run")
    @argument("--numeric", action="store_true", help="check custom autograd Functions against finite differences")
    @argument("--widget", action="store_true", help="show the report as ipywidgets, with more controls")
    @argument("--hints", action="store_true", help="hold the answer back, and reveal it click by click")
    @argument("--ignore", metavar="CODE", action="append", default=[], help="silence a code; may be repeated")
    @no_var_expand
    @cell_magic("gradcheck")
    def check_cell(self, line: str, cell: str) -> None:
        """Run this cell, and report on its gradients: which are missing or wrong, and the line that caused it.

        Unlike torch.autograd.gradcheck, which tests one function's derivative numerically, this watches a whole run.
        """
        # Only `run_cell_magic` gets here: a typed cell has been rewritten before IPython looks for its magic.
        result = self._shell.run_cell(f"%%gradcheck {line}\n{cell}")
        if (error := result.error_before_exec or result.error_in_exec) is not None:
            error._render_traceback_ = list  # type: ignore[attr-defined]  # it has been shown once
            raise error

    @no_var_expand
    @line_magic("gradcheck")
    def check_line(self, line: str) -> None:
        """Explain gradients without running anything. To check a cell, start it with %%gradcheck.

        %gradcheck                 explain the last error, and list the gradients as they are now
        %gradcheck on              watch every cell, and show a report only for an error or a warning
        %gradcheck off             stop watching
        %gradcheck explain [CODE]  the long explanation of a code, or the list of codes
        """
        match line.partition("#")[0].split():
            case []:
                self.notebook.look_back(self._options(""))
            case ["on"] | ["off"] as words:
                self.notebook.set_watching(words == ["on"])
            case ["explain", *codes] if len(codes) < 2:
                self.notebook.explain(*codes)
            case _:
                raise UsageError(
                    f"%gradcheck takes nothing, `on`, `off` or `explain [CODE]`, not `{line.strip()}`. "
                    "To check a cell, start it with %%gradcheck (two percent signs)."
                )

    def arm(self, line: str, has_body: bool = True) -> None:
        options = self._options(line)
        if not has_body:
            raise UsageError("%%gradcheck has no code to check: put the code under it, in the same cell.")
        if self._armed_at is not None and self._armed_at < len(self._cells):
            options.quiet = True  # inside a checked cell, whose report covers this too
        elif self._cells:
            self._armed_at = len(self._cells)
            self.notebook.begin(options, sys._getframe(1).f_back, self._cells[-1])

    def before_cell(self, info: ExecutionInfo) -> None:
        self._cells.append(info)
        if len(self._cells) == 1 and self._notebook and self._notebook.is_watching:
            self._notebook.begin(self._options(""), None, info, only_alarms=True)

    def after_cell(self, result: ExecutionResult | None) -> None:
        depth = len(self._cells)
        if not depth or (result is not None and result.info is not None and not result.info.raw_cell.strip()):
            return  # the cell that loaded us; or an empty one, which has no `pre_run_cell`
        self._cells.pop()
        if self._notebook and depth == (self._armed_at or 1):
            self._armed_at = None
            self._notebook.end(result.error_in_exec if result else None)

    def close(self) -> None:
        if self._notebook:
            self._notebook.abandon()

    def _options(self, line: str) -> argparse.Namespace:
        from gradwidget.rules import known_codes

        try:
            options: argparse.Namespace = parse_argstring(Gradcheck.check_cell, line.partition("#")[0])
            codes = [code for each in (*options.ignore, *self.ignore) for code in each.strip("'\"").split(",") if code]
            options.ignore = known_codes(codes)
        except (UsageError, ValueError) as error:
            raise UsageError(f"%%gradcheck: {str(error).rstrip('.')}. `%%gradcheck?` lists the options.") from None
        if options.output is not None and (not options.output.isidentifier() or keyword.iskeyword(options.output)):
            raise UsageError(f"%%gradcheck: -o needs a variable name, and {options.output!r} is not one.")
        options.widget |= self.widget
        return options


class _Rewriter:
    has_side_effects = True  # keeps it out of the terminal's test for whether a cell is complete

    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell

    def __call__(self, lines: list[str]) -> list[str]:
        at = next((number for number, line in enumerate(lines) if line.strip()), 0)
        match = _MAGIC.fullmatch(lines[at]) if lines else None
        if match is None:
            return lines
        body = textwrap.dedent("".join(lines[at + 1 :]).replace("\r\n", "\n"))
        arming = f"get_ipython().{_ARM}({match[1] or ''!r}{'' if body.strip() else ', has_body=False'})\n"
        if body.lstrip().startswith("%%"):
            body = self._shell.input_transformer_manager.transform_cell(body)
        # The call goes on line 1, above any blank lines, so that Python counts lines as the gutter does.
        return [arming, *["\n"] * at, *body.splitlines(keepends=True)]


def _misplaced(line: str) -> None:
    """%%gradcheck must be the first line of its cell."""
    raise UsageError("%%gradcheck must be the first line of the cell. Move the comment or code above it to below it.")


def load(shell: InteractiveShell) -> None:
    unload(shell)
    magics = Gradcheck(shell)
    shell.register_magics(magics)
    shell.register_magic_function(_misplaced, "line", _MISPLACED)
    setattr(shell, _ARM, magics.arm)
    shell.input_transformers_cleanup.insert(0, _Rewriter(shell))
    shell.events.register("pre_run_cell", magics.before_cell)
    shell.events.register("post_run_cell", magics.after_cell)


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
    shell.events.unregister("pre_run_cell", magics.before_cell)
    shell.events.unregister("post_run_cell", magics.after_cell)
