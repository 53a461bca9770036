"""Runs a script or a module as `python` would, under the recorder."""

import builtins
import contextlib
import importlib.util
import sys
from collections.abc import Callable
from functools import partial
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from gradwidget import session
from gradwidget.cli import imports
from gradwidget.cli.arguments import Request
from gradwidget.cli.ending import Ending
from gradwidget.cli.outcome import Outcome, Refusal, describe_syntax_error, exit_code_of


def prepare(request: Request) -> Callable[[Ending], int]:
    main = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={}, __cached__=None)
    try:
        code = (_load_module if request.is_module else _load_script)(request, main)
    except SyntaxError as error:
        raise Refusal(describe_syntax_error(request.target, error)) from None
    except (OSError, ValueError, RecursionError, MemoryError) as error:  # null bytes, or too deep to compile
        raise Refusal(f"cannot run {request.target}: {getattr(error, 'strerror', None) or error}") from None
    importlib.import_module("gradwidget.capture.recorder")  # and torch, which takes long enough for a Ctrl-C
    return partial(_run, request, code, main)


def _load_script(request: Request, main: ModuleType) -> CodeType:
    path = Path(request.target).absolute()
    vars(main).update(__file__=str(path), __loader__=SourceFileLoader("__main__", str(path)))
    sys.argv = [request.target, *request.arguments]
    imports.search_first(path.resolve().parent)
    return compile(path.read_bytes(), path, "exec", dont_inherit=True)


def _load_module(request: Request, main: ModuleType) -> CodeType:
    sys.argv = ["-m", *request.arguments]
    imports.search_first(Path.cwd())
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


def _run(request: Request, code: CodeType, main: ModuleType, ending: Ending) -> int:
    run = session.Run(request.options._replace(leave=ending.leave))

    def finish(error: BaseException | None) -> Outcome:
        run.stop()
        session.remember(report := run.finish([vars(main)], error))
        return Outcome(report, [report], exit_code_of(error))

    error: BaseException | None = None
    sys.modules["__main__"] = main
    ending.expect(finish)
    run.start(sys._getframe())
    try:
        exec(code, vars(main))
    except BaseException as raised:
        error = raised.with_traceback(raised.__traceback__ and raised.__traceback__.tb_next)
    run.stop()
    with contextlib.suppress(AttributeError, OSError, ValueError):  # the script may have closed or replaced a stream
        _show(error)
    if ending.is_in_a_child:  # one that the script forked has run to the end of the file
        sys.exit(exit_code_of(error))
    return ending.conclude(error)


def _show(error: BaseException | None) -> None:
    with contextlib.suppress(AttributeError, OSError, ValueError):  # the script may have closed or replaced it
        sys.stdout.flush()
    if isinstance(error, SystemExit):
        if not isinstance(error.code, int | None):
            print(error.code, file=sys.stderr)
    elif error is not None:
        session.tidy_traceback(error)
        sys.excepthook(type(error), error, error.__traceback__)
