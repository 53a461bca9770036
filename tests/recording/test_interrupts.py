"""Ctrl-C may land anywhere in our start, stop and analysis. Afterwards torch is as it was, and the next run works."""

import gc
import inspect
import itertools
import signal
import sys
import threading
from contextlib import contextmanager, nullcontext, suppress
from functools import partial

import pytest
import torch
from recording.test_no_mark import state_of_torch
from shell import blamed

import gradwidget
from gradwidget.capture.hooks.patches import PACKAGE
from gradwidget.data.gaps import STRICT
from gradwidget.session import Run

CUT = "nn.Linear(2, 1)(torch.ones(2)).detach().backward()"


class Interrupter:
    """Python looks for a signal when a function begins and when one that is written in C returns."""

    def __init__(self, moment, is_due):
        self._moments, self._is_due, self.where = itertools.count(-moment), is_due, None

    def __call__(self, frame, event, argument):
        is_ours = event in ("call", "c_return") and frame.f_code.co_filename.startswith(PACKAGE)
        if is_ours and self._is_due(frame) and next(self._moments) == 0:
            self.where = frame.f_code.co_qualname, frame.f_lineno
            raise KeyboardInterrupt


@contextmanager
def interrupted(moment, is_due):
    sys.setprofile(interrupter := Interrupter(moment, is_due))
    try:
        with suppress(KeyboardInterrupt):
            yield interrupter
    finally:
        sys.setprofile(None)


def under(function):
    def is_due(frame):
        while frame and frame.f_code is not function.__code__:
            frame = frame.f_back
        return frame is not None

    return is_due


def everything():
    return state_of_torch(), torch.overrides._get_current_function_mode_stack(), threading.Thread.run, gc.isenabled()


@pytest.mark.parametrize(("phase", "stride"), [(Run.start, 1), (Run.stop, 1), (Run.finish, 197)])
def test_block_leaves_torch_as_it_was(monkeypatch, phase, stride):
    if phase is not Run.finish:
        monkeypatch.setattr(Run, "finish", lambda *args: gradwidget.last_report())
    weight = torch.ones(1, requires_grad=True)
    with torch.device("cpu") if phase is Run.stop else nullcontext():  # a mode of the user's, which must stay
        before = everything()
        for moment in itertools.count(0, stride):
            with interrupted(moment, under(phase)) as interrupter, gradwidget.watch():
                weight.backward()
            assert everything() == before, interrupter.where
            if interrupter.where is None:
                break
    assert moment > 50


@pytest.mark.parametrize("phase", ["begins", "ends"])
def test_next_cell_gets_its_report(shell, phase):
    """The test above goes through the recorder's own steps; this one through the magic's, each the first time."""
    tried = set()

    def is_due(frame):
        point, is_over = (frame.f_code, frame.f_lasti), shell.variables["is_over"]
        is_magic = frame.f_globals["__name__"].rpartition(".")[2] in ("notebook", "wrapping")
        is_magic |= frame.f_code.co_name in ("before_cell", "after_cell", "arm")
        if not is_magic or frame.f_code.co_name[0] == "<" or is_over != (phase == "ends") or point in tried:
            return False
        tried.add(point)
        return True

    shell.check("pass")
    before = everything(), shell.ipython.showtraceback
    while True:
        shell.variables["is_over"] = False
        with interrupted(0, is_due) as interrupter:
            shell.run("%%gradcheck --quiet\nis_over = True")
        if interrupter.where is None:
            break
        assert shell.check("pass").verdict.text.startswith("No backward pass ran"), interrupter.where
        assert (everything(), shell.ipython.showtraceback) == before, interrupter.where
    assert len(tried) > 10
    assert blamed(shell.check(CUT)) == [("graph-detached", CUT)]


class Preempted(RuntimeError):
    pass


class Handlers:
    def method(self, number, frame):
        del number, frame
        raise Preempted

    def __call__(self, *_):
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        raise Preempted


@pytest.mark.skipif(not hasattr(signal, "SIGUSR1"), reason="needs POSIX signals")
@pytest.mark.parametrize("handler", [Handlers().method, Handlers(), partial(Handlers.method, None)], ids=range(3))
def test_exception_of_a_signal_handler_reaches_the_users_code(monkeypatch, handler):
    monkeypatch.delenv(STRICT)  # which would pass on every exception
    net, arrived = torch.nn.Linear(2, 1), []
    optimizer = torch.optim.SGD(net.parameters(), lr=0.1)

    def send_at(moments, frame, event, argument):
        if frame.f_code.co_flags & inspect.CO_GENERATOR:
            return  # closing one counts as a call, but Python runs no signal handler there
        if event == "call" and frame.f_code.co_filename.startswith(PACKAGE) and next(moments) == 0:
            arrived.append(False)
            signal.raise_signal(signal.SIGUSR1)

    before = signal.getsignal(signal.SIGUSR1)
    try:
        for moment in range(0, 400, 13):
            signal.signal(signal.SIGUSR1, handler)
            with gradwidget.watch() as watched:
                try:
                    sys.setprofile(partial(send_at, itertools.count(-moment)))
                    for _ in range(3):
                        optimizer.zero_grad()
                        net(torch.ones(2)).sum().backward()
                        optimizer.step()
                except Preempted:
                    arrived[-1] = True
                finally:
                    sys.setprofile(None)
            assert not any("gradwidget failed" in gap for gap in watched.report.gaps), moment
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert len(arrived) > 20 and all(arrived)
