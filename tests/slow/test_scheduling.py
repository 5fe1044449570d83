"""What runs when. Stand-ins wait for each other, so nothing here rests on a clock."""

import json

import psutil
import pytest
from joblib import cpu_count

from tests.support.cli import wait_until
from tests.support.models import X, tar_bytes, tensor_bytes, unary, write_passing_case
from tests.support.servers import commit, mirror, pointer_to
from tests.support.stand_ins import BENCHMARK, COMPILE, stand_in_toolchain, write_script


def test_the_next_archive_downloads_while_this_one_compiles_and_no_more(cli):
    files = {
        "model.onnx": unary().SerializeToString(),
        "input_0.pb": tensor_bytes(X),
        "output_0.pb": tensor_bytes(-X),
    }
    archives = {f"validated/{n}.tar.gz": tar_bytes(files) for n in range(3)}
    commit(cli.folder / "zoo", {path: pointer_to(content) for path, content in archives.items()})
    waits = f"touch {cli.folder}/compiling; until [ -e {cli.folder}/go ]; do sleep 0.05; done"
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"main": f"{waits}; {COMPILE}"})
    with mirror(archives) as server:
        process = cli.start("--zoo", "zoo", "--mirror", server.url, "--iree", tools, "-j", 1)
        wait_until((cli.folder / "compiling").exists)
        wait_until(lambda: len(list(cli.workdir.rglob("*.tar.gz"))) == 2)
        assert len(server.requests) == 2
        (cli.folder / "go").touch()
        assert cli.finish(process).summary == "Total:3 Skipped:0 Passed:3 Failed:0"
    assert len(server.requests) == 3
    assert not list(cli.workdir.rglob("*.tar.gz"))


def test_history_decides_who_starts_first_and_who_must_run_alone(cli):
    for name in "abc":
        write_passing_case(cli.folder / "m" / name, name)
    run = cli("-s", "m").run
    for result, seconds in zip(run["results"], (20, 10, 30), strict=True):
        result |= {"seconds": {"compile": seconds}, "peak_memory": psutil.virtual_memory().total}
    cli.run_files().pop().write_text(json.dumps(run))
    diary = cli.folder / "diary"
    faults = {n: f"echo {n} >> {diary}; ({COMPILE}); echo {n} >> {diary}" for n in "abc"}
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults=faults)
    assert cli("-s", "m", "--iree", tools, "-j", 3).status == 0
    assert "".join(diary.read_text().split()) == "ccaabb"


@pytest.mark.skipif(cpu_count() < 2, reason="there is no core to spare")
def test_a_lone_case_gets_threads_which_do_not_decide_its_verdict(cli):
    write_passing_case(cli.folder / "m" / "a")
    assert cli("-s", "m").results["a"]["threaded"]

    def check(without_threads, with_threads, *flags):
        fault = f'case "$*" in *disable-threading*) {without_threads};; *) {with_threads};; esac'
        tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"main": fault})
        return cli("-s", "m", "--iree", tools, *flags).results["a"]

    crash = "kill -SEGV $$"
    racing = check(COMPILE, crash)
    assert (racing["flaky"], racing["cause"], racing["stage"]) == (True, "crash", "compile")
    assert [attempt["status"] for attempt in racing["attempts"]] == ["failed", "passed"]
    assert "without it: iree-compile died of SIGSEGV" in racing["notes"][0]
    assert "notes" not in check(COMPILE, crash, "-c", "--mlir-disable-threading")

    broken = check(crash, "echo 'error: in a thread'; false")
    assert broken["cause"] == "crash"
    assert "in a thread" not in cli.text(broken["log"])
    assert cli.text(broken["commands"]).count("iree-compile") == 1
    known = check(crash, COMPILE)
    assert (known["cause"], known["flaky"]) == ("crash", False)


def test_as_many_cases_as_cores_get_no_threads(cli):
    for number in range(cpu_count()):
        write_passing_case(cli.folder / "m" / str(number))
    assert not any("threaded" in result for result in cli("-s", "m", "-C").results.values())


def test_a_benchmark_has_the_machine_to_itself_and_its_trouble_changes_no_verdict(cli):
    names = ("a", "slow", "b", "c", "unmeasurable")
    for name in names:
        write_passing_case(cli.folder / "m" / name, name)
    busy = cli.folder / "busy"
    busy.mkdir()
    faults = {
        name: f"touch {busy}/$$; sleep {2 if name == 'slow' else 0}; ({COMPILE}); rm {busy}/$$"
        for name in names
    }
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults=faults)
    write_script(
        tools / "iree-benchmark-module",
        f"""
        # Only from its second try on.
        grep -q unmeasurable model.mlir && ! mkdir {cli.folder}/tried && kill -SEGV $$
        touch {busy}/$$; ls {busy} | wc -l >> {cli.folder}/crowd
        {BENCHMARK} "$@"
        ls {busy} | wc -l >> {cli.folder}/crowd; rm {busy}/$$
        """,
    )
    finished = cli("-s", "m", "--iree", tools, "-j", 3, "--benchmark", "--fail-on", "performance")
    assert finished.summary == "Total:5 Skipped:0 Passed:5 Failed:0"
    assert "Exit status 2: the latency of 1 could not be measured" in finished.out
    assert set((cli.folder / "crowd").read_text().split()) == {"1"}
    results = finished.results
    assert "no latency" in results.pop("unmeasurable")["notes"][0]
    assert all(0 < result["latency_seconds"] < 1 for result in results.values())

    assert "--benchmark --no-record" in (cli.site / "cases" / "m~a.html").read_text()

    (tools / "iree-benchmark-module").unlink()
    assert "--benchmark needs" in cli("-s", "m", "--iree", tools, "--benchmark").err
