"""Configuration files and lists of names, as people write them."""

import re
from pathlib import Path

import pytest

from tests.support.manual import examples
from zoo_checker.config.configuration import PASSES, Configuration
from zoo_checker.config.files import READY, load_configuration, parse_configuration
from zoo_checker.config.values import duration
from zoo_checker.errors import SetupError
from zoo_checker.results import Reason
from zoo_checker.sources.case import Case, Exclusion
from zoo_checker.sources.selection import CaseFilter, select, shard_of

LAYERED = """
compile_args = "--a '--b c'"
atol = 1e-5
timeout = "2m"
dimensions = { batch = 2, length = 8 }

[cases.bert]
atol = 0.5
[cases."zoo/*"]
atol = 0.1
rtol = 0.2
compile_args = ["--d"]
dimensions = { batch = 4 }
"""
NAMES = ["ops/test_add", "ops/test_abs", "zoo/squeezenet1.0-7", "m/a #1, b", "zoo/net-int8"]
CASES = [
    Case(name, Path(), exclusion=Exclusion(Reason.INT8, "") if "int8" in name else None)
    for name in NAMES
]


def toml(text):
    return parse_configuration(text, Path("mine.toml"))


def chosen(config=None, **wishes):
    cases = select(CASES, CaseFilter(**wishes), config or Configuration()).cases
    return {case.id: case.exclusion and case.exclusion.reason for case in cases}


def test_a_name_beats_a_glob_which_beats_the_file_and_the_command_line_beats_all():
    config = toml(LAYERED)
    general, bert = config.settings({}), config.settings({}, "zoo/bert")
    assert (general.name, general.compile_args, general.timeout) == ("mine", ("--a", "--b c"), 120)
    assert config.settings({}, "ops/x") == general
    assert (bert.tolerance.atol, bert.tolerance.rtol) == (0.5, 0.2)
    assert bert.dimensions == {"batch": 4, "length": 8}
    typed = config.settings({"atol": 0.0, "compile_args": ("--e",)}, "zoo/bert")
    assert (typed.tolerance.atol, typed.compile_args) == (0, ("--a", "--b c", "--d", "--e"))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("timout = 5", "unknown key 'timout'; did you mean 'timeout'?"),
        ("compile-args = []", "did you mean 'compile_args'?"),
        ("[cases.a]\natoll = 1", "[cases.'a'] unknown key 'atoll'; did you mean 'atol'?"),
        ("[cases.a]\nsources = []", "put it above the first table"),
        ("[cases.net1.0]\natol = 1", "a name with a dot needs quotes"),
        ("[expected_failure]", "did you mean 'expected_failures'?"),
        ('[expected_failures]\na = { stage = "compile" }', "name a stage and a cause"),
        ('[expected_failures]\na = { stage = "run", cause = "hang" }', "'hang' is not one of"),
        ('[expected_failures]\na = { issue = "javascript:1" }', "not an http"),
        ('[expected_failures]\na = { stage = "compile", cause = "mismatch" }', "cannot be at"),
        ("atol = -1", "atol: '-1' is not a finite number"),
        ("atol = true", "atol: 'True' is not"),
        ("memory_limit = 4", "give a unit"),
        ('static = "no"', "should be true or false"),
        ("sources = [1]", "should be text"),
        ("dimensions = { n = 0 }", "a size of 1 or more"),
        ("\n\nname = cpu", "line 3"),
        ("format = 2", "in format 2"),
    ],
)
def test_a_fault_in_the_file_is_named(text, complaint):
    with pytest.raises(SetupError, match=f"^mine.toml: .*{re.escape(complaint)}"):
        toml(text)


def test_a_file_from_windows_reads_like_a_clean_one(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(LAYERED, encoding="utf-8-sig", newline="\r\n")
    assert load_configuration(str(path)).digest({}) == toml(LAYERED).digest({})
    assert toml(LAYERED.replace("0.5", "0.6")).digest({}) != toml(LAYERED).digest({})
    path.write_text(LAYERED, encoding="utf-16")
    with pytest.raises(SetupError, match="save it as UTF-8"):
        load_configuration(str(path))
    with pytest.raises(SetupError, match="larger than the limit"):
        load_configuration("/dev/zero")


def test_ready_configurations_are_found_by_name_unless_the_team_has_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ready = {path.stem: load_configuration(path.stem) for path in READY.glob("*.toml")}
    assert ready.keys() == {"cpu", "cpu-O3", "rocm", "cuda", "vulkan", "modern"}
    assert all(config.settings({}).name == name for name, config in ready.items())
    assert chosen(ready["cpu"]) == chosen(ready["cpu-O3"]) == dict.fromkeys(NAMES)
    Path("configs").mkdir()
    Path("configs/cpu.toml").write_text("retries = 5")
    assert load_configuration("cpu").retries == 5


def test_the_example_in_the_manual_is_a_valid_configuration():
    config = toml("\n".join(examples("configurations", "toml")))
    assert config.expectation_for("ops/test_attention_4d").cause == "diagnostic"
    assert config.skip_for("zoo/vgg19-7")


def test_a_list_of_expected_failures_makes_the_file_strict_unless_it_says_otherwise():
    listed = '[expected_failures]\na = { stage = "run", cause = "timeout" }'
    assert toml("atol = 1").expectation_for("s/b") is None
    assert toml(listed).expectation_for("s/b") == PASSES
    assert toml(f"strict = false\n{listed}").expectation_for("s/b") is None


def test_skips_by_glob_with_an_exception_and_names_that_match_nothing():
    config = toml('cases = { "ops/*".skip = "slow", test_abs.skip = false, "ops/gone".atol = 1 }')
    assert chosen(config, models=["ops/*"]) == {"ops/test_add": "listed", "ops/test_abs": None}
    assert chosen(config, models=["test_add"]) == {"ops/test_add": None}
    assert config.unmatched_names(NAMES) == ["ops/gone"]
    assert config.unmatched_names(["zoo/test_abs"]) == []


@pytest.mark.parametrize(
    "text",
    [
        "test_add\nsqueezenet1.0-7\n",
        "\ufeff# tonight\r\n\r\n  ops/test_add  # slow\r\n\tzoo/squeezenet1.0-7",
        "test_add, squeezenet1.0-7,\n",
        "test_add;squeezenet*\rtest_add",
        "- test_add\n2. `squeezenet1.0-7`\n",
        '"onnx/node/generated/test_add",\n“squeezenet1.0-7.tar.gz” // its file\n',
        "test_add\u00a0\nsqueezenet1.0-7.onnx\n",
    ],
)
def test_lists_as_people_type_them(tmp_path, text):
    (path := tmp_path / "list").write_bytes(text.encode())
    assert list(chosen(tests_files=[path])) == ["ops/test_add", "zoo/squeezenet1.0-7"]
    skipped = [name for name, why in chosen(skip_files=[path]).items() if why == "listed"]
    assert skipped == ["ops/test_add", "zoo/squeezenet1.0-7"]


def test_a_list_may_hold_any_name_but_not_none_or_a_wrong_one(tmp_path, caplog):
    (path := tmp_path / "list").write_text("m/a #1, b\n")
    assert chosen(tests_files=[path]) == {"m/a #1, b": None}
    assert chosen(tests_files=[path], skip_files=[path]) == {"m/a #1, b": "listed"}
    path.write_text("# nothing\n")
    with pytest.raises(SetupError, match="names no case"):
        chosen(tests_files=[path])
    path.write_text("test_add\ntest_ad\n")
    with pytest.raises(SetupError, match=r"line 2: no case is called 'test_ad'.*test_add"):
        chosen(tests_files=[path])
    assert chosen(skip_files=[path])["ops/test_add"] == "listed"
    assert "line 2: no case is called 'test_ad'" in caplog.text


@pytest.mark.parametrize("count", [1, 2, 3, 7])
def test_shards_are_even_and_depend_on_nothing_but_the_selection(count):
    shards = [shard_of(CASES, index, count) for index in range(1, count + 1)]
    assert sorted(case.id for shard in shards for case in shard) == sorted(NAMES)
    work = [sum(not case.exclusion for case in shard) for shard in shards]
    assert max(work) - min(work) <= 1
    assert shard_of(CASES[::-1], 1, count) == shards[0]


def test_durations():
    assert list(map(duration, ["90", "0.5", "45m", "5h30m", "1h 5s"])) == [
        90,
        0.5,
        2700,
        19800,
        3605,
    ]
    for text in ("", "0", "-1", "inf", "5 days"):
        with pytest.raises(ValueError, match="not a time"):
            duration(text)
