"""What breaks an expectation, and how each kind of file is brought up to date."""

import tempfile
from pathlib import Path

import pyjson5
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.cli import DATA, needs_real_models
from tests.support.histories import COMPILED, CRASH, DIAGNOSTIC, ERROR, FLAKY, PASS, TIMEOUT, WRONG
from zoo_checker.config.files import outdated_by, parse_configuration, updated_text

TOML = """# Our CPU job.
name = "cpu"  # keep this name

[expected_failures]
# Waiting for torch-mlir.
"s/mended" = { stage = "compile", cause = "diagnostic" }
"s/stays" = { stage = "compile", cause = "timeout", reason = "hangs" }  # since spring
worsens = { stage = "compile", cause = "diagnostic", issue = "https://example.org/1" }  # mine
"s/glob_*" = { stage = "compile", cause = "diagnostic" }
"s/unselected" = { stage = "verify", cause = "mismatch" }

# Loose on purpose.
[cases."s/stays"]
atol = 1
"""
OPS = """// Ours.
{
  config_name: 'cpu_x', /* short */
  "iree_compile_flags": ["--a"], "iree_run_module_flags": [],
  "skip_compile_tests": ["onnx/node/generated/test_skipped"],
  "skip_run_tests": ["onnx/node/generated/test_unrun"],
  "expected_compile_failures": [
    // Attention is missing.
    "onnx/node/generated/test_a", // see #1
    "onnx/node/generated/test_b",

    // The last.
    "onnx/node/generated/test_z",
  ] // no other list
}
"""
MODELS = """{
  "config_name": "m", "iree_compile_flags": [], "iree_run_module_flags": [],
  "tests_and_expected_outcomes": {
    "default": "%s",
    // The small one.
    "tests/x_test.py::test_models[mnist/model/mnist-12.onnx]": "pass",
    "tests/x_test.py::test_models[squeezenet/model/squeezenet1.0-9.onnx]": "fail-run"
  }
}
"""


def update(name, text, results, unselected=()):
    """The new text, which must foretell every result, and be left alone by a second update."""
    results = [replace(result, case=case) for case, result in results.items()]
    cases = [*(result.case for result in results), *unselected]
    listed = {case: Path(f"/z/validated/vision/kind/x/model/{case[4:]}.tar.gz") for case in cases}
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(text.encode())
        updated = updated_text(path, results, listed)
        assert not outdated_by(parse_configuration(updated, path), results)
        path.write_bytes(updated.encode())
        assert updated_text(path, results, listed) == updated
    return updated


@pytest.mark.parametrize(
    ("case", "result", "broken"),
    [
        ("mended", DIAGNOSTIC, False),
        ("mended", CRASH, True),
        ("mended", PASS, True),
        ("mended", COMPILED, True),
        ("mended", ERROR, False),
        ("stays", TIMEOUT, False),
        ("stays", FLAKY, False),
        ("unselected", COMPILED, False),
        ("unselected", DIAGNOSTIC, True),
        ("other", PASS, False),
        ("other", COMPILED, False),
        ("other", WRONG, True),
    ],
)
def test_what_breaks_an_expectation(case, result, broken):
    config = parse_configuration(TOML, Path("c.toml"))
    judged = config.annotated(replace(result, case=f"s/{case}"))
    assert (judged.breaks_expectation, judged.status) == (broken, result.status)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_toml_file_changes_only_where_it_was_wrong(newline):
    results = {"mended": PASS, "stays": TIMEOUT, "worsens": CRASH, "fresh": WRONG, "flaky": FLAKY}
    results |= {"glob_1": DIAGNOSTIC, "glob_2": PASS, "errs": ERROR}
    results = {f"s/{name}": result for name, result in results.items()}
    updated = update("c.toml", TOML.replace("\n", newline), results, ["s/unselected"])
    before, after = TOML.splitlines(), updated.split(newline)
    assert [line.split()[0] for line in before if line not in after] == ['"s/mended"', "worsens"]
    assert sorted(line for line in after if line not in before) == [
        '"s/fresh" = { stage = "verify", cause = "mismatch", '
        'reason = "seen: wrong values from Foo" }',
        '"s/glob_2" = "passes"',
        '"worsens" = { stage = "compile", cause = "crash", reason = "seen: iree-compile crashed '
        'with SIGSEGV", issue = "https://example.org/1" }  # mine',
    ]
    assert f'# Loose on purpose.{newline}[cases."s/stays"]' in updated


@pytest.mark.parametrize(
    "text",
    [
        'expected_failures = { a = {stage="run", cause="crash"}, c = {%s} }',
        '[expected_failures]\na = {stage="run", cause="crash"}\nc.stage="run"\nc.cause="crash"\n'
        'c.reason = """mine #1"""',
        '[expected_failures.a]\nstage="run"\ncause="crash"\n[cases.a]\nrun_args = [\n"a",\n]\n'
        '[expected_failures.c]\nstage="run"\ncause="crash"\nreason="mine #1"',
    ],
)
def test_every_way_to_write_the_table_keeps_peoples_reasons(text):
    text = text.replace("%s", 'stage="run", cause="crash", reason="mine #1"')
    updated = update("c.toml", text, {"s/a": PASS, "s/b": CRASH, "s/c": WRONG})
    expected = parse_configuration(updated, Path("c.toml")).expectations.values
    assert (expected.keys(), expected["c"].reason) == (
        {"s/b", "c"},
        "mine #1; seen: wrong values from Foo",
    )
    assert updated.count("#") == 1


def test_a_glob_for_any_source_outlives_the_cases_of_one():
    text = '[expected_failures]\n"a*" = { stage = "run", cause = "crash" }\n'
    assert update("c.toml", text, {"s/a1": PASS}) == f'{text}"s/a1" = "passes"\n'


def test_an_emptied_list_leaves_the_file_strict_and_its_comments_in_it():
    text = '[expected_failures."s/a*"]\n# Why.\nstage = "run"\ncause = "crash"\n# The end.\n'
    updated = update("c.toml", text, {"s/a1": PASS})
    config = parse_configuration(updated, Path("c.toml"))
    assert (config.strict, config.expectations.values) == (True, {})
    assert "# Why." in updated
    assert "# The end." in updated


def test_the_ops_kind_of_iree_file():
    config = parse_configuration(OPS, Path("c.json"))
    assert (config.sources, config.settings({}).compile_args) == ((), ("--a",))
    assert config.skip_for("ops/test_skipped")
    assert config.settings({}, "ops/test_unrun").compile_only
    results = {"ops/test_a": WRONG, "ops/test_b": PASS, "ops/test_c": CRASH}
    assert update("c.json", OPS, results).partition('"expected_compile_failures": ')[2] == (
        """[
    // Attention is missing.
    "onnx/node/generated/test_c",

    // The last.
    "onnx/node/generated/test_z",
  ], // no other list
  "expected_run_failures": [
    "onnx/node/generated/test_a" // see #1
  ]
}
"""
    )


def test_the_models_kind_of_iree_file():
    config = parse_configuration(MODELS % "skip", Path("c.json"))
    assert [bool(config.skip_for(f"zoo/mnist-{n}")) for n in (8, 12)] == [True, False]
    assert config.annotated(replace(WRONG, case="zoo/squeezenet1.0-9")).fails_as_expected
    results = {"zoo/mnist-12": CRASH, "zoo/squeezenet1.0-9": PASS, "zoo/new-1": WRONG}
    updated = update("c.json", MODELS % "pass", results)
    outcomes = pyjson5.decode(updated)["tests_and_expected_outcomes"]
    assert list(outcomes.values()) == ["pass", "fail-run", "fail-compile", "pass"]
    assert (
        "tests/model_zoo/validated/vision/kind_models_test.py::test_models[x/model/new-1.onnx]"
        in outcomes
    )
    assert '// The small one.\n    "tests/x_test.py::test_models[mnist' in updated


@needs_real_models
def test_irees_own_files_change_by_single_lines():
    for path in (DATA / "iree-configs").glob("*.json"):
        text = path.read_text()
        updated = update(path.name, text, {"zoo/mnist-12": CRASH, "ops/test_nonzero_example": PASS})
        assert len(set(text.splitlines()) ^ set(updated.splitlines())) == 2


NIGHT = st.dictionaries(
    st.sampled_from(["s/mended", "s/worsens", "t/worsens", "s/glob_1", "s/glob_2", 's/"odd"']),
    st.sampled_from([PASS, COMPILED, DIAGNOSTIC, CRASH, WRONG, FLAKY, ERROR]),
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(NIGHT, min_size=1, max_size=4))
def test_any_run_of_nights_keeps_the_file_true_and_its_comment_lines(nights):
    text = TOML
    for results in nights:
        text = update("c.toml", text, results, {"s/glob_1", "s/worsens"} - results.keys())
    assert {line for line in TOML.splitlines() if line.startswith("#")} <= set(text.splitlines())
