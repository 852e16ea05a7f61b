"""The results, as an SVG bar chart of each peer's time relative to Kiln's."""

import html
import math

from tools.bench.models.table import Result

# The background is the page's. These all stand out from both white and near black.
INK = "#767c85"
COLOURS = ("#3987d9", "#d9792b", "#9a6fd0")

# A longer bar ends in a point here, so that one slow peer does not flatten the others.
MAX_RATIO = 5

CHARACTER_WIDTH = 7
PLOT_WIDTH = 480
BAR_HEIGHT = 12
GROUP_GAP = 10
TOP = 62


def _text(x: float, y: float, text: str, anchor: str = "start", size: int = 12) -> str:
    """Centred on `y`."""
    printable = html.escape("".join(character if character.isprintable() else "?" for character in text))
    return f'<text x="{x:.1f}" y="{y + size * 0.35:.1f}" text-anchor="{anchor}" font-size="{size}">{printable}</text>'


def _bar(x: float, y: float, width: float, colour: str, pointed: bool = False) -> str:
    height = BAR_HEIGHT - 2
    end = f"l8 {height / 2:g}l-8 {height / 2:g}" if pointed else f"v{height}"
    return f'<path d="M{x:.1f} {y + 1:.1f}h{width:.1f}{end}H{x:.1f}z" fill="{colour}"/>'


def _legend(x: float, peers: list[str]) -> list[str]:
    shapes = [_text(x, 12, "Time relative to Kiln's: beyond 1, Kiln is faster", size=13)]
    for peer, colour in zip(peers, COLOURS, strict=False):
        shapes += [_bar(x, 26, 10, colour), _text(x + 15, 32, peer)]
        x += 30 + CHARACTER_WIDTH * len(peer)
    return shapes


def _grid(left: float, bottom: float, limit: int) -> list[str]:
    shapes = []
    for ratio in range(limit + 1):
        x = left + PLOT_WIDTH * ratio / limit
        shapes.append(f'<path d="M{x:.1f} {TOP - 4}V{bottom}" stroke="{INK}" opacity="{1 if ratio == 1 else 0.25}"/>')
        shapes.append(_text(x, TOP - 12, "Kiln = 1" if ratio == 1 else str(ratio), "middle", 11))
    return shapes


def _labelled_bar(left: float, y: float, ratio: float | None, limit: int, colour: str) -> list[str]:
    middle = y + BAR_HEIGHT / 2
    if ratio is None:
        return [_text(left + 4, middle, "fails", size=11)]
    width, pointed = PLOT_WIDTH * min(ratio / limit, 1), ratio > limit
    label = f"{ratio:.2f}" if ratio < 10 else f"{ratio:.0f}"
    return [_bar(left, y, width, colour, pointed), _text(left + width + (12 if pointed else 4), middle, label, size=11)]


def draw(results: list[Result], peers: list[str]) -> str:
    ratios = [[result.speedup(peer) for peer in peers] for result in results]
    limit = max([2, *(math.ceil(ratio) for row in ratios for ratio in row if ratio and ratio <= MAX_RATIO)])
    left = 12 + CHARACTER_WIDTH * max((len(result.title) for result in results), default=0)
    group_height = BAR_HEIGHT * len(peers)
    width, height = left + PLOT_WIDTH + 48, TOP + (group_height + GROUP_GAP) * len(results)

    shapes = _legend(left, peers) + _grid(left, height - 4, limit)
    for index, (result, row) in enumerate(zip(results, ratios, strict=True)):
        top = TOP + index * (group_height + GROUP_GAP)
        shapes.append(_text(left - 8, top + group_height / 2, result.title, "end"))
        for place, ratio in enumerate(row):
            shapes += _labelled_bar(left, top + place * BAR_HEIGHT, ratio, limit, COLOURS[place])
    root = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="sans-serif" fill="{INK}">'
    )
    return "\n".join([root, *shapes, "</svg>\n"])
