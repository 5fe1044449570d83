"""The Python interface, used as a program would."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import psutil
import pytest

import zoo_runner
from tests.support.cli import ROOT, wait_until
from tests.support.manual import examples
from tests.support.models import X, unary, write_case, write_passing_case
from tests.support.stand_ins import stand_in_toolchain
from zoo_app.bisect import judge_build
from zoo_app.options import BisectOptions


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write_passing_case(tmp_path / "m" / "right")
    write_case(tmp_path / "m" / "wrong", unary(name="wrong"), ([X], [X]))
    return tmp_path


def test_the_examples_in_the_manual_run(here, shared_workdir, capsys):
    shared_workdir.mkdir(exist_ok=True)
    (here / "cache").mkdir()
    (here / "cache" / "zoo-runner").symlink_to(shared_workdir)
    for example in examples("python", "python"):
        exec(example, {})
    assert "ops/test_abs passed None\nops/test_add passed None\ncase\n" in capsys.readouterr().out


def test_checks_on_two_threads_print_nothing_and_leave_nothing(here, capfd):
    children, heard = set(psutil.Process().children()), []
    handler = signal.getsignal(signal.SIGINT)
    with ThreadPoolExecutor(2) as threads:
        strict = threads.submit(
            zoo_runner.check, here / "m", on_result=heard.append, dimensions={"n": 2}
        )
        loose = threads.submit(zoo_runner.check, "m", models="wrong", atol=20, timeout="2m")
    results = strict.result().results
    assert [(r.case, r.status, r.cause) for r in results] == [
        ("m/right", "passed", None),
        ("m/wrong", "failed", "mismatch"),
    ]
    assert sorted(r.case for r in heard) == ["m/right", "m/wrong"]
    assert [result.status for result in loose.result().results] == ["passed"]
    assert loose.result().arguments == ("--atol", "20.0", "--timeout", "120.0")
    assert tuple(capfd.readouterr()) == ("", "")
    assert signal.getsignal(signal.SIGINT) is handler
    assert set(psutil.Process().children()) <= children
    assert {path.name for path in here.iterdir()} == {"m", "cache"}
    assert not list(here.glob("cache/zoo-runner/runs/*"))


def test_a_stopped_check_is_recorded_as_far_as_it_got(here):
    tools = stand_in_toolchain(
        here / "iree", compile_faults={"wrong": f"touch {here}/hangs; sleep 600"}
    )
    stop, heard = Event(), []
    with ThreadPoolExecutor(1) as thread:
        asked = {"iree": tools, "jobs": 2, "record": True, "on_result": heard.append, "stop": stop}
        running = thread.submit(zoo_runner.check, "m", **asked)
        try:
            wait_until(lambda: heard and (here / "hangs").exists())
        finally:
            stop.set()
    run = running.result()
    assert not run.complete
    assert [(r.status, r.reason) for r in run.results] == [
        ("passed", None),
        ("error", "interrupted"),
    ]
    assert zoo_runner.History().run() == run


def test_ctrl_c_is_raised_again_once_the_results_are_saved(here):
    def interrupt(result):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        zoo_runner.check("m", jobs=1, record=True, on_result=interrupt)
    assert [r.reason for r in zoo_runner.History().run().results].count("interrupted") == 1


def test_a_finished_check_does_not_set_the_callers_event_and_a_set_one_stops_triage(here):
    stop = Event()
    written = zoo_runner.reproduce("wrong", "m", output="out", stop=stop)
    assert (written.result.cause, written.discrepancy) == ("mismatch", None)
    assert not stop.is_set()
    stop.set()
    for use in (zoo_runner.reproduce, zoo_runner.reduce):
        with pytest.raises(zoo_runner.Stopped):
            use("wrong", "m", output="other", stop=stop)
    build = BisectOptions(sources=("m",), iree=str(stand_in_toolchain(here / "iree")))
    with pytest.raises(zoo_runner.Stopped):
        judge_build("wrong", build, stop=stop)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"model": "a"}, "unknown key 'model'; did you mean 'models'"),
        ({"record": True, "until": "import"}, "cannot be recorded"),
        ({"sources": "other"}, "not both"),
        ({"tests_files": "nowhere.txt"}, "nowhere.txt: No such file"),
        ({"workdir": "m/right/model.onnx/w"}, "model.onnx/w: Not a directory"),
        ({"no_record": False}, "in place of no_record"),
        ({"atol": -1}, "atol: '-1' is not a finite number"),
        ({"jobs": "2"}, "jobs: should be a whole number of 1 or more, not '2'"),
        ({"static": 1}, "static: should be true or false"),
        ({"mode": "jax"}, "mode: 'jax' is not one of"),
        ({"inputs": {"x": object()}}, "inputs: cannot take a value of type object"),
        ({"config": ["cpu", "cpu-O3"]}, "once for each configuration"),
        ({"until": "import", "resume": True}, "--resume does not go with"),
        ({"models": "rihgt", "inputs": {"x": np.ones(2)}}, "Close matches: right"),
    ],
)
def test_a_bad_option_is_named(here, options, complaint):
    with pytest.raises(zoo_runner.SetupError, match=complaint):
        zoo_runner.check("m", **options)


@pytest.mark.parametrize("key", ["source", "sources", "models", "tags", "tests_files"])
@pytest.mark.parametrize("use", ["check", "compare", "blockers"])
def test_an_empty_selection_does_not_mean_everything(here, use, key):
    with pytest.raises(zoo_runner.SetupError, match=f"{key} is empty"):
        getattr(zoo_runner, use)(zoo=here, **{key: []})


def test_only_a_check_takes_turns_and_triage_names_a_folder_that_it_cannot_make(here):
    for use in (zoo_runner.compare, zoo_runner.blockers):
        with pytest.raises(zoo_runner.SetupError, match="--rotate goes only with a check"):
            use(source="m", rotate=2)
    with pytest.raises(zoo_runner.SetupError, match="but not both"):
        zoo_runner.blockers("wrong", source="m", models="right")
    with pytest.raises(zoo_runner.SetupError, match="Not a directory"):
        zoo_runner.reproduce("right", "m", output="m/right/model.onnx/out")


def test_a_callback_knows_what_is_expected_and_its_own_error_comes_back(here):
    (here / "team.toml").write_text("[expected_failures.wrong]\nstage='verify'\ncause='mismatch'")
    heard = []

    def save(result):
        heard.append(result)
        (here / "nowhere" / "result.txt").touch()

    with pytest.raises(FileNotFoundError):
        zoo_runner.check("m", config="team.toml", models="wrong", on_result=save)
    assert [result.fails_as_expected for result in heard] == [True]


def test_history_gives_a_regression_with_its_log_and_refuses_a_damaged_file(here):
    tools = stand_in_toolchain(
        here / "iree", compile_faults={"main": "echo error: no; false"}, version="9.0.0rc20990101"
    )
    good = zoo_runner.check("m", record=True)
    bad = zoo_runner.check("m", record=True, iree=tools)
    history = zoo_runner.History()
    assert (history.names(), history.runs("cpu")) == (["cpu"], [good.header, bad.header])
    entry = history.standing()["m/right"]
    assert entry.open_regression.last_good.id == good.id
    assert "error: no" in history.log(entry.result)
    assert history.standing(at=good.id)["m/right"].result.status == "passed"
    assert [(c.case, c.kind) for c in history.diff().changes] == [("m/right", "regressed")]
    assert [c.kind for c in history.diff("9.0.0", good.id).changes] == ["fixed"]
    rows = history.table().query("case == 'm/right'")[["iree", "status", "outcome"]]
    assert rows.to_numpy().tolist() == [
        [good.toolchain.version, "passed", "passed"],
        ["9.0.0", "failed", "compile diagnostic"],
    ]
    (here / "history" / "cpu" / f"{bad.id}.json").write_text("{")
    with pytest.raises(zoo_runner.ReportError, match=bad.id):
        history.standing()
    with pytest.raises(zoo_runner.ReportError, match="no history folder"):
        zoo_runner.History("nowhere").table()


def test_a_file_of_cases_may_have_neighbours_that_are_named_like_our_packages(cli):
    for name in ("report", "click", "zoo_app"):
        (cli.folder / f"{name}.py").write_text(f"NAME = {name!r}")
    (cli.folder / "cases.py").write_text(
        "import report\nfrom zoo_runner import case\ncase(lambda: None, name=report.NAME)"
    )
    assert cli("-s", "cases.py", "-p").out.startswith("local/cases/report ")


def test_importing_the_interface_loads_nothing_heavy():
    code = "import sys, zoo_runner; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert {"click", "msgspec", "numpy", "report", "zoo_cli"}.isdisjoint(loaded)
    assert all(getattr(zoo_runner, name) for name in zoo_runner.__all__)
