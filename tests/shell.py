"""A real IPython shell in this process, for tests that need no kernel."""

import atexit
import random
import warnings
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

import gradwidget

PRELUDE = "import torch\nfrom torch import nn\nimport torch.nn.functional as F\ntorch.manual_seed(0);"


@dataclass
class Ran:
    value: object
    error: BaseException | None
    printed: str
    stderr: str
    shown: list[dict]  # the mime bundles that it displayed
    warned: list[tuple[str, str]]


class Shell:
    def __init__(self, ipython):
        self.ipython, self.variables = ipython, ipython.user_ns

    def run(self, cell):
        with capture_output() as captured, warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            result = self.ipython.run_cell(cell, store_history=True)
        return Ran(
            result.result,
            result.error_before_exec or result.error_in_exec,
            captured.stdout,
            captured.stderr,
            [output.data for output in captured.outputs],
            [(each.category.__name__, str(each.message)) for each in warned],
        )

    def must_run(self, *cells):
        for cell in cells:
            if error := self.run(cell).error:
                raise error

    def check(self, cell, options=""):
        """The report of a cell under the magic, which is line 1."""
        before = gradwidget.last_report()
        ran = self.run(f"%%gradcheck --quiet {options}\n{cell}")
        assert gradwidget.last_report() is not before, ran.printed + ran.stderr
        return gradwidget.last_report()


@contextmanager
def fresh_shell(*first_cells):
    # Colouring a traceback that nobody reads would take longer than most programs.
    config = Config({"HistoryManager": {"hist_file": ":memory:"}, "InteractiveShell": {"xmode": "Minimal"}})
    ipython = InteractiveShell.instance(config=config)
    ipython._showtraceback = lambda *args: None
    shell = Shell(ipython)
    random.seed(0)
    np.random.seed(0)
    try:
        shell.must_run(*first_cells)
        yield shell
    finally:
        ipython.extension_manager.unload_extension("gradwidget")
        for name in [name for name in shell.variables if not name.startswith("__")]:  # dynamo tidies up its own
            del shell.variables[name]
        ipython.cleanup()
        atexit.unregister(ipython.atexit_operations)  # each would collect garbage at exit, for a second
        InteractiveShell.clear_instance()
        # What a program may leave switched, on purpose or as its bug.
        torch.set_grad_enabled(True)
        torch.set_anomaly_enabled(False)
        torch.set_default_dtype(torch.float32)


def alarms(report):
    return [finding for finding in report.findings if finding.severity != "note"]


def blamed(report):
    """(code, the text of its line) of each error and warning."""
    return [(each.code, each.location and each.location.source.strip()) for each in alarms(report)]


def spans(finding):
    return [span.location.source.strip() for span in finding.spans]
