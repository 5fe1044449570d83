"""What happens to a machine during a run costs no more than it must."""

import json

import pytest

from tests.support.cli import verdict
from tests.support.models import X, passing_files, tar_bytes, unary, write_case, write_passing_case
from tests.support.servers import commit, mirror, pointer_to
from tests.support.stand_ins import COMPILE, stand_in_toolchain, write_script

# Without threads, a failure is never compiled once more, so a stand-in can count the attempts.
COMPILING = ("-s", "m", "-C", "-c=--mlir-disable-threading")


def test_a_rebuild_during_the_run_keeps_only_what_is_sure(cli):
    for name in "abc":
        write_passing_case(cli.folder / "m" / name, name)
    broken = write_script(cli.folder / "rebuilt", "echo 'error: the new build'; false")
    rebuild = f"mv {broken} {cli.folder}/iree/iree-compile; {COMPILE}"
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"b": rebuild})
    finished = cli("-s", "m", "-j", "1", "--iree", tools)
    assert [verdict(result) for result in finished.run["results"]] == [
        "passed:verify",
        *["error:interrupted"] * 2,
    ]
    assert (finished.status, finished.run["complete"]) == (2, False)
    assert "iree-compile was replaced during the run" in finished.out
    assert "--resume" not in finished.out


@pytest.mark.parametrize("tool", ["iree-compile", "iree-run-module"])
def test_a_run_is_not_resumed_with_rebuilt_tools_of_the_same_version(cli, tool):
    write_passing_case(cli.folder / "m")
    tools = stand_in_toolchain(cli.folder / "iree")
    assert not cli("-s", "m", "--iree", tools, "--max-time", "0.001").run["complete"]
    (tools / tool).write_text((tools / tool).read_text() + "\n# rebuilt")
    refused = cli("--resume")
    assert (refused.status, refused.run) == (2, None)
    assert "have been rebuilt" in refused.err


def night_that_ends_early(cli, *flags):
    """With its build every case fails, and the run is stopped once the first is confirmed."""
    for name in "abcd":
        write_passing_case(cli.folder / "m" / name, name)
    assert cli(*COMPILING).status == 0
    seen = cli.folder / "seen"
    fault = f"echo >>{seen}; [ $(wc -l <{seen}) = 3 ] && kill -TERM $RUNNER && sleep 60; exit 1"
    tools = stand_in_toolchain(
        cli.folder / "iree", compile_faults=dict.fromkeys("abcd", fault), version="9.0.0rc20261230"
    )
    command = (*COMPILING, "-j", "1", "--iree", tools, *flags)
    knowing_its_number = ("sh", "-c", 'RUNNER=$$ exec "$@"', "sh")
    results = cli.finish(cli.start(*command, under=knowing_its_number)).results
    (regressed,) = (case for case, result in results.items() if result["status"] == "failed")
    return command, regressed


def test_a_resumed_rotation_keeps_its_regression_though_its_share_has_changed(cli):
    command, regressed = night_that_ends_early(cli, "--rotate", "2")
    assert cli(*COMPILING, "-m", regressed).status == 0
    resumed = cli(*command, "--resume")
    assert (resumed.status, resumed.results[regressed]["status"]) == (1, "failed")


def test_reruns_find_the_regression_of_an_incomplete_night_and_after_a_check_of_the_good_build(cli):
    command, regressed = night_that_ends_early(cli)
    rerun = (*command, "--rerun", "regressed")
    assert not cli(*rerun, "--max-time", "0.001").run["complete"]
    assert list(cli(*rerun, "--resume").results) == [regressed]
    assert cli(*COMPILING, "-m", regressed).status == 0
    assert list(cli(*rerun).results) == [regressed]


def test_a_work_folder_that_is_removed_costs_only_the_logs_in_it(cli):
    write_case(cli.folder / "m" / "a", unary(name="a"), ([X], [X]))
    for name in "bc":
        write_passing_case(cli.folder / "m" / name, name)
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"b": f"rm -r {cli.workdir}"})
    results = cli(
        "-s", "m", "-j", "1", "--iree", tools, "--json", "run.json", "--junit", "j.xml"
    ).results
    assert (verdict(results["a"]), results["a"].get("log")) == ("failed:verify:mismatch", None)
    assert (results["b"]["status"], verdict(results["c"])) == ("error", "passed:verify")


def test_a_link_to_a_folder_that_is_gone_is_an_error(cli):
    write_passing_case(cli.folder / "m" / "here")
    (cli.folder / "m" / "mounted").symlink_to(cli.folder / "gone")
    (cli.folder / "m" / "README.md").symlink_to(cli.folder / "gone")
    results = cli("-s", "m", "-C").results
    assert {case: result["status"] for case, result in results.items()} == {
        "here": "passed",
        "mounted": "error",
    }
    assert "broken link" in results["mounted"]["message"]


def test_a_bare_resume_refuses_to_go_on_without_the_mirrors_password(cli):
    files = {"validated/net.tar.gz": tar_bytes(passing_files())}
    commit(cli.folder / "zoo", {path: pointer_to(content) for path, content in files.items()})
    with mirror(files) as server:
        command = ["--zoo", "zoo", "--mirror", server.url.replace("//", "//me:secret@")]
        assert not cli(*command, "--max-time", "0.001").run["complete"]
        refused = cli("--resume")
        assert (refused.status, refused.run) == (2, None)
        assert "password" in refused.err and "secret" not in refused.err
        assert verdict(cli(*command, "--resume").results["net"]) == "passed:verify"


@pytest.mark.parametrize(
    ("redirection", "status"), [(">&-", 0), (">/dev/full", 2), (">&- 2>&-", 0)]
)
def test_files_are_written_without_stdout(cli, redirection, status):
    write_passing_case(cli.folder / "m" / "a")
    shell = ("sh", "-c", f'"$@" {redirection}', "sh")
    finished = cli.finish(cli.start("-s", "m", "-C", "--junit", "j.xml", under=shell))
    assert finished.status == status
    assert ("cannot write to stdout" in finished.err) == bool(status)
    assert "m/a" in (cli.folder / "j.xml").read_text()
    assert (cli.site / "index.html").exists()


def test_bytes_that_are_not_utf8_and_dates_out_of_range(cli, monkeypatch):
    write_passing_case(cli.folder / "m" / "a")
    monkeypatch.setenv("IREE_HEAD_COMMIT_MESSAGE", "caf\udce9")
    run = cli("-s", "m", "-C").run
    assert run["toolchain"]["message"] == "caf\\xe9"
    assert "is not UTF-8 text" in cli("-s", "m", "-c=--x=\udce9").err
    assert "is not UTF-8 text" in cli("-s", "m", "-w", "caf\udce9").err

    earliest = "0001-01-01T00:00:00+14:00"
    odd = cli.history / "cpu.compile-only" / "odd.json"
    odd.write_text(json.dumps(run | {"id": "odd", "started": earliest}))
    rendered = cli("report")
    assert rendered.status == 2
    assert "odd.json is damaged" in rendered.err and "out of range" in rendered.err
    monkeypatch.setenv("IREE_HEAD_COMMIT_DATE", earliest)
    assert "IREE_HEAD_COMMIT_DATE" in cli("-s", "m", "-C").err
