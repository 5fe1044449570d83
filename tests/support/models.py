"""Tiny ONNX models and their data, in the layouts that sources use."""

import io
import tarfile

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

X = np.array([[1.5, -2, 3], [-4, 5, -6]], np.float32)


def value(name, shape=(2, 3), element=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, element, shape)


def model_of(nodes, inputs, outputs, *, name="main", opsets=(("", 17),), **graph_parts):
    graph = helper.make_graph(nodes, name, inputs, outputs, **graph_parts)
    imports = [helper.make_opsetid(*opset) for opset in opsets]
    return helper.make_model(graph, opset_imports=imports, ir_version=10)


def unary(operator="Neg", shape=(2, 3), element=TensorProto.FLOAT, **options):
    node = helper.make_node(operator, ["x"], ["y"])
    return model_of([node], [value("x", shape, element)], [value("y", shape, element)], **options)


def tensor_bytes(array, name=""):
    return numpy_helper.from_array(np.asarray(array), name).SerializeToString()


def write_set(folder, inputs, outputs):
    """Each tensor is an array, or a pair of a name and an array."""
    folder.mkdir(parents=True, exist_ok=True)
    for role, tensors in (("input", inputs), ("output", outputs)):
        for number, tensor in enumerate(tensors):
            name, array = tensor if isinstance(tensor, tuple) else ("", tensor)
            (folder / f"{role}_{number}.pb").write_bytes(tensor_bytes(array, name))
    return folder


def write_case(folder, model, *data_sets):
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    for number, (inputs, outputs) in enumerate(data_sets):
        write_set(folder / f"test_data_set_{number}", inputs, outputs)
    return folder


def write_passing_case(folder, name="main"):
    return write_case(folder, unary(name=name), ([X], [-X]))


def passing_files(top="model/"):
    return {
        f"{top}model.onnx": unary().SerializeToString(),
        f"{top}test_data_set_0/input_0.pb": tensor_bytes(X),
        f"{top}test_data_set_0/output_0.pb": tensor_bytes(-X),
    }


def tar_bytes(files, mode="w:gz", links=(), link_type=tarfile.SYMTYPE):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as tar:
        for name, target in dict(links).items():
            member = tarfile.TarInfo(name)
            member.type, member.linkname = link_type, target
            tar.addfile(member)
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def chain_of(*operators, shape=(2, 3)):
    """Each node is named after its operator and its position."""
    edges = ["x", *(f"e{n}" for n in range(len(operators) - 1)), "y"]
    nodes = [
        helper.make_node(operator, [edges[n]], [edges[n + 1]], f"{operator}{n}")
        for n, operator in enumerate(operators)
    ]
    return model_of(nodes, [value("x", shape)], [value("y", shape)])
