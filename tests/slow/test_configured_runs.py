"""Configurations, expectations and reruns through the command, on the real IREE."""

import json
import shlex

from tests.support.cli import verdict
from tests.support.models import X, unary, write_case, write_passing_case
from tests.support.stand_ins import stand_in_toolchain

CONFIG = """# Ours.
sources = ["../m"]
[cases.loose]
atol = 100
[cases.unrun]
compile_only = true
[cases.optimized]
compile_args = "--iree-opt-level=O3"
[cases.left_out]
skip = "too slow"
"""


def test_a_matrix_then_expectations_that_are_updated_and_broken(cli):
    for name in ("loose", "unrun", "optimized", "left_out"):
        write_case(cli.folder / "m" / name, unary(name=name), ([X], [X]))
    (cli.folder / "configs").mkdir()
    (config := cli.folder / "configs" / "one.toml").write_text(CONFIG)
    (cli.folder / "two.toml").write_text('sources = "m"\ncompile_only = true')

    both = cli(
        "-s",
        "m",
        "--config",
        "one",
        "--config",
        "two.toml",
        "--json",
        "r.json",
        "--summary-table",
        "s.csv",
    )
    assert (both.status, both.summary) == (0, "Total:8 Skipped:1 Passed:6 Failed:1")
    assert {path.parent.name for path in cli.run_files()} == {"one", "two.compile-only"}
    assert len((cli.folder / "s.csv").read_text().splitlines()) == 3
    run = json.loads((cli.folder / "r.one.json").read_text())
    expected = ["skipped:listed", "passed:verify", "failed:verify:mismatch", "passed:compile"]
    assert [verdict(result) for result in run["results"]] == expected
    assert "--iree-opt-level=O3" in run["texts"][run["results"][2]["commands"]]
    assert "1 compiled, not run" in (cli.site / "index.html").read_text()
    assert f"{cli.folder}/m/loose/" in cli("--config", "one", "-p").out

    check = ["-s", "m", "--config", "one", "--no-record", "--fail-on", "failure"]
    assert cli(*check, "--update-expectations").status == 0
    assert config.read_text().startswith(CONFIG)
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"optimized": "kill -SEGV $$"})
    broken = cli(*check, "--iree", tools)
    assert broken.status == 1
    assert "m/optimized: compile crash (SIGSEGV); expected: wrong answer (seen: " in broken.out
    repeat = broken.out.split("repeat: zoo-runner ")[1].splitlines()[0]
    assert cli(*shlex.split(repeat)).summary == "Total:1 Skipped:0 Passed:0 Failed:1"

    config.write_text('[cases.loose]\ncompile_args = ["--iree-typo"]')
    assert "flags for m/loose: iree-compile rejects" in cli(*check).err


def test_rerun_takes_cases_and_sources_from_the_last_run(cli):
    write_passing_case(cli.folder / "m" / "sound")
    write_passing_case(cli.folder / "m" / "breaks", "fragile")
    write_case(cli.folder / "m" / "wrong", unary(), ([X], [X]))
    cli("-s", "m")
    nothing = cli("-s", "m", "--rerun", "regressed")
    assert (nothing.status, nothing.run, nothing.summary[:7]) == (0, None, "Total:0")
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"fragile": "kill -SEGV $$"})
    assert len(cli("-s", "m", "--iree", tools, "--retries", 3).results["breaks"]["attempts"]) == 4
    assert cli("-s", "m", "--rerun", "failed", "--max-time", "0.001").status == 2
    listed = cli("--zoo", "none", "--rerun", "failed", "-p").out
    assert [line.split()[0] for line in listed.splitlines()] == ["m/breaks", "m/wrong"]
    assert list(cli("-s", "m", "--rerun", "regressed").results) == ["breaks"]
