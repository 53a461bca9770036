"""Plays the part of CUDA and MPS on the CPU, in the ways that gradwidget could notice.

The behaviour is taken from PyTorch's source. It shows that gradwidget copes with these differences, and no more.
"""

import queue
import sys
import threading
from contextlib import ExitStack, contextmanager
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from gradwidget.capture import internals

MAXIMA = {"amax": -torch.inf, "max": -torch.inf, "amin": torch.inf, "min": torch.inf, "aminmax": 0.0}


class Kernels(TorchDispatchMode):
    """What gradwidget's own reads run on: the weakest of CUDA in deterministic mode, and MPS."""

    def __init__(self, device):
        super().__init__()
        self._device = device

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        name, kwargs, device = func.overloadpacket.__name__, kwargs or {}, self._device
        if device.is_capturing and name != "detach":
            raise RuntimeError("operation not permitted when stream is capturing")
        if args and isinstance(args[0], float | int) and name == "sum":  # a mode gets a saved scalar as a number
            args = (torch.tensor(args[0]), *args[1:])
        if name == "histc":
            raise RuntimeError("_histc_cuda does not have a deterministic implementation")
        wants_float64 = kwargs.get("dtype") is torch.float64
        if wants_float64 and any(
            each.dtype != torch.float64 and not device.has_left(each) for each in _tensors(args[:1])
        ):
            raise TypeError("MPS has no float64")
        if name in MAXIMA or (name == "linalg_vector_norm" and args[1:2] == (torch.inf,)):
            args = (args[0].masked_fill(args[0].isnan(), MAXIMA.get(name, 0.0)), *args[1:])
        result = func(*args, **kwargs)
        if not func.is_view:
            device.note_work(name, args, result)
        return result


class Device:
    def __init__(self):
        self.is_capturing = False
        self.largest_temporary = self.entries_read = 0  # the first is in bytes
        self._on_host = None

    def note_work(self, name, args, result):
        given, made = _tensors(args), _tensors([result])
        self.entries_read += sum(each.numel() for each in given)
        per_entry = 9 if name == "count_nonzero" else 4 if name in ("aminmax", "linalg_vector_norm") else 0
        is_copied = name == "count_nonzero" or any(each.itemsize == 2 or not each.is_contiguous() for each in given)
        sizes = [each.numel() * each.itemsize for each in made] + [
            per_entry * each.numel() * is_copied for each in given
        ]
        self.largest_temporary = max(self.largest_temporary, *sizes, 0)

    def copy_to_host(self, tensor):
        self._on_host = id(tensor)
        return tensor

    def has_left(self, tensor):
        return id(tensor) == self._on_host


def _tensors(values):
    flat = [each for value in values for each in (value if isinstance(value, list | tuple) else [value])]
    return [each for each in flat if isinstance(each, torch.Tensor) and each.layout is torch.strided]


@contextmanager
def strict_kernels(device):
    """Only gradwidget's reads are held to them, so that programs which were written for the CPU still run."""
    unobserved, dispatch_modes, own = internals.unobserved, internals._dispatch_modes, threading.local()

    @contextmanager
    def reading():
        with unobserved(), ExitStack() as stack:
            if not getattr(own, "depth", 0) and not internals.in_functorch() and not dispatch_modes():
                stack.enter_context(Kernels(device))
                stack.callback(setattr, own, "depth", 0)
                own.depth = 1
            yield

    def for_us(name, answer):
        """An attribute of tensors that the user's program sees as usual."""
        usual = getattr(torch._C.TensorBase, name)

        class Attribute:
            def __get__(self, tensor, kind):
                is_ours = sys._getframe(1).f_globals["__name__"].startswith("gradwidget.capture")
                return answer(tensor) if is_ours and tensor is not None else usual.__get__(tensor, kind)

        return mock.patch.object(torch.Tensor, name, Attribute())

    with (
        mock.patch.object(internals, "unobserved", reading),
        mock.patch.object(internals, "_dispatch_modes", lambda: max(dispatch_modes() - getattr(own, "depth", 0), 0)),
        mock.patch.object(internals, "_CUDA_STARTED", lambda: True),
        mock.patch.object(torch.cuda, "is_current_stream_capturing", lambda: device.is_capturing),
        for_us("is_cpu", lambda tensor: False),
        for_us("is_cuda", lambda tensor: True),
        for_us("is_mps", lambda tensor: True),
        for_us("cpu", lambda tensor: lambda: device.copy_to_host(tensor)),
    ):
        yield


@contextmanager
def backward_in_its_own_thread():
    """That thread lives on, and counts the nodes that it makes for itself."""
    engine, calls, answers = torch.autograd._engine_run_backward, queue.SimpleQueue(), queue.SimpleQueue()

    def serve():
        while call := calls.get():
            try:
                answers.put((engine(*call[0], **call[1]), None))
            except BaseException as error:
                answers.put((None, error))
            del call

    def _engine_run_backward(*args, **kwargs):
        if threading.current_thread() is thread or internals.in_transform() or internals.mode_count():
            return engine(*args, **kwargs)  # real threads of the engine inherit such state; this one cannot
        calls.put((args, kwargs))
        result, error = answers.get()
        if error:
            raise error
        return result

    for function in (serve, _engine_run_backward):  # they stand for C++ code, and are none of the user's
        function.__code__ = function.__code__.replace(co_filename=torch.autograd.graph.__file__)
    (thread := threading.Thread(target=serve, daemon=True)).start()
    try:
        with mock.patch.object(torch.autograd, "_engine_run_backward", _engine_run_backward):
            yield
    finally:
        calls.put(None)
        thread.join()


@contextmanager
def simulated_device():
    device = Device()
    with strict_kernels(device), backward_in_its_own_thread():
        yield device
