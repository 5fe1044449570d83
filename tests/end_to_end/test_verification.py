"""One run of the real IREE over models made to probe verification."""

import shutil
import subprocess

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.support.cli import verdict
from tests.support.models import X, model_of, tar_bytes, unary, value, write_case, write_set
from tests.support.sensitive_models import with_weights
from tests.support.servers import pointer_to
from tests.support.stand_ins import miscompiling_toolchain

PASSED, WRONG = "passed:verify", "failed:verify:mismatch"
TYPES = [
    *("bool", "float16", "float32", "float64", "complex64", "complex128"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (4, 8, 16, 32, 64)),
    *("bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"),
]
WITHOUT_NPY = [name for name in TYPES if hasattr(ml_dtypes, name) or "complex" in name]


def sample(name):
    dtype = np.dtype(getattr(ml_dtypes, name, name))
    if "int" in name:
        limits = ml_dtypes.iinfo(dtype)
        return np.array([limits.min, limits.max, 1, 2], dtype)
    return np.array([0, -1.5 + 2j if "complex" in name else -1.5, 1, 2]).astype(dtype)


def write_identities(folder, tensors, expected=None):
    def values(prefix):
        return [
            value(f"{prefix}{n}", t.shape, helper.np_dtype_to_tensor_dtype(t.dtype))
            for n, t in enumerate(tensors)
        ]

    nodes = [helper.make_node("Identity", [f"x{n}"], [f"y{n}"]) for n in range(len(tensors))]
    model = model_of(nodes, values("x"), values("y"), opsets=[("", 21)])
    write_case(folder, model, (tensors, expected or tensors))


def write_type_cases(folder):
    every = [sample(name) for name in TYPES]
    plain = [sample(name) for name in TYPES if name not in WITHOUT_NPY]
    odd_shapes = [np.array(2.5, np.float32), np.zeros((0, 3), np.float32)]
    write_identities(folder / "every-type", every + odd_shapes)
    write_identities(folder / "npy-types", plain + odd_shapes)
    write_identities(folder / "every-type-wrong", every, [tensor[::-1] for tensor in every])
    write_identities(folder / "npy-types-wrong", plain, [tensor[::-1] for tensor in plain])


def write_data_cases(folder):
    write_case(folder / "last-set-wrong", unary(), ([X], [-X]), ([X], [-X]), ([X], [-X + (X == 5)]))
    write_case(folder / "later-set-ill-formed", unary(), ([X], [-X]), ([X[0]], [-X]))
    write_case(folder / "no-sound-set", unary(), ([X], [-X[0]]))
    write_case(folder / "tiny", unary(), ([X * 1e-8], []))
    write_case(folder / "wrong-shape", unary(shape=("n", 3)), ([X], [-X[:1]]))
    write_case(folder / "inputs-only", unary(), ([X], []))
    write_case(folder / "no-data", unary(shape=("batch", None, "length")))
    write_case(folder / "no-data-scalar", unary(shape=()))
    write_case(folder / "bad-data-and-operator", unary("Swish", opsets=[("", 24)]), ([X[0]], [X]))
    write_case(folder / "no-reference", unary("Identity", element=TensorProto.BFLOAT16))
    nodes = [helper.make_node("Bernoulli", ["x"], ["coin"]), helper.make_node("Neg", ["x"], ["y"])]
    mixed = model_of(nodes, [value("x")], [value("coin"), value("y")])
    write_case(folder / "random", mixed, ([X], [X, -X]))
    write_case(folder / "random-and-wrong", mixed, ([X], [X, X]))


def write_model_cases(folder):
    write_case(folder / "odd name é", unary(name=' "ONNX(a b/é.$x)"'), ([X], [-X]))
    write_case(folder / "old-opset", unary("Relu", opsets=[("other", 30), ("", 6)]))
    weights = [numpy_helper.from_array(X, "w")]
    add = model_of(
        [helper.make_node("Add", ["x", "w"], ["y"])],
        [value("x")],
        [value("y")],
        initializer=weights,
    )
    for name in ("external", "external-missing"):
        path = write_case(folder / name, add, ([X], [2 * X])) / "model.onnx"
        onnx.save(
            onnx.load(path), path, save_as_external_data=True, location="w.bin", size_threshold=0
        )
    files = [file for file in (folder / "external").rglob("*") if file.is_file()]
    packed = {str(file.relative_to(folder)): file.read_bytes() for file in files}
    (folder / "external-packed.tgz").write_bytes(tar_bytes(packed))
    (folder / "external-missing" / "w.bin").unlink()
    dangling = model_of([helper.make_node("Neg", ["nowhere"], ["y"])], [value("x")], [value("y")])
    write_case(folder / "invalid", dangling)
    (folder / "pointer.onnx").write_bytes(pointer_to(b"model"))
    (folder / "truncated.onnx").write_bytes(unary().SerializeToString()[:30])
    (folder / "packed-pointer.tgz").write_bytes(tar_bytes({"m/model.onnx": pointer_to(b"model")}))


def write_undefined_cases(folder):
    for name, graph in {
        "nan-inside": "(float[4,16] x) => (int64[4,1] y) { m = Log(x) y = ArgMax<axis=1>(m) }",
        "residue": "(float[4,99] x) => (float[4,1] y) { m = ReduceMean<axes=[1]>(x) c = Sub(x, m) "
        "y = ReduceMean<axes=[1]>(c) }",
        "overflow": "(float[9] x) => (int8[9] y) <float k={999}> {m = Mul(x,k) y = Cast<to=3>(m)}",
        "inner-shape": "(float[N,3] x) => (float[N,3] y) <float[1,3] m> { m = Neg(x) y = Abs(m) }",
    }.items():
        write_case(folder / name, with_weights(graph), *[([X], [abs(X)])] * (name == "inner-shape"))


def write_other_peoples_faults(folder):
    matmul = helper.make_node("MatMul", ["x", "z"], ["y"])
    write_case(
        folder / "contradiction",
        model_of([matmul], [value("x"), value("z", (4, 5))], [value("y", (2, 5))]),
    )
    gather = model_of(
        [helper.make_node("Gather", ["x", "i"], ["y"])],
        [value("x"), value("i", (1,), TensorProto.INT64)],
        [value("y", (1, 3))],
    )
    write_case(folder / "wild-index", gather, ([X, np.array([2**40])], [X[:1]]))
    resize = model_of(
        [helper.make_node("Resize", ["x", "scales"], ["y"], mode="nearest")],
        [value("x", (1, 1, 5, 5))],
        [value("y", (1, 1, 3, 3))],
        opsets=[("", 10)],
        initializer=[numpy_helper.from_array(np.array([1, 1, 0.6, 0.6], np.float32), "scales")],
    )
    write_case(folder / "changed-by-upgrade", resize)
    write_undefined_cases(folder)
    write_case(folder / "old-and-wrong", unary(opsets=[("", 13)]), ([X], [X]))
    write_case(folder / "nothing-to-compare", unary("Identity", shape=(0, 3)))
    for name in ("a", "b"):
        onnx.save(unary(), write_set(folder / "crowded", [X], [X]) / f"{name}.onnx")


@pytest.fixture(scope="module")
def checked(module_cli):
    folder = module_cli.folder / "my models"
    for write in (
        write_type_cases,
        write_data_cases,
        write_model_cases,
        write_other_peoples_faults,
    ):
        write(folder)
    before = sorted(folder.rglob("*"))
    finished = module_cli("-s", folder, "--dim", "length=5", "-w", "wörk $HOME")
    assert sorted(folder.rglob("*")) == before
    return finished


@pytest.mark.parametrize(
    ("case", "expected", "said"),
    [
        ("every-type", PASSED, None),
        ("npy-types", PASSED, None),
        ("residue", PASSED, "zeros would match 'y'"),
        ("last-set-wrong", WRONG, "test_data_set_2: 1 of 6 elements differ"),
        ("tiny", PASSED, "zeros would match 'y'"),
        ("wrong-shape", WRONG, "IREE gave float32[2,3], the reference is float32[1,3]"),
        ("later-set-ill-formed", PASSED, "test_data_set_1/input_0.pb holds float32[3]"),
        ("no-sound-set", "error:run:data", "test_data_set_0/output_0.pb holds float32[3]"),
        ("bad-data-and-operator", "failed:compile:diagnostic", "cannot lower onnx.Swish"),
        ("no-data-scalar", PASSED, None),
        ("no-reference", "error:run:reference", "onnxruntime cannot run it"),
        ("random", PASSED, "compared by shape and type only"),
        ("random-and-wrong", WRONG, "output 'y'"),
        ("odd name é", PASSED, None),
        ("external", PASSED, None),
        ("external-packed", PASSED, None),
        ("external-missing", "error:fetch:model", "external-missing/w.bin"),
        ("contradiction", "error:compile:model", "contradicts itself"),
        ("wild-index", "error:run:data", "onnxruntime too rejects the inputs"),
        ("changed-by-upgrade", "error:verify:model", "to opset 17 changes its answer"),
        ("nan-inside", "error:verify:reference", "where ONNX defines no answer"),
        ("overflow", "error:verify:reference", "where ONNX defines no answer"),
        ("inner-shape", "error:run:reference", "inner shapes that these inputs contradict"),
        ("old-and-wrong", WRONG, "6 of 6 elements differ"),
        ("nothing-to-compare", "error:run:reference", "only empty tensors"),
        ("crowded/a", PASSED, "input_0.pb, output_0.pb beside it was not used"),
        ("invalid", "error:import:model", "onnx rejects"),
        ("pointer", "error:fetch:model", "pointer.onnx is a Git LFS pointer"),
        ("packed-pointer", "error:fetch:model", "packed-pointer.tgz: m/model.onnx is a Git LFS"),
        ("truncated", "error:fetch:model", "truncated.onnx is truncated"),
    ],
)
def test_verdict(checked, case, expected, said):
    result = checked.results[case]
    assert verdict(result) == expected, result.get("message")
    if said:
        assert said in str(
            [result.get("message"), result["signature"], *result.get("notes", ())]
        ).replace("\\'", "'")
        assert said in checked.out


@pytest.mark.parametrize(
    ("case", "outputs"),
    [("every-type-wrong", len(TYPES)), ("npy-types-wrong", len(TYPES) - len(WITHOUT_NPY))],
)
def test_a_wrong_value_is_seen_in_every_type(checked, module_cli, case, outputs):
    assert module_cli.text(checked.results[case]["log"]).count("elements differ\n") == outputs


def test_what_is_undefined_excuses_no_other_element_and_no_other_data_set(cli):
    model = with_weights("(float[2,3] x) => (float[2,3] y) { s = Sqrt(x) r = Relu(s) y = Sin(r) }")
    write_case(cli.folder / "m" / "element", model)
    write_case(cli.folder / "m" / "set", model, ([abs(X)], []), ([-abs(X)], []))
    finished = cli("-s", "m", "--iree", miscompiling_toolchain(cli.folder / "iree"))
    assert [verdict(result) for result in finished.results.values()] == [WRONG, WRONG]


def test_a_data_set_that_is_left_out_erases_nothing_of_its_namesake(cli):
    model = with_weights("(float[4] x, int64[1] i) => (float[1] y) { y = Gather(x, i) }")
    x = np.float32([1, 2, 3, 4])
    for name, index, answer in (("a", 0, 9), ("b", 7, 9), ("c", 0, 1)):
        write_set(
            cli.folder / "m" / name / "test_data_set_0",
            [x, np.int64([index])],
            [np.float32([answer])],
        )
    onnx.save(model, cli.folder / "m" / "model.onnx")
    shutil.make_archive(cli.folder / "packed", "zip", cli.folder / "m")
    result = cli("-s", "packed.zip").results["packed"]
    assert (verdict(result), result["data_sets"]) == (WRONG, 2)
    assert "a/test_data_set_0" in result["message"]


@pytest.mark.parametrize(
    ("output", "node"),
    [
        ("", ""),
        (", float[2,3] z", "z = Neg(x)"),
        (", int64[1,3] z", "z = ArgMax(x)"),
        (", float[2,3] z", "z = Bernoulli(x)"),
    ],
    ids=["alone", "beside floats", "beside integers", "beside random ones"],
)
def test_a_wrong_answer_is_no_pass_for_being_small(cli, output, node):
    nodes = f"{{ s = Sin(x) y = Mul(s, k) {node} }}"
    text = f"(float[2,3] x) => (float[2,3] y{output}) <float k={{1e-5}}> {nodes}"
    write_case(
        cli.folder / "m", with_weights(text), ([X], []), ([X * 0 + np.float32(np.pi / 4)], [])
    )
    assert verdict(cli("-s", "m").results["m"]) == PASSED
    faulty = ("-s", "m", "--iree", miscompiling_toolchain(cli.folder / "iree"))
    result = cli(*faulty).results["m"]
    assert verdict(result) == "error:verify:reference"
    assert "zeros would match 'y'" in result["message"]
    assert verdict(cli(*faulty, "--atol", "1e-8").results["m"]) == WRONG


def test_what_was_verified_and_against_what_is_recorded(checked):
    def basis(case):
        result = checked.results[case]
        return result["verified"], result["reference"], result["data_sets"]

    assert basis("later-set-ill-formed") == ("values", "stored", 1)
    assert basis("random") == ("shapes", "stored", 1)
    assert basis("last-set-wrong") == (None, "stored", 3)
    assert basis("inputs-only") == basis("old-opset") == ("values", "onnxruntime", 1)
    assert basis("no-data") == ("values", "onnxruntime", 2)
    assert checked.results["no-data"]["dimensions"] == {"batch": 2, "x:1": 17, "length": 5}


def test_a_mismatch_is_recorded_with_its_figures(checked):
    mismatch = checked.results["last-set-wrong"]["mismatch"]
    assert mismatch["worst"] == [{"index": [1, 1], "expected": "-4.0", "actual": "-5.0"}]
    assert (mismatch["max_abs_error"], mismatch["max_rel_error"]) == (1, 0.25)
    assert "would pass with --atol 0.997 or --rtol 0.25" in checked.out


def test_the_printed_commands_repeat_the_result(checked, module_cli):
    block = checked.out.split("my models/last-set-wrong: suspect reference")[1].split("alone:\n")[1]
    commands = [line for line in block.splitlines()[:6] if line.startswith("      ")]
    (folder,) = module_cli.folder.glob("w*/failures/cpu/*last-set-wrong*")
    (folder / "set2_output_0.npy").unlink()
    subprocess.run(["sh", "-ec", "\n".join(commands)], check=True)
    assert np.array_equal(np.load(folder / "set2_output_0.npy"), -X)


def test_errors_and_first_failures_do_not_fail_a_nightly(checked):
    assert (checked.status, checked.summary) == (
        0,
        "Total:36 Skipped:0 Passed:15 Failed:7 Errors:14",
    )
