"""Reduction, on real failures of IREE."""

import re
import signal

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tests.support.cli import DATA, needs_real_models, wait_until
from tests.support.models import model_of, value, write_case, write_passing_case
from tests.support.stand_ins import stand_in_toolchain

SHAPE = (1, 4, 4, 4)
OPSETS = (("", 29),)
# IREE takes the mode for DCR, so the two together should change nothing, and do.
WRONG = [("SpaceToDepth", {"mode": "CRD"}), ("DepthToSpace", {"mode": "CRD"})]


def spliced(steps, source, target):
    edges = [source, *(f"{target}_{n}" for n in range(len(steps) - 1)), target]
    return [
        helper.make_node(operator, [edges[n]], [edges[n + 1]], f"{target} {n}", **attributes)
        for n, (operator, attributes) in enumerate(
            (name, {**said, "blocksize": 2} if said else {}) for name, said in steps
        )
    ]


def chain(folder, steps):
    """Its right answer is its input, since the negations come in pairs."""
    x = np.arange(64, dtype=np.float32).reshape(SHAPE)
    model = model_of(
        spliced(steps, "x", "y"), [value("x", SHAPE)], [value("y", SHAPE)], opsets=OPSETS
    )
    return write_case(folder, model, ([x], [x]))


def negations(count):
    return [("Neg", {})] * count


def operators(folder):
    return [node.op_type for node in onnx.load(folder / "model.onnx").graph.node]


@pytest.mark.parametrize(
    ("nodes", "wrong"), [(60, 42), pytest.param(600, 412, marks=pytest.mark.long)]
)
def test_a_long_chain_comes_down_to_the_wrong_node(cli, nodes, wrong):
    chain(cli.folder / "m", [*negations(wrong), *WRONG, *negations(nodes - wrong - len(WRONG))])
    finished = cli("reduce", "m", "-s", "m", "-o", "out")
    assert (finished.status, operators(cli.folder / "out")) == (0, ["SpaceToDepth"])
    assert int(re.search(rf"from {nodes} nodes to 1 in (\d+) compilations", finished.out)[1]) <= 20
    assert f"The first to go wrong is node {wrong}, SpaceToDepth 'y {wrong}'" in finished.out
    again = cli("-s", "out").results["out"]
    assert (again["signature"], again["reference"]) == ("wrong values from SpaceToDepth", "stored")


def test_past_a_rejected_node(cli):
    chain(cli.folder / "m", [*negations(2), ("Log1p", {}), ("Expm1", {}), *WRONG])
    chain(cli.folder / "n", [*negations(2), *WRONG, ("Log1p", {}), ("Expm1", {})])
    for name, hidden, jobs in (("m", "Expm1", 1), ("n", "SpaceToDepth", 2)):
        finished = cli("reduce", name, "-s", name, "-o", "out", "--past", "-j", jobs)
        assert (finished.status, operators(cli.folder / "out")) == (0, [hidden])
        assert "This was hidden by node" in finished.out


def test_cutting_neither_hides_a_fault_behind_a_mask_nor_invents_one(cli):
    x = np.arange(64, dtype=np.float32).reshape(SHAPE)
    x[0, 0, 0, 0] = -1e9
    nodes = spliced([*WRONG, ("Relu", {})], "x", "y")
    masked = model_of(nodes, [value("x", SHAPE)], [value("y", SHAPE)], opsets=OPSETS)
    write_case(cli.folder / "m", masked, ([x], [x.clip(0)]))
    assert "go wrong is node 0, SpaceToDepth" in cli("reduce", "m", "-s", "m").out

    # IREE rejects the last Cast, and a CumSum whose axis is no constant.
    nodes = [
        helper.make_node("Cast", ["one"], ["axis"], to=onnx.TensorProto.INT64),
        helper.make_node("CumSum", ["x", "axis"], ["sum"]),
        helper.make_node("Neg", ["sum"], ["y"]),
        helper.make_node("Cast", ["y"], ["z"], to=onnx.TensorProto.UINT32),
    ]
    outputs = [value("z", element=onnx.TensorProto.UINT32)]
    one = [numpy_helper.from_array(np.int32(1), "one")]
    write_case(cli.folder / "n", model_of(nodes, [value("x")], outputs, initializer=one))
    assert "No other failure was found" in cli("reduce", "n", "-s", "n", "--past").out


def test_the_segfault_in_rotary_embedding(cli, shared_workdir):
    finished = cli(
        "reduce", "test_rotary_embedding_expanded", "-s", "ops", "-w", shared_workdir, "-o", "o"
    )
    assert (finished.status, operators(cli.folder / "o")) == (0, ["Split", "Split"])
    assert "SIGSEGV in ConvertTorchOnnxToTorch" in finished.out


@pytest.mark.parametrize("ending", ["time", signal.SIGINT])
def test_the_best_so_far_is_kept(cli, ending):
    chain(cli.folder / "m", negations(40))
    nodes = "$(grep -c onnx.Neg model.mlir)"
    fault = (
        f"[ {nodes} -lt 15 ] && touch {cli.folder}/stuck && sleep 600; echo 'x: error: no'; false"
    )
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"main": fault})
    budget = "20s" if ending == "time" else "1h"
    process = cli.start("reduce", "m", "-s", "m", "--iree", tools, "-o", "o", "--max-time", budget)
    wait_until((cli.folder / "stuck").exists)
    assert len(operators(cli.folder / "o")) == 20
    if ending != "time":
        process.send_signal(ending)
    finished = cli.finish(process)
    assert (finished.status, len(operators(cli.folder / "o"))) == (
        0 if ending == "time" else 130,
        20,
    )
    assert "a smaller model may fail too" in (cli.folder / "o" / "issue.md").read_text()


def test_a_pass_has_nothing_to_reduce(cli):
    write_passing_case(cli.folder / "m")
    finished = cli("reduce", "m", "-s", "m", "-o", "o")
    assert (finished.status, (cli.folder / "o").exists()) == (2, False)


@needs_real_models
def test_a_wrong_operator_spliced_into_mnist(cli):
    source = DATA / "models" / "mnist-8-2020"
    model = onnx.load(next(source.glob("*.onnx")))
    model.ir_version = 10
    model = onnx.version_converter.convert_version(model, 28)
    nodes = list(model.graph.node)
    position = [node.op_type for node in nodes].index("MaxPool")
    edge, nodes[position].input[0] = nodes[position].input[0], "spliced"
    nodes[position:position] = spliced(WRONG, edge, "spliced")
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    tensors = (
        onnx.load_tensor(source / "test_data_set_0" / f"{n}_0.pb") for n in ("input", "output")
    )
    write_case(cli.folder / "m", model, [[numpy_helper.to_array(tensor)] for tensor in tensors])
    finished = cli("reduce", "m", "-s", "m", "-o", "out")
    assert (finished.status, operators(cli.folder / "out")) == (0, ["SpaceToDepth"])


@needs_real_models
@pytest.mark.long
def test_the_rejected_operator_in_shufflenet_hides_a_wrong_answer(cli):
    finished = cli("reduce", "shufflenet-v2-12-int8", "--zoo", DATA / "zoo", "-o", "out", "--past")
    assert (finished.status, operators(cli.folder / "out")) == (0, ["QLinearConv"])
    assert "cannot lower com.microsoft::QLinearAdd" in finished.out
    assert "The first to go wrong is node 1, QLinearConv" in finished.out
