import random
from datetime import timedelta

import pytest
from msgspec.structs import replace

from report.analysis.standing import advance
from report.errors import ReportError
from report.history.pruning import Policy, prune
from report.history.store import History
from report.views.folding import fold_series
from tests.support.histories import CRASH, DIAGNOSTIC, ERROR, FLAKY, PASS, SKIP, history_of, night

WEEKLY = Policy(newest=3, period=timedelta(days=7))


def standings(folder):
    history, standing, found = History(folder), {}, {}
    for run in history.load(history.series()["cpu"]):
        standing = advance(standing, run)
        found[run.id] = {case: (entry.result, entry.verdict) for case, entry in standing.items()}
    ends = {case: entry.regression for case, entry in standing.items() if entry.regression}
    return found, ends


@pytest.mark.parametrize("seed", range(25))
def test_each_run_that_stays_keeps_its_standing_and_the_last_its_open_regressions(tmp_path, seed):
    chance, cases = random.Random(seed), "abcdef"
    latest, runs = dict.fromkeys(cases, PASS), []
    for number in range(40):
        result = chance.choice([PASS, PASS, CRASH, DIAGNOSTIC, SKIP])
        latest[chance.choice(cases)] = replace(result, digest=chance.choice("xxxy"))
        listing = chance.sample(cases, chance.choice([6, 6, 6, 5]))
        checked = chance.sample(listing, chance.choice([1, 5, len(listing), len(listing)]))
        results = {case: chance.choice([latest[case]] * 10 + [ERROR, FLAKY]) for case in checked}
        runs.append(night(number, results, listing=listing))
    history = history_of(tmp_path, *runs)
    before, open_before = standings(tmp_path)
    assert prune(history, WEEKLY, dry_run=False).runs
    after, open_after = standings(tmp_path)
    assert after.items() <= before.items()
    assert list(after)[-3:] == list(before)[-3:]
    assert open_after == open_before


def test_old_runs_thin_to_one_a_week_and_unused_logs_go(tmp_path):
    runs = [night(n, {"a": CRASH if n == 2 else PASS, "b": DIAGNOSTIC}) for n in range(20)]
    history = history_of(tmp_path, *runs, night(2, {"a": PASS}, name="other"))
    files = set(tmp_path.rglob("*.*"))
    assert len(prune(history, WEEKLY, dry_run=True).runs) == 13
    assert set(tmp_path.rglob("*.*")) == files
    prune(history, WEEKLY, dry_run=False)
    assert list(standings(tmp_path)[0]) == [f"cpu-{n}" for n in (0, 7, 14, 16, 17, 18, 19)]
    assert (history.text(CRASH.log), bool(history.text(DIAGNOSTIC.log))) == (None, True)
    assert len(History(tmp_path).series()["other"]) == 1


def test_nothing_goes_while_a_run_cannot_be_read(tmp_path):
    history_of(tmp_path, *(night(n, {"a": PASS}) for n in range(9)), night(9, {"a": CRASH}))
    (tmp_path / "cpu" / "cpu-9.json").write_text("{")
    files = set(tmp_path.rglob("*.*"))
    with pytest.raises(ReportError, match=r"nothing was pruned.*cpu-9\.json"):
        prune(History(tmp_path), WEEKLY, dry_run=False)
    assert set(tmp_path.rglob("*.*")) == files


def test_the_command(cli):
    history = history_of(cli.history, *(night(n, {"a": PASS}) for n in range(4)))
    assert cli("prune", "--run", "cpu-3", "--dry-run").out.startswith(
        "Would remove history/cpu/cpu-3"
    )
    assert cli("prune", "--run", "cpu").status == 2
    assert cli("prune", "--run", "cpu-3").status == 0
    assert cli("prune", "--keep", "1", "--every", "0").out.startswith("Removed 2 runs and 0 logs")
    assert [stored.header.id for stored in history.files()] == ["cpu-2"]


def test_many_reruns_do_not_push_out_what_a_failure_is_worse_than(tmp_path):
    reruns = (night(n, {"a": CRASH}, build=2) for n in range(2, 8))
    history = history_of(tmp_path, night(0, {"a": CRASH}), night(1, {"a": DIAGNOSTIC}), *reruns)
    assert prune(history, Policy(newest=2, period=None), dry_run=False).staying == 4
    news = fold_series("cpu", history, history.series()["cpu"]).news
    assert [(change.case, change.worse) for change in news.changes] == [("s/a", True)]


def test_a_fixed_regression_is_not_open_again_when_its_case_returns(tmp_path):
    runs = [night(0, {"a": PASS}), night(7, {"a": CRASH}), night(8, {"a": PASS})]
    history = history_of(tmp_path, *runs, *(night(n, {"b": PASS}) for n in range(9, 20)))
    assert prune(history, WEEKLY, dry_run=False).runs
    history = history_of(tmp_path, night(20, {"b": PASS}, listing="ab"))
    assert not fold_series("cpu", history, history.series()["cpu"]).news.open


def test_a_case_that_returned_with_its_regression_still_does(tmp_path):
    results = [{"b": PASS}, {"b": CRASH}, {}, {"b": ERROR}, {"b": PASS}]
    history = history_of(tmp_path, *(night(n, {"a": PASS, **r}) for n, r in enumerate(results)))
    before = standings(tmp_path)[0]
    prune(history, Policy(newest=3, period=None), dry_run=False)
    assert standings(tmp_path)[0].items() <= before.items()
