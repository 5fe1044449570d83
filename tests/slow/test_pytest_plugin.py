"""The pytest plugin, in pytest runs of their own."""

import os
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support.manual import examples
from tests.support.models import X, unary, write_case, write_passing_case
from tests.support.stand_ins import COMPILE, stand_in_toolchain

CONFIG = """
[cases]
skipped.skip = "too slow"
compiled.compile_only = true
[expected_failures]
known = { stage = "verify", cause = "mismatch", reason = "a known bug" }
fixed = { stage = "verify", cause = "mismatch" }
otherwise = { stage = "compile", cause = "crash" }
broken = { stage = "verify", cause = "mismatch" }
compiled = { stage = "verify", cause = "mismatch" }
"""


def run_pytest(folder, *arguments):
    env = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache")}
    command = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", *map(str, arguments)]
    ended = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    print(ended.stdout, ended.stderr)
    return ended


def endings(path):
    """For each test: its JUnit tag or "passed", and its message."""
    found = {}
    for test in ElementTree.parse(path).iter("testcase"):
        tags = [tag for tag in test if tag.tag in ("failure", "error", "skipped")]
        found[test.get("name")] = (tags[0].tag, tags[0].get("message")) if tags else ("passed", "")
    return found


def test_every_kind_of_result_under_xdist(tmp_path):
    for name in ("right", "fixed", "skipped", "compiled", "broken", "left-out", "flaky"):
        write_passing_case(tmp_path / "m" / name, name.replace("-", ""))
    for name in ("wrong", "known", "otherwise"):
        write_case(tmp_path / "m" / name, unary(), ([X], [X]))
    (tmp_path / "m" / "broken" / "model.onnx").write_text("no model")
    (tmp_path / "team.toml").write_text(CONFIG)
    once = f"mkdir {tmp_path}/seen && kill -SEGV $$; {COMPILE}"
    tools = stand_in_toolchain(tmp_path / "iree", compile_faults={"flaky": once})
    flags = ["--zoo-source", "m", "--zoo-config", "team.toml", "--zoo-option", f"iree={tools}"]
    ended = run_pytest(tmp_path, *flags, "-n2", "-v", "-k", "not left-out", "--junitxml=zoo.xml")

    assert ended.returncode == 1
    found = {name.removeprefix("m/"): end for name, end in endings(tmp_path / "zoo.xml").items()}
    assert {name: tag for name, (tag, _) in found.items()} == {
        **dict.fromkeys(("right", "compiled"), "passed"),
        **dict.fromkeys(("wrong", "fixed", "otherwise"), "failure"),
        **dict.fromkeys(("known", "skipped", "flaky"), "skipped"),
        "broken": "error",
    }
    assert "XPASS(strict)" in found["fixed"][1]
    assert found["known"][1] == "expected: wrong answer (a known bug)"
    assert found["flaky"][1].startswith("flaky: compile crash")
    assert "3 failed, 2 passed, 1 skipped, 2 xfailed, 1 error" in ended.stdout
    assert "PASSED (compiled, not run) team::m/compiled" in ended.stdout
    assert "Zoo Runner: 1 of the passes: compiled, not run" in ended.stdout
    assert f"repeat: zoo-runner -s m={tmp_path}/m -m m/wrong --config team.toml" in ended.stdout
    assert "items.py" not in ended.stdout
    assert not list(tmp_path.glob("cache/zoo-runner/runs/*"))
    assert not (tmp_path / "history").exists()


def test_the_example_in_the_manual_beside_an_ordinary_test(tmp_path, shared_workdir):
    (tmp_path / "test_mine.py").write_text("def test_mine(): pass")
    (example,) = examples("python", "sh")
    ended = run_pytest(
        tmp_path, *shlex.split(example)[1:], "--zoo-option", f"workdir={shared_workdir}"
    )
    assert ended.returncode == 0
    assert endings(tmp_path / "zoo.xml") == dict.fromkeys(
        ("test_mine", "ops/test_add"), ("passed", "")
    )


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--zoo-source m --zoo-model rihgt -n2", "Close matches: right"),
        ("--zoo-source m --zoo-option atoll=1", "did you mean 'atol'?"),
        ("--zoo-source m --zoo-option retries=-1", "retries: should be a whole number"),
        ("--zoo-option atol=1", "needs --zoo-source"),
    ],
)
def test_a_mistake_is_a_usage_error(tmp_path, flags, complaint):
    write_passing_case(tmp_path / "m" / "right")
    ended = run_pytest(tmp_path, *flags.split())
    assert ended.returncode == pytest.ExitCode.USAGE_ERROR
    assert complaint in ended.stderr


def test_a_run_that_does_not_ask_for_cases_loads_only_the_flags(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "import sys\n"
        "def test_mine():\n"
        "    assert [m for m in sys.modules if m.startswith(('zoo_', 'report'))] == ['zoo_pytest']"
    )
    assert run_pytest(tmp_path).returncode == 0


def test_an_old_pytest_works_as_before_and_is_told_what_the_cases_need(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (tmp_path / "old.py").write_text(
        "import pytest\npytest.__version__ = '6.2.5'\ndel pytest.Parser, pytest.Config"
    )
    (tmp_path / "test_mine.py").write_text("def test_mine(): pass")
    old = ("-p", "old", "-p", "zoo_pytest")
    assert run_pytest(tmp_path, *old).returncode == 0
    assert "need pytest 8 or newer" in run_pytest(tmp_path, *old, "--zoo-source", "m").stderr


def test_a_file_that_hides_our_package_is_named(tmp_path):
    (tmp_path / "report.py").touch()
    assert "report.py hides" in run_pytest(tmp_path, "--zoo-source", "m").stderr


def test_a_nightlys_configuration_gives_every_case_its_retries_and_its_warnings(tmp_path):
    for name in ("right", "flaky"):
        write_passing_case(tmp_path / "m" / name, name)
    write_case(tmp_path / "m" / "wrong", unary(), ([X], [X]))
    config = "sources = ['m']\nrotate = 30\nretries = 1\n[cases]\nrihgt.atol = 0"
    (tmp_path / "night.toml").write_text(config)
    once = f"mkdir {tmp_path}/seen && kill -SEGV $$; {COMPILE}"
    tools = stand_in_toolchain(tmp_path / "iree", compile_faults={"flaky": once})
    ended = run_pytest(tmp_path, "--zoo-config=night.toml", f"--zoo-option=iree={tools}", "-q")
    assert "1 failed, 1 passed, 1 xfailed" in ended.stdout
    assert "night.toml: 1 name(s) match no case: rihgt" in ended.stdout


def test_a_full_name_selects_its_test_and_a_module_that_we_hide_is_named(tmp_path):
    for name in ("one", "other"):
        write_passing_case(tmp_path / "m" / name)
    (tmp_path / "mine").mkdir()
    for name in ("report.py", "test_mine.py"):
        (tmp_path / "mine" / name).touch()
    ended = run_pytest(tmp_path, "--zoo-source=m", "--collect-only", "-q", "-k", "cpu::m/one")
    assert ended.stdout.splitlines()[:2] == ["cpu::m/one", ""]
    assert f"get Zoo Runner's package and not {tmp_path}/mine/report.py" in ended.stdout
