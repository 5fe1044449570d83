"""Compare, Cases, the badge and the feed say what the overview does, on untidy histories."""

import csv
import json

import pytest
from msgspec.structs import replace

from report.site.render import render_site
from tests.reporting.test_diff import KNOWN
from tests.reporting.test_untidy_histories import INTERRUPTED, loose, usual
from tests.site.test_claims import GREEN, GREY, O0, O3, RED
from tests.support.histories import CRASH, DIAGNOSTIC, ERROR, FLAKY, PASS, WRONG, history_of, night


@pytest.fixture
def opened(visit, tmp_path):
    def open_page(name, *runs):
        site = render_site(history_of(tmp_path / "history", *runs), tmp_path / "public").parent
        return visit(name, base=site.as_uri())

    return open_page


def nights(*results):
    return [night(number, {"a": result}) for number, result in enumerate(results)]


def verdict_of(page):
    box = page.locator(".verdict")
    return box.locator(".sentence").inner_text(), box.get_attribute("class").split()[-1]


def badge_in(folder):
    endpoint = json.loads((folder / "public" / "badges" / "cpu.json").read_text())
    return endpoint["message"], endpoint["color"]


@pytest.mark.parametrize("last", [loose(WRONG), usual(CRASH, digest="new", model_digest="new")])
def test_a_fix_is_no_news_once_a_later_build_fails_the_case(opened, cli, last):
    runs = nights(usual(WRONG), usual(PASS), loose(PASS), last)
    page = opened("compare.html?a=cpu-0&b=cpu-3", *runs)
    assert not page.locator("[data-kind=fixed]").count()
    assert "-> passed" not in cli("diff", "cpu-0", "cpu-3").out


def test_a_fix_outlasts_a_rerun_of_its_build_under_other_conditions(opened, cli):
    runs = *nights(usual(WRONG), usual(PASS)), night(2, {"a": loose(WRONG)}, build=1)
    page = opened("compare.html?a=cpu-0&b=cpu-2", *runs)
    assert page.locator("[data-kind=fixed]").count()
    assert "-> passed" in cli("diff", "cpu-0", "cpu-2").out


def test_a_pass_under_other_conditions_hides_no_failure_that_got_worse(opened, cli):
    runs = *nights(usual(DIAGNOSTIC), usual(WRONG)), night(2, {"a": loose(PASS)}, build=1)
    assert verdict_of(opened("compare.html", *runs)) == ("No regressions, 1 failure worse.", "bad")
    assert "(worse)" in cli("diff", "cpu-0", "cpu-2").out


@pytest.mark.parametrize("back", [{}, {"a": ERROR}], ids=["not selected", "an error"])
def test_a_regression_is_open_again_as_soon_as_its_case_is_listed(opened, tmp_path, back):
    opened("index.html", *nights(PASS, WRONG), night(2, {"b": PASS})).close()
    assert badge_in(tmp_path) == ("1/1 passed", GREEN)
    page = opened("cases/s~a.html", night(3, {"b": PASS, **back}, listing="ab"))
    assert badge_in(tmp_path)[0].startswith("1/2 passed, 1 regression")
    assert badge_in(tmp_path)[1] == RED
    verdict = page.locator(".verdict").inner_text()
    assert "wrong answer" in verdict and "20260301" in verdict
    assert "has since left" not in page.locator("main").inner_text()
    assert opened("cases.html?status=regressed").locator("tbody tr").count() == 1


def test_a_regression_after_errors_has_its_own_range_and_flags(opened, tmp_path):
    first, *later = nights(PASS, ERROR, WRONG)
    runs = replace(first, target=O0), *(replace(run, target=O3) for run in later)
    page = opened("compare.html", *runs)
    row = page.locator("[data-kind=regressed] li").inner_text()
    assert "Last good IREE 3.14.0rc20260301" in row and "First only: -O0. Second only: -O3" in row
    commits = "...".join(run.toolchain.commit for run in (runs[0], runs[2]))
    links = page.get_by_role("link", name="Commits").all()
    assert [link.get_attribute("href").rpartition("/")[2] for link in links] == [commits] * 2
    assert "IREE is not all that changed" in (tmp_path / "public" / "feed.xml").read_text()


def test_a_rerun_with_the_old_flags_hides_no_change_of_flags(opened, cli):
    runs = night(0, {"a": PASS}, target=O0), night(1, {"a": WRONG}, target=O3)
    rerun = night(2, {"b": PASS}, build=1, listing="ab", target=O0)
    assert "Second only: -O3" in opened("compare.html", *runs, rerun).locator("main").inner_text()
    assert "now -O3" in cli("diff", "cpu-0", "cpu-2").out


@pytest.mark.parametrize(
    ("runs", "verdict"),
    [
        (nights(PASS, WRONG), ("1 regression.", "bad")),
        (nights(PASS, WRONG, WRONG), ("No changes; 1 other regression still open.", "open")),
        (
            nights(PASS, replace(CRASH, expected=KNOWN)),
            ("1 regression; 1 failing as expected.", "neutral"),
        ),
        (nights(PASS, replace(PASS, expected=KNOWN)), ("No changes; 1 broken expectation.", "bad")),
    ],
)
def test_the_verdict_of_compare(opened, runs, verdict):
    assert verdict_of(opened("compare.html", *runs)) == verdict


def test_compare_starts_at_neither_an_abandoned_series_nor_an_experiment(opened):
    abandoned = [night(number, {"a": PASS}, name="old") for number in range(4)]
    live = night(30, {"a": PASS}), night(31, {"a": WRONG})
    page = opened("compare.html", *abandoned, *live, night(32, {"a": PASS}, name="try"))
    assert page.url.endswith("a=cpu-30&b=cpu-31")


@pytest.mark.parametrize(("errors", "colour"), [("a", GREEN), ("ab", GREY)])
def test_the_badge_counts_the_passes_that_errors_left_standing(opened, tmp_path, errors, colour):
    passes = dict.fromkeys("abc", PASS)
    opened("index.html", night(0, passes), night(1, passes | dict.fromkeys(errors, ERROR)))
    assert badge_in(tmp_path) == (f"3/3 passed, {len(errors)} unchecked", colour)


def test_the_csv_has_the_tags_of_the_table(opened):
    first = dict.fromkeys("abcd", usual(PASS))
    later = {"a": usual(WRONG), "b": ERROR, "c": FLAKY, "d": usual(PASS)}
    runs = night(0, first), night(1, later), night(2, later | {"a": loose(PASS)})
    page = opened("cases.html", *runs)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [row["tags"] for row in rows] == ["regressed", "unchecked", "flaky", ""]


def test_an_interrupted_rerun_leaves_no_case_unchecked_that_its_build_has_judged(opened):
    first = dict.fromkeys("abc", PASS)
    runs = night(0, first | {"c": ERROR}), night(1, {"a": PASS, "b": ERROR}, listing="abc")
    rerun = night(2, {"a": INTERRUPTED}, build=1, listing="abc", complete=False)
    page = opened("cases.html?status=error", *runs, rerun)
    assert page.locator("tbody th").all_inner_texts() == ["s/b", "s/c"]
