"""Every blocker of a model, and what to implement next, on real IREE."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import zoo_runner
from tests.support.cli import DATA, needs_real_models
from tests.support.models import chain_of, model_of, value, write_case, write_passing_case
from tests.support.sensitive_models import normal, with_weights
from tests.support.stand_ins import COMPILE, miscompiling_toolchain, stand_in_toolchain

# IREE has no lowering for these two.
FIRST, SECOND = "Log1p", "Expm1"
WRONG_SINE = "wrong values from Sin"


def with_new_operators(*operators):
    model = chain_of(*operators)
    model.opset_import[0].version = 29
    return model


def blockers(cli, *arguments, status=0):
    finished = cli("blockers", *arguments, "--json", "b.json")
    assert finished.status == status
    document = json.loads((cli.folder / "b.json").read_text())
    return finished, document, {one["case"].partition("/")[2]: one for one in document["cases"]}


def listed(case):
    return [(one["operator"], one["signature"], one["nodes"]) for one in case["blockers"]]


def rejected(operator):
    return f"cannot lower onnx.{operator}"


def test_each_is_listed_and_equal_nodes_are_compiled_once(cli):
    models = {
        "a": ("Abs", FIRST, "Sin", "Abs", SECOND, "Sin"),
        "b": ("Abs", FIRST, "Abs", FIRST),
        "c": ("Abs", FIRST, "Sin"),
    }
    for name, operators in models.items():
        write_case(cli.folder / "m" / name, with_new_operators(*operators))
    write_passing_case(cli.folder / "m" / "d")
    tools = miscompiling_toolchain(cli.folder / "iree")
    finished, document, cases = blockers(cli, "-s", "m", "--iree", tools)

    assert listed(cases["a"]) == [
        (FIRST, rejected(FIRST), ["Log1p1"]),
        ("Sin", WRONG_SINE, ["Sin2", "Sin5"]),
        (SECOND, rejected(SECOND), ["Expm14"]),
    ]
    assert listed(cases["b"]) == [(FIRST, rejected(FIRST), ["Log1p1", "Log1p3"])]
    assert (listed(cases["d"]), cases["d"]["outcome"]) == ([], "passed")
    compiled = (tools / "compiled.txt").read_text().splitlines()
    assert [compiled.count(f"onnx.{name}") for name in ("Abs", FIRST, "Sin")] == [1, 1, 2]

    best, pairs = document["forecast"]["singles"][0], document["forecast"]["pairs"]
    assert best == {"signatures": [rejected(FIRST)], "freed": ["m/b"], "blocked": 3}
    assert [(pair["signatures"], pair["freed"]) for pair in pairs] == [
        ([rejected(FIRST), WRONG_SINE], ["m/b", "m/c"])
    ]
    assert "The counts are a forecast" in finished.out


def test_a_node_fails_alone_only_if_it_would_in_the_model(cli):
    # IREE rejects a CumSum whose axis is no constant. This one's follows from a constant.
    nodes = [
        helper.make_node("Cast", ["one"], ["axis"], to=onnx.TensorProto.INT64),
        helper.make_node("CumSum", ["x", "axis"], ["sum"]),
        helper.make_node(SECOND, ["sum"], ["y"], "last"),
    ]
    one = [numpy_helper.from_array(np.int32(1), "one")]
    shape = ("batch", 3)
    parts = {"initializer": one, "opsets": (("", 29),)}
    write_case(cli.folder / "m", model_of(nodes, [value("x", shape)], [value("y", shape)], **parts))
    fault = f"grep -q 'arg0: [^>]*[[][0-9]' model.mlir && exit 1; {COMPILE}"
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"main": fault})
    (result,) = zoo_runner.blockers(
        "m", source=cli.folder / "m", iree=tools, workdir=cli.workdir, history=cli.history
    ).results
    assert [(one.signature, one.nodes) for one in result.blockers.alone] == [
        (rejected(SECOND), ("last",))
    ]
    assert (result.blockers.distinct, result.blockers.unchecked) == (3, 0)


def test_where_every_node_works_it_says_so(cli):
    write_case(cli.folder / "m", chain_of("Abs", "Neg"))
    both = "grep -q onnx.Abs model.mlir && grep -q onnx.Neg model.mlir"
    fault = f"{both} || {COMPILE}; echo 'model.mlir:5:1: error: no fusion'; false"
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"main": fault})
    finished, _, cases = blockers(cli, "m", "-s", "m", "--iree", tools)
    assert (listed(cases["m"]), cases["m"]["together"]["signature"]) == ([], "no fusion")
    assert "Each of its 2 distinct nodes works alone, and the model does not." in finished.out


def test_a_node_that_cannot_be_checked_is_no_blocker_and_no_pass(cli):
    write_case(cli.folder / "m", with_new_operators("Abs", FIRST))
    fault = f"grep -q onnx.{FIRST} model.mlir && {COMPILE}; sleep 600"
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"main": fault})
    finished, _, cases = blockers(cli, "m", "-s", "m", "--iree", tools, "--timeout", 4)
    assert ([one[0] for one in listed(cases["m"])], cases["m"]["unchecked"]) == ([FIRST], 1)
    assert "More may hide" in finished.out


def test_the_time_runs_out(cli):
    write_passing_case(cli.folder / "m")
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"main": "sleep 600"})
    finished, document, _ = blockers(cli, "-s", "m", "--iree", tools, "--max-time", "2s", status=2)
    assert document["not_reached"] == ["m/m"]
    assert "ended before m/m" in finished.err


def test_a_nightly_records_them_and_history_answers(cli):
    write_case(cli.folder / "m" / "a", with_new_operators("Abs", FIRST, SECOND))
    write_case(cli.folder / "m" / "b", with_new_operators("Abs", SECOND))
    write_case(cli.folder / "m" / "c", with_new_operators(SECOND))
    results = cli("-s", "m", "--blockers", "10m").results
    found = [one["signature"] for one in results["a"]["blockers"]["alone"]]
    assert found == [rejected(FIRST), rejected(SECOND)]
    assert "blockers" not in results["c"]

    # A night that has no time for them leaves them standing.
    assert "blockers" not in cli("-s", "m").results["a"]
    assert "2 blockers among its 3 distinct nodes." in cli("show", "a").out
    for answer in (cli("causes").out, cli("blockers").out):
        assert f"{rejected(SECOND)}\n" in answer
        assert "would free 2 of the 3 cases blocked: m/b, m/c" in answer
        assert "would free 3 of the 3 cases blocked" in answer
    assert "The counts are a forecast" in (cli.site / "causes.html").read_text()


@needs_real_models
@pytest.mark.long
def test_a_wrong_convolution_hides_behind_a_rejected_addition(cli):
    _, _, cases = blockers(cli, "shufflenet-v2-12-int8", "--zoo", DATA / "zoo")
    assert [one[1] for one in listed(cases["shufflenet-v2-12-int8"])] == [
        "wrong values from QLinearConv",
        "wrong values from MaxPool",
        "cannot lower com.microsoft::QLinearAdd",
    ]


def test_no_sound_node_is_named_for_a_sequence_a_feeder_or_a_flake(cli):
    sequence = """sequence (float[2,3] x) => (float[2,3] y) <int64 at={0}> {
        s = SequenceConstruct(x, x) one = SequenceAt(s, at) y = Sin(one) }"""
    feeder = """feeder (float[20,30] x, float[20,70] z)
        => (float[20,30] y, float[20,70] w, float[20,70] v) {
        a = Tan(A) y = Add(x, a) b = Tan(B) w = Mul(z, b) v = Sub(z, b) }"""
    # So large that one Tan stands for both.
    weights = {"A": normal(20, 30).astype("f4") / 9, "B": normal(20, 70).astype("f4") / 9}
    for text in (sequence, feeder):
        name, graph = text.split(" ", 1)
        write_case(cli.folder / "m" / name, with_weights(graph, **weights))
    write_case(cli.folder / "m" / "node", chain_of("Abs", "Sin"))
    write_case(cli.folder / "m" / "whole", chain_of("Neg", "Exp"))
    write_case(cli.folder / "m" / "single", chain_of("Floor"))
    fault = f"""grep -q onnx.Abs model.mlir && ! grep -q onnx.Sin model.mlir &&
            mkdir {cli.folder}/node && kill -SEGV $$
        grep -q onnx.Neg model.mlir && mkdir {cli.folder}/whole && kill -SEGV $$
        grep -q onnx.Floor model.mlir && mkdir {cli.folder}/single && kill -SEGV $$
        sed -i -e s/onnx.Sin/onnx.Cos/ -e /20,70/s/onnx.Tan/onnx.Cos/ model.mlir; {COMPILE}"""
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"main": fault})
    cases = blockers(cli, "-s", "m", "--iree", tools)[2]
    assert {name: [one[0] for one in listed(case)] for name, case in cases.items()} == {
        "feeder": ["Tan"],
        "node": ["Sin"],
        "sequence": ["Sin"],
        "single": [],
        "whole": [],
    }
    assert (cli.folder / "node").exists()
    assert (cases["whole"]["outcome"], cases["whole"]["together"]) == ("flaky", None)
