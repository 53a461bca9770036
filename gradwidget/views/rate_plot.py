"""The loss against the learning rate, as a small picture. Its colours read on a light page and on a dark one."""

import base64
import math

from markupsafe import Markup

from gradwidget.data.finding import RateCurve
from gradwidget.data.wording import number

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 460, 190, 56, 430, 26, 150
_GREY, _BLUE, _RED, _GREEN = "#808080", "#2b7de9", "#e5283c", "#1fa05a"


def picture(curve: RateCurve) -> Markup:
    """A loss above twice the first one, or one that overflowed, is a cross on the upper edge."""
    tried = {rate: loss for rate, loss in zip(curve.rates, curve.losses, strict=False) if 0 < rate < math.inf}
    if len(tried) < 2 or not 0 < curve.start < math.inf:
        return Markup()
    low, high, top = math.log10(min(tried)), math.log10(max(tried)), 2 * curve.start
    shares = {rate: 1 if loss is None else min(max(loss / top, 0), 1) for rate, loss in tried.items()}
    points = {rate: (_across(math.log10(rate), low, high), _down(share)) for rate, share in shares.items()}
    parts = [_line([(_LEFT, _TOP), (_LEFT, _BOTTOM), (_RIGHT, _BOTTOM)], _GREY), _line([*points.values()], _BLUE)]
    parts += [_line([(_LEFT, _down(0.5)), (_RIGHT, _down(0.5))], _GREY, "3 4"), _text(_LEFT - 24, 14, "loss")]
    parts += [_text(_LEFT - 28, _down(share) + 4, "≥" * (share == 1) + number(share * top)) for share in (0, 0.5, 1)]
    powers = range(math.ceil(low), math.floor(high) + 1, math.ceil((high - low) / 9))
    parts += [_text(_across(power, low, high), _BOTTOM + 16, f"{10.0**power:g}") for power in powers]
    parts += [_text((_LEFT + _RIGHT) / 2, _HEIGHT - 4, "learning rate")]
    marks = {curve.advised: (_GREEN, "works"), curve.own: (_RED, "your rate")}
    for rate, (x, y) in points.items():
        colour, label = marks.get(rate, (_BLUE, ""))
        size = 16 if label or shares[rate] == 1 else 10
        parts += [_text(x, y + size / 3.5, "×" if shares[rate] == 1 else "●", colour, size)]
        parts += [_text(x, y - 11, label, colour)]
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}">{"".join(parts)}</svg>'
    told = ", ".join(f"{number(math.inf if loss is None else loss)} at {rate:g}" for rate, loss in tried.items())
    image = Markup('<img class="gw-rates" width="{}" src="data:image/svg+xml;base64,{}" alt="The loss by rate: {}.">')
    return image.format(_WIDTH, base64.b64encode(svg.encode()).decode(), told)


def _across(power: float, low: float, high: float) -> float:
    return _LEFT + 14 + (_RIGHT - _LEFT - 14) * (power - low) / (high - low)


def _down(share: float) -> float:
    return _BOTTOM - share * (_BOTTOM - _TOP)


def _line(points: list[tuple[float, float]], colour: str, dashes: str = "0") -> str:
    path = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-dasharray="{dashes}"/>'


def _text(x: float, y: float, text: str, colour: str = _GREY, size: int = 12) -> str:
    style = f'text-anchor="middle" font-family="sans-serif" font-size="{size}" fill="{colour}"'
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{text}</text>' if text else ""
