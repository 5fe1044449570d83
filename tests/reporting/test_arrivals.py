"""How runs reach history: late, from other clones, in shards, and for builds of one date."""

import json
import shutil

import pytest
from msgspec.structs import replace

from report.history import store
from report.history.store import History
from tests.support.histories import (
    CRASH,
    ERROR,
    FLAKY,
    PASS,
    START,
    TEXTS,
    history_of,
    night,
)
from tests.support.recording import badge_of, record, write_run
from zoo_checker.results import Reason, Selection, Shard, Toolchain

INTERRUPTED = replace(ERROR, reason=Reason.INTERRUPTED, message="interrupted")


@pytest.mark.parametrize("date", [START, None])
def test_checking_the_last_good_build_again_is_no_fix_where_dates_cannot_tell(cli, date):
    good, bad = (Toolchain(version="3", fingerprint=name, date=date) for name in ("good", "bad"))
    checks = [(good, PASS), (bad, CRASH), (good, PASS), (good, PASS), (bad, CRASH)]
    for number, (toolchain, result) in enumerate(checks):
        finished = record(cli, night(number, {"a": result}, toolchain=toolchain))
        assert "fix" not in finished.out
        assert not number or badge_of(cli) == ("0/1 passed, 1 regression", "red")
    assert [stored.header.id[-1] for stored in History(cli.history).series()["cpu"]] == [*"02314"]


@pytest.mark.parametrize(
    ("later", "statuses_from_the_missed_night_on"),
    [([CRASH], [0, 1, 0]), ([CRASH, CRASH], [1, 0, 0])],
)
def test_a_regression_that_a_missed_night_reveals_fires_once_when_it_is_confirmed(
    cli, later, statuses_from_the_missed_night_on
):
    history_of(cli.history, *(night(n, {"a": r}, retries=1) for n, r in enumerate(later, 2)))
    missed = record(cli, night(5, {"a": PASS}, build=1), "--markdown", "summary.md")
    summary = (cli.folder / "summary.md").read_text()
    assert "another build (1)" in summary
    assert ("1 not confirmed" in badge_of(cli)[0]) == (len(later) == 1)
    assert "as this run shows: 1\n  s/a: compile crash (SIGSEGV) since IREE" in missed.out
    for text in (missed.out, summary, (cli.site / "index.html").read_text()):
        assert ("Not confirmed: 1 regression" in text) == (len(later) == 1)
    following = [record(cli, night(n, {"a": CRASH})).status for n in (6, 7)]
    assert [missed.status, *following] == statuses_from_the_missed_night_on
    assert "Not confirmed" not in (cli.site / "index.html").read_text()


@pytest.mark.parametrize("again", [ERROR, INTERRUPTED, FLAKY])
def test_a_shard_that_is_run_again_takes_back_no_verdict(cli, again):
    history_of(cli.history, night(0, {"a": PASS, "b": PASS}))
    for attempt, (index, results) in enumerate(
        [(2, {"b": PASS}), (1, {"a": CRASH}), (1, {"a": again}), (1, {"a": again})]
    ):
        part = Shard(index=index, count=2, cases=("s/a", "s/b"))
        run = night(1, results, listing="ab", shard=part, id=f"shard-{attempt}")
        write_run(cli.folder / f"{index}.json", run)
        if attempt:
            finished = cli("merge", "1.json", "2.json", "--json", "all.json")
            assert (finished.status, finished.run["complete"]) == (1, True)
            assert badge_of(cli) == ("1/2 passed, 1 regression", "red")
            merged = json.loads((cli.folder / "all.json").read_text())
            assert merged["texts"][CRASH.log] == TEXTS[CRASH.log]


def test_a_rerun_joins_its_build_though_the_next_build_was_not_known_yet(cli):
    good, bad = (Toolchain(version="3", fingerprint=name, date=START) for name in ("good", "bad"))
    for number in (0, 9, 10):
        record(cli, night(number, {"a": PASS}, toolchain=good))
    history_of(cli.history, night(1, {"a": CRASH}, toolchain=bad))
    cli("report")
    assert badge_of(cli) == ("0/1 passed, 1 regression", "red")
    assert [s.header.id[4:] for s in History(cli.history).series()["cpu"]] == ["0", "9", "10", "1"]


def test_a_pass_that_comes_from_another_clone_leaves_the_alarm_to_the_next_check(cli):
    record(cli, night(1, {"a": CRASH}, retries=1))
    history_of(cli.history, night(0, {"a": PASS}))
    assert "Not confirmed: 1 regression" in cli("status").out
    incomplete = record(cli, night(2, {"a": CRASH, "b": INTERRUPTED}))
    assert "2: 1 regressed with another build, as this run shows; also, the run" in incomplete.out


def merge_shards(cli, *shards):
    """Each is given as its number, the number of its try, and its results."""
    for index, attempt, results in shards:
        fields = {"id": f"shard-{index}-{attempt}", "selection": Selection(rotate=2)}
        run = night(
            1, results, listing="abc", shard=Shard(index=index, count=2, cases=()), **fields
        )
        write_run(cli.folder / f"{index}.json", run)
    return cli("merge", "1.json", "2.json")


def test_a_second_try_with_another_share_keeps_the_first_ones_verdicts_and_shows_a_flake(cli):
    merge_shards(cli, (1, 1, {"a": PASS}), (2, 1, {"c": PASS}))
    results = merge_shards(cli, (1, 2, {"b": PASS})).results
    assert list(results) == ["a", "b", "c"]
    assert merge_shards(cli, (1, 3, {"b": FLAKY})).results["b"]["flaky"]


def test_merging_the_first_files_again_after_a_prune_hides_nothing(cli):
    history_of(cli.history, night(0, {"a": PASS}))
    merge_shards(cli, (1, 1, {"a": CRASH}), (2, 1, {"c": PASS}))
    merge_shards(cli, (2, 2, {"c": PASS}))
    assert cli("prune").status == 0
    merge_shards(cli, (2, 1, {"c": PASS}))
    assert badge_of(cli) == ("1/2 passed, 1 regression", "red")


@pytest.mark.parametrize("date", [START, None])
@pytest.mark.parametrize("index_from", [0, 1 << 30])
def test_a_rerun_in_a_clone_that_knew_no_run_of_its_build_joins_it(
    cli, date, index_from, monkeypatch
):
    monkeypatch.setattr(store, "INDEX_FROM_BYTES", index_from)
    good, bad = (Toolchain(version="3", fingerprint=name, date=date) for name in ("good", "bad"))
    record(cli, night(1, {"a": CRASH}, toolchain=bad))
    for number in (2, 0):
        record(cli, night(number, {"a": PASS}, toolchain=good), "-q", f"clone {number}", "-r", "x")
        shutil.copytree(cli.folder / f"clone {number}", cli.history, dirs_exist_ok=True)
        cli("report")
    assert badge_of(cli) == ("0/1 passed, 1 regression", "red")
    assert "1 regression since" in cli("status").out


@pytest.mark.parametrize("date", [START, None])
def test_a_pruned_build_returns_to_its_place_among_those_of_its_date(cli, date):
    bad, good = (Toolchain(version="3", fingerprint=name, date=date) for name in ("bad", "good"))
    record(cli, night(0, {"a": CRASH}, toolchain=bad))
    record(cli, night(1, {"a": PASS}, toolchain=good))
    cli("prune", "--keep", 1, "--every", 0)
    assert len(History(cli.history).files()) == 1
    assert record(cli, night(2, {"a": CRASH}, toolchain=bad)).status == 0
    assert badge_of(cli) == ("1/1 passed", "green")


def test_a_merge_that_is_repeated_after_its_removal_stays(cli):
    history_of(cli.history, night(0, {"a": PASS}))
    merge_shards(cli, (1, 1, {"a": CRASH}), (2, 1, {"c": PASS}))
    cli("prune", "--run", History(cli.history).series()["cpu"][-1].header.id)
    assert [merge_shards(cli).status for _ in range(2)] == [1, 1]
    History(cli.history).remove_pruned()
    assert len(History(cli.history).files()) == 2


def test_an_old_try_or_a_lucky_one_does_not_pass_off_a_failed_shard(cli):
    history_of(cli.history, night(0, {"a": PASS}))
    merge_shards(cli, (1, 1, {"a": PASS}), (2, 1, {"c": PASS}))
    merge_shards(cli, (1, 2, {"a": CRASH}))
    repeated = merge_shards(cli, (1, 1, {"a": PASS}))
    assert repeated.status == 1
    assert "has taken the place of this merge" in repeated.out + repeated.err
    lucky = merge_shards(cli, (1, 3, {"a": PASS}))
    assert "flaky: 1" in lucky.out


def test_a_merge_of_all_shards_supersedes_another_clones_of_some(cli):
    merge_shards(cli, (1, 1, {"a": CRASH}), (2, 1, {"c": PASS}))
    (whole,) = History(cli.history).files()
    cli("merge", "2.json", "-q", "clone", "-r", "x")
    shutil.copytree(cli.folder / "clone", cli.history, dirs_exist_ok=True)
    history = History(cli.history)
    assert (len(history.files()), history.series()["cpu"]) == (2, [whole])
    cli("prune", "--run", whole.header.id)
    assert History(cli.history).files() == []


def test_a_merge_that_is_repeated_after_a_prune_is_judged_as_it_was_recorded(cli):
    history_of(cli.history, night(0, {"a": PASS}))
    merge_shards(cli, (1, 1, {"a": CRASH}), (2, 1, {"c": PASS}))
    merge_shards(cli, (1, 2, {"a": ERROR}))
    cli("prune")
    assert merge_shards(cli).status == 1


GOOD, BAD = (Toolchain(version="3", fingerprint=name) for name in ("good", "bad"))


def test_a_late_run_that_puts_its_build_first_reveals_the_regression(cli):
    for number, toolchain, result in ((1, BAD, CRASH), (2, BAD, CRASH), (3, GOOD, PASS)):
        assert record(cli, night(number, {"a": result}, toolchain=toolchain)).status == 0
    assert record(cli, night(0, {"b": PASS}, listing="ab", toolchain=GOOD)).status == 1


def test_a_prune_keeps_the_order_beside_runs_of_an_older_zoo_runner(cli):
    old = ((0, GOOD, PASS), (7, BAD, CRASH), (8, GOOD, PASS))
    history = history_of(cli.history, *(night(n, {"a": r}, toolchain=t) for n, t, r in old))
    for number in (9, 10):
        record(cli, night(number, {"a": PASS}, toolchain=GOOD))
    cli("prune", "--keep", 1)
    (note,) = history.pruning_notes()
    note.write_text(f"{note.read_text()}# build 12 2026\n")
    assert [s.header.id[4:] for s in History(cli.history).series()["cpu"]] == ["0", "7", "9", "10"]


def test_a_prune_spares_another_file_with_the_same_id(cli):
    history_of(cli.history, night(0, {"a": PASS}))
    (cli.history / "mine").mkdir()
    write_run(cli.history / "mine" / "kept.json", night(0, {"a": CRASH}))
    cli("prune", "--run", "cpu-0")
    assert [path.name for path in cli.history.glob("*/*.json")] == ["kept.json"]
