"""What pages, badges and the feed claim about histories that once misled them."""

import json
import re
import subprocess
from datetime import timedelta
from html import unescape
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from report.history.pruning import Policy, prune, remove_run
from report.history.store import History
from report.repeating import repeat_command, stock_script
from report.site.render import render_site
from tests.support.histories import COMPILED, CRASH, ERROR, PASS, SKIP, WRONG, history_of, night
from tests.support.stand_ins import write_script
from zoo_checker.results import Expectation, Stage, Status, Target, Toolchain, Verified

ATOM = "{http://www.w3.org/2005/Atom}"
ALTERED = ", when data, flags or limits changed"
GREEN, GREY, RED = "1a7f37", "57606a", "b42318"
O0, O3 = (Target(backend="llvm-cpu", device="local", compile_flags=(f,)) for f in ("-O0", "-O3"))


@pytest.fixture
def rendered(tmp_path):
    """Adds runs, and returns a reader of the site's files as plain text."""

    def read(name, start="<main", end="</main"):
        part = (tmp_path / "site" / name).read_text().partition(start)[2].partition(end)[0]
        return " ".join(unescape(re.sub("<[^>]*>", "", f"{start}{part}")).split())

    def render(*runs, url=None):
        render_site(history_of(tmp_path / "history", *runs), tmp_path / "site", url=url)
        return read

    return render


def badge(tmp_path, name="cpu"):
    endpoint = json.loads((tmp_path / "site" / "badges" / f"{name}.json").read_text())
    return endpoint["message"], endpoint["color"]


def strict(result):
    return replace(result, digest="strict")


def loose(result):
    return replace(result, digest="loose")


@pytest.mark.parametrize(
    ("nights", "cell"),
    [
        # The second case was not tried with the first build.
        ([{"a": PASS}, {"a": PASS, "b": PASS}], "2 of 2 pass since 0302 or before"),
        (
            [{"a": PASS, "b": CRASH}, {"a": PASS}],
            "1 of 2 pass some since 0301 or before 1 from an older build",
        ),
        ([{"a": strict(WRONG)}, {"a": loose(PASS)}], f"1 of 1 pass since 0302{ALTERED}"),
        ([{"a": strict(WRONG)}, {"a": loose(PASS)}, {"a": strict(PASS)}], "1 of 1 pass since 0303"),
        (
            [{"a": strict(PASS)}, {"a": loose(PASS)}, {"a": strict(PASS)}],
            "1 of 1 pass since 0301 or before",
        ),
        (
            [{"a": strict(PASS)}, {"a": strict(WRONG)}, {"a": loose(PASS)}],
            f"1 of 1 pass some since 0303{ALTERED} 1 regressed",
        ),
        (
            [{"a": replace(PASS, verified=Verified.SHAPES)}],
            "1 of 1 pass since 0301 or before 1 by shape only",
        ),
        ([{"a": COMPILED}], "no verdict 1 compiled, not run"),
        ([{"a": COMPILED}, {"a": PASS}], "1 of 1 pass since 0302 or before"),
        ([{"a": PASS}, {"a": SKIP}], "no verdict 1 skipped"),
    ],
)
def test_an_operator_claims_only_what_was_seen(rendered, nights, cell):
    def run(number, results):
        cases = {f"ops/{case}": replace(r, operators=("pow",)) for case, r in results.items()}
        return night(number, cases, listing=["ops/a", "ops/b"], target=O0)

    read = rendered(*(run(number, results) for number, results in enumerate(nights)))
    assert read("operators.html", "<td>", "</td>").replace("3.14.0rc2026", "") == cell
    heading = read("operators/pow.html", "<thead>", "</thead>").replace("3.14.0rc2026", "")
    assert heading == f"Casecpu llvm-cpu on local{cell}"


def test_an_operators_case_names_the_older_build_that_judged_it(rendered):
    cases = {case: replace(PASS, operators=("pow",)) for case in ("ops/a", "ops/b")}
    read = rendered(night(0, cases), night(1, {"ops/a": cases["ops/a"]}, listing=cases))
    assert read("operators/pow.html").endswith("ops/a passed ops/b passed with 3.14.0rc20260301")


@pytest.mark.parametrize(
    ("second", "caution"),
    [
        (night(1, {"a": strict(WRONG)}, target=O0), None),
        (night(1, {"a": strict(WRONG)}, target=O3), "now -O3; before -O0. IREE is not all"),
        (night(1, {"a": strict(WRONG)}, target=O3, build=0), "before -O0. IREE is the same build"),
        (night(1, {"a": loose(WRONG)}, target=O0), "limits changed, so IREE is not judged"),
        (night(1, {"a": replace(loose(CRASH), model_digest="m")}, target=O0), "changed too, but"),
    ],
)
def test_a_cases_page_says_what_else_than_iree_changed(rendered, cli, second, caution):
    first = night(0, {"a": replace(strict(PASS), model_digest="m")}, target=O0)
    verdict = rendered(first, second)("cases/s~a.html", '<div class="verdict', "</div>")
    assert caution in verdict if caution else "changed:" not in verdict and "judged" not in verdict
    assert (caution or "first bad") in cli("show", "a").out


def test_a_partial_run_shows_its_own_counts_and_the_standing(rendered, tmp_path):
    whole = {"a": PASS, "b": CRASH, "c": COMPILED}
    rerun = night(2, {"b": PASS}, build=1, listing="abc")
    read = rendered(night(0, whole), night(1, whole), rerun)
    assert read("runs/cpu-2.html", '<div class="verdict', "</div>").endswith(
        "In this run: 1 passed 0 failed With the 2 cases that it left out: "
        "2 passed 1 compiled, not run 0 failed"
    )
    assert "same build partial: 1 of 3 cases" in read("runs.html")
    verdict = (tmp_path / "site" / "index.html").read_text().partition('class="verdict')[2]
    assert re.findall(r'href="runs/(.*?).html"', verdict)[:2] == ["cpu-0", "cpu-1"]


def test_a_stale_configuration_has_no_green_badge(rendered, tmp_path):
    rendered(night(0, {"a": PASS}), night(1, {"a": PASS}))
    assert badge(tmp_path) == ("1/1 passed", GREEN)
    rendered(night(9, {"a": PASS}, name="other"))
    assert badge(tmp_path) == ("1/1 passed, stale", GREY)
    rendered(night(9, {"a": PASS}, build=0))
    assert badge(tmp_path) == ("1/1 passed, stale", GREY)
    rendered(night(10, {"a": ERROR}))
    assert badge(tmp_path) == ("1/1 passed, no new verdict", GREY)


def entries(tmp_path):
    feed = ElementTree.parse(tmp_path / "site" / "feed.xml")
    found = feed.findall(f"{ATOM}entry")
    return feed.findtext(f"{ATOM}id"), {
        entry.findtext(f"{ATOM}id"): entry.findtext(f"{ATOM}title") for entry in found
    }


def test_a_broken_expectation_is_told_everywhere_and_is_news_once(rendered, tmp_path):
    surprise = replace(PASS, expected=Expectation(status=Status.FAILED, stages=(Stage.COMPILE,)))
    read = rendered(night(0, {"a": PASS}), night(1, {"a": surprise}), night(2, {"a": surprise}))
    assert badge(tmp_path) == ("1/1 passed, 1 broken expectation", RED)
    (title,) = entries(tmp_path)[1].values()
    assert re.fullmatch(r"cpu: No regressions with IREE \S+0302 .*; 1 broken expectation", title)
    assert "Newly broken expectations 1 s/a passed expected: compile" in read("runs/cpu-1.html")
    assert "since the previous run; 1 broken expectation." in read("runs/cpu-2.html")


@pytest.mark.parametrize("period", [None, timedelta(days=3)])
def test_pruning_keeps_the_feeds_id_and_makes_no_entry(rendered, tmp_path, period):
    def results(number):
        return {"a": CRASH if number < 2 else PASS, "b": CRASH if 5 <= number < 11 else PASS}

    rendered(*(night(number, results(number)) for number in range(12)))
    feed_id, before = entries(tmp_path)
    for newest in (5, 3):
        assert prune(History(tmp_path / "history"), Policy(newest, period), dry_run=False).runs
        rendered()
        same_id, after = entries(tmp_path)
        assert same_id == feed_id
        assert list(after.items()) == list(before.items())[:1]


def test_removing_one_run_does_not_tell_its_news_again(rendered, tmp_path):
    rendered(*(night(n, {"a": result}) for n, result in enumerate([PASS, CRASH, CRASH, PASS])))
    feed_id, before = entries(tmp_path)
    remove_run(History(tmp_path / "history"), "cpu-1", dry_run=False)
    rendered()
    assert entries(tmp_path) == (feed_id, dict(list(before.items())[:1]))


def test_a_fix_that_came_with_other_flags_is_not_credited_to_iree(rendered):
    runs = enumerate([(WRONG, O0), (PASS, O3)])
    read = rendered(
        *(night(n, {"ops/a": replace(r, operators=("pow",))}, target=t) for n, (r, t) in runs)
    )
    assert ALTERED in read("operators.html")


def test_the_sites_address_makes_links_absolute(cli, tmp_path):
    history_of(cli.history, night(0, {"a": PASS}), night(1, {"a": CRASH}))
    assert cli("report", "--site-url", "https://me:secret@example.org/zoo(1)").status == 0
    top = "https://example.org/zoo%281%29/"
    links = re.findall(r'href="(.*?)"', (cli.site / "feed.xml").read_text())
    assert [link.removeprefix(top) for link in links if link.startswith(top)] == [
        *("feed.xml", "index.html", "runs/cpu-1.html", "cases/s~a.html")
    ]
    markdown = f"[![IREE cpu]({top}badges/cpu.svg)]({top}index.html#cpu)"
    assert markdown in (cli.site / "index.html").read_text()


@pytest.mark.parametrize(
    ("toolchain", "arguments", "ending"),
    [
        (Toolchain(version="3.14.0", build="3.14.0rc1", release="3.14.0"), (), "--iree 3.14.0"),
        (Toolchain(version="3.14.0", release="3.14.0"), ("--iree", "build"), "s/a --iree build"),
        (Toolchain(version="unknown", fingerprint="ab"), (), "-m s/a"),
    ],
)
def test_a_repeat_command_names_its_iree_or_says_that_it_cannot(
    rendered, toolchain, arguments, ending
):
    run = night(0, {"a": CRASH}, toolchain=toolchain, arguments=arguments)
    assert repeat_command(run, (), "s/a").endswith(f"{ending} --no-record")
    assert ("Add --iree DIR" in rendered(run)("cases/s~a.html")) == ("--iree" not in ending)


@pytest.mark.parametrize(
    ("version", "result", "status", "said"),
    [
        ("3.12.0rc20260101", CRASH, 2, "pip install iree-base-compiler==3.14.0rc20260301"),
        ("3.14.0rc20260301", WRONG, 2, "compare nothing"),
        # As when the failure has gone.
        ("3.14.0rc20260301", CRASH, 0, "went on"),
    ],
)
def test_the_stock_commands_never_look_like_a_pass_that_is_none(
    tmp_path, version, result, status, said
):
    write_script(tmp_path / "iree-compile", f"echo {version}")
    script = stock_script(night(0, {}), result, "iree-compile model.mlir\n")
    shell = ["sh", "-c", f"PATH={tmp_path}:$PATH\n{script}\necho went on with $?"]
    printed = subprocess.check_output(shell, text=True)
    assert said in printed
    assert printed.endswith(f"went on with {status}\n")


def test_the_overview_lists_every_new_regression_but_not_every_old_one(rendered, tmp_path):
    failures = {f"c{n}": replace(CRASH, signature=f"crash {n}") for n in range(320)}

    def listed():
        overview = (tmp_path / "site" / "index.html").read_text()
        return len(set(re.findall(r'href="cases/s~c(\d+)\.html', overview))), overview

    rendered(night(0, dict.fromkeys(failures, PASS)), night(1, failures))
    assert listed()[0] == 320
    read = rendered(night(2, failures))
    assert "Still open 320" in read("index.html")
    count, overview = listed()
    assert count == 306
    assert 'And 14 more: see <a href="cases.html?config=cpu&amp;status=regressed">' in overview
