"""Runs that are killed or out of time, and cases that must not share the machine."""

import os
import shlex
import time

import pytest

from tests.support.cli import verdict, wait_until
from tests.support.models import write_passing_case
from tests.support.stand_ins import COMPILE, REAL, stand_in_toolchain


@pytest.fixture
def two_cases(cli):
    """One finishes, and is counted; the other hangs until the file "mended" exists."""
    write_passing_case(cli.folder / "m" / "finishes", "first_by_its_longer_name")
    write_passing_case(cli.folder / "m" / "hangs", "hang")
    faults = {
        "first_by_its_longer_name": f"echo >> {cli.folder}/compiled; echo 'x: error: no'; false",
        "hang": f"[ -e {cli.folder}/mended ] && {COMPILE}; touch {cli.folder}/hanging; sleep 600",
    }
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults=faults)
    return ["-s", "m", "--iree", tools, "-j", 1]


def test_after_kill_9_resume_finishes_the_run_without_repeating_a_case(cli, two_cases):
    process = cli.start(*two_cases)
    wait_until((cli.folder / "hanging").exists)
    assert "is still going on" in cli(*two_cases, "--resume").err
    process.kill()
    process.communicate()
    (journal,) = cli.workdir.rglob("results.jsonl")
    journal.write_bytes(journal.read_bytes() + b'\n{"case": "m/hangs", "status": "pas')
    (cli.folder / "mended").touch()

    assert "different flags, tolerances" in cli(*two_cases, "--atol", 1, "--resume").err
    resumed = cli("--resume", "-j", 2)
    assert resumed.results["finishes"]["host"].endswith("-j1")
    assert "host" not in resumed.results["hangs"]
    assert [verdict(r) for r in resumed.run["results"]] == [
        "failed:compile:diagnostic",
        "passed:verify",
    ]
    assert "error: no" in cli.text(resumed.results["finishes"]["log"])
    assert (cli.folder / "compiled").read_text() == "\n"
    assert not list(cli.workdir.glob("runs/*"))
    assert "holds no unfinished run" in cli(*two_cases, "--resume").err


def test_max_time_records_an_incomplete_run_which_resume_supersedes(cli, two_cases):
    cut = cli(*two_cases, "--max-time", "12s")
    (file,) = cli.run_files()
    content = file.read_bytes()
    assert (cut.status, cut.run["complete"]) == (2, False)
    assert "--max-time was up" in cut.results["hangs"]["message"]
    assert not list(cli.workdir.glob("runs/*/scratch/*"))
    (cli.folder / "mended").touch()
    (cli.folder / "m" / "finishes" / "model.onnx").touch()
    resumed = cli(*two_cases, "--resume")
    assert (cli.folder / "compiled").read_text() == "\n\n"
    assert (resumed.status, resumed.run["supersedes"]) == (0, [cut.run["id"]])
    assert file.read_bytes() == content
    assert [page.stem for page in cli.site.glob("runs/*")] == [resumed.run["id"]]


def test_a_timeout_is_confirmed_on_its_own_and_a_flake_fails_no_job(cli):
    for name in ("timid", "busy"):
        write_passing_case(cli.folder / "m" / name, name)
    (cli.folder / "c.toml").write_text("cases.timid.timeout = 6")
    cli("-s", "m", "--config", "c.toml")
    busy, hung = cli.folder / "busy", cli.folder / "hung"
    busy.touch()
    faults = {
        # Stays busy for longer than the other's time limit.
        "busy": f"until [ -e {hung} ]; do sleep 0.1; done; sleep 8; rm {busy}; {COMPILE}",
        "timid": f"[ -e {busy} ] && touch {hung} && sleep 600; {COMPILE}",
    }
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults=faults)
    finished = cli("-s", "m", "--config", "c.toml", "--iree", tools, "-j", 2)
    assert (finished.status, finished.results["timid"]["flaky"]) == (0, True)
    assert "m/timid: flaky: compile timeout, then passed with no other case running" in finished.out


def test_on_a_gpu_cases_compile_together_and_run_one_at_a_time(cli):
    for name in "abc":
        write_passing_case(cli.folder / "m" / name)
    arrived, device = cli.folder / "arrived", cli.folder / "device"
    meet = f"echo >> {arrived}; until [ $(wc -l < {arrived}) = 3 ]; do sleep 0.1; done"
    # The stand-in's device is the CPU under another name.
    run = f'shift 3; {shlex.quote(str(REAL.runtime))} --module=model.vmfb --function=main "$@"'
    tools = stand_in_toolchain(
        cli.folder / "iree",
        compile_faults={"main": f"{meet}; {COMPILE}"},
        run_faults={
            "main": f"mkdir {device} || kill -SEGV $$; sleep 1; {run}; rmdir {device}",
            "probe": run.replace("main", "probe"),
        },
        queries={"--list_devices": "echo hip://0"},
    )
    finished = cli("-s", "m", "--iree", tools, "--device", "hip", "-j", 3, "--timeout", 60)
    assert finished.summary == "Total:3 Skipped:0 Passed:3 Failed:0"


def test_the_work_folder_is_swept(cli):
    write_passing_case(cli.folder / "m")
    old = ["runs/dead", "failures/cpu/old", "runs/rescued"]
    for name in (*old, "runs/rescued/history", "runs/recent/scratch", "runs/recent/journal"):
        (cli.workdir / name).mkdir(parents=True)
    for name in old:
        os.utime(cli.workdir / name, (0, time.time() - 8 * 86400))
    cli("-s", "m", "--no-record")
    left = {str(path.relative_to(cli.workdir)) for path in cli.workdir.glob("*/*/*")}
    assert left == {"runs/rescued/history", "runs/recent/journal"}
    assert not (cli.workdir / "runs" / "dead").exists()
