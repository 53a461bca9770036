"""The long form of each code, made from its rule. The same Markdown serves `%gradcheck explain` and the docs."""

from gradwidget.analysis import errors
from gradwidget.rules import all_rules, known_codes
from gradwidget.rules._base import Rule

# The groups of rules, by what the user sees.
_SEEN = {
    "no_graph": "Backward says that a tensor does not require grad, or a gradient is None",
    "graph_lifetime": "Backward fails on its second call or after a change in place, or memory grows",
    "autograd_api": "PyTorch refuses a call that has to do with gradients",
    "mismatch": "PyTorch refuses a shape or a dtype",
    "numerics": "Gradients are NaN, zero, huge or tiny",
    "training": "It runs, and some weights do not learn as they should",
    "update": "It runs, and the loss does not move, or leaps",
    "loss": "It runs, and the loss is negative, is NaN, rises or stops too high",
    "model": "It runs, and the model is little better than guessing, or scores badly",
    "data": "It runs, and the model learns the wrong thing from its batches",
    "validation": "The score on held-out data is too good, too bad or wrong",
    "weights": "A pretrained or saved model does worse than it should",
}


def _groups() -> dict[str, list[Rule]]:
    groups: dict[str, list[Rule]] = {seen: [] for seen in _SEEN.values()}
    for _, rule in sorted(all_rules().items()):
        groups[_SEEN[rule.group]].append(rule)
    return {seen: rules for seen, rules in groups.items() if rules}


def explanation(code: str) -> str:
    known_codes([code])
    rule = all_rules()[code]
    raised = "; ".join(f'"{message.text}"' for message in rule.messages)
    option = f" (found with `{rule.arguments}`)" if rule.arguments else ""
    parts = [
        f"## {code}",
        f"{rule.summary} {rule.why}",
        f"PyTorch may say: {raised}." if raised else "",
        f"Broken{option}:\n\n```python\n{rule.program(repaired=False)}\n```",
        f"Repaired:\n\n```python\n{rule.program(repaired=True)}\n```",
        f"Rule of thumb: {rule.rule_of_thumb}",
    ]
    return "\n\n".join(part for part in parts if part)


def index(link: bool = False) -> str:
    def name(code: str) -> str:
        return f"[`{code}`](#{code})" if link else f"`{code}`"

    rules = sorted(all_rules().values(), key=lambda rule: rule.code)
    tables = []
    for seen, group in _groups().items():
        codes = (f"| {name(rule.code)} | {rule.summary} |" for rule in group)
        tables += [f"**{seen}**", "", "| code | cause |", "| --- | --- |", *codes, ""]
    messages = []
    for message in errors.ALL:
        causes = ", ".join(name(rule.code) for rule in rules if message in rule.messages)
        messages.append(f"| {message.text} | {message.meaning}. | {causes} |")
    heading = "| PyTorch's message holds | meaning | codes behind it |"
    return "\n".join([*tables, "**PyTorch's messages**", "", heading, "| --- | --- | --- |", *messages])


def manual() -> str:
    """The whole of docs/diagnoses.md."""
    head = (
        "# Diagnoses\n\n"
        "A code names a cause: one error message has several causes, and one cause has several symptoms. "
        "`%gradcheck explain CODE` shows the same text in a notebook. The examples assume `import torch` and "
        "`from torch import nn`. `make docs` writes this page from the rules."
    )
    parts = [head, index(link=True)]
    for seen, group in _groups().items():
        parts += [f"## {seen}", *(f"#{explanation(rule.code)}" for rule in group)]
    return "\n\n".join(parts) + "\n"
