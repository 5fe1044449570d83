"""Run files that were saved in another layout, or damaged."""

import json

import pytest

from report.history.formats import read_lazily
from report.history.parts import parts_for
from report.history.store import History
from report.site.render import render_site
from tests.support.histories import CRASH, PASS, history_of, night
from zoo_checker.results import Shelf


@pytest.mark.parametrize(
    "resaved",
    [
        lambda text: json.dumps(json.loads(text)),
        lambda text: json.dumps(json.loads(text), indent=2),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("},\n", "},", 1),
    ],
    ids=range(4),
)
def test_a_file_in_another_layout_is_read_whole(tmp_path, resaved):
    run = night(0, {"a": PASS, "b": CRASH, "c": PASS})
    path = history_of(tmp_path, run).path_of(run)
    (expected,) = (stored.read() for stored in History(tmp_path).files())
    path.write_bytes(resaved(path.read_text()).encode())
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
def test_no_part_of_a_damaged_run_counts(tmp_path, damaged, complaint):
    runs = [night(0, dict.fromkeys("abc", PASS)), night(1, {"a": PASS, "b": CRASH, "c": PASS})]
    path = history_of(tmp_path / "history", *runs).path_of(runs[1])
    path.write_text(damaged(path.read_text()))
    history = History(tmp_path / "history")
    assert "First run: 3 of 3 cases passed" in render_site(history, tmp_path / "site").read_text()
    assert complaint in history.problems[path]


def test_released_ways_to_read_some_of_the_cases(tmp_path):
    run = night(0, dict.fromkeys("abcdefgh", PASS))
    (stored,) = history_of(tmp_path, run).files()
    shares = [stored.read(part).results for part in parts_for([3_000_000])]
    assert sorted(result.case for share in shares for result in share) == [
        r.case for r in run.results
    ]
    assert max(map(len, shares)) < len(run.results)
    (one,) = read_lazily(stored.path, "s/b".__eq__).results
    assert dict(Shelf([(one.case, one)])) == {"s/b": run.results[1]}
