"""The long form of each code, made from its rule. The same Markdown serves `%gradcheck explain` and the docs."""

from gradwidget.analysis import errors
from gradwidget.rules import all_rules, known_codes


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
    codes = [f"| {name(rule.code)} | {rule.summary} |" for rule in rules]
    messages = []
    for message in errors.ALL:
        causes = ", ".join(name(rule.code) for rule in rules if message in rule.messages)
        messages.append(f"| {message.text} | {message.meaning}. | {causes} |")
    heading = "| PyTorch's message holds | meaning | codes behind it |"
    return "\n".join(["| code | cause |", "| --- | --- |", *codes, "", heading, "| --- | --- | --- |", *messages])


def manual() -> str:
    """The whole of docs/diagnoses.md."""
    head = (
        "# Diagnoses\n\n"
        "A code names a cause: one error message has several causes, and one cause has several symptoms. "
        "`%gradcheck explain CODE` shows the same text in a notebook. The examples assume `import torch` and "
        "`from torch import nn`. `make docs` writes this page from the rules."
    )
    return "\n\n".join([head, index(link=True), *map(explanation, sorted(all_rules()))]) + "\n"
