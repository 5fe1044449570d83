"""Walks over a model, into control-flow bodies and local functions."""

from collections.abc import Iterable, Iterator

import onnx

DEFAULT_DOMAINS = ("", "ai.onnx")


def bodies(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def nested(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for body in bodies(node):
            yield from nested(body.node)


def read_by(node: onnx.NodeProto) -> list[str]:
    """A body reads values of the enclosing graph without listing them as inputs."""
    read = [name for inner in nested([node]) for name in inner.input]
    graphs = [body for inner in nested([node]) for body in bodies(inner)]
    read += [value.name for body in graphs for value in body.output]
    own = {value.name for body in graphs for value in body.input}
    own.update(tensor.name for body in graphs for tensor in body.initializer)
    own.update(name for body in graphs for inner in body.node for name in inner.output)
    return [name for name in read if name and (name in node.input or name not in own)]


def called_functions(
    nodes: Iterable[onnx.NodeProto], model: onnx.ModelProto
) -> list[onnx.FunctionProto]:
    uncalled = {(function.domain, function.name): function for function in model.functions}
    pending, called = list(nodes), []
    while pending:
        for inner in nested([pending.pop()]):
            if function := uncalled.pop((inner.domain, inner.op_type), None):
                called.append(function)
                pending.extend(function.node)
    return called


def all_nodes(model: onnx.ModelProto) -> Iterator[onnx.NodeProto]:
    yield from nested(model.graph.node)
    for function in model.functions:
        yield from nested(function.node)


def all_tensors(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    yield from model.graph.initializer
    for node in all_nodes(model):
        for body in bodies(node):
            yield from body.initializer
        for attribute in node.attribute:
            yield attribute.t
            yield from attribute.tensors


def arguments(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """An input that is also an initializer is no argument of the compiled function."""
    initialized = {initializer.name for initializer in graph.initializer}
    return [value for value in graph.input if value.name not in initialized]


def operator_name(node: onnx.NodeProto) -> str:
    return node.op_type if node.domain in DEFAULT_DOMAINS else f"{node.domain}::{node.op_type}"
