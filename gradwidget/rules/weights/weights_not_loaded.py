import math
from functools import partial

from gradwidget.data.settings import Load
from gradwidget.data.wording import counted
from gradwidget.fixes.builders.weights_not_loaded import rename_keys
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._learning import once_for_each_line

_DRAWS = (
    "normal_",
    "uniform_",
    "trunc_normal_",
    "kaiming_normal_",
    "kaiming_uniform_",
    "xavier_normal_",
    "xavier_uniform_",
    "orthogonal_",
)


def check(facts: Facts) -> Diagnoses:
    return once_for_each_line([*(_no_match(facts, each) for each in facts.trace.loads), _initialised_again(facts)])


def _no_match(facts: Facts, load: Load) -> Diagnosis | None:
    is_retried = any(each.module == load.module and each.id > load.id and each.matched for each in facts.trace.loads)
    is_own = load.place.direct or load.place.is_through("load_state_dict")
    if 10 * load.matched > load.given or not load.given or is_retried or not (is_own or load.remedy):
        return None
    name, (how, part) = facts.names.module(load.module), load.remedy or ("", "")
    account, fix = {
        "remove": (f"The keys start with `{part}`, and the model's do not.", f"Take `{part}` off the keys."),
        "add": (f"The model's keys start with `{part}`, and these do not.", f"Put `{part}` before the keys."),
        "enter": (f"The weights are inside it, under `{part}`.", f'Load `checkpoint["{part}"]`.'),
        "": ("", "Compare the keys of the checkpoint with those of the model's `state_dict()`."),
    }[how]
    return Diagnosis(
        title=f"`{name}` was given {counted(load.given, 'key')}, and loaded "
        f"{f'only {load.matched:,}' if load.matched else 'none'} of them",
        details=f"With `strict=False`, keys that do not match are skipped without a word. {account}".strip(),
        fix=f"{fix} Then look at what `load_state_dict` returns: it lists the keys that are still missing.",
        site=load.place.site,
        label="leaves the weights as they were",
        # One checkpoint may be offered to several parts, each of which takes what is its own.
        severity="warning" if load.remedy or len(facts.trace.loads) == 1 else "note",
        symptom="A pretrained model does no better than a new one.",
        concerns=facts.timeline.reached,
        patch=partial(rename_keys, load) if load.remedy and is_own else None,
    )


def _initialised_again(facts: Facts) -> Diagnosis | None:
    leaves, start = facts.trace.leaves, facts.trace.loads[-1].id if facts.trace.loads else 0
    loaded = {key for key in facts.trace.used_leaves if leaves[key].origin == "loaded" and len(leaves[key].shape) > 1}
    end = facts.timeline.completed[0].id if facts.timeline.completed else math.inf
    writes = [
        (op, key)
        for op, key in facts.timeline.leaf_writes
        if key in loaded and op.name in _DRAWS and start < op.id < end
    ]
    writes = [(op, key) for op, key in writes if not op.place.is_through("from_pretrained", "__init__")]
    drawn = {key for _, key in writes}
    if len(drawn) < 0.75 * len(loaded) or len(drawn) < 2:
        return None
    stack = writes[0][0].place.stack
    return Diagnosis(
        title=f"{facts.names.group(drawn)} was loaded, and then initialised again",
        details=f"Random values were written over {len(drawn):,} of the {len(loaded):,} loaded weight matrices.",
        fix="Initialise only the new layers, or load the checkpoint after the initialisation.",
        site=stack[min(1, len(stack) - 1)] if stack else None,
        label="reaches the loaded layers too",
        related=[(writes[0][0].place.site, "draws new values")],
        symptom="A pretrained model does no better than a new one.",
        concerns=facts.timeline.reached,
    )


RULE = Rule(
    code="weights-not-loaded",
    group="weights",
    stage=Stage.SETUP,
    check=check,
    summary="The model does not have the weights of the checkpoint that it was meant to start from.",
    why="`load_state_dict` pairs weights by their names. A wrapper such as `DataParallel` or `torch.compile` puts a "
    "prefix on every name, and `strict=False` turns the error about that into silence.",
    rule_of_thumb="Read the missing keys that `load_state_dict` returns.",
    causes=["fresh-layer-frozen", "constant-output"],
    example="""
        saved = nn.ModuleDict({"module": nn.Linear(4, 2)}).state_dict()
        net = nn.Linear(4, 2)
      - net.load_state_dict(saved, strict=False)
      + net.load_state_dict({key.removeprefix("module."): value for key, value in saved.items()})
        net(torch.randn(8, 4)).sum().backward()
    """,
)
