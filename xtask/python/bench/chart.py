"""Size against speed, as an SVG with one panel for storing and one for restoring."""

import math
from collections.abc import Iterator, Sequence
from html import escape
from statistics import geometric_mean

from .measure import LEVELS, Result
from .report import RESTORE, SIZE, STORE, Metric, contenders, label

PANEL, HEIGHT = 440, 350
LEFT, RIGHT, TOP, BOTTOM = 55, 415, 50, 295
LINE, LETTER = 13, 6.8
OURS, PEERS, GRID = "#0b6bcb", "#57606a", "#e1e4e8"


def draw(results: Sequence[Result]) -> str:
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * PANEL} {HEIGHT}" width="{2 * PANEL}"'
            ' font-family="sans-serif" font-size="12" role="img">',
            "<title>Size against speed; higher and further right is better</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            text(12, 24, "Times smaller than Parquet with zstd (higher and further right is better)", "start", "black"),
            *panel(results, STORE),
            f'<g transform="translate({PANEL})">',
            *panel(results, RESTORE),
            "</g>",
            "</svg>\n",
        ]
    )


def text(x: float, y: float, words: str, anchor: str, colour: str = PEERS) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'


def panel(results: Sequence[Result], metric: Metric) -> Iterator[str]:
    def rate(name: str) -> float:
        return geometric_mean(result.size / 1e6 / metric.cost(result.contenders[name]) for result in results)

    points = sorted(
        ((SIZE.gain(results, name), math.log10(rate(name)), name) for name in contenders(results)), reverse=True
    )
    slowest, fastest = math.floor(min(point[1] for point in points)), math.floor(max(point[1] for point in points)) + 1
    halves = math.floor(points[0][0] * 2) + 1

    def place(gain: float, decade: float) -> tuple[float, float]:
        return LEFT + (RIGHT - LEFT) * (decade - slowest) / (fastest - slowest), BOTTOM - (
            BOTTOM - TOP
        ) * gain * 2 / halves

    for half in range(halves + 1):
        _, y = place(half / 2, slowest)
        yield f'<path d="M{LEFT} {y:.0f}H{RIGHT}" stroke="{GRID}"/>' + text(LEFT - 8, y + 4, f"{half / 2:g}×", "end")
    for power in range(slowest, fastest + 1):
        x, _ = place(0, power)
        yield f'<path d="M{x:.0f} {TOP}V{BOTTOM}" stroke="{GRID}"/>' + text(x, BOTTOM + 17, f"{10**power:g}", "middle")
    yield text((LEFT + RIGHT) / 2, BOTTOM + 40, metric.title, "middle", "black")

    dots = [place(gain, decade) for gain, decade, _ in points]
    taken = [(x - 4, x + 4, y + 4) for x, y in dots]
    for (x, y), (_, _, name) in zip(dots, points, strict=True):
        colour = OURS if name in LEVELS else PEERS
        yield f'<circle cx="{x:.0f}" cy="{y:.0f}" r="4.5" fill="{colour}"/>'
        taken.append(free_spot(x, y, LETTER * len(label(name)), taken))
        left, right, baseline = taken[-1]
        yield text((left + right) / 2, baseline, label(name), "middle", colour)


Spot = tuple[float, float, float]


def free_spot(x: float, y: float, width: float, taken: Sequence[Spot]) -> Spot:
    """The left, right and baseline of a label beside, above or below its dot, where it covers the fewest others."""
    corners = [(x + 7, y + 4), (x - 7 - width, y + 4)]
    corners += [(left, baseline) for baseline in (y - 10, y + 18) for left in (x - width / 2, x - width, x)]

    def clashes(spot: Spot) -> int:
        left, right, baseline = spot
        covered = sum(left < other[1] and other[0] < right and abs(baseline - other[2]) < LINE for other in taken)
        return covered + (left < LEFT or right > PANEL)

    return min(((left, left + width, baseline) for left, baseline in corners), key=clashes)
