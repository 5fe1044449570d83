import sys
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.support.cli import DATA, needs_real_models, verdict
from tests.support.models import X, write_set
from tests.support.stand_ins import stand_in_toolchain

CONVERTER = "tosa-converter-for-tflite"


def write_unary(folder, operator, **tensor):
    return write_operator(folder, operator, "x", **tensor)


def write_operator(folder, operator, inputs, signature=None, **tensor):
    """With a dynamic batch size. `signature` has other names for the inputs and the output."""
    code = getattr(schema.BuiltinOperator, operator)
    tensor |= {"shape": [1, 3], "shapeSignature": [-1, 3]}
    tensors = [schema.TensorT(name=name, **tensor) for name in f"{inputs}y"]
    sides = {"inputs": list(range(len(inputs))), "outputs": [len(inputs)]}
    node = schema.OperatorT(**sides)
    if operator == "SUB":
        node.builtinOptionsType = schema.BuiltinOptions.SubOptions
        node.builtinOptions = schema.SubOptionsT()
    *keys, last = (schema.TensorMapT(name=k, tensorIndex=n) for n, k in enumerate(signature or "-"))
    named = schema.SignatureDefT(inputs=keys, outputs=[last], signatureKey="main")
    model = schema.ModelT(
        version=3,
        operatorCodes=[schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code)],
        subgraphs=[schema.SubGraphT(tensors=tensors, operators=[node], name="main", **sides)],
        signatureDefs=[named] if signature else None,
        buffers=[schema.BufferT()],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    folder.mkdir(parents=True)
    (folder / "model.tflite").write_bytes(builder.Output())
    return folder


def test_a_pass_a_wrong_reference_an_unlowered_operator_and_junk(cli):
    models = cli.folder / "m"
    write_unary(models / "right", "NEG")
    write_set(write_unary(models / "wrong", "NEG"), [X], [X])
    write_unary(models / "unlowered", "MATRIX_DIAG")
    (models / "junk.tflite").write_text("junk")
    np.savez(write_operator(models / "named", "SUB", "uv", "bac") / "io.npz", a=X, b=3 * X, c=2 * X)
    finished = cli("-s", "m", "--dim", "batch=4")
    results = finished.results
    assert {name: verdict(result) for name, result in results.items()} == {
        "junk": "error:fetch:model",
        "named": "passed:verify",
        "right": "passed:verify",
        "unlowered": "failed:import:diagnostic",
        "wrong": "failed:verify:mismatch",
    }
    assert (results["right"]["reference"], results["right"]["dimensions"]) == (
        "litert",
        {"batch": 4},
    )
    assert (results["wrong"]["second_opinion_by"], results["wrong"]["reference_suspect"]) == (
        "litert",
        True,
    )
    assert results["unlowered"]["signature"] == "the TOSA converter cannot lower tfl.matrix_diag"
    for case in ("wrong", "unlowered"):
        assert "fails in the same way" in cli("reproduce", case, "-s", "m", "-o", case).out
    assert f"{CONVERTER}==" in (cli.folder / "unlowered" / "versions.txt").read_text()
    assert f"{Path(sys.executable).with_name(CONVERTER)} model.tflite" in finished.out
    assert (
        cli(
            "bisect", "unlowered", "-s", "m", "--iree", stand_in_toolchain(cli.folder / "iree")
        ).status
        == 255
    )


def test_another_converter_changes_the_suite_and_not_iree(cli, monkeypatch):
    write_unary(cli.folder / "m", "MATRIX_DIAG")
    first = cli("-s", "m").results["m"]
    monkeypatch.setattr("zoo_checker.frontends.model.version", lambda _: "9999")
    second = cli("-s", "m").results["m"]
    assert all(first[key] != second[key] for key in ("digest", "model_digest"))


def test_a_quantized_input_reaches_both_sides_of_zero(cli):
    numbers = schema.QuantizationParametersT(scale=[0.5], zeroPoint=[0])
    write_unary(cli.folder / "m", "RELU", type=schema.TensorType.INT8, quantization=numbers)
    finished = cli("-s", "m", "--keep-artifacts")
    assert finished.summary == "Total:1 Skipped:0 Passed:1 Failed:0"
    (given,) = cli.workdir.glob("artifacts/**/set2_input_0.bin")
    assert set(np.sign(np.fromfile(given, np.int8))) == {-1, 1}


def test_the_tosa_reference_model_tells_the_converters_fault_from_irees(cli, shared_workdir):
    write_unary(cli.folder / "m", "NEG")
    flags = ["-s", "m", "--dim", "batch=2", "-w", shared_workdir]
    spoil = "import numpy; numpy.save('set0_output_0.npy', numpy.zeros((2, 3), 'f4'))"
    tools = stand_in_toolchain(cli.folder / "iree")
    (tools / "iree-run-module").write_text(f'#!/bin/sh\n{sys.executable} -c "{spoil}"\n')
    irees = cli(*flags, "--iree", tools).results["m"]
    assert verdict(irees) == "failed:verify:mismatch"
    assert "so the fault is IREE's" in irees["notes"][0]
    offline = [*flags[:-2], "--iree", tools]
    unsure = cli(*offline, env={"UV_OFFLINE": "1"}).results["m"]
    assert verdict(unsure) == "failed:verify:mismatch"
    assert "the TOSA converter may be at fault" in unsure["notes"][0]
    asked = cli(*offline, "--tosa-reference", env={"UV_OFFLINE": "1"}).results["m"]
    assert verdict(asked) == "error:verify:toolchain"

    # A converter that is given another model than LiteRT is.
    other = write_unary(cli.folder / "other", "ABS") / "model.tflite"
    swap = (
        f"import sys; sys.argv = [{str(other)!r} if a == 'model.tflite' else a for a in sys.argv]"
    )
    (cli.folder / "sitecustomize.py").write_text(swap)
    converters = cli(*flags, env={"PYTHONPATH": str(cli.folder)}).results["m"]
    assert verdict(converters) == "error:verify:converter"


@needs_real_models
def test_real_float_and_int8_models(cli, shared_workdir):
    results = cli("-s", DATA / "tflite", "--tosa-reference", "-w", shared_workdir).results
    assert [verdict(result) for result in results.values()] == ["passed:verify"] * 2
    assert all("gives the expected outputs" in result["notes"][0] for result in results.values())
