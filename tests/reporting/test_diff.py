import pytest
from msgspec.structs import replace

from report.analysis.changes import gist, have_one_gist
from report.analysis.diff import diff
from report.analysis.gate import FailOn, gate
from report.analysis.standing import advance, standing_after
from report.views.causes import root_causes
from report.views.folding import fold_series
from tests.support.histories import (
    CRASH,
    CRASH_ON_BAR,
    CRASH_ON_FOO,
    DIAGNOSTIC,
    ERROR,
    FLAKY,
    MEMORY,
    OTHER_DIAGNOSTIC,
    PASS,
    RUN_DIAGNOSTIC,
    SKIP,
    TIMEOUT,
    WRONG,
    history_of,
    night,
)
from zoo_checker.config.configuration import Configuration
from zoo_checker.results import Cause, Expectation, Reason, Selection, Stage, Status


def last_diff(*runs):
    before = standing_after(runs[:-1])
    return diff(before, advance(before, runs[-1]), runs[-1])


def nights(results):
    return [night(number, {"a": result, "b": PASS}) for number, result in enumerate(results)]


def altered(result):
    return replace(result, digest="other")


@pytest.mark.parametrize(
    ("results", "kind", "worse", "is_open"),
    [
        ([PASS, PASS], None, False, False),
        ([PASS, DIAGNOSTIC], "regressed", False, True),
        ([PASS, DIAGNOSTIC, DIAGNOSTIC], None, False, True),
        ([PASS, DIAGNOSTIC, ERROR], "unchecked", False, True),
        ([PASS, DIAGNOSTIC, PASS], "fixed", False, False),
        ([PASS, ERROR, DIAGNOSTIC], "regressed", False, True),
        ([PASS, FLAKY], "flaky", False, False),
        ([PASS, FLAKY, DIAGNOSTIC], "regressed", False, True),
        ([PASS, SKIP], None, False, False),
        ([PASS, SKIP, DIAGNOSTIC], "regressed", False, True),
        ([SKIP, DIAGNOSTIC], "new", False, False),
        ([ERROR, DIAGNOSTIC], "new", False, False),
        ([DIAGNOSTIC, OTHER_DIAGNOSTIC], "changed", False, False),
        ([DIAGNOSTIC, RUN_DIAGNOSTIC], "changed", False, False),
        ([DIAGNOSTIC, CRASH], "changed", True, False),
        ([DIAGNOSTIC, WRONG], "changed", True, False),
        ([DIAGNOSTIC, replace(WRONG, reference_suspect=True)], "changed", False, False),
        ([CRASH, DIAGNOSTIC], "changed", False, False),
        ([CRASH, CRASH_ON_FOO], None, False, False),
        ([PASS, CRASH_ON_FOO, CRASH], None, False, True),
        ([CRASH_ON_FOO, CRASH_ON_BAR], "changed", False, False),
        ([PASS, altered(PASS)], None, False, False),
        ([PASS, altered(WRONG)], "suite-changed", False, False),
        ([WRONG, altered(PASS)], "suite-changed", False, False),
        ([DIAGNOSTIC, altered(CRASH)], "suite-changed", False, False),
        ([replace(PASS, timeout=60), replace(TIMEOUT, timeout=5)], "suite-changed", False, False),
        ([replace(TIMEOUT, timeout=5), replace(PASS, timeout=60)], "suite-changed", False, False),
        ([replace(PASS, timeout=60), replace(TIMEOUT, timeout=90)], "regressed", False, True),
        ([replace(PASS, timeout=60), replace(CRASH, timeout=5)], "regressed", False, True),
        ([PASS, replace(MEMORY, memory_limit=2**30)], "suite-changed", False, False),
    ],
)
def test_kinds_of_change(results, kind, worse, is_open):
    found = last_diff(*nights(results))
    assert [(c.kind, c.worse) for c in found.changes] == ([(kind, worse)] if kind else [])
    assert ("s/a" in found.open) == is_open


def test_a_crash_whose_operator_is_named_is_the_cause_that_it_was(tmp_path):
    history = history_of(tmp_path, *nights([CRASH, CRASH_ON_FOO]))
    (cause,), gone = root_causes(fold_series("cpu", history, history.series()["cpu"]))
    assert (cause.name, cause.first_seen.id, gone) == (CRASH_ON_FOO.signature, "cpu-0", [])
    links = {CRASH.signature: "https://example.org/1", "*Bar": "https://example.org/2"}
    issues = [Configuration(issues=links).annotated(r).issue for r in (CRASH_ON_FOO, CRASH_ON_BAR)]
    assert issues == list(links.values())


def test_an_open_regression_remembers_where_it_began():
    found = last_diff(*nights([PASS, PASS, ERROR, DIAGNOSTIC, CRASH]))
    regression = found.open["s/a"].regression
    assert (regression.last_good.id, regression.first_bad.id) == ("cpu-1", "cpu-3")


def test_entered_and_dropped_describe_standings():
    found = last_diff(
        night(0, {"breaks": PASS, "leaves": PASS, "errs": PASS, "skipped": WRONG}),
        night(1, {"breaks": CRASH, "comes": PASS, "errs": ERROR, "skipped": SKIP}),
    )
    assert found.entered == {
        "passed": ["s/comes"],
        "failed": ["s/breaks"],
        "skipped": ["s/skipped"],
        "total": ["s/comes"],
    }
    assert found.dropped == {
        "passed": ["s/breaks", "s/leaves"],
        "failed": ["s/skipped"],
        "skipped": [],
        "total": ["s/leaves"],
    }
    assert [change.case for change in found.of_kind("removed")] == ["s/leaves"]


@pytest.mark.parametrize("partial", [{"listing": "ab"}, {"origin": "another zoo"}])
def test_a_run_of_one_case_or_of_another_origin_drops_nothing(partial):
    found = last_diff(night(0, {"a": PASS, "b": PASS}), night(1, {"a": PASS}, **partial))
    assert not found.changes
    assert not any(found.dropped.values())


def statuses(*runs):
    rules = map(FailOn, ("regression", "open", "failure", "never"))
    return [gate(runs[-1], last_diff(*runs), fail_on).status for fail_on in rules]


@pytest.mark.parametrize(
    ("results", "regression_open_failure_never"),
    [
        ([PASS], [0, 0, 0, 0]),
        ([CRASH], [0, 0, 1, 0]),
        ([PASS, CRASH], [1, 1, 1, 0]),
        ([PASS, CRASH, CRASH], [0, 1, 1, 0]),
        ([DIAGNOSTIC, CRASH], [1, 1, 1, 0]),
        ([DIAGNOSTIC, CRASH, CRASH], [0, 0, 1, 0]),
        ([PASS, ERROR], [0, 0, 0, 0]),
        ([PASS, FLAKY], [0, 0, 0, 0]),
        ([PASS, replace(ERROR, reason=Reason.INTERNAL)], [2, 2, 2, 2]),
    ],
)
def test_exit_status(results, regression_open_failure_never):
    assert statuses(*nights(results)) == regression_open_failure_never


@pytest.mark.parametrize("before", [PASS, DIAGNOSTIC])
def test_the_same_build_fires_again_for_the_cases_that_it_checks(before):
    runs = nights([before, CRASH])
    assert statuses(*runs, night(2, {"a": CRASH}, build=1))[0] == 1
    assert statuses(*runs, night(2, {"b": PASS}, build=1, listing="ab"))[0] == 0
    again = [*runs, night(2, {"a": CRASH}, build=1)]
    assert [gate(r[-1], last_diff(*r), FailOn.CHANGE).status for r in (runs, again)] == [1, 0]


def test_trouble_of_ours_outranks_a_regression():
    first = night(0, {"a": PASS, "b": PASS})
    named = night(1, {"a": CRASH, "b": ERROR}, selection=Selection(named_exactly=("s/b",)))
    assert statuses(first, named) == [2, 2, 2, 2]
    assert statuses(first, night(1, {"a": ERROR, "b": SKIP})) == [2, 2, 2, 2]


KNOWN = Expectation(status=Status.FAILED, stages=(Stage.COMPILE,), cause=Cause.CRASH)


@pytest.mark.parametrize(
    ("results", "regression_open_failure_never"),
    [
        ([PASS, replace(CRASH, expected=KNOWN)], [0, 0, 0, 0]),
        ([PASS, CRASH, replace(CRASH, expected=KNOWN)], [0, 0, 0, 0]),
        ([replace(PASS, expected=KNOWN)], [1, 1, 1, 0]),
        ([CRASH, replace(DIAGNOSTIC, expected=KNOWN)], [1, 1, 1, 0]),
        ([replace(FLAKY, expected=KNOWN)], [0, 0, 0, 0]),
        ([PASS, replace(ERROR, reason=Reason.LOST)], [2, 2, 2, 2]),
    ],
)
def test_exit_status_with_expectations_and_lost_cases(results, regression_open_failure_never):
    assert statuses(*nights(results)) == regression_open_failure_never


def test_the_quick_comparison_of_gists_looks_at_the_fields_that_a_gist_has():
    others = {name: replace(PASS, **{name: "other"}) for name in PASS.__struct_fields__}
    in_gist = {name for name, other in others.items() if gist(other) != gist(PASS)}
    assert {"status", "digest"} < in_gist
    assert {name for name, other in others.items() if not have_one_gist(other, PASS)} == in_gist
