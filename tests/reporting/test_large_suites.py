"""A large suite is gone through in parts and kept on disk, which must change no answer."""

import errno
import itertools
import json
import os
import random

import pytest
from msgspec.structs import replace

from report.exports.diff_json import encode_diff
from report.exports.terminal import Repeating, run_lines
from report.exports.terminal_diff import diff_lines
from report.history import parts, store
from report.history.comparison import against_predecessors, between
from report.history.store import History
from report.site.render import render_site
from tests.support.generated import generated_series
from tests.support.histories import CRASH, PASS, history_of, night
from tests.support.sample_site import sample_runs
from tests.support.site_files import contents
from zoo_checker.results import Lazy, Shelf, shelf


@pytest.fixture
def make_all_large(monkeypatch):
    def make():
        for module in (parts, store):
            monkeypatch.setattr(module, "WHOLE_UP_TO_BYTES", 0)
        monkeypatch.setattr(parts, "_PART_BYTES", 3000)
        monkeypatch.setattr(shelf, "_KEPT_AT_HAND", 0)

    return make


def all_that_is_said(folder, site):
    history, said = History(folder), []
    for stored_runs in history.series().values():
        runs = list(history.load(stored_runs))
        for comparison in (
            *(against_predecessors(history, run) for run in runs),
            between(history, runs[-1], runs[0]),
        ):
            said += [encode_diff(comparison), *diff_lines(comparison, in_full=True)]
            said += run_lines(comparison, Repeating(history.text))
    render_site(history, site)
    return said, contents(site), history.problems


def test_diffs_and_site_are_the_same_to_the_byte(tmp_path, make_all_large):
    generated = [generated_series(f"series{seed}", random.Random(seed)) for seed in range(2)]
    folder = history_of(tmp_path / "history", *sample_runs(), *itertools.chain(*generated)).folder
    in_one_piece = all_that_is_said(folder, tmp_path / "small")
    make_all_large()
    files = History(folder).files()
    assert len(parts.parts_for(stored.size for stored in files)) > 3
    assert isinstance(files[0].read().results, Lazy)
    assert all_that_is_said(folder, tmp_path / "large") == in_one_piece


@pytest.mark.parametrize(
    "resaved",
    [
        lambda text: json.dumps(json.loads(text)),
        lambda text: json.dumps(json.loads(text), indent=2),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("},\n", "},", 1),
        lambda text: text.replace("\n]}", '\n],"complete":false}'),
    ],
    ids=range(5),
)
def test_a_file_in_another_layout_is_read_whole(tmp_path, make_all_large, resaved):
    run = night(0, {"a": PASS, "b": CRASH, "c": PASS})
    path = history_of(tmp_path, run).path_of(run)
    path.write_bytes(resaved(path.read_text()).encode())
    (expected,) = (stored.read() for stored in History(tmp_path).files())
    make_all_large()
    assert [stored.read() for stored in History(tmp_path).files()] == [expected]


@pytest.mark.parametrize(
    ("damaged", "complaint"),
    [
        (lambda text: text.replace('"failed"', '"great"'), r"$.results[1].status"),
        (lambda text: text[: text.rindex("\n{")], "truncated"),
        (lambda text: text.replace('"format":1', '"format":2'), "is in format 2"),
    ],
    ids=range(3),
)
def test_no_part_of_a_damaged_run_counts(tmp_path, make_all_large, damaged, complaint):
    runs = [night(0, dict.fromkeys("abc", PASS)), night(1, {"a": PASS, "b": CRASH, "c": PASS})]
    path = history_of(tmp_path / "history", *runs).path_of(runs[1])
    path.write_text(damaged(path.read_text()))
    make_all_large()
    history = History(tmp_path / "history")
    assert "First run: 3 of 3 cases passed" in render_site(history, tmp_path / "site").read_text()
    assert complaint in history.problems[path]


@pytest.mark.parametrize("written", [0, 5])
def test_on_a_full_disk_a_shelf_keeps_all_in_memory(make_all_large, monkeypatch, written):
    def full(*_):
        if not written:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return written

    make_all_large()
    results = {case: replace(CRASH, case=case) for case in "abc"}
    held = Shelf([("a", results["a"])])
    with monkeypatch.context() as patch:
        patch.setattr(os, "pwrite", full)
        held["b"] = results["b"]
    held["c"] = results["c"]
    assert dict(held) == results
    assert [held[case] is results[case] for case in results] == [False, True, False]
