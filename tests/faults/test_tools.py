"""Tools that misbehave, among sound cases."""

import shlex
import signal
import sys
import time
from collections import Counter
from contextlib import suppress

import numpy as np
import psutil
from junitparser import JUnitXml

from tests.support.cli import marked, verdict, wait_until
from tests.support.models import write_case, write_passing_case
from tests.support.sensitive_models import with_weights
from tests.support.site_files import contents
from tests.support.stand_ins import COMPILE, EAT, REAL, stand_in_toolchain, write_script
from zoo_checker.toolchain.locate import INSTALLED_IMPORTER

FAULTS = {
    "segfault": ("kill -SEGV $$", "failed:{}:crash:SIGSEGV"),
    "abort": ("kill -ABRT $$", "failed:{}:crash:SIGABRT"),
    "hang": ("trap '' TERM INT; (sleep 600 & sleep 600) & wait", "failed:{}:timeout"),
    "endless_flood": ("yes", "failed:{}:timeout"),
    "gigabytes": ("head -c 2200M /dev/zero; echo; echo 'error: no'; false", "failed:{}:diagnostic"),
    "not_utf8": (r"printf 'error: \377\376\000\033[2J\355\240\200'; false", "failed:{}:diagnostic"),
    "greedy": (f"{EAT}; true", "failed:{}:memory"),
    "silent": ("true", "failed:{}:diagnostic"),
    "killed": ("kill -KILL $$", "error:{}:killed"),
    "full": ("echo 'No space left on device'; false", "error:{}:disk"),
}
LIMITS = "memory_limit = '500M'\ncases.hang.timeout = 12\ncases.endless_flood.timeout = 12"


def check(cli, *arguments):
    (cli.folder / "limits.toml").write_text(LIMITS)
    limits = ["--config", "limits.toml", "-j", 3]
    outputs = ["--junit", "junit.xml", "--markdown", "summary.md", "--json", "run.json"]
    finished = cli("-s", "m", *limits, *outputs, *arguments, env={"MARK": str(cli.folder)})
    wait_until(lambda: not marked(str(cli.folder)), seconds=20)
    return finished


def test_each_fault_has_its_own_cause_and_the_run_goes_on(cli, dice):
    stages = {name: dice.choice(["compile", "run"]) for name in FAULTS}
    faults = {"compile": {"mute": "true"}, "run": {"garbage": "echo junk > set0_output_0.npy"}}
    expected = {
        "mute": "failed:compile:diagnostic",
        "garbage": "failed:run:diagnostic",
        "sound": "passed:verify",
    }
    for name, (fault, outcome) in FAULTS.items():
        faults[stages[name]][name] = fault
        expected[name] = outcome.format(stages[name])
    # Talking nonsense is no failure by itself.
    faults["compile"]["noisy"] = rf"printf 'warning: \377'; {COMPILE}"
    expected["noisy"] = "passed:verify"
    for name in expected:
        write_passing_case(cli.folder / "m" / name, name)
    tools = stand_in_toolchain(
        cli.folder / "iree", compile_faults=faults["compile"], run_faults=faults["run"]
    )

    finished = check(cli, "--iree", tools)
    assert {name: verdict(result) for name, result in finished.results.items()} == expected
    assert finished.status == 0
    assert "\x1b" not in finished.out
    for result in finished.results.values():
        if result["status"] == "failed":
            assert result["signature"]
            assert "$ iree-compile model.mlir" in cli.text(result["log"])
    assert "error: no" in cli.text(finished.results["gigabytes"]["log"])
    assert sum(map(len, contents(cli.history).values())) < 2_000_000
    assert len(JUnitXml.fromfile(str(cli.folder / "junit.xml"))) == 1


def test_an_importer_of_the_toolchains_own_is_judged_alike(cli, dice):
    names = dice.sample([name for name, (_, ends) in FAULTS.items() if "timeout" not in ends], 4)
    lines = [f"grep -qs {name} model.onnx && {{ {FAULTS[name][0]}\nexit; }}" for name in names]
    real = f'exec {shlex.quote(sys.executable)} -m iree.compiler.tools.import_onnx "$@"'
    tools = stand_in_toolchain(cli.folder / "iree")
    write_script(tools / "iree-import-onnx", "\n".join([*lines, real]))
    for name in (*names, "sound"):
        write_passing_case(cli.folder / "m" / name, name)
    results = check(cli, "--iree", tools).results
    assert verdict(results.pop("sound")) == "passed:verify"
    assert {name: verdict(result) for name, result in results.items()} == {
        name: FAULTS[name][1].format("import") for name in names
    }


def test_what_a_wrapper_leaves_behind_holds_up_no_later_case(cli):
    # As a helper of a device's driver might, it keeps a lock and says nothing.
    lock = shlex.quote(str(cli.folder / "device"))
    leaving = f"exec 9>{lock}; flock -w 20 9 || exit; sleep 600 >&- 2>&- & {COMPILE}"
    for name in "abc":
        write_passing_case(cli.folder / "m" / name)
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"main": leaving})
    results = cli("-s", "m", "--iree", tools, "-j", 1, "--retries", 0).results
    assert list(map(verdict, results.values())) == ["passed:verify"] * 3


def test_a_crash_is_no_pass_when_the_second_look_has_no_room(cli):
    text = "(float[1] x, int64[1] n) => (float[N] y) { y = Expand(x, n) }"
    sets = (([np.ones(1, "f4"), np.int64([n])], [np.ones(n, "f4")]) for n in (2, 3_000_000))
    write_case(cli.folder / "m" / "a", with_weights(text), *sets)
    on_the_second = f'case "$*" in *set1_*) kill -SEGV $$;; esac; {REAL.runtime} "$@"'
    tools = stand_in_toolchain(cli.folder / "iree", run_faults={"main": on_the_second})
    small_files = ["sh", "-c", 'ulimit -f 10000; exec "$@"', "sh"]
    finished = cli.finish(cli.start("-s", "m", "--iree", tools, under=small_files))
    assert verdict(finished.results["a"]) == "error:run:disk"


def test_killing_the_warm_importer_never_fails_a_case(cli, dice):
    for number in range(12):
        write_passing_case(cli.folder / "m" / str(number))
    process, kills = cli.start("-s", "m"), 0
    runner = psutil.Process(process.pid)
    while process.poll() is None and kills < 5:
        time.sleep(dice.uniform(0.2, 1.5))
        with suppress(psutil.Error):
            for child in runner.children():
                if INSTALLED_IMPORTER.entry_point in child.cmdline():
                    child.send_signal(signal.SIGKILL)
                    kills += 1
    verdicts = Counter(map(verdict, cli.finish(process).results.values()))
    assert kills
    assert verdicts.keys() <= {"passed:verify", "error:import:killed"}
    assert verdicts["passed:verify"] >= 12 - kills
