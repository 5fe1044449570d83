"""What the terminal says of a history, and how much of it."""

import pytest
from msgspec.structs import replace

from report.history.formats import encode_run
from tests.support.histories import (
    CRASH,
    DIAGNOSTIC,
    ERROR,
    OTHER_DIAGNOSTIC,
    PASS,
    SKIP,
    TEXTS,
    WRONG,
    history_of,
    night,
)
from tests.support.sample_site import MARKUP, sample_runs
from zoo_app import VERSION
from zoo_checker.results import Selection
from zoo_cli.main import COMMANDS


def told(cli, run, *flags):
    """What a check that made this run would print."""
    (cli.folder / "run.json").write_bytes(b"".join(encode_run(run, TEXTS.__getitem__)))
    return cli("merge", "run.json", *flags).out


def test_status_has_every_configuration_with_the_worst_first(cli):
    history_of(cli.history, *sample_runs())
    out = cli("status").out
    assert [line.partition(":")[0] for line in out.splitlines() if line[:1].strip()] == [
        *("cpu", "abandoned", "rocm.compile-only")
    ]
    assert "ops/wrong: passed -> wrong answer; last good IREE 3.14.0rc20260303" in out
    assert out.count("Stale: last run") == 3
    assert MARKUP in out


def test_show_has_the_log_the_range_and_the_way_to_repeat(cli):
    history_of(cli.history, *sample_runs())
    out = cli("show", "wrong").out
    assert "    model.mlir:1:1: error: wrong values from Foo\n" in out
    assert (
        "  last good: IREE 3.14.0rc20260303 (3fffffffff)\n  first bad: IREE 3.14.0rc20260306" in out
    )
    assert "at [1, 0]: 2.5, expected 2.0" in out
    assert "repeat: zoo-runner -s s -m ops/wrong --iree 3.14.0rc20260306 --no-record" in out
    assert "Since then: error (download), HTTP 503." in cli("show", "zoo/net").out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("show wrogn", "no case called 'wrogn'. Close matches: wrong"),
        ("show twice", "stands for 2 cases (a/twice, b/twice)"),
        ("runs --name gpu", "has no 'gpu', only cpu"),
        ("causes -q nowhere", "nowhere holds no runs"),
        ("stauts", "Did you mean `status`?"),
        ("model.onnx", "give it to -s"),
    ],
)
def test_mistakes_are_named(cli, command, message):
    history_of(cli.history, night(0, {"wrong": WRONG, "a/twice": PASS, "b/twice": PASS}))
    finished = cli(*command.split())
    assert finished.status == 2
    assert message in finished.err


def test_an_answer_from_a_damaged_history_is_not_trusted(cli):
    history_of(cli.history, night(0, {"a": PASS}), night(1, {"a": CRASH}))
    (cli.history / "cpu" / "cpu-1.json").write_text("{")
    finished = cli("status")
    assert finished.status == 2
    assert "First run" in finished.out
    assert "cpu-1.json" in finished.err


def test_help_has_examples_and_commands_before_flags_by_topic(cli):
    out = cli("--help").out
    titles = [line for line in out.splitlines() if line.endswith(":") and line[0] != " "]
    assert titles[:3] == [
        "Examples:",
        "Other commands, each with its own --help:",
        "Sources of cases:",
    ]
    assert all(f"\n  {name} " in out for name in COMMANDS.keys() - {"check"})
    assert all(flag in out for parameter in COMMANDS["check"].params for flag in parameter.opts)
    assert cli("--version").out == f"Zoo Runner {VERSION}\n"


def release(number, version, results, **fields):
    run = night(number, results, **fields)
    return replace(run, toolchain=replace(run.toolchain, version=version))


def test_diff_finds_the_series_with_both_builds_or_says_how_to(cli):
    history_of(
        cli.history,
        release(0, "3.13.0", {"a": DIAGNOSTIC}),
        release(1, "3.14.0", {"a": OTHER_DIAGNOSTIC}),
        release(2, "3.14.0", {"a": PASS}, name="O3"),
        release(3, "3.15.0", {"b": PASS}, name="O3"),
    )
    assert (
        "  s/a: compile diagnostic -> compile diagnostic: cannot lower onnx.Bar; "
        "was: cannot lower onnx.Foo\n"
    ) in cli("diff", "3.13.0", "3.14.0").out
    assert "3.13.0 is in cpu; 3.15.0 is in O3: no --name has" in cli("diff", "3.13.0", "3.15.0").err
    across = cli("diff", "cpu", "O3").out
    assert "only in the first: 1" in across
    assert "removed" not in across

    history_of(
        cli.history,
        release(4, "3.13.0", {"a": PASS}, name="O3"),
        release(5, "3.16.0", {"a": PASS}, name="last"),
    )
    assert "choose one with --name" in cli("diff", "3.13.0", "3.14.0").err


def test_diff_says_when_it_stays_within_a_build_and_tells_of_skips(cli):
    history_of(cli.history, night(0, {"a": PASS}), night(1, {"a": PASS}))
    assert "one build" not in cli("diff").out
    assert "The order is reversed" in cli("diff", "cpu-1", "cpu-0").out
    history_of(cli.history, night(2, {"a": SKIP}, build=1))
    out = cli("diff").out
    assert "Both runs are of one build; `zoo-runner status` compares" in out
    assert "newly skipped: 1\n  s/a\n" in out
    assert "No changes" not in out


def suite(failing):
    return {
        f"c{n}": replace(DIAGNOSTIC, signature=f"cause {n % 90}") if n < failing else PASS
        for n in range(1000)
    } | {f"e{n}": ERROR for n in range(40)}


def test_a_large_run_prints_its_news_and_largest_causes(cli):
    first = told(cli, night(0, suite(400)))
    assert len(first.splitlines()) < 30
    assert "400 cases failed, of 90 causes. The 10 largest:\n     5  cause 0, as in s/c0" in first
    assert "In all: 40 error (download)." in first
    assert "`zoo-runner causes`" in first

    named = Selection(named_exactly=("s/c7",))
    second = told(cli, night(1, suite(400) | {"c999": CRASH}, selection=named))
    repeated = [line.split()[5] for line in second.splitlines() if "repeat: " in line]
    assert repeated == ["s/c7", "s/c999"]
    assert second.endswith("Total:1040 Skipped:0 Passed:599 Failed:401 Errors:40\n")

    terrible = told(cli, night(2, suite(1000)), "--no-record")
    assert len(terrible.splitlines()) < 170
    assert "regressed: 599\n" in terrible
    assert "`zoo-runner causes`" not in terrible


def test_one_case_is_not_buried_under_the_others_regressions(cli):
    history_of(cli.history, night(0, suite(0)), night(1, suite(700)))
    out = told(cli, night(2, {"c5": suite(700)["c5"]}, build=1, listing=suite(0)))
    assert len(out.splitlines()) < 20
    assert "still open: 700\n  s/c5: compile diagnostic since" in out
    assert "`zoo-runner status` lists them" in out


def test_a_case_that_left_after_an_error_is_removed_and_not_unchecked(cli):
    nights = [night(0, {"a": PASS, "b": PASS}), night(1, {"a": ERROR, "b": PASS})]
    history_of(cli.history, *nights, night(2, {"b": PASS}, build=1))
    out = cli("status").out
    assert "1 removed (gone from their source): s/a" in out
    assert "unchecked" not in out


def test_a_rerun_under_other_conditions_hides_neither_regression_nor_fix(cli):
    def run(number, build, breaks, mends, digest, *arguments):
        results = {"breaks": replace(breaks, digest=digest), "mends": replace(mends, digest=digest)}
        return night(number, results, build=build, arguments=arguments)

    nights = [run(0, 0, PASS, WRONG, "usual"), run(1, 1, WRONG, PASS, "usual")]
    history_of(cli.history, *nights, run(2, 1, PASS, WRONG, "other", "--atol", "9"))
    assert "1 regression, 1 fix since the build of" in cli("status").out
    assert "1 regression, 1 fix since then." in cli("diff", "cpu-0", "cpu-2").out
    assert "s/breaks (regressed)" in cli("causes").out
    assert "-m s/breaks --iree" in cli("show", "breaks").out
