"""One file for each code. A file that defines `RULE` is found by itself; files that start with `_` are shared parts."""

import difflib
import pkgutil
from collections.abc import Iterable
from functools import cache
from importlib import import_module

from gradwidget.rules._base import Rule


@cache
def all_rules() -> dict[str, Rule]:
    """By code, with root causes before their consequences."""
    names = [module.name for module in pkgutil.walk_packages(__path__, f"{__name__}.") if not module.ispkg]
    rules: list[Rule] = [import_module(name).RULE for name in names if "._" not in name]
    return {rule.code: rule for rule in sorted(rules, key=lambda rule: (rule.stage, rule.code))}


def known_codes(codes: Iterable[str]) -> frozenset[str]:
    """The same codes. A mistyped one would silence nothing without a word, so it raises ValueError."""
    wanted = frozenset(codes)
    for code in sorted(wanted - all_rules().keys()):
        close = difflib.get_close_matches(code, all_rules(), n=1)
        hint = (
            f"Did you mean {close[0]}?" if close else "`%gradcheck explain` or `gradwidget --explain` lists the codes."
        )
        raise ValueError(f"{code!r} is not a gradwidget code. {hint}")
    return wanted
