"""Tables as text, as JSON and as one self-contained HTML page."""

import base64
import math
from collections.abc import Mapping, Sequence
from html import escape

import msgspec
import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from edgeface.evaluate.tables import Table, text_of
from edgeface.vision.align import Array
from edgeface.vision.photos import jpeg

COLOURS = ("#0f8f7e", "#d9730d", "#5b6ee1", "#c0407a", "#777777")
# A chart is drawn about as wide as a phone shows it, so that its labels keep their size there.
CHART_WIDTH, CHART_HEIGHT = 360, 230
PLOT_LEFT, PLOT_RIGHT, PLOT_TOP, PLOT_BOTTOM = 32, 342, 12, 205
MOST_X_LABELS = 6
STYLE = """
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin: 2.5rem 0 0 } p, figcaption { opacity: .75 }
.wide { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; border-bottom: 1px solid #8884; text-align: right }
:is(th, td):first-child { text-align: left }
figure { display: inline-block; max-width: 100%; margin: 1rem 1rem 0 0; vertical-align: top; overflow-wrap: anywhere }
img, svg { max-width: 100%; border-radius: 6px }
svg { display: block; font-size: 13px; fill: currentColor }
.key { display: inline-block; margin-right: 1rem }
"""


def show(table: Table) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 400
    if table.rows:
        grid = RichTable(*table.columns, box=box.MARKDOWN)
        for row in table.rows:
            grid.add_row(*map(text_of, row))
        console.print(table.title, style="bold")
        console.print(table.method, grid, sep="\n")


def as_json(tables: list[Table]) -> bytes:
    parts = [{"title": t.title, "method": t.method, "columns": t.columns, "rows": t.rows} for t in tables if t.rows]
    return msgspec.json.encode({"tables": parts})


def as_html(tables: list[Table]) -> str:
    def section(table: Table) -> str:
        head = "".join(f"<th>{escape(column)}" for column in table.columns)
        rows = "".join("<tr>" + "".join(f"<td>{escape(text_of(cell))}" for cell in row) for row in table.rows)
        grid = f'<div class="wide"><table><tr>{head}{rows}</table></div>' if rows else ""
        heading = f"<h2>{escape(table.title)}</h2><p>{escape(table.method)}</p>"
        return f"<section>{heading}{grid}{''.join(table.figures)}</section>"

    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><style>{STYLE}</style>'
    body = "\n".join(map(section, tables))
    return (
        f'<!doctype html><html lang="en">{head}<title>edgeface evaluation</title><h1>edgeface evaluation</h1>\n{body}'
    )


def _figure(content: str, caption: str) -> str:
    return f"<figure>{content}<figcaption>{escape(caption)}</figcaption></figure>"


def picture(image: Array, caption: str) -> str:
    return _figure(f'<img alt="" src="data:image/jpeg;base64,{base64.b64encode(jpeg(image)).decode()}">', caption)


def chart(x: Array, lines: Mapping[str, Sequence[float]], caption: str, mark: float | None = None) -> str:
    """Lines over `x`, from zero up. `mark` is a dashed upright."""
    top = max(max(max(line) for line in lines.values()), 1e-9)

    def across(value: float) -> float:
        return round(float(np.interp(value, (x[0], x[-1]), (PLOT_LEFT, PLOT_RIGHT))), 1)

    def up(value: float) -> float:
        return round(float(np.interp(value, (0, top), (PLOT_BOTTOM, PLOT_TOP))), 1)

    parts = []
    for value in x[:: math.ceil(len(x) / MOST_X_LABELS)]:
        parts.append(f'<text x="{across(value)}" y="{PLOT_BOTTOM + 18}" text-anchor="middle">{value:.2g}</text>')
    for value in np.linspace(0, top, 5):
        parts.append(f'<path d="M{PLOT_LEFT} {up(value)}H{PLOT_RIGHT}" stroke="#8884"/>')
        parts.append(f'<text x="{PLOT_LEFT - 6}" y="{up(value) + 4}" text-anchor="end">{value:.0f}</text>')
    keys = []
    for (name, line), colour in zip(lines.items(), COLOURS, strict=False):
        points = " ".join(f"{across(a)},{up(b)}" for a, b in zip(x, line, strict=True))
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>')
        keys.append(f'<span class="key"><span style="color: {colour}">■</span> {escape(name)}</span>')
    if mark is not None:
        parts.append(f'<path d="M{across(mark)} {PLOT_TOP}V{PLOT_BOTTOM}" stroke="currentColor" stroke-dasharray="4"/>')
    drawing = f'<svg viewBox="0 0 {CHART_WIDTH} {CHART_HEIGHT}" width="480" role="img">{"".join(parts)}</svg>'
    return _figure(drawing + "".join(keys), caption)
