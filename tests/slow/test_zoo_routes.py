"""A zoo whose mirror has the archives on some nights, and only the bare models on others."""

import json
import shlex
import tarfile

import pytest

from tests.support.cli import DATA, needs_real_models, verdict
from tests.support.models import X, passing_files, tar_bytes, tensor_bytes, unary
from tests.support.servers import commit, mirror, pointer_to
from tests.support.stand_ins import COMPILE, stand_in_toolchain

MISCOMPILE = f"sed -i s/onnx.Neg/onnx.Abs/ model.mlir; {COMPILE}"


def files_of(name, stored_output=-X):
    model = unary(name=name).SerializeToString()
    output = {"model/test_data_set_0/output_0.pb": tensor_bytes(stored_output)}
    archive = tar_bytes(passing_files() | {"model/model.onnx": model} | output)
    return {f"validated/x/{name}.tar.gz": archive, f"validated/x/{name}.onnx": model}


def bare(files):
    return {path: content for path, content in files.items() if path.endswith(".onnx")}


def checkout(cli, files):
    commit(cli.folder / "zoo", {path: pointer_to(content) for path, content in files.items()})


def test_a_change_of_route_neither_raises_nor_hides_an_alarm(cli):
    files = files_of("steady") | files_of("crashes") | files_of("wrong") | files_of("later")
    files |= files_of("misfit", stored_output=X) | files_of("unlike")
    files["validated/x/unlike.onnx"] = unary(name="crashes").SerializeToString()
    checkout(cli, files)

    def night(day, served, **faults):
        version = f"3.15.0rc2027010{day} @ {str(day) * 40}"
        stand_in_toolchain(cli.folder / "iree", version=version, compile_faults=faults)
        with mirror(served) as server:
            finished = cli("--zoo", "zoo", "--mirror", server.url, "--iree", "iree")
        cli("diff", "--json", "diff.json")
        diff = json.loads((cli.folder / "diff.json").read_text())
        kinds = ("regressed", "fixed", "suite-changed")
        return finished, [[case[4:] for case in diff[kind]] for kind in kinds]

    first, _ = night(1, files)
    assert (first.results["steady"]["zoo_file"], first.results["steady"]["reference"]) == (
        "archive",
        "stored",
    )
    assert "zoo/steady: passed\n  from the zoo's archive" in first.out

    faults = {"crashes": "kill -SEGV $$", "wrong": MISCOMPILE}
    second, changes = night(2, bare(files), **faults)
    assert (second.status, changes) == (1, [["crashes", "wrong"], [], ["misfit", "unlike"]])
    assert second.results["steady"]["zoo_file"] == "model"
    assert "zoo/steady: passed against onnxruntime\n  from the zoo's bare model" in second.out
    assert "bare model" in (cli.site / "cases" / "zoo~steady.html").read_text()
    assert not [file for file in cli.workdir.glob("downloads/*") if file.suffix != ".lock"]
    (kept,) = cli.workdir.glob("failures/*/zoo--wrong-*/model.onnx")
    assert kept.read_bytes() == files["validated/x/wrong.onnx"]

    third, changes = night(3, files, wrong=MISCOMPILE, later=MISCOMPILE)
    assert (third.status, changes) == (1, [["later"], ["crashes"], []])
    assert len(third.results["later"]["attempts"]) == 2
    assert "still open: 1\n  zoo/wrong" in third.out


def test_the_whole_zoo_and_its_validated_part(cli):
    model = unary().SerializeToString()
    files = files_of("both") | files_of("net-qdq") | {"validated/y/alone.onnx": model}
    files |= {f"Vision/skip/net_Opset17_{maker}/net_Opset17.onnx": model for maker in ("a", "b")}
    checkout(cli, files)
    with mirror(bare(files)) as server:
        zoo = ["--zoo", "zoo", "--mirror", server.url]
        whole = cli(*zoo, "-s", "zoo-all", "-s", "zoo")
        assert {case: verdict(result) for case, result in whole.results.items()} == {
            **dict.fromkeys(["alone", "both", "net_Opset17_a", "net_Opset17_b"], "passed:verify"),
            "net-qdq": "skipped:int8",
        }
        validated = cli(*zoo)
        assert list(validated.results) == ["alone", "both", "net-qdq"]
        assert "No changes." in validated.out

        for name in ("net_Opset17_a", "net_Opset17.onnx"):
            advice = cli(*zoo, "-m", name).err.partition("type: ")[2]
            assert shlex.split(advice) == ["-s", "zoo-all", "-m", "net_Opset17_a"]

    with mirror({}) as server:
        lost = cli("--zoo", "zoo", "--mirror", server.url, "-m", "both").results["both"]
    assert verdict(lost) == "error:fetch:download"
    assert "both.tar.gz" in lost["message"]
    assert "both.onnx" in lost["message"]


@needs_real_models
def test_the_real_zoos_listing(cli):
    for table in ("zoo-index.tsv", "zoo-models.tsv"):
        for line in (DATA / table).read_text().splitlines()[1:]:
            path = cli.folder / "zoo" / line.split("\t")[0]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pointer_to(b""))
    listed = [cli("--zoo", "zoo", "-p", "-s", name).out for name in ("zoo", "zoo-all")]
    assert [len(text.splitlines()) for text in listed] == [190, 2325]
    config = DATA / "iree-configs" / "onnx_models_cpu_llvm_task.json"
    assert "match no case" not in cli("--zoo", "zoo", "-p", "-s", "zoo", "--config", config).err


@needs_real_models
@pytest.mark.parametrize(("has_archive", "reference"), [(True, "stored"), (False, "onnxruntime")])
def test_the_readmes_first_examples(cli, has_archive, reference):
    path = "validated/vision/classification/mnist/model/mnist-8"
    with tarfile.open(DATA / "zoo" / f"{path}.tar.gz") as archive:
        files = {f"{path}.onnx": archive.extractfile("model/model.onnx").read()}
    files[f"{path}.tar.gz"] = (DATA / "zoo" / f"{path}.tar.gz").read_bytes()
    checkout(cli, files)
    with mirror(files if has_archive else bare(files)) as server:
        command = ["--zoo", "zoo", "--mirror", server.url, "-m", "mnist-8"]
        result = cli(*command).results["mnist-8"]
        rocm = cli(*command, "-c", "--iree-hal-target-backends=rocm")
    assert (verdict(result), result["reference"]) == ("passed:verify", reference)
    assert (rocm.status, rocm.results["mnist-8"]["status"]) == (0, "passed")
