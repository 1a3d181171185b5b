"""Small charts as inline SVG, styled by the page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from markupsafe import Markup

_WIDTH, _HEIGHT = 520, 290
_COLOURS = 8  # the classes c0 to c7 of the style sheet


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[tuple[float, float]]
    style: Literal["line", "dots", "bars", "guide"] = "line"


class Estimate(NamedTuple):
    name: str
    value: float
    low: float
    high: float


class _Axis:
    """Maps values to pixels, with ticks at round numbers."""

    def __init__(self, low: float, high: float, start: float, end: float) -> None:
        if high <= low:
            low, high = low - 0.5, low + 0.5
        rough = (high - low) / 5
        unit = 10 ** math.floor(math.log10(rough))
        step = unit * next(size for size in (1, 2, 5, 10) if size * unit >= rough * 0.999)
        self.ticks = [n * step for n in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]
        self._low, self._start, self._scale = low, start, (end - start) / (high - low)

    def __call__(self, value: float) -> float:
        return round(self._start + (value - self._low) * self._scale, 1)


def xy_chart(
    series: Sequence[Series],
    x_label: str,
    y_label: str,
    *,
    x_range: tuple[float, float] | None = None,
    y_range: tuple[float, float] | None = None,
) -> Markup:
    """Lines, dots and bars on shared axes, with a legend if there are several."""
    xs, ys = ([point[axis] for each in series for point in each.points] or [0.0] for axis in (0, 1))
    x = _Axis(*(x_range or _padded(min(xs), max(xs))), 56, _WIDTH - 14)
    y = _Axis(*(y_range or _padded(min(ys), max(ys))), _HEIGHT - 44, 12)
    marks = [
        _line(56, y(tick), _WIDTH - 14, y(tick), "grid") + _text(50, y(tick) + 4, f"{tick:g}", "end")
        for tick in y.ticks
    ]
    marks += [_text(x(tick), _HEIGHT - 27, f"{tick:g}") for tick in x.ticks]
    marks.append(_text((_WIDTH + 42) / 2, _HEIGHT - 6, x_label))
    marks.append(Markup('<g transform="rotate(-90)">{}</g>').format(_text(-(_HEIGHT - 32) / 2, 13, y_label)))
    legend = []
    for number, each in enumerate(series):
        colour = "guide" if each.style == "guide" else f"c{number % _COLOURS}"
        marks.append(Markup('<g class="{}">{}</g>').format(colour, _series_marks(each, x, y)))
        if each.points:
            legend.append(Markup('<span class="key {}">{}</span>').format(colour, each.name))
    keys = Markup('<div class="legend">{}</div>').format(Markup(" ").join(legend)) if len(series) > 1 else Markup()
    return _svg(marks, _HEIGHT, f"{y_label} against {x_label}") + keys


def interval_chart(
    estimates: Sequence[Estimate], label: str, *, x_range: tuple[float, float], mark: float | None = None
) -> Markup:
    """One row for each estimate: a dot on its interval. `mark` draws a line to compare them with."""
    height = 26 * len(estimates) + 50
    x = _Axis(*x_range, 190, _WIDTH - 18)
    marks = [
        _line(x(tick), 4, x(tick), height - 42, "grid") + _text(x(tick), height - 27, f"{tick:g}") for tick in x.ticks
    ]
    if mark is not None:
        marks.append(_line(x(mark), 4, x(mark), height - 42, "guide"))
    for row, (name, value, low, high) in enumerate(estimates):
        top = 18 + 26 * row
        shown = name if len(name) <= 28 else name[:27] + "…"
        dot = _dot(x(value), top, f"{name}: {value:.3g} ({low:.3g} to {high:.3g})")
        marks += [
            _text(180, top + 4, shown, "end"),
            Markup('<g class="c0">{}{}</g>').format(_line(x(low), top, x(high), top), dot),
        ]
    marks.append(_text((_WIDTH + 172) / 2, height - 6, label))
    return _svg(marks, height, label)


def _padded(low: float, high: float) -> tuple[float, float]:
    return low - (high - low) / 20, high + (high - low) / 20


def _series_marks(series: Series, x: _Axis, y: _Axis) -> Markup:
    if series.style == "bars":
        bar = Markup('<rect x="{}" y="{}" width="28" height="{}"><title>{}</title></rect>')
        return Markup().join(bar.format(x(a) - 14, y(b), round(y(0) - y(b), 1), f"{b:g}") for a, b in series.points)
    path = Markup('<polyline points="{}"/>').format(" ".join(f"{x(a)},{y(b)}" for a, b in series.points))
    dotted = series.style == "dots" or (series.style == "line" and len(series.points) <= 20)
    dots = Markup().join(_dot(x(a), y(b), f"{series.name}: {a:.3g}, {b:.3g}") for a, b in series.points if dotted)
    return dots if series.style == "dots" else path + dots


def _line(x1: float, y1: float, x2: float, y2: float, kind: str = "") -> Markup:
    return Markup('<line class="{}" x1="{}" y1="{}" x2="{}" y2="{}"/>').format(kind, x1, y1, x2, y2)


def _dot(x: float, y: float, title: str) -> Markup:
    return Markup('<circle cx="{}" cy="{}" r="4"><title>{}</title></circle>').format(x, y, title)


def _text(x: float, y: float, text: str, anchor: str = "middle") -> Markup:
    return Markup('<text x="{}" y="{}" text-anchor="{}">{}</text>').format(x, y, anchor, text)


def _svg(marks: Sequence[Markup], height: int, description: str) -> Markup:
    frame = Markup('<svg class="chart" viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>')
    return frame.format(_WIDTH, height, description, Markup().join(marks))
