"""Runs a script or a module as `python` would, under the recorder."""

import builtins
import contextlib
import importlib.util
import os
import sys
from collections.abc import Callable
from functools import partial
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from gradwidget import session
from gradwidget.cli.arguments import Request
from gradwidget.cli.outcome import Outcome, Refusal, Runner, describe_syntax_error, exit_code_of


def prepare(request: Request) -> Runner:
    main = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={}, __cached__=None)
    try:
        code = (_load_module if request.is_module else _load_script)(request, main)
    except SyntaxError as error:
        raise Refusal(describe_syntax_error(request.target, error)) from None
    except (OSError, ValueError) as error:  # the second: null bytes
        raise Refusal(f"cannot run {request.target}: {getattr(error, 'strerror', None) or error}") from None
    return partial(_run, request, code, main)


def _load_script(request: Request, main: ModuleType) -> CodeType:
    path = Path(request.target).absolute()
    vars(main).update(__file__=str(path), __loader__=SourceFileLoader("__main__", str(path)))
    sys.argv = [request.target, *request.arguments]
    _search_first(path.resolve().parent)
    return compile(path.read_bytes(), path, "exec", dont_inherit=True)


def _load_module(request: Request, main: ModuleType) -> CodeType:
    sys.argv = ["-m", *request.arguments]
    _search_first(Path.cwd())
    try:
        spec = importlib.util.find_spec(request.target)
        if spec and spec.submodule_search_locations is not None:
            spec = importlib.util.find_spec(f"{request.target}.__main__")
    except ImportError as error:
        raise Refusal(f"cannot run the module {request.target}: {error}") from None
    code: CodeType | None = spec.loader.get_code(spec.name) if spec else None  # type: ignore[union-attr]
    if spec is None or code is None:
        raise Refusal(f"there is no module {request.target} that can be run")
    vars(main).update(__file__=spec.origin, __cached__=spec.cached, __loader__=spec.loader, __spec__=spec)
    main.__package__, sys.argv[0] = spec.parent, spec.origin or request.target
    return code


def _search_first(folder: Path) -> None:
    """In place of the entry that Python made for gradwidget itself."""
    if not sys.flags.safe_path:
        sys.path[0] = str(folder)


def _run(request: Request, code: CodeType, main: ModuleType, on_end: Callable[[], None]) -> Outcome:
    run, folder, process = session.Run(request.options), Path.cwd(), os.getpid()
    error: BaseException | None = None
    sys.modules["__main__"] = main
    run.start(sys._getframe())
    try:
        exec(code, vars(main))
    except BaseException as raised:
        error = raised.with_traceback(raised.__traceback__ and raised.__traceback__.tb_next)
    run.stop()
    failure = None if run.is_its_stop(error) else error
    _show(failure)
    if os.getpid() != process:  # a child that the script forked has run to the end of the file
        sys.exit(exit_code_of(failure))
    on_end()
    with contextlib.chdir(folder):  # the report names files from where the command was typed
        report = run.finish([vars(main)], error)
    session.remember(report)
    return Outcome(report, [report], exit_code_of(failure))


def _show(error: BaseException | None) -> None:
    with contextlib.suppress(AttributeError, OSError, ValueError):  # the script may have closed or replaced it
        sys.stdout.flush()
    if isinstance(error, SystemExit):
        if not isinstance(error.code, int | None):
            print(error.code, file=sys.stderr)
    elif error is not None:
        session.tidy_traceback(error)
        sys.excepthook(type(error), error, error.__traceback__)
