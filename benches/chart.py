#!/usr/bin/env python3
"""Redraws docs/performance.svg from the tables in docs/performance.md. With --check, only says if it is out of date."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

DOCS = Path(__file__).resolve().parent.parent / "docs"
COLOURS = ["#0072b2", "#e69f00", "#009e73"]
PANEL_WIDTH, LABEL_WIDTH, LONGEST_BAR, BAR, GAP, TOP = 400, 70, 280, 13, 9, 66


class Panel(NamedTuple):
    title: str
    peer: str
    rows: list[str]


PANELS = [
    Panel("A first result: times sooner (longer is better)", "llc -O0", ["start O0", "start O2", "start raw"]),
    Panel("A long run: time taken (shorter is better)", "native", ["run O0", "run O2", "run raw"]),
]


def figures(page: str, row: str) -> dict[str, float]:
    """The last number in each cell of the first table row with this name, by the heading of its column."""
    headings: list[str] = []
    for line in page.splitlines():
        name, *cells = (cell.strip() for cell in line.strip("|").split("|"))
        if not name and cells:
            headings = cells
        elif name == f"`{row}`":
            return {heading: float(re.findall(r"\d+(?:\.\d+)?", cell)[-1]) for heading, cell in zip(headings, cells)}
    sys.exit(f"docs/performance.md has no row `{row}`")


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="{colour}"/>'


def height_of(programs: int) -> int:
    return programs * (len(COLOURS) * BAR + GAP)


def draw(panel: Panel, page: str, left: int) -> Iterator[str]:
    series = [figures(page, row) for row in panel.rows]
    scale, axis = LONGEST_BAR / max(max(row.values()) for row in series), left + LABEL_WIDTH
    yield text(left + 10, 20, panel.title, ' font-weight="bold" font-size="13"')
    for index, (name, colour) in enumerate(zip(panel.rows, COLOURS)):
        yield box(axis + 90 * index, 31, 10, 10, colour)
        yield text(axis + 90 * index + 14, 40, name)
    for position, program in enumerate(series[0]):
        top = TOP + height_of(position)
        yield text(axis - 8, top + 2 * BAR - 3, program, ' text-anchor="end"')
        for index, (row, colour) in enumerate(zip(series, COLOURS)):
            yield box(axis, top + index * BAR, row[program] * scale, BAR - 1, colour)
            yield text(axis + max(row[program], 1) * scale + 4, top + (index + 1) * BAR - 3, f"{row[program]:g}")
    yield box(axis + scale, TOP - 5, 1, height_of(len(series[0])), "#222")
    yield text(axis + scale, TOP - 9, panel.peer, ' text-anchor="middle"')


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    page, path = (DOCS / "performance.md").read_text(encoding="utf-8"), DOCS / "performance.svg"
    width, height = PANEL_WIDTH * len(PANELS), TOP + height_of(len(figures(page, PANELS[0].rows[0]))) + 6
    shapes = [shape for index, panel in enumerate(PANELS) for shape in draw(panel, page, index * PANEL_WIDTH)]
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11">'
    chart = "\n".join([opening, box(0, 0, width, height, "white"), *shapes, "</svg>\n"])
    if not parser.parse_args().check:
        path.write_text(chart, encoding="utf-8")
    elif path.read_text(encoding="utf-8") != chart:
        sys.exit("docs/performance.svg is out of date: run benches/chart.py")
    return 0


if __name__ == "__main__":
    sys.exit(main())
