"""Numbers and lists, written the same way by the rules and the views."""

import math


def number(value: float | str | None) -> str:
    """A saved report holds NaN and infinity as text, and None where nothing was measured."""
    if value is None:
        return ""
    return "NaN" if math.isnan(value := float(value)) else f"{value + 0.0:.3g}".replace("inf", "Inf")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def listed(parts: list[str], most: int = 3) -> str:
    if len(parts) > most:
        parts = [*parts[: most - 1], f"{len(parts) - most + 1} more"]
    return " and ".join([", ".join(parts[:-1]), parts[-1]]) if len(parts) > 1 else "".join(parts)
