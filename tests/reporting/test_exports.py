import csv
import io

from junitparser import JUnitXml
from markdown_it import MarkdownIt
from msgspec.structs import replace

from report.analysis.gate import FailOn, gate
from report.exports import tables
from report.exports.judged import Judged
from report.exports.junit import encode_junit
from report.exports.markdown import encode_markdown
from report.history.comparison import against_newest
from report.repeating import repeat_command, reproduce_command
from tests.support.histories import (
    COMPILED,
    CRASH,
    DIAGNOSTIC,
    ERROR,
    FLAKY,
    PASS,
    SKIP,
    TEXTS,
    history_of,
    night,
)
from tests.support.sample_site import HOSTILE, MARKUP
from zoo_checker.results import Expectation, Stage, Status

EXPECTED = Expectation(status=Status.FAILED, stages=(Stage.COMPILE,), reason="known")
ODD_NAME = f"=s/`a|b` @someone [x](y) {MARKUP}"
EVERYTHING = {
    "passes": replace(PASS, seconds={Stage.COMPILE: 1.5, Stage.RUN: 0.25}),
    "compiles": COMPILED,
    "crashes": CRASH,
    "expected": replace(DIAGNOSTIC, expected=EXPECTED),
    "surprise": replace(PASS, expected=EXPECTED),
    "flaky": replace(FLAKY, attempts=(DIAGNOSTIC, PASS)),
    "skipped": SKIP,
    "errs": ERROR,
    ODD_NAME: HOSTILE,
}


def judged(folder, before, after, name="cpu"):
    run = night(1, after, name=name)
    comparison = against_newest(history_of(folder, night(0, before, name=name)), run)
    return Judged(comparison, gate(run, comparison.diff, FailOn.REGRESSION), TEXTS.__getitem__)


def test_junit_fails_only_what_should_fail_a_job(tmp_path):
    document = JUnitXml.fromstring(encode_junit([judged(tmp_path, {}, EVERYTHING)]))
    (suite,) = document
    tests = {test.name: test for test in suite}
    kinds = [type(test.result[0]).__name__ if test.result else None for test in tests.values()]
    assert kinds == [
        None,
        None,
        "Failure",
        "Skipped",
        "Failure",
        *["Skipped"] * 2,
        "Error",
        "Failure",
    ]
    assert (document.tests, suite.failures, suite.errors, suite.skipped) == (9, 3, 1, 3)
    assert tests["s/compiles"].system_out == "compiled, not run"
    assert tests["s/flaky"].result[0].message == "flaky: compile diagnostic, then passed"
    assert MARKUP in tests[ODD_NAME].result[0].text


def test_markdown_keeps_text_as_text_and_leads_with_regressions(tmp_path):
    text = encode_markdown([judged(tmp_path, dict.fromkeys(EVERYTHING, PASS), EVERYTHING)]).decode()
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    inline = [child for token in tokens for child in token.children or ()]
    assert ODD_NAME in [token.content for token in inline if token.type == "code_inline"]
    assert {token.type for token in inline} == {
        "text",
        "code_inline",
        "strong_open",
        "strong_close",
    }
    titles = [line.split()[1] for line in text.splitlines() if line.startswith("### ")]
    assert titles == ["Regressions", "Broken", "Flaky", "Unchecked", "Summary"]


def test_markdown_of_a_terrible_night_fits_a_comment(tmp_path):
    cases = [f"c{number}" for number in range(3000)]
    passing, failing = dict.fromkeys(cases, PASS), dict.fromkeys(cases, CRASH)
    runs = [judged(tmp_path, failing, passing), judged(tmp_path, passing, failing, "cpu-O3")]
    text = encode_markdown(runs).decode()
    assert 60_000 < len(text.encode()) <= 65_536
    assert text.index("### Regressions in `cpu-O3` (3,000)") < text.index(
        "### Fixes in cpu (3,000)"
    )
    shown = text.count("| passed | compile crash")
    assert f"And {3000 - shown:,} more." in text
    assert text.endswith("| 3000 | 0 | 0 | 3000 | 0 | 0 | 0 | 0 | 0 |\n")


def test_tables():
    runs = [night(0, EVERYTHING)]
    rows = list(csv.DictReader(io.StringIO(tables.as_csv(tables.status_table(runs)))))
    assert [rows[1]["result"], rows[-1]["detail"][:2]] == ["compiled, not run", "'@"]
    assert rows[-1]["case"].startswith("'=s/")
    assert tables.time_table(runs)[1:] == [("cpu", "s/passes", None, None, 1.5, 0.25, None, 1.75)]
    assert tables.summary_table(runs)[1][2:] == (9, 2, 1, 2, 0, 1, 1, 1, 1)


def test_reproduce_is_not_handed_a_flag_that_only_check_has():
    run = night(0, {}, arguments=("--static",), benchmark=True)
    repeat = repeat_command(run, ["-s", "s"], "s/a")
    assert (
        repeat == "zoo-runner -s s -m s/a --static --iree 3.14.0rc20260301 --benchmark --no-record"
    )
    assert (
        reproduce_command(run, ["-s", "s"], "s/a")
        == "zoo-runner reproduce s/a -s s --static --iree 3.14.0rc20260301"
    )
