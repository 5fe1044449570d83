"""Shards and a real Dask cluster on loopback, held to the verdicts of a plain run."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import onnx
import psutil
import pytest
from onnx import helper, numpy_helper

from tests.support.cli import alive, verdict, wait_until
from tests.support.models import (
    X,
    model_of,
    passing_files,
    tar_bytes,
    unary,
    value,
    write_case,
    write_passing_case,
)
from tests.support.stand_ins import COMPILE, stand_in_toolchain

OPS = "test_add test_attention_4d test_rotary_embedding_expanded test_spacetodepth_crd_mode_example"
# What differs from one run to the next, even on one machine.
VARYING = (
    "seconds",
    "log",
    "compile_cpu_seconds",
    "compile_peak_memory",
    "peak_memory",
    "threaded",
    "compile_pace",
    "host",
)


@pytest.fixture(scope="module")
def selection(module_cli, shared_workdir):
    models = module_cli.folder / "m"
    write_case(models / "wrong", unary(), ([X], [X]))
    write_case(models / "bad data", unary(), ([X], [X[0]]))
    (models / "packed.tar.gz").write_bytes(tar_bytes(passing_files()))
    link = write_passing_case(models / "broken link") / "test_data_set_0" / "output_0.pb"
    link.unlink()
    link.symlink_to("gone")
    (models / "junk.onnx").write_bytes(b"junk")
    weights = [numpy_helper.from_array(np.ones_like(X), "w")]
    add = helper.make_node("Add", ["x", "w"], ["y"])
    (models / "external").mkdir()
    onnx.save(
        model_of([add], [value("x")], [value("y")], initializer=weights),
        models / "external" / "model.onnx",
        save_as_external_data=True,
        size_threshold=0,
    )
    return ["-s", "ops", "-s", models, "-m", "m/*", "-m", OPS, "-w", shared_workdir]


@pytest.fixture(scope="module")
def plain(module_cli, selection):
    results = lasting(module_cli(*selection).run)
    assert {result["status"] for result in results} == {"passed", "failed", "error"}
    return results


def lasting(run):
    return [{k: v for k, v in result.items() if k not in VARYING} for result in run["results"]]


@pytest.mark.pinned
def test_merged_shards_equal_a_plain_run(cli, selection, plain):
    for index in (1, 2):
        assert cli(*selection, "--shard", f"{index}/2", "--json", f"{index}.json").run is None
    merged = cli("merge", "2.json", "1.json", "--failed-list", "failed.txt")
    assert (lasting(merged.run), merged.run["complete"]) == (plain, True)
    assert "6 of 6 elements differ" in cli.text(merged.results["wrong"]["log"])
    assert cli("merge", "1.json", "2.json").run is None
    listed = cli(*selection[:4], *selection[-2:], "--tests-file", "failed.txt", "-p").out
    failed = [result["case"] for result in plain if result["status"] == "failed"]
    assert [line.split()[0] for line in listed.splitlines()] == failed

    (cli.folder / "2.json").write_text('{"format": 1, "id')
    damaged = cli("merge", "1.json", "2.json", "--no-record")
    assert damaged.status == 2
    assert "2.json is damaged" in damaged.err


@contextmanager
def cluster(folder, workers=2):
    def start(*arguments, **env):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", folder / "dask.json"]
        env |= {"PYTHONPATH": os.pathsep.join(sys.path)}
        return psutil.Popen(command, env=os.environ | env, cwd="/", stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0")]
    try:
        wait_until(
            lambda: (folder / "dask.json").exists() and (folder / "dask.json").stat().st_size
        )
        processes += [
            start("worker", "--no-nanny", "--nthreads", "1", XDG_CACHE_HOME=f"{folder}/worker{n}")
            for n in range(workers)
        ]
        yield json.loads((folder / "dask.json").read_text())["address"], processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.pinned
def test_a_cluster_that_loses_a_worker_equals_a_plain_run(cli, selection, plain):
    with cluster(cli.folder) as (address, (_, doomed, _)):
        process = cli.start(*selection, "--scheduler", address)
        wait_until(lambda: list(cli.folder.glob("worker0/zoo-runner/runs/*/scratch/*/model.onnx")))
        doomed.kill()
        finished = cli.finish(process)
    assert (lasting(finished.run), finished.run["complete"]) == (plain, True)
    assert not list(cli.folder.glob("worker1/zoo-runner/runs/*"))


def test_when_every_worker_dies_the_rest_is_unchecked_and_can_be_resumed(cli):
    write_passing_case(cli.folder / "m" / "finishes", "a_longer_name_makes_it_first")
    for name in "ab":
        write_passing_case(cli.folder / "m" / name, "hang")
    mended = cli.folder / "mended"
    faults = {"hang": f"[ -e {mended} ] && {COMPILE}; touch {cli.folder}/hanging-$$; sleep 600"}
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults=faults)
    with cluster(cli.folder) as (address, (_, *workers)):
        process = cli.start("-s", "m", "--iree", tools, "--scheduler", address)
        wait_until(lambda: len(list(cli.folder.glob("hanging-*"))) == 2)
        wait_until(lambda: list(cli.workdir.rglob("*.jsonl")))
        children = [child for worker in workers for child in worker.children(recursive=True)]
        for worker in workers:
            worker.kill()
        finished = cli.finish(process)
    assert (finished.status, finished.run["complete"], alive(children)) == (2, False, [])
    assert [verdict(r) for r in finished.run["results"]] == [*["error:lost"] * 2, "passed:verify"]
    mended.touch()
    resumed = cli("-s", "m", "--iree", tools, "--resume")
    assert (resumed.status, resumed.summary) == (0, "Total:3 Skipped:0 Passed:3 Failed:0")


def test_a_lone_worker_with_another_compiler_gives_no_verdict(cli):
    write_passing_case(cli.folder / "m")
    version = "$([ -e m ] && echo 3.15.0 || echo 3.16.0)"
    tools = stand_in_toolchain(cli.folder / "iree", version=f"'{version}'")
    with cluster(cli.folder, workers=1) as (address, _):
        finished = cli("-s", "m", "--iree", tools, "--scheduler", address)
    assert (finished.status, verdict(finished.results["m"])) == (2, "error:lost")
    assert "different toolchains (3.16.0 and 3.15.0)" in finished.out
