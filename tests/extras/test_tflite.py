import sys

import flatbuffers
from ai_edge_litert import schema_py_generated as schema

from tests.support.cli import DATA, needs_real_models, verdict
from tests.support.models import X, write_set
from tests.support.stand_ins import stand_in_toolchain


def write_unary(folder, operator):
    """With a dynamic batch size."""
    code = getattr(schema.BuiltinOperator, operator)
    tensors = [schema.TensorT(name=name, shape=[1, 3], shapeSignature=[-1, 3]) for name in "xy"]
    node = schema.OperatorT(inputs=[0], outputs=[1])
    model = schema.ModelT(
        version=3,
        operatorCodes=[schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code)],
        subgraphs=[
            schema.SubGraphT(
                tensors=tensors, inputs=[0], outputs=[1], operators=[node], name="main"
            )
        ],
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
    results = cli("-s", "m", "--dim", "batch=4").results
    assert {name: verdict(result) for name, result in results.items()} == {
        "junk": "error:fetch:model",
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
        assert "fails in the same way" in cli("reproduce", case, "-s", "m").out


def test_the_tosa_reference_model_tells_the_converters_fault_from_irees(cli, shared_workdir):
    write_unary(cli.folder / "m", "NEG")
    flags = ["-s", "m", "--tosa-reference", "--dim", "batch=2", "-w", shared_workdir]
    spoil = "import numpy; numpy.save('set0_output_0.npy', numpy.zeros((2, 3), 'f4'))"
    tools = stand_in_toolchain(cli.folder / "iree")
    (tools / "iree-run-module").write_text(f'#!/bin/sh\n{sys.executable} -c "{spoil}"\n')
    irees = cli(*flags, "--iree", tools).results["m"]
    assert verdict(irees) == "failed:verify:mismatch"
    assert "so the fault is IREE's" in irees["notes"][0]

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
