"""Sequences that real teams produce: reruns, interruptions, other tolerances and other branches."""

import json
from datetime import timedelta

import pytest
from msgspec.structs import replace

from report.analysis.gate import FailOn, gate
from report.exports.terminal_diff import diff_lines
from report.history.comparison import against_predecessors, on_joining
from report.history.pruning import remove_run
from report.history.store import History
from report.site.render import render_site
from tests.reporting.test_diff import KNOWN, last_diff, nights, statuses
from tests.support.histories import (
    CRASH,
    DIAGNOSTIC,
    ERROR,
    FLAKY,
    PASS,
    SKIP,
    START,
    TIMEOUT,
    WRONG,
    history_of,
    night,
)
from tests.support.recording import badge_of
from zoo_checker.results import Expectation, Reason, Stage, Status, Toolchain

INTERRUPTED = replace(ERROR, reason=Reason.INTERRUPTED, message="interrupted")


def usual(result, **fields):
    return replace(result, **{"digest": "strict", "model_digest": "m", "timeout": 60, **fields})


def loose(result):
    return usual(result, digest="loose")


def tight(result):
    return usual(result, timeout=5)


def released(result):
    """As format 1 was first written."""
    return replace(result, model_digest=None)


@pytest.mark.parametrize(
    ("results", "kind", "is_open"),
    [
        ([usual(PASS), loose(PASS), usual(CRASH)], "regressed", True),
        ([usual(PASS), loose(PASS), usual(WRONG)], "regressed", True),
        (list(map(released, [usual(PASS), loose(PASS), usual(CRASH)])), "regressed", True),
        ([usual(PASS), tight(TIMEOUT), usual(CRASH)], "regressed", True),
        ([usual(PASS), tight(TIMEOUT), usual(TIMEOUT)], "regressed", True),
        ([usual(PASS), tight(TIMEOUT), tight(TIMEOUT)], None, False),
        ([usual(PASS), tight(TIMEOUT), usual(PASS)], None, False),
        ([loose(PASS), usual(WRONG), usual(CRASH)], "regressed", True),
        ([usual(PASS), usual(WRONG), loose(PASS)], "suite-changed", True),
        ([usual(PASS), usual(WRONG), loose(PASS), usual(WRONG)], None, True),
        ([usual(PASS), usual(WRONG), loose(PASS), loose(PASS)], None, False),
        ([usual(PASS), usual(WRONG), loose(PASS), loose(PASS), usual(WRONG)], "regressed", True),
        ([usual(PASS), loose(CRASH), usual(CRASH)], None, True),
        (
            [tight(PASS), usual(PASS), usual(CRASH), tight(CRASH), usual(PASS), tight(TIMEOUT)],
            "regressed",
            True,
        ),
        (
            [tight(PASS), tight(TIMEOUT), usual(PASS), tight(TIMEOUT), tight(WRONG)],
            "regressed",
            True,
        ),
        ([usual(PASS), usual(WRONG), loose(WRONG), loose(TIMEOUT), usual(WRONG)], "changed", True),
        ([usual(PASS), loose(CRASH), loose(PASS)], "fixed", False),
        ([usual(PASS), loose(CRASH), loose(PASS), usual(WRONG)], "regressed", True),
    ],
)
def test_other_conditions_in_between(results, kind, is_open):
    found = last_diff(*nights(results))
    assert [change.kind for change in found.changes] == ([kind] if kind else [])
    assert ("s/a" in found.open) == is_open
    assert found.alarms == (["s/a"] if kind == "regressed" else [])


@pytest.mark.parametrize(
    ("before", "back", "kind", "regression_open_failure_never"),
    [
        ([PASS], CRASH, "regressed", [1, 1, 1, 0]),
        ([PASS, CRASH], CRASH, "new", [0, 1, 1, 0]),
        ([PASS, CRASH], PASS, "fixed", [0, 0, 0, 0]),
        ([PASS], replace(CRASH, digest="another model"), "new", [0, 0, 1, 0]),
    ],
)
def test_a_case_that_was_away_goes_on_from_where_it_left(
    before, back, kind, regression_open_failure_never
):
    runs = [*nights(before), night(5, {"b": PASS}), night(6, {"a": back, "b": PASS})]
    assert [change.kind for change in last_diff(*runs).changes] == [kind]
    assert statuses(*runs) == regression_open_failure_never


@pytest.fixture
def site_of(tmp_path):
    def render(*runs):
        site = render_site(history_of(tmp_path / "h", *runs), tmp_path / "site").parent
        badge = json.loads((site / "badges" / "cpu.json").read_text())
        return (site / "index.html").read_text(), badge

    return render


@pytest.mark.parametrize(
    ("first", "news"), [(PASS, "1 regression"), (DIAGNOSTIC, "No regressions, 1 failure worse")]
)
def test_an_interrupted_rerun_leaves_the_nights_news(site_of, first, news):
    rerun = night(2, {"a": INTERRUPTED}, build=1, listing="ab", complete=False)
    page, badge = site_of(*nights([first, CRASH]), rerun)
    assert f"{news} since the build of 2026-03-01." in page
    assert badge["color"] == "b42318"


def test_a_rerun_of_another_case_leaves_the_broken_the_unchecked_and_the_flaky(site_of):
    tonight = {"a": replace(PASS, expected=KNOWN), "b": PASS, "c": ERROR, "d": FLAKY, "e": ERROR}
    rerun = night(2, {"b": PASS, "e": PASS}, build=1, listing="abcde")
    page, badge = site_of(night(0, dict.fromkeys("abcde", PASS)), night(1, tonight), rerun)
    assert "; 1 broken expectation; 1 unchecked." in page
    assert "1 flaky" in page
    assert badge["color"] == "b42318"


def test_the_range_of_commits_reaches_back_over_nights_of_errors(site_of, tmp_path):
    runs = nights([PASS, ERROR, ERROR, ERROR, CRASH])
    page, _ = site_of(*runs)
    commits = [run.toolchain.commit for run in runs]
    assert page.count(f"compare/{commits[0]}...{commits[4]}") == 2
    assert f"compare/{commits[3]}" not in page
    lines = diff_lines(against_predecessors(History(tmp_path / "h"), runs[-1]))
    assert "    last passed with IREE 3.14.0rc20260301 (1fffffffff)" in lines


def test_a_regression_that_fails_otherwise_gives_the_range_of_each_failure(site_of, tmp_path):
    runs = nights([PASS, DIAGNOSTIC, DIAGNOSTIC, TIMEOUT, TIMEOUT])
    commits = [run.toolchain.commit for run in runs]
    front, _ = site_of(*runs)
    for page in (front, (tmp_path / "site" / "cases" / "s~a.html").read_text()):
        first, _, present = page.partition("The present failure came with")
        assert f"compare/{commits[0]}...{commits[1]}" in first
        assert DIAGNOSTIC.signature in first
        assert f"compare/{commits[2]}...{commits[3]}" in present
    back = last_diff(*nights([PASS, DIAGNOSTIC, TIMEOUT, DIAGNOSTIC]))
    assert back.open["s/a"].regression.changed_between is None


@pytest.mark.parametrize(
    ("toolchain", "why"),
    [
        (Toolchain(version="9", date=START + timedelta(days=9000)), "was in the future"),
        (Toolchain(version="unknown"), "a build without a date"),
    ],
)
def test_a_run_that_outranks_later_ones_is_named_and_can_be_removed(
    site_of, tmp_path, toolchain, why
):
    runs = [night(20, {"a": PASS}, build=0), night(22, {"a": CRASH}, build=1)]
    page, badge = site_of(*runs, night(21, {"a": PASS}, toolchain=toolchain))
    assert why in page and "prune --run cpu-21" in page
    assert badge["color"] != "1a7f37"
    history = History(tmp_path / "h")
    assert why in "".join(diff_lines(against_predecessors(history, runs[-1])))
    assert remove_run(history, "cpu-21", dry_run=False)
    page, _ = site_of()
    assert "1 regression since" in page and why not in page


def test_an_older_build_that_is_checked_late_is_in_order(site_of):
    assert "prune --run" not in site_of(night(5, {"a": PASS}), night(6, {"a": PASS}, build=1))[0]


def test_an_incomplete_run_leads_with_its_regression():
    runs = [night(0, {"a": PASS, "b": PASS}), night(1, {"a": CRASH, "b": INTERRUPTED})]
    decision = gate(runs[-1], last_diff(*runs), FailOn.REGRESSION)
    assert decision.status == 2
    assert decision.why.startswith(
        "1 regressed or got worse with this compiler build; also, the run"
    )


def of_one_night(first, *tonight):
    """A build, and then the next build checked once for each result."""
    reruns = (
        night(1 + n, {"a": result}, build=1, listing="ab") for n, result in enumerate(tonight)
    )
    return [night(0, {"a": usual(first), "b": PASS}), *reruns]


@pytest.mark.parametrize(
    ("runs", "news"),
    [
        (of_one_night(DIAGNOSTIC, usual(CRASH), tight(TIMEOUT)), "No regressions, 1 failure worse"),
        (of_one_night(DIAGNOSTIC, usual(WRONG), loose(PASS)), "No regressions, 1 failure worse"),
        (of_one_night(PASS, usual(WRONG), loose(PASS)), "1 regression"),
        (of_one_night(PASS, usual(WRONG), usual(PASS)), "No regressions"),
        (
            of_one_night(PASS, usual(WRONG), *(usual(PASS, digest=str(n)) for n in range(9))),
            "1 regression",
        ),
        (
            of_one_night(
                PASS,
                usual(WRONG),
                *(
                    usual(r, digest="x", timeout=5)
                    for r in (replace(TIMEOUT, stage=Stage.RUN), PASS)
                ),
            ),
            "1 regression",
        ),
    ],
)
def test_reruns_under_other_conditions_leave_the_nights_alarm(site_of, runs, news):
    assert f">{news} since the build of 2026-03-01.<" in site_of(*runs)[0]


def test_many_tolerances_tried_in_a_day_leave_the_nightlys_own_verdict():
    trials = (usual(PASS, digest=str(n)) for n in range(12))
    runs = [*of_one_night(PASS, usual(PASS), *trials), night(20, {"a": usual(WRONG), "b": PASS})]
    assert last_diff(*runs).alarms == ["s/a"]


def test_with_only_one_build_a_failure_that_got_worse_outlasts_a_rerun(site_of):
    results = [{"a": DIAGNOSTIC}, {"a": CRASH}, {"b": PASS}]
    page, _ = site_of(*(night(n, r, build=0, listing="ab") for n, r in enumerate(results)))
    assert "1 failure worse" in page


def test_a_clock_that_was_ahead_is_named_and_local_builds_beside_a_release_are_not(site_of):
    local = Toolchain(version="unknown")
    runs = [night(n, {"a": PASS}, toolchain=local) for n in (5, 6)]
    assert "prune --run" not in site_of(*runs, night(7, {"a": PASS}, build=0))[0]
    assert "prune --run cpu-90000" in site_of(night(90000, {"a": PASS}, toolchain=local))[0]


STRICT = Expectation(status=Status.PASSED)


@pytest.mark.parametrize(
    ("night_result", "rerun", "has_the_configuration", "is_broken"),
    [
        (usual(WRONG, expected=KNOWN), usual(WRONG), False, True),
        (usual(PASS, expected=KNOWN), usual(PASS), False, True),
        (usual(PASS, expected=KNOWN), usual(PASS), True, False),
        (usual(PASS, expected=KNOWN), usual(CRASH), False, False),
        (usual(WRONG, expected=STRICT), loose(PASS), True, True),
        (usual(WRONG, expected=STRICT), usual(PASS), False, False),
    ],
)
def test_a_broken_expectation_lasts_until_a_rerun_mends_it(
    site_of, night_result, rerun, has_the_configuration, is_broken
):
    arguments = ("--config", "cpu") if has_the_configuration else ()
    reruns = (night(n, {"a": rerun}, build=0, arguments=arguments) for n in (1, 2))
    _, badge = site_of(night(0, {"a": night_result}), *reruns)
    assert badge["message"].endswith(", 1 broken expectation") == is_broken
    assert "broken" not in site_of(night(3, {"a": rerun}))[1]["message"]


def test_a_regression_that_has_come_to_be_expected_is_not_red(site_of):
    expected = night(2, {"a": replace(CRASH, expected=KNOWN)}, build=1, listing="ab")
    page, badge = site_of(*nights([PASS, CRASH]), expected)
    assert "1 regression since the build of 2026-03-01; 1 failing as expected." in page
    assert (badge["message"], badge["color"]) == ("1/2 passed", "1a7f37")
    without_the_file = night(3, {"a": CRASH}, build=1, listing="ab")
    assert site_of(without_the_file)[1] == badge


@pytest.mark.parametrize(("attempts", "status"), [((CRASH, CRASH), 0), ((), 1)])
def test_after_a_skip_only_a_regression_that_was_not_confirmed_fires(tmp_path, attempts, status):
    results = [PASS, replace(CRASH, attempts=attempts), SKIP, CRASH]
    *_, last = runs = [night(n, {"a": result}, retries=1) for n, result in enumerate(results)]
    found = on_joining(history_of(tmp_path, *runs), last)
    assert gate(last, found.diff, FailOn.REGRESSION, (), found.revealed.values()).status == status


def test_a_run_that_cannot_be_read_keeps_the_badge_from_turning_green(cli):
    history_of(cli.history, *nights([PASS, PASS, CRASH]))
    (cli.history / "cpu" / "cpu-2.json").write_text("{")
    assert cli("report").status == 2
    assert badge_of(cli) == ("2/2 passed, 1 unreadable run", "grey")


def test_a_series_on_a_disk_that_is_not_mounted_is_no_empty_history(cli):
    history_of(cli.history, night(0, {"a": PASS}, name="other"))
    (cli.history / "README").touch()
    (cli.history / "lost+found").symlink_to("nowhere")
    assert cli("status").status == 0
    (cli.history / "cpu").symlink_to("nowhere")
    for command in ("status", "report", "prune"):
        finished = cli(command)
        assert finished.status == 2
        assert "cannot read history/cpu: No such file" in finished.err
    assert "<code>cpu</code> in history cannot be read" in (cli.site / "index.html").read_text()
