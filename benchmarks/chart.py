"""The measured times as an SVG picture: a row of dots for each step, on a logarithmic axis."""

import math
from html import escape
from statistics import median

from results import TOOLS, Table, duration, in_order
from steps import STEPS

#: Told apart without red and green.
COLOURS = dict(zip(TOOLS, ("#d55e00", "#0072b2", "#777777"), strict=True))
WIDTH, LEFT, RIGHT, TOP, ROW = 860, 330, 40, 56, 24


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}" dominant-baseline="middle">{escape(words)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, colour: str) -> str:
    return f'<line x1="{x1:.1f}" y1="{y1}" x2="{x2:.1f}" y2="{y2}" stroke="{colour}"/>'


def dot(x: float, y: float, tool: str) -> str:
    """ninja's is a wider ring, so that it never hides braze's."""
    paint = f'r="7" fill="none" stroke-width="2" stroke="{COLOURS[tool]}"' if tool == "ninja" else None
    paint = paint or f'r="5" fill="{COLOURS[tool]}"'
    return f'<circle cx="{x:.1f}" cy="{y}" {paint}/>'


def draw(table: Table) -> str:
    rows = {
        f"{workspace}: {STEPS[step]}": {tool: median(samples) for tool, samples in table[workspace, step].items()}
        for workspace, step in in_order(table)
        if step not in ("cpu", "memory")
    }
    powers = [math.log10(seconds) for row in rows.values() for seconds in row.values()] or [0]
    lowest, highest = math.floor(min(powers)), math.floor(max(powers)) + 1
    bottom = TOP + ROW * len(rows)

    def x_of(seconds: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * (math.log10(seconds) - lowest) / (highest - lowest)

    shapes = ['<rect width="100%" height="100%" fill="white"/>', text(LEFT - 16, 20, "end", "Median wall time")]
    for position, tool in enumerate(tool for tool in TOOLS if any(tool in row for row in rows.values())):
        shapes += [dot(LEFT + 90 * position, 20, tool), text(LEFT + 90 * position + 12, 20, "start", tool)]
    for power in range(lowest, highest + 1):
        x = x_of(10.0**power)
        shapes += [line(x, TOP - ROW / 2, x, bottom, "#ddd"), text(x, bottom + 14, "middle", duration(10.0**power))]
    for position, (title, row) in enumerate(rows.items()):
        y = TOP + ROW * position
        shapes += [
            text(LEFT - 16, y, "end", title),
            line(x_of(min(row.values())), y, x_of(max(row.values())), y, "#999"),
        ]
        shapes += [dot(x_of(seconds), y, tool) for tool, seconds in row.items()]
    frame = f'width="{WIDTH}" height="{bottom + 32}" font-family="sans-serif" font-size="12" fill="#222"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *shapes, "</svg>\n"])
