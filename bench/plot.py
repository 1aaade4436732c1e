"""Draws the judges' marks against bit rate as SVG: naturalness beside intelligibility."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from . import judges
from .judges import Judge

WIDTH, HEIGHT, LEFT, TOP, BOTTOM, RIGHT, LEGEND = 420, 270, 48, 34, 46, 18, 34
RATES = (500, 1000, 2000, 4000, 8000, 16000)
SLOWEST = 400
DASHED = 'stroke-dasharray="5 4"'
PENS = {
    "speechd builtin-2": 'stroke="#c2410c" stroke-width="3"',
    "speechd builtin-1": f'stroke="#e69f00" stroke-width="2" {DASHED}',
    "Mimi": 'stroke="#7e22ce" stroke-width="2"',
    "Lyra v2": 'stroke="#0ea5e9" stroke-width="2"',
    "Opus": 'stroke="#1e3a8a" stroke-width="2"',
    "Codec 2": 'stroke="#047857" stroke-width="2"',
    "Uncoded": 'stroke="#555" stroke-width="1.5" stroke-dasharray="2 3"',
}
# Each panel's title, and the step of its ticks. A negative step puts the low marks on top.
PANELS = {
    judges.DISTILL_MOS: ("Naturalness: Distill-MOS", 0.5),
    judges.WORDS: ("Intelligibility: word errors", -0.1),
    judges.P808: ("Naturalness: DNSMOS P.808", 0.2),
    judges.STOI: ("Intelligibility: STOI", 0.05),
}


@dataclass(frozen=True)
class Point:
    rate: float
    marks: dict[Judge, float]


def _text(x: float, y: float, words: str, anchor: str = "middle", style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {style}>{words}</text>'


def _across(rate: float) -> float:
    return LEFT + (WIDTH - LEFT - RIGHT) * math.log(rate / SLOWEST, RATES[-1] / SLOWEST)


def _down(mark: float, ticks: list[float]) -> float:
    return TOP + (HEIGHT - TOP - BOTTOM) * (ticks[-1] - mark) / (ticks[-1] - ticks[0])


def _ticks(marks: list[float], step: float) -> list[float]:
    steps = [mark / step for mark in marks]
    lowest, highest = math.floor(min(steps)), math.ceil(round(max(steps), 6))
    return [step * n for n in range(lowest, max(highest, lowest + 1) + 1)]


def _grid(ticks: list[float], form: str) -> Iterator[str]:
    yield _text((WIDTH + LEFT) / 2, HEIGHT - 10, "kbit/s")
    for tick in ticks:
        yield f'<path d="M{LEFT} {_down(tick, ticks):.0f}H{WIDTH - RIGHT}" stroke="#ddd"/>'
        yield _text(LEFT - 6, _down(tick, ticks) + 4, format(abs(tick), form), "end")
    for rate in RATES:
        yield f'<path d="M{_across(rate):.0f} {TOP}V{HEIGHT - BOTTOM}" stroke="#ddd"/>'
        yield _text(_across(rate), HEIGHT - BOTTOM + 17, f"{rate / 1000:g}")


def _curve(name: str, places: list[tuple[float, float]]) -> Iterator[str]:
    line = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
    yield f'<g {PENS[name]}><polyline points="{line}" fill="none"/>'
    for x, y in places:
        yield f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="white" stroke-dasharray="none"/>'
    yield "</g>"


def _panel(judge: Judge, curves: dict[str, list[Point]], uncoded: Point) -> Iterator[str]:
    title, step = PANELS[judge]
    points = [uncoded, *(point for curve in curves.values() for point in curve)]
    ticks = _ticks([point.marks[judge] for point in points], step)
    yield _text(LEFT, 22, title, "start", 'font-weight="bold"')
    yield from _grid(ticks, ".0%" if judge is judges.WORDS else ".2g")
    level = _down(uncoded.marks[judge], ticks)
    yield f'<path d="M{LEFT} {level:.1f}H{WIDTH - RIGHT}" {PENS["Uncoded"]}/>'
    for name, curve in reversed(curves.items()):
        yield from _curve(name, [(_across(p.rate), _down(p.marks[judge], ticks)) for p in curve])


def _legend(names: list[str]) -> Iterator[str]:
    x = LEFT
    for name in names:
        yield f'<path d="M{x} 18h24" {PENS[name]}/>'
        yield _text(x + 29, 22, name, "start")
        x += 48 + 7 * len(name)


def draw(curves: dict[str, list[Point]], uncoded: Point) -> str:
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * WIDTH}" '
        f'height="{LEGEND + 2 * HEIGHT}" font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        *_legend([*curves, "Uncoded"]),
    ]
    for place, judge in enumerate(PANELS):
        if judge in uncoded.marks:
            corner = f"{place % 2 * WIDTH} {LEGEND + place // 2 * HEIGHT}"
            lines += [
                f'<g transform="translate({corner})">',
                *_panel(judge, curves, uncoded),
                "</g>",
            ]
    return "\n".join([*lines, "</svg>\n"])
