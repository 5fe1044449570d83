"""The errors by layer, as the files of a reproducer."""

from report.exports.tables import as_markdown, escaped
from report.views.layers import LEGEND, error_words, layers_chart, layers_sentence
from zoo_checker.results import Layers

TABLE_FILE, _CHART_FILE = "layers.md", "layers.svg"
_COLUMNS = ("Node", "Operator", "Name", "Own error", "Accumulated error", "Verdict")


def layer_files(layers: Layers) -> dict[str, str]:
    """Returns their texts by name."""
    rows = [
        (
            *(layer.node, layer.operator, layer.name),
            *map(error_words, (layer.own_error, layer.accumulated_error)),
            "wrong" if layer.is_wrong else None,
        )
        for layer in layers.rows
    ]
    paragraphs = (
        "# Error by layer",
        escaped(layers_sentence(layers)),
        f"![Error by layer]({_CHART_FILE})",
        LEGEND,
        as_markdown([_COLUMNS, *rows]),
    )
    return {TABLE_FILE: "\n\n".join(paragraphs), _CHART_FILE: f"{layers_chart(layers)}\n"}
