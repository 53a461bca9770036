"""`Trainer`, with TRL's trainers that derive from it, and the models that `from_pretrained` makes."""

from collections.abc import Iterator
from typing import Any

from gradwidget.data.settings import Origin, Setting
from gradwidget.integrations import is_an

_LOADED = "_is_hf_initialized"  # on each parameter that came from the checkpoint, from version 5 on


def settings(found: Any) -> Iterator[Setting]:
    state = vars(found)
    if is_an(found, "Trainer") and "args" in state:
        call, arguments = type(state["args"]).__name__, vars(state["args"])
        yield Setting("rate", call, "learning_rate", arguments.get("learning_rate"))
        warm_up = "warmup_ratio" if arguments.get("warmup_ratio") else "warmup_steps"
        yield Setting("warm-up", call, warm_up, arguments.get(warm_up))
        length = "max_steps" if (arguments.get("max_steps") or 0) > 0 else "num_train_epochs"
        yield Setting("planned steps", call, length, getattr(state.get("state"), "max_steps", None))
        yield Setting("batches", type(found).__name__, "data_collator")
        if arguments.get("max_length"):
            yield Setting("length limit", call, "max_length", arguments["max_length"])
        if (arguments.get("gradient_checkpointing_kwargs") or {}).get("use_reentrant"):
            yield Setting("reentrant", call, "use_reentrant", True, "False")
    elif is_an(found, "PreTrainedModel"):
        if any(_LOADED in vars(each) for each in found.parameters()):
            yield Setting("pretrained", "from_pretrained", "", state.get("name_or_path"))
            yield Setting("dtype", "from_pretrained", "dtype", None, "torch.float32")
        ways = (vars(each).get("_gradient_checkpointing_func") for each in found.modules())
        if any(getattr(each, "keywords", {}).get("use_reentrant") for each in ways):
            yield Setting("reentrant", "gradient_checkpointing_enable", "use_reentrant", True, "False")


def origins(model: Any) -> Iterator[tuple[Any, Origin]]:
    """Of the parameters that were not loaded, only a task's head is surely fresh: others may have been added since."""
    parameters = dict(model.named_parameters()) if is_an(model, "PreTrainedModel") else {}
    loaded = [each for each in parameters.values() if _LOADED in vars(each)]
    yield from ((each, "loaded") for each in loaded)
    body, words = f"{getattr(model, 'base_model_prefix', '')}.", getattr(vars(model).get("config"), "vocab_size", None)
    if loaded and any(name.startswith(body) for name in parameters):
        for name, each in parameters.items():
            # A bias starts at zero, so one that is not has been trained or loaded in another way.
            bias = parameters.get(f"{name.rpartition('.')[0]}.bias")
            is_head = not name.startswith(body) and "lora_" not in name and each.shape[:1] != (words,)
            is_new = bias is None or bias.requires_grad or bias.is_meta or not bias.any()
            if is_head and is_new and _LOADED not in vars(each):
                yield each, "fresh"
