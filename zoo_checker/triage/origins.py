"""Leads from lines of a model's MLIR back to the model's nodes."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher
from typing import NamedTuple

from onnx import NodeProto

from zoo_checker.frontends.onnx.graphs import operator_name
from zoo_checker.frontends.onnx.model import Graph, load_proto
from zoo_checker.triage.lab import Examined

# Of a function's own operation, and not of one in a region, which is indented further.
_ONNX_OPERATION = re.compile(
    r' {4}(?:%\S+ = )?(?:torch\.operator "onnx\.([\w.]+)"|(?:func\.)?call )'
)
_OPERATION = re.compile(r'\s*(?:%[^=]*= )?(?:torch\.operator )?"?(\w+\.[\w.]+)')
_LINE_START = 300


class Origin(NamedTuple):
    # The position in an ONNX model's graph. None for any other model.
    node: int | None
    operator: str
    name: str

    def __str__(self) -> str:
        if self.node is None:
            return f"{self.operator} at {self.name}"
        return f"node {self.node}, {self.operator} {self.name!r}"


def lines_in(text: str, examined: Examined, *, followed_by: str = "") -> list[int]:
    """Returns the lines of the model's MLIR that locations in `text` point to."""
    file = re.escape(examined.prepared.model.mlir_file)
    found = re.findall(rf'(?<![\w/]){file}"?:(\d+):\d+{followed_by}', text)
    return list(dict.fromkeys(map(int, found)))


def origins_of(examined: Examined, lines: Collection[int]) -> list[Origin]:
    model = examined.prepared.model
    if not lines:
        return []
    with (examined.bench.folder / model.mlir_file).open(encoding="utf-8", errors="replace") as file:
        starts = [line[:_LINE_START] for line in file]
    if isinstance(model, Graph) and (nodes := _nodes_at(model, starts, lines)):
        return nodes
    found = ((n, _OPERATION.match(starts[n - 1])) for n in sorted(lines) if 0 < n <= len(starts))
    return [Origin(None, op[1], f"{model.mlir_file}:{n}") for n, op in found if op]


def _nodes_at(model: Graph, mlir: list[str], lines: Collection[int]) -> list[Origin]:
    """The importer keeps the nodes' order, but an upgrade or a function adds operations."""
    graph = load_proto(model.path).graph
    nodes = [(n, node) for n, node in enumerate(graph.node) if node.op_type != "Constant"]
    found = ((number, _ONNX_OPERATION.match(line)) for number, line in enumerate(mlir, 1))
    operations = [(number, op[1] or "call") for number, op in found if op and op[1] != "Constant"]
    names = [name for _, name in operations], [node.op_type for _, node in nodes]
    node_at: dict[int, tuple[int, NodeProto]] = {}
    for _, start, end, first, last in SequenceMatcher(None, *names, autojunk=False).get_opcodes():
        if end - start == last - first:
            node_at.update(
                zip((n for n, _ in operations[start:end]), nodes[first:last], strict=True)
            )
    at_lines = (node_at[line] for line in sorted(lines) if line in node_at)
    return [Origin(n, operator_name(node), node.name or node.output[0]) for n, node in at_lines]
