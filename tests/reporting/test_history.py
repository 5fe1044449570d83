import errno
import json
import os

import pytest
from msgspec.structs import replace

from report.analysis.setups import setup_change
from report.errors import ReportError
from report.exports.terminal_diff import diff_lines
from report.files import write_output
from report.history.comparison import against_newest, against_predecessors, find_run
from report.history.store import History
from report.wording import printable
from tests.support.histories import CRASH, PASS, history_of, night
from zoo_checker.results import Target, Toolchain

MINIMAL = {
    "format": 1,
    "id": "minimal",
    "complete": True,
    "config": {"name": "cpu"},
    "toolchain": {"version": "3.14.0", "commit": "5332c682"},
    "results": [{"case": "zoo/a", "status": "passed", "stage": "verify", "from_the_future": 1}],
    "from_the_future": {},
}


def loaded(folder):
    history = History(folder)
    return [
        run for runs in history.series().values() for run in history.load(runs)
    ], history.problems


def test_runs_come_back_as_stored_and_a_log_is_stored_once(tmp_path):
    runs = [night(0, {"a": CRASH, "b": CRASH}), night(1, {"a": CRASH})]
    history = history_of(tmp_path, *runs)
    assert loaded(tmp_path) == (runs, {})
    assert len(list(tmp_path.rglob("*.txt"))) == len(CRASH.texts)
    with pytest.raises(ReportError, match="never replaced"):
        history.append(runs[0], None)


def test_the_fixed_keys_suffice_and_unknown_ones_are_ignored(tmp_path):
    (tmp_path / "cpu").mkdir()
    (tmp_path / "cpu" / "minimal.json").write_text(json.dumps(MINIMAL))
    (run,), _ = loaded(tmp_path)
    assert run.results[0].is_verdict


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "damaged"),
        ("[]", "damaged"),
        ("<<<<<<< HEAD", "damaged"),
        (json.dumps({**MINIMAL, "results": [{"case": "a", "status": "great"}]}), "damaged"),
        (
            json.dumps({**MINIMAL, "results": [{"case": "a", "status": "error", "log": "../x"}]}),
            "damaged",
        ),
        (json.dumps({"format": 2, "runs": []}), "is in format 2"),
        (json.dumps({**MINIMAL, "id": "cpu-0"}), "repeats the run"),
    ],
    ids=range(7),
)
def test_an_unreadable_file_is_named_and_the_rest_serve(tmp_path, content, complaint):
    history_of(tmp_path, night(0, {"a": PASS}))
    (tmp_path / "cpu" / "x.json").write_text(content)
    runs, problems = loaded(tmp_path)
    (problem,) = problems.values()
    assert len(runs) == 1
    assert "x.json" in problem
    assert complaint in problem


def test_a_full_disk_leaves_no_part_of_a_run(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ReportError, match=r"cpu-0\.json: No space left"):
        history_of(tmp_path, night(0, {"a": PASS}))
    assert not list((tmp_path / "cpu").iterdir())


def test_an_older_compiler_checked_later_takes_its_place_by_date(tmp_path):
    backfilled = night(9, {"a": CRASH}, build=1)
    history = history_of(tmp_path, night(0, {"a": CRASH}), night(2, {"a": PASS}), backfilled)
    assert [stored.header.id for stored in history.series()["cpu"]] == ["cpu-0", "cpu-9", "cpu-2"]
    assert not against_predecessors(history, backfilled).diff.changes
    assert against_newest(history, night(10, {"a": CRASH}, build=1)).diff.of_kind("regressed")


def test_runs_are_found_by_what_a_user_would_call_them(tmp_path):
    old = replace(night(1, {}), toolchain=Toolchain(version="3.10.0", commit="abcdef012"))
    history = history_of(tmp_path, night(0, {}, name="gpu"), old, night(10, {}))
    wanted = [None, "cpu-1", "gp", "gpu", "3.10.0", "abcdef0", str(tmp_path / "cpu" / "cpu-1.json")]
    found = [find_run(history, name, None).id for name in wanted]
    assert found == ["cpu-10", "cpu-1", "gpu-0", "gpu-0", "cpu-1", "cpu-1", "cpu-1"]
    assert find_run(history, None, "gpu").id == "gpu-0"
    for name, complaint in (("cpu-", "give more of it"), ("nope", "the latest are cpu-1, cpu-10")):
        with pytest.raises(ReportError, match=complaint):
            find_run(history, name, None)


def test_other_flags_under_one_name_are_pointed_out(tmp_path):
    runs = [night(n, {}, target=Target(backend="cpu", compile_flags=(f"-O{n}",))) for n in (0, 3)]
    lines = diff_lines(against_predecessors(history_of(tmp_path, *runs), runs[1]))
    assert "Flags, target or libraries changed: now -O3; before -O0" in lines


def test_names_cannot_steer_the_terminal():
    assert printable("é\x1b[2J\n") == r"é\x1b[2J\n"


def test_an_output_is_written_through_a_link_and_does_not_replace_it(tmp_path):
    (tmp_path / "link").symlink_to("real")
    write_output(tmp_path / "link", b"run")
    assert (tmp_path / "real").read_bytes() == b"run"


def test_another_spelling_of_the_chip_flag_is_no_change_but_another_chip_or_onnx_is():
    def run(flag, chip, onnx="1.24"):
        target = Target(backend="rocm", chip=chip, compile_flags=(f"--{flag}={chip}",))
        return night(0, {}, target=target, packages={"onnx": onnx})

    assert setup_change(run("hip", "gfx942"), run("rocm", "gfx942")) is None
    change = setup_change(run("rocm", "gfx942"), run("rocm", "gfx950", "1.25"))
    assert change.endswith("now gfx950 onnx-1.25; before gfx942 onnx-1.24")
