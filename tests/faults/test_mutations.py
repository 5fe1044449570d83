"""Real cases pass. With any one thing changed in what IREE answers, each must fail."""

import shlex
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest
from onnx import helper

from tests.support.in_process import POOL
from tests.support.models import X, model_of, value, write_case
from tests.support.stand_ins import stand_in_toolchain
from zoo_checker.execution.plan import TaskMaker
from zoo_checker.execution.request import Request, set_up
from zoo_checker.execution.task import Span
from zoo_checker.results import Stage, Status, Verified
from zoo_checker.toolchain.locate import RUN
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.triage.lab import Lab, find_case

# Floats, integers and booleans, with one output and with several.
CASES = (
    "test_top_k",
    "test_split_equal_parts_2d",
    "test_layer_normalization_2d_axis1",
    "test_maxpool_with_argmax_2d_precomputed_pads",
    "test_dynamicquantizelinear",
    "test_equal",
    "test_mod_mixed_sign_int64",
    "test_cast_FLOAT_to_FLOAT16",
)


def one_element(outputs, dice):
    tensor = dice.choice(outputs).reshape(-1)
    place = dice.randrange(tensor.size)
    if tensor.dtype.kind != "f":
        tensor[place] ^= True
    elif not np.isfinite(tensor[place]):
        tensor[place] = 0
    else:
        # Only just: three times what an operator case allows.
        tensor[place] += dice.choice([-1, 1]) * (3e-3 * abs(tensor[place]) + 1e-6)


def not_a_number(outputs, dice):
    tensor = dice.choice(outputs).reshape(-1)
    if tensor.dtype.kind != "f":
        return False
    tensor[dice.choice(np.flatnonzero(np.isfinite(tensor)))] = dice.choice([np.nan, np.inf])
    return True


def a_shape(outputs, dice):
    place = dice.randrange(len(outputs))
    outputs[place] = np.expand_dims(outputs[place], dice.choice([0, -1]))


def a_type(outputs, dice):
    place = dice.randrange(len(outputs))
    dtype = outputs[place].dtype
    # The same values in a wider type, or the same bytes under another name.
    widened = outputs[place].astype(np.float64)
    renamed = outputs[place].view(f"i{dtype.itemsize}") if dtype.kind in "fb" else widened
    outputs[place] = dice.choice([widened, renamed])


def the_order_of_elements(outputs, dice):
    tensor = max(outputs, key=np.size).reshape(-1)
    ends = [np.nanargmin(tensor), np.nanargmax(tensor)]
    tensor[ends] = tensor[ends[::-1]]


def the_order_of_outputs(outputs, dice):
    if len(outputs) == 1:
        return False
    one, other = dice.sample(range(len(outputs)), 2)
    outputs[one], outputs[other] = outputs[other], outputs[one]
    return True


def one_output_fewer(outputs, dice):
    del outputs[dice.randrange(len(outputs))]


MUTATIONS = (
    one_element,
    not_a_number,
    a_shape,
    a_type,
    the_order_of_elements,
    the_order_of_outputs,
    one_output_fewer,
)


@pytest.mark.parametrize("name", CASES)
def test_every_mutation_of_the_outputs_fails(name, shared_workdir, monkeypatch, dice):
    monkeypatch.setattr("zoo_checker.triage.lab.WarmPool", lambda: POOL)
    request = Request(workdir=shared_workdir)
    setup = set_up(request)
    task = TaskMaker(request, setup).for_case(find_case(request, name))
    really_run, applied = Workbench.attempt, []

    def run_and_mutate(bench, command, *more):
        ended = really_run(bench, command, *more)
        if command[0] == RUN:
            files = sorted(bench.folder.glob("set0_output_*.npy"))
            outputs = [np.load(file) for file in files]
            applied.append(mutate(outputs, dice) is not False)
            for file in files:
                file.unlink()
            for file, output in zip(files, outputs, strict=False):
                np.save(file, output)
        return ended

    with Lab(request) as lab:
        sound = lab.examine(task, setup.tools)
        assert (sound.result.status, sound.result.verified) == (Status.PASSED, Verified.VALUES)
        # From here on, each look goes on from the module that was compiled.
        monkeypatch.setattr(lab, "new_folder", lambda: sound.bench.folder)
        monkeypatch.setattr(Workbench, "attempt", run_and_mutate)
        task = replace(task, span=Span(first=Stage.RUN))
        for mutate in (lambda *_: False, *MUTATIONS * 5):
            result = lab.examine(task, setup.tools).result
            assert result.status is (Status.FAILED if applied[-1] else Status.PASSED), mutate


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16], ids=["as npy", "as raw bytes"])
def test_a_module_with_another_number_of_outputs_fails(cli, dtype):
    element, x = helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), X.astype(dtype)
    for count in (1, 2, 3):
        nodes = [helper.make_node("Neg", ["x"], [f"y{n}"]) for n in range(count)]
        outputs = [value(f"y{n}", element=element) for n in range(count)]
        model = model_of(nodes, [value("x", element=element)], outputs)
        write_case(cli.folder / "m" / str(count), model, ([x], count * [-x]))
    assert cli("-s", "m", "--keep-artifacts").summary == "Total:3 Skipped:0 Passed:3 Failed:0"
    (two,) = cli.workdir.glob("artifacts/m--2-*/model.vmfb")
    faults = {"main": f"cp {shlex.quote(str(two))} model.vmfb"}
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults=faults)
    results = cli("-s", "m", "--iree", tools).results
    assert [result["status"] for result in results.values()] == ["failed", "passed", "failed"]
