"""The Python programs of our own that a case may need beside IREE's tools."""

import pickle
import subprocess
import sys
from threading import Event

import onnx
import pytest

from tests.support.models import X, unary
from zoo_checker.errors import NotChecked
from zoo_checker.frontends.onnx import run_onnxruntime
from zoo_checker.processes.child import Limits
from zoo_checker.processes.warm import WarmPool
from zoo_checker.results import Reason
from zoo_checker.toolchain.locate import locate_tools
from zoo_checker.toolchain.workbench import Workbench


@pytest.fixture
def bench(tmp_path):
    pool = WarmPool()
    yield Workbench(locate_tools(None), pool, tmp_path, Limits(120), Event(), tmp_path, print)
    pool.close()


@pytest.mark.parametrize("way", ["run_helper", "run_onnx_helper"])
def test_one_that_finds_the_disk_full_leaves_the_case_unchecked(bench, tmp_path, way):
    script = tmp_path / "write.py"
    script.write_text("import pathlib, sys; pathlib.Path(sys.argv[1]).write_text('x')")
    run = getattr(bench, way)
    assert run(script, "room").ok
    assert run(script, "no/folder").code == 1
    with pytest.raises(NotChecked) as problem:
        run(script, "/dev/full")
    assert problem.value.reason is Reason.DISK


def test_the_reference_is_made_without_loading_onnx(tmp_path):
    onnx.save(unary(), tmp_path / "model.onnx")
    (tmp_path / "inputs.pickle").write_bytes(pickle.dumps({"x": X}))
    argv = [sys.executable, "-P", "-X", "importtime", run_onnxruntime.__file__, ".", "model.onnx"]
    said = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    loaded = {line.split()[-1] for line in said.splitlines()}
    assert "onnxruntime" in loaded
    assert not loaded & {"onnx", "ml_dtypes"}
    assert (pickle.loads((tmp_path / "outputs.pickle").read_bytes())[0] == -X).all()
