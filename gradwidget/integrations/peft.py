"""The models that `get_peft_model` and `PeftModel.from_pretrained` make."""

from collections.abc import Iterator
from typing import Any

from gradwidget.data.settings import Setting
from gradwidget.integrations import is_an

_TASKS = {
    "ForSequenceClassification": "SEQ_CLS",
    "ForTokenClassification": "TOKEN_CLS",
    "ForQuestionAnswering": "QUESTION_ANS",
}


def settings(found: Any) -> Iterator[Setting]:
    configs = getattr(found, "peft_config", {}) if is_an(found, "PeftModel") else {}
    for config in list(configs.values())[:1]:
        if getattr(config, "inference_mode", False):
            yield Setting("frozen adapter", "from_pretrained", "is_trainable", False, "True")
        # With the right task, PEFT trains and saves a head of the usual name. Any other it must be told of.
        kinds = [type(each).__name__ for each in list(found.modules())[:3]]
        task = next(
            (
                task
                for ending, task in _TASKS.items()
                if any(kind.endswith(ending) and "Peft" not in kind for kind in kinds)
            ),
            None,
        )
        if task and getattr(config, "task_type", None) != task:
            yield Setting("frozen head", type(config).__name__, "task_type", None, f'"{task}"')
        else:
            yield Setting(
                "frozen head", type(config).__name__, "modules_to_save", bool(getattr(config, "modules_to_save", None))
            )
