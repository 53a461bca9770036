"""Every private torch API that we use. One that is missing turns off its feature, and `missing()` says which."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from functools import cache, reduce
from operator import attrgetter, methodcaller
from types import CodeType, FrameType, FunctionType, ModuleType, TracebackType
from typing import Any

import torch

from gradwidget.data import interruptions
from gradwidget.data.gaps import Gap

Node = Any  # torch has no common class for built-in and custom graph nodes

_absent: dict[str, str] = {}
DETAIL = "operations were not traced, so findings have no line"
_BACKWARD = "backward passes were not observed"


def _probe(path: str, lost: str | None, fallback: Any = None) -> Any:
    try:
        return reduce(getattr, path.split("."), torch)
    except AttributeError:
        if lost:
            _absent[path] = lost
        return fallback


next_seq: Callable[[], int] = _probe("_C._autograd._get_sequence_nr", DETAIL, lambda: 0)
unobserved: Callable[[], Any] = _probe("_C.DisableTorchFunction", DETAIL, contextlib.nullcontext)
mode_count = _probe("_C._len_torch_function_stack", DETAIL, lambda: 0)
pop_mode = _probe("_C._pop_torch_function_stack", DETAIL)
push_mode = _probe("_C._push_on_torch_function_stack", DETAIL)
_mode_at = _probe("_C._get_function_stack_at", DETAIL)
in_functorch = _probe("_C._are_functorch_transforms_active", DETAIL, lambda: False)
_dispatch_modes = _probe("_C._len_torch_dispatch_stack", DETAIL, lambda: 0)
_in_jit_trace = _probe("_C._is_tracing", DETAIL, lambda: False)
_graph_task = _probe("_C._current_graph_task_id", "backward passes inside others were counted apart", lambda: -1)
_foreach_norm = _probe("_foreach_norm", None)
_SHOWS_HOOKS = _probe("_C._autograd.SavedTensor.unpack_hook", None) is not None
_frames = _probe("_C._dynamo.eval_frame", None)

_CUDA_STARTED: Callable[[], bool] = torch.cuda.is_initialized
_module_attributes = vars(torch.nn.Module)["__dict__"].__get__  # past any property of a subclass
_VERSION = attrgetter("_version")

SETS_MODE_ASIDE = "_pop_mode_temporarily" if _probe("overrides._pop_mode_temporarily", None) else ""
# `torch.save` calls this first, under whatever name it was imported.
STARTS_SAVING = "_check_save_filelike" if _probe("serialization._check_save_filelike", None) else "_save"
ENGINE = "_engine_run_backward"
HAS_ENGINE = _probe(f"autograd.{ENGINE}", _BACKWARD) is not None
MODULE_CALL: CodeType | None = _probe("nn.Module._call_impl.__code__", "operations were not tied to modules")


def can_trace() -> bool:
    return DETAIL not in _absent.values()


def missing() -> list[Gap]:
    gaps = [
        Gap("unsupported" if lost in (DETAIL, _BACKWARD) else "partial", f"This torch has no `torch.{path}`: {lost}.")
        for path, lost in _absent.items()
    ]
    hidden = "This torch hides indexing from gradwidget, so a bug that goes through an index may be missed."
    return gaps + [Gap("partial", hidden)] * (not SHOWS_INDEXING)


class _IndexingProbe(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, *args: Any, **kwargs: Any) -> str:
        return "rang"


def _shows_indexing() -> bool:
    with unobserved():
        tensor = torch.empty(1, device="cpu")
    with _IndexingProbe():
        return isinstance(tensor[0], str)


SHOWS_INDEXING = _shows_indexing()


def in_transform() -> bool:
    """Whether our own reads would upset something: torch.func, jit.trace, a dispatch mode or a CUDA graph."""
    return bool(in_functorch() or _dispatch_modes() or _in_jit_trace() or (_CUDA_STARTED() and in_cuda_graph()))


def in_cuda_graph() -> bool:
    """While one is captured, nothing may be read, and whatever we computed would become part of it."""
    return _CUDA_STARTED() and torch.cuda.is_current_stream_capturing()


def in_backward() -> bool:
    return bool(_graph_task() != -1)


def place_mode(mode: object, present: bool) -> None:
    """Put `mode` under the user's own modes, or take it out."""
    count = mode_count()
    if present and not count:
        push_mode(mode)
        return
    if count == 1 and not present and _mode_at(0) is mode:
        pop_mode()
        return
    modes = [other for other in map(_mode_at, range(count)) if other is not mode]
    if present:
        modes.insert(int(bool(modes) and _must_stay_lowest(modes[0])), mode)
    try:
        _set_modes(modes)
    except BaseException:  # after an interrupt, the user's modes must not be lost
        _set_modes(modes)
        raise


def _set_modes(modes: list[object]) -> None:
    while mode_count():
        pop_mode()
    for mode in modes:
        push_mode(mode)


def _must_stay_lowest(mode: object) -> bool:
    """`set_default_device` insists on that in recent versions. `with torch.device(...)` just pops the top."""
    was_entered = type(mode).__name__ == "DeviceContext" and hasattr(mode, "old_device")
    return was_entered and "_pop_mode" in type(mode).__exit__.__code__.co_names  # type: ignore[attr-defined]


def versions(tensors: list[torch.Tensor]) -> list[int]:
    """The counts of in-place changes. Inference tensors have none."""
    try:
        return [*map(_VERSION, tensors)]
    except RuntimeError as error:
        interruptions.pass_on(error)
        return [0 if each.is_inference() else each._version for each in tensors]


def is_view(tensor: torch.Tensor) -> bool:
    return tensor._base is not None


def is_leaf(tensor: torch.Tensor) -> bool:
    """`is_leaf` rebuilds a changed view's `grad_fn`, and may raise; for most views there is no need to ask."""
    base = tensor._base
    if base is not None and base.requires_grad and tensor.requires_grad:
        return False
    try:
        return tensor.is_leaf
    except RuntimeError as error:
        interruptions.pass_on(error)
        return False


def scale_of(scaler: object) -> torch.Tensor | None:
    """A GradScaler's factor, which stays on its device until it is needed."""
    return getattr(scaler, "_scale", None)


def has_step_hooks(optimizer: object) -> bool:
    return any(vars(optimizer).get(f"_optimizer_step_{when}_hooks") for when in ("pre", "post"))


def step_without_hooks(optimizer: torch.optim.Optimizer) -> None:
    """The user's global hooks must not hear of an optimizer of ours."""
    step: Any = type(optimizer).step
    (step.__wrapped__ if getattr(step, "hooked", False) else step)(optimizer)


def autocast(device: torch.device) -> tuple[str, torch.dtype] | None:
    """What autocast is set to for this kind of device, if it is on."""
    kind = device.type
    if hasattr(torch, "get_autocast_dtype"):
        return (kind, torch.get_autocast_dtype(kind)) if torch.is_autocast_enabled(kind) else None
    if kind == "cpu":
        return (kind, torch.get_autocast_cpu_dtype()) if torch.is_autocast_cpu_enabled() else None
    return (kind, torch.get_autocast_gpu_dtype()) if torch.is_autocast_enabled() else None


def address(tensor: torch.Tensor) -> int:
    return int(getattr(tensor, "_cdata", 0))


def norms(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    return list(_foreach_norm(tensors)) if _foreach_norm else [torch.linalg.vector_norm(each) for each in tensors]


def shard(tensor: torch.Tensor) -> torch.Tensor | None:
    """This rank's part of a DTensor, without any collective call."""
    return None if type(tensor) is torch.Tensor else getattr(tensor, "_local_tensor", None)


def gathered_parameters(module: torch.nn.Module) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """FSDP2's (whole, sharded) pairs: the graph ends at the first, and gradients are moved to the second."""
    if not hasattr(type(module), "_get_fsdp_state"):
        return
    state = type(module)._get_fsdp_state(module)  # type: ignore[attr-defined]
    for group in getattr(state, "_fsdp_param_groups", None) or [getattr(state, "_fsdp_param_group", None)]:
        for parameter in getattr(group, "fsdp_params", ()):
            if (whole := getattr(parameter, "_unsharded_param", None)) is not None:
                yield whole, parameter.sharded_param


def own_parameters(module: torch.nn.Module) -> list[tuple[str, torch.Tensor]]:
    return [
        (name, value)
        for name, value in list(_module_attributes(module).get("_parameters", {}).items())
        if value is not None
    ]


def own_parameter(module: torch.nn.Module, name: str) -> torch.Tensor | None:
    parameters = _module_attributes(module).get("_parameters", {})
    return parameters[name] if name in parameters else None  # noqa: SIM401 (TorchScript's has no `get`)


def own_children(module: torch.nn.Module) -> list[tuple[str, torch.nn.Module]]:
    return [
        (name, value)
        for name, value in list(_module_attributes(module).get("_modules", {}).items())
        if value is not None
    ]


def own_attributes(module: torch.nn.Module) -> list[tuple[str, Any]]:
    """What the user put on a module besides parameters and children."""
    items = [*_module_attributes(module).items(), *_module_attributes(module).get("_buffers", {}).items()]
    bookkeeping = _module_bookkeeping()
    return [(name, value) for name, value in items if name not in bookkeeping]


@cache
def _module_bookkeeping() -> frozenset[str]:
    return frozenset(vars(torch.nn.Module())) | {"_flat_weights", "_flat_weight_refs", "_c", "_trainer"}


def is_decorator(frame: FrameType) -> bool:
    """Whether it is the wrapper that `@torch.no_grad()` and its kin make. Recent versions rename that."""
    return frame.f_globals.get("__name__") == "torch.utils._contextlib" and "func" in frame.f_code.co_freevars


def is_compiled_wrapper(module: object) -> bool:
    return type(module).__name__ == "OptimizedModule"


def node_seqs(nodes: list[Node]) -> list[int]:
    try:
        return [*map(methodcaller("_sequence_nr"), nodes)]
    except AttributeError:
        _absent["autograd.graph.Node._sequence_nr"] = "graph nodes were not tied to lines"
        return [0] * len(nodes)


def custom_function(node: Node) -> Any:
    """The Function that a node, which is also its `ctx`, belongs to."""
    return getattr(type(node), "_forward_cls", None)


@cache
def _slots(kind: type) -> tuple[str, ...]:
    return tuple(name.removeprefix("_raw_saved_") for name in dir(kind) if name.startswith("_raw_saved_"))


def saved_tensors(node: Node, may_unpack: bool = False) -> Iterator[tuple[str, torch.Tensor | None, str]]:
    """(slot, tensor, error text) for what a node keeps, without running the user's unpack hooks.

    Older versions of torch cannot tell whether there is such a hook, so there it takes the caller's `may_unpack`.
    """
    kind: type = type(node)
    is_custom = isinstance(node, torch.autograd.function.FunctionCtx)
    for slot in _slots(kind) if _SHOWS_HOOKS or may_unpack else ():
        tensors, problem = [], ""
        try:
            if _SHOWS_HOOKS:
                packed = _as_tuple(getattr(node, f"_raw_saved_{slot}"))
                if any(each.unpack_hook is not None for each in packed):
                    continue
                tensors = [each.data for each in packed]
            unpacked = _as_tuple(getattr(node, "saved_tensors" if is_custom else f"_saved_{slot}"))
            tensors = tensors or list(unpacked)
        except RuntimeError as error:
            interruptions.pass_on(error)
            problem = str(error)
        for tensor in tensors or [None]:
            if tensor is not None or problem:
                yield slot, tensor, problem


def engine_arguments(arguments: tuple[Any, ...], options: dict[str, Any]) -> tuple[bool, bool, bool, tuple[Any, ...]]:
    """(accumulates, retains, creates a graph, inputs) of a call to the engine, from what follows its roots."""
    _, retains, creates_graph, inputs, *_ = arguments
    return bool(options.get("accumulate_grad", True)), bool(retains), bool(creates_graph), tuple(inputs or ())


def failed_backward(traceback: TracebackType | None) -> tuple[tuple[Any, ...], bool, tuple[Any, ...]] | None:
    """(roots, accumulates, inputs) of the outermost backward call in a traceback."""
    while traceback:
        frame = traceback.tb_frame
        if frame.f_globals.get("__name__") == "torch.autograd" and frame.f_code.co_name in ("backward", "grad"):
            accumulates, values = frame.f_code.co_name == "backward", frame.f_locals
            roots, inputs = values.get("tensors" if accumulates else "outputs"), values.get("inputs")
            return _as_tuple(roots), accumulates, _as_tuple(inputs)
        traceback = traceback.tb_next
    return None


def reached_engine(traceback: TracebackType | None) -> bool:
    while traceback and traceback.tb_frame.f_code.co_name != ENGINE:
        traceback = traceback.tb_next
    return traceback is not None


def _as_tuple(value: Any) -> tuple[Any, ...]:
    if isinstance(value, dict):
        value = list(value.values())
    return tuple(value) if isinstance(value, (list, tuple)) else () if value is None else (value,)


def hide_from_dynamo(code: CodeType) -> None:
    """Keep torch.compile from compiling one of our frames, and where it can, the frames under it."""
    if hasattr(_frames, "set_code_exec_strategy"):
        skip = _frames._FrameAction.SKIP
        _frames.set_code_exec_strategy(code, _frames._FrameExecStrategy(skip, skip))
    elif hasattr(_frames, "skip_code"):
        _frames.skip_code(code)


@cache
def hide_capture_from_dynamo() -> None:
    """Where hiding a frame does not hide those under it, every one of ours must be named."""
    if not hasattr(_frames, "set_code_exec_strategy"):
        waiting = [each.__code__ for each in _own_functions()]
        while waiting:
            hide_from_dynamo(code := waiting.pop())
            waiting += [each for each in code.co_consts if isinstance(each, CodeType)]


def _own_functions() -> list[FunctionType]:
    """Found through the modules, because the garbage collector does not list what `gc.freeze()` has put aside."""

    def is_own(name: object) -> bool:
        return str(name).partition(".")[0] == "gradwidget"

    members = [each for name, module in list(sys.modules.items()) if is_own(name) for each in vars(module).values()]
    classes = [each for each in members if isinstance(each, type) and is_own(each.__module__)]
    members += [each for owner in classes for each in vars(owner).values()]
    members += [getattr(each, inner, None) for each in members for inner in ("__wrapped__", "fget", "func")]
    return [each for each in members if type(each) is FunctionType and is_own(each.__globals__.get("__name__"))]


def dynamo_switch() -> tuple[ModuleType, str, bool] | None:
    """What a compiled function calls to turn dynamo on, and whether the call on the way out can be wrapped too.

    A Python frame cannot turn dynamo off. In recent versions it is off already by the time of that second call.
    """
    module = sys.modules.get("torch._dynamo.eval_frame")
    for name, both_ways in (("_maybe_set_eval_frame", _version() >= (2, 7)), ("set_eval_frame", False)):
        if module and hasattr(module, name):
            return module, name, both_ways
    return None


def _version() -> tuple[int, ...]:
    return tuple(int(part) for part in torch.__version__.split(".")[:2])
