"""Tools that misbehave, and runs that are cut short."""

import signal

import psutil
import pytest

from tests.support.cli import alive, verdict, wait_until
from tests.support.models import write_passing_case
from tests.support.stand_ins import stand_in_toolchain, write_script


def test_an_importer_of_the_toolchains_own_is_used(cli):
    write_passing_case(cli.folder / "m")
    tools = stand_in_toolchain(cli.folder / "iree")
    write_script(tools / "iree-import-onnx", "kill -SEGV $$")
    assert verdict(cli("-s", "m", "--iree", tools).results["m"]) == "failed:import:crash:SIGSEGV"


def test_an_instruction_that_the_named_cpu_has_and_this_one_lacks_is_no_crash(cli):
    write_passing_case(cli.folder / "m")
    tools = stand_in_toolchain(cli.folder / "iree", run_faults={"main": "kill -ILL $$"})
    finished = cli("-s", "m", "--iree", tools, "-c", "--iree-llvmcpu-target-cpu-features=+sse2")
    assert verdict(finished.results["m"]) == "error:run:toolchain"


def start_and_hang(cli, jobs):
    """Returns once one case has finished and another hangs, with every process then alive."""
    write_passing_case(cli.folder / "m" / "finishes", "a_longer_name_makes_it_first")
    write_passing_case(cli.folder / "m" / "hangs", "hang")
    hang = f"trap '' TERM INT; sleep 600 & touch {cli.folder}/hanging; wait"
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"hang": hang})
    process = cli.start("-s", "m", "--iree", tools, "-j", jobs)
    wait_until(lambda: (cli.folder / "hanging").exists() and list(cli.workdir.rglob("*.jsonl")))
    return process, psutil.Process(process.pid).children(recursive=True)


@pytest.mark.parametrize(("number", "jobs"), [(signal.SIGINT, 2), (signal.SIGTERM, 1)])
def test_an_interruption_keeps_results_and_leaves_no_process(cli, number, jobs):
    process, children = start_and_hang(cli, jobs)
    process.send_signal(number)
    finished = cli.finish(process)
    assert finished.status == 128 + number
    assert not alive(children)
    assert finished.run["complete"] is False
    assert [verdict(r) for r in finished.run["results"]] == ["passed:verify", "error:interrupted"]
    assert finished.summary == "Total:2 Skipped:0 Passed:1 Failed:0 Errors:1"
    assert "Incomplete run" in (cli.site / "index.html").read_text()


def test_no_child_outlives_a_killed_runner(cli):
    process, children = start_and_hang(cli, 2)
    assert any(child.name() == "sleep" for child in children)
    process.kill()
    process.communicate()
    wait_until(lambda: not alive(children))
