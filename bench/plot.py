"""Draws quality against bit rate as SVG, one panel for each score."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

PANEL, HEIGHT, LEFT, TOP, BOTTOM, RIGHT = 400, 290, 48, 34, 46, 14
RATES = (500, 1000, 2000, 4000, 8000, 16000)
SLOWEST = 400
COLOURS = ("#c2410c", "#1d4ed8", "#047857")


@dataclass(frozen=True)
class Point:
    rate: float
    pesq: float
    stoi: float


def _text(x: float, y: float, words: str, anchor: str = "middle", style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {style}>{words}</text>'


def _panel(
    title: str, ticks: list[float], curves: dict[str, list[tuple[float, float]]]
) -> Iterator[str]:
    def across(rate: float) -> float:
        return LEFT + (PANEL - LEFT - RIGHT) * math.log(rate / SLOWEST, RATES[-1] / SLOWEST)

    def down(score: float) -> float:
        return TOP + (HEIGHT - TOP - BOTTOM) * (ticks[-1] - score) / (ticks[-1] - ticks[0])

    yield _text(LEFT, 20, title, "start", 'font-weight="bold"')
    yield _text((PANEL + LEFT) / 2, HEIGHT - 8, "Stored kbit/s")
    for tick in ticks:
        yield f'<path d="M{LEFT} {down(tick):.0f}H{PANEL - RIGHT}" stroke="#ddd"/>'
        yield _text(LEFT - 6, down(tick) + 4, f"{tick:g}", "end")
    for rate in RATES:
        yield f'<path d="M{across(rate):.0f} {TOP}V{HEIGHT - BOTTOM}" stroke="#ddd"/>'
        yield _text(across(rate), HEIGHT - BOTTOM + 17, f"{rate / 1000:g}")
    for (name, curve), colour in zip(curves.items(), COLOURS, strict=True):
        places = [(across(rate), down(score)) for rate, score in sorted(curve)]
        line = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
        yield f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>'
        for x, y in places:
            yield f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3.5" fill="{colour}"/>'
        x, y = places[-1]
        yield _text(x - 4, y - 9, name, "end", f'fill="{colour}" font-weight="bold"')


def draw(codecs: dict[str, list[Point]]) -> str:
    pesq = {name: [(p.rate, p.pesq) for p in points] for name, points in codecs.items()}
    stoi = {name: [(p.rate, p.stoi) for p in points] for name, points in codecs.items()}
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * PANEL}" height="{HEIGHT}" '
        'font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        *_panel("Quality (wide-band PESQ)", [1, 1.5, 2, 2.5, 3, 3.5, 4], pesq),
        f'<g transform="translate({PANEL})">',
        *_panel("Intelligibility (STOI)", [0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 1], stoi),
        "</g></svg>\n",
    ]
    return "\n".join(lines)
