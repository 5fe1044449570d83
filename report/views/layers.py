"""The errors by layer of a wrong answer: in a sentence, and as a chart."""

import math
from collections.abc import Iterator

from markupsafe import Markup

from report.wording import counted
from zoo_checker.results import Layer, Layers

LEGEND = (
    "A layer's own error is against the reference's result from IREE's own values before it. "
    "Its accumulated error is against the reference's result from the model's inputs. "
    "Both are norms, relative to the value's."
)
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 760, 260, 48, 12, 30, 36
# Powers of ten. An error outside them is drawn on the edge.
_LOWEST, _HIGHEST = -8, 1
_COLOURS = {
    "own": "var(--series-1, #b35900)",
    "accumulated": "var(--series-0, #0b5cad)",
    "wrong": "var(--fail, #b42318)",
    "text": "var(--muted, #59636e)",
    "grid": "var(--line, #d9dee4)",
    "page": "var(--page, #fff)",
}


def error_words(error: float | None) -> str:
    return "not finite" if error is None else f"{error:.2g}"


def layer_name(layer: Layer) -> str:
    return f"node {layer.node}, {layer.operator} {layer.name!r}"


def layers_sentence(layers: Layers) -> str:
    """Tells a jump from drift."""
    if culprit := layers.culprit:
        others = sum(layer.is_wrong for layer in layers.rows) - 1
        rest = f"{counted(others, 'other layer')} {'are' if others > 1 else 'is'} wrong too."
        return (
            f"The error jumps at {layer_name(culprit)}, whose own error is "
            f"{error_words(culprit.own_error)}. {rest if others else 'No other layer is wrong.'}"
        )
    if layers.is_right_when_shown:
        return (
            "With its inner values as outputs the model answers rightly, so the fault needs "
            "something that those prevent, such as a fusion."
        )
    return f"None of the {len(layers.rows):,} layers is wrong by itself: the error is drift."


def layers_chart(layers: Layers) -> Markup:
    """Returns SVG that stands alone, and takes the site's colours inside a page."""
    opening = Markup(
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" role="img" '
        'font-family="sans-serif" font-size="12" style="max-width:100%;background:{2}">'
        "<title>Error by layer</title>"
    ).format(_WIDTH, _HEIGHT, _COLOURS["page"])
    return Markup("\n").join([opening, *_axes(layers), *_marks(layers), Markup("</svg>")])


def _x(position: int, layers: Layers) -> float:
    return round(_LEFT + (_WIDTH - _LEFT - _RIGHT) * (position + 0.5) / len(layers.rows), 1)


def _y(error: float | None) -> float:
    power = _HIGHEST if error is None else math.log10(max(error, 10.0**_LOWEST))
    share = (_HIGHEST - min(power, _HIGHEST)) / (_HIGHEST - _LOWEST)
    return round(_TOP + (_HEIGHT - _TOP - _BOTTOM) * share, 1)


def _text(x: float, y: float, words: object, anchor: str, colour: str = "text") -> Markup:
    element = Markup('<text x="{}" y="{}" text-anchor="{}" style="fill:{}">{}</text>')
    return element.format(x, y, anchor, _COLOURS[colour], words)


def _axes(layers: Layers) -> Iterator[Markup]:
    rule = Markup('<path d="M{} {}H{}" style="stroke:{}"/>')
    for power in range(_LOWEST, _HIGHEST, 2):
        y = _y(10.0**power)
        yield rule.format(_LEFT, y, _WIDTH - _RIGHT, _COLOURS["grid"])
        yield _text(_LEFT - 6, y + 4, f"1e{power}" if power else 1, "end")
    for position in range(0, len(layers.rows), len(layers.rows) // 8 + 1):
        yield _text(_x(position, layers), _HEIGHT - 20, layers.rows[position].node, "middle")
    yield _text(_WIDTH / 2, _HEIGHT - 4, "node", "middle")
    yield _text(_LEFT, 16, "— accumulated error", "start", "accumulated")
    yield _text(_LEFT + 160, 16, "• own error", "start", "own")
    yield _text(_LEFT + 260, 16, "◯ wrong by itself", "start", "wrong")


def _marks(layers: Layers) -> Iterator[Markup]:
    rows = [(_x(position, layers), layer) for position, layer in enumerate(layers.rows)]
    points = " ".join(f"{x},{_y(layer.accumulated_error)}" for x, layer in rows)
    line = Markup('<polyline points="{}" style="fill:none;stroke-width:1.5;stroke:{}"/>')
    yield line.format(points, _COLOURS["accumulated"])
    dots = "".join(f"M{x} {_y(layer.own_error)}h0" for x, layer in rows)
    dotted = Markup('<path d="{}" style="stroke-linecap:round;stroke-width:4;stroke:{}"/>')
    yield dotted.format(dots, _COLOURS["own"])
    ring = Markup('<circle cx="{}" cy="{}" r="6" style="fill:none;stroke-width:2;stroke:{}"/>')
    for x, layer in rows:
        if layer.is_wrong:
            yield ring.format(x, _y(layer.own_error), _COLOURS["wrong"])
