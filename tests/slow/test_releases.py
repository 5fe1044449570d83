"""Other versions of IREE: real releases from the package index, and stand-in nightlies."""

import json
import shlex
import sys
import zipfile
from pathlib import Path

import zoo_runner
from tests.support.cli import ROOT, Cli, verdict
from tests.support.histories import CRASH, PASS, history_of, night
from tests.support.models import write_passing_case
from tests.support.servers import commit, git, mirror
from tests.support.stand_ins import COMPILE, stand_in_toolchain
from zoo_checker.results import Toolchain

REGRESSED = "test_dequantizelinear_uint16"


def test_backfill_then_bisect_finds_the_real_regression(cli, shared_workdir):
    ops = ["-s", "ops", "-w", shared_workdir]
    at_once = [Cli(cli.folder) for _ in range(2)]
    started = [
        one.start(*ops, "-m", "test_add", "--iree", "3.10", "--no-record") for one in at_once
    ]
    finished = [one.finish(process) for one, process in zip(at_once, started, strict=True)]
    assert [one.status for one in finished] == [0, 0]
    assert sum("Installing IREE 3.10.0" in one.err for one in finished) == 1

    filled = cli("backfill", "3.14.0", "0.0.1", "3.10.0", *ops, "-m", REGRESSED)
    assert filled.status == 2
    assert "cannot install IREE 0.0.1" in filled.err
    runs = sorted((json.loads(p.read_text()) for p in cli.run_files()), key=lambda r: r["started"])
    assert [(run["toolchain"]["release"], verdict(run["results"][0])) for run in runs] == [
        ("3.10.0", "passed:verify"),
        ("3.14.0", "failed:compile:diagnostic"),
    ]
    assert "1 regression since IREE 3.10.0" in (cli.site / "index.html").read_text()

    lines = cli("bisect", REGRESSED, *ops).out.splitlines()
    tested = [line.partition(":")[0] for line in lines[:-3]]
    # The two ends are checked at once.
    assert (sorted(tested[:2]), tested[2:]) == (["3.10.0", "3.14.0"], ["3.12.0", "3.13.0"])
    assert lines[-3:-1] == ["last good: 3.12.0", "first bad: 3.13.0"]
    assert "iree/compare/2b05c5dbb2" in lines[-1]
    found = zoo_runner.bisect(
        REGRESSED, good="3.12", bad="3.13", workdir=shared_workdir, history=cli.history
    )
    assert (found.last_before, found.first_after, found.was_fixed) == ("3.12.0", "3.13.0", False)
    swapped = cli("bisect", REGRESSED, *ops, "--good", "3.13.0", "--bad", "3.14.0", "-j", 2)
    assert swapped.status == 2
    assert "fails with 3.13.0, which should be the good one" in swapped.err
    assert "It fails in the oldest release too" in swapped.err


def test_bisect_finds_the_release_that_changed_a_figure(cli, shared_workdir):
    asked = ["bisect", "test_gemm_beta", "-w", shared_workdir, "--figure", "module_bytes"]
    lines = cli(*asked, "--good", "3.14.0", "--bad", "3.10.0").out.splitlines()
    assert lines[0] == "3.10.0: module size 9.48 kB -> 10.1 kB (1.064×): worse"
    assert lines[-3:-1] == ["last bad: 3.10.0", "first good: 3.11.0"]
    swapped = cli(*asked, "--good", "3.10.0", "--bad", "3.14.0")
    assert "3.14.0, the bad one, is no worse than 3.10.0 in module size" in swapped.err


def test_a_nightly_bisects_and_reduces_a_real_regression(cli, shared_workdir):
    ops = ["-s", "ops", "-w", shared_workdir, "-m", REGRESSED]
    cli(*ops, "--iree", "3.10.0")
    triage = cli(*ops, "--triage", "20m").results[REGRESSED]["triage"]
    assert (triage["last_good"], triage["first_bad"]) == ("3.12.0", "3.13.0")
    assert "onnx.DequantizeLinear" in triage["text"]
    assert "the first bad version is <b>3.13.0</b>" in (cli.site / "index.html").read_text()
    assert "Bisected to 3.13.0, after 3.12.0" in cli("status").out


def wheel(folder, package, version, scripts):
    name = f"{package}-{version}"
    path = folder / f"{name}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        about = f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n"
        archive.writestr(f"{name}.dist-info/METADATA", about)
        archive.writestr(f"{name}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{name}.dist-info/RECORD", "")
        for script, text in scripts.items():
            entry = zipfile.ZipInfo(f"{name}.data/scripts/{script}")
            entry.external_attr = 0o100755 << 16
            archive.writestr(entry, text)
    return {path.name: path.read_bytes()}


def test_a_fix_among_nightlies_one_of_which_does_not_work(cli):
    write_passing_case(cli.folder / "m")
    importer = shlex.quote(str(Path(sys.executable).with_name("iree-import-onnx")))
    files = {}
    for day in range(1, 6):
        version = f"9.0.0rc2027010{day}"
        faults = {"main": "kill -SEGV $$"} if day < 4 else {}
        stamp = f"{version} @ {str(day) * 40}"
        tools = stand_in_toolchain(cli.folder / "iree", compile_faults=faults, version=stamp)
        scripts = {path.name: path.read_text() for path in tools.iterdir()}
        scripts["iree-import-onnx"] = f'#!/bin/sh\n{"false" if day == 3 else importer} "$@"'
        files |= wheel(cli.folder, "iree_base_compiler", version, scripts)
        files |= wheel(cli.folder, "iree_base_runtime", version, {})
    files["links.html"] = "".join(f'<a href="{name}">{name}</a>' for name in files).encode()
    with mirror(files) as server:
        finished = cli(
            *("bisect", "m", "-s", "m", "--good", "9.0.0rc20270105", "--bad", "9.0.0rc20270101"),
            env={"IREE_RELEASE_LINKS": f"{server.url}/links.html"},
        )
    assert "9.0.0rc20270103: not judged: the importer" in finished.out
    assert finished.out.splitlines()[-3:] == [
        "first good: 9.0.0rc20270104",
        "  or one of these, which could not be judged: 9.0.0rc20270103",
        f"commits: https://github.com/iree-org/iree/compare/{'2' * 40}...{'4' * 40}",
    ]


def test_git_bisect_run(cli):
    write_passing_case(cli.folder / "m")
    repository, commits = cli.folder / "iree", []
    for number in range(7):
        faults = {"main": "kill -SEGV $$"} if number >= 5 else {}
        stand_in_toolchain(repository / "build", compile_faults=faults)
        if number in (2, 3):
            (repository / "build" / "iree-compile").unlink()
        commits.append(commit(repository, {"number": b"%d" % number}))
    command = ["bisect", "m", "-s", cli.folder / "m", "-w", cli.workdir, "--iree", "build"]
    git(repository, "bisect", "start", commits[-1], commits[0])
    said = git(repository, "bisect", "run", sys.executable, ROOT / "zoo_runner.py", *command)
    assert "not judged" in said
    assert f"{commits[5]} is the first bad commit" in said
    assert (
        cli(*command, "--no-such-flag").status == cli("bisect", "typo", *command[2:]).status == 255
    )


def test_one_timeout_does_not_make_a_build_bad(cli):
    write_passing_case(cli.folder / "m")
    once = f"mkdir {cli.folder}/hung && sleep 600; {COMPILE}"
    tools = stand_in_toolchain(cli.folder / "build", compile_faults={"main": once})
    assert cli("bisect", "m", "-s", "m", "--iree", tools, "--timeout", 8).status == 0
    assert (cli.folder / "hung").exists()


def test_git_steps_over_a_flaky_or_broken_build_and_stops_at_a_bad_model(cli):
    write_passing_case(cli.folder / "m")
    once = f"mkdir {cli.folder}/crashed && kill -SEGV $$; {COMPILE}"
    tools = stand_in_toolchain(cli.folder / "build", compile_faults={"main": once})
    flaky = cli("bisect", "m", "-s", "m", "--iree", tools)
    assert flaky.status == 125
    assert "flaky: it passed after" in flaky.out

    (cli.folder / "junk.onnx").write_text("junk")
    assert cli("bisect", "junk", "-s", "junk.onnx", "--iree", tools).status == 255
    (cli.folder / "lacks_its_extra.tflite").write_text("")
    assert cli("bisect", "lacks*", "-s", "lacks_its_extra.tflite", "--iree", tools).status == 255
    (tools / "iree-compile").write_text("")
    assert cli("bisect", "m", "-s", "m", "--iree", tools).status == 125


def test_local_builds_in_history_are_not_taken_for_releases(cli):
    write_passing_case(cli.folder / "s" / "a")
    local = (Toolchain(version="3.14.0", fingerprint=name) for name in "xy")
    history_of(
        cli.history,
        *(night(n, {"a": r}, toolchain=next(local)) for n, r in enumerate([PASS, CRASH])),
    )
    assert (
        "a local build cannot be installed. Use `git bisect run`"
        in cli("bisect", "a", "-s", "s").err
    )
