"""The paths that a reader takes, in a real browser."""

import csv
import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from report.site.urls import case_url
from tests.support.pages import drawn, texts
from tests.support.sample_site import HOSTILE_CASE, MARKUP, NOW


@pytest.mark.parametrize("from_server", [False, True])
def test_from_the_overview_to_the_failing_log_without_javascript(visit, served, from_server):
    page = visit("index.html", base=served if from_server else None, java_script_enabled=False)
    assert texts(page, ".sentence") == [
        "4 regressions, 1 fix since the build of 2026-03-05; "
        "1 earlier regression still open; 1 unchecked.",
        "First run: 1 of 2 cases compiled; 1 unchecked.",
        "First run: 1 of 1 case passed.",
    ]
    page.get_by_role("link", name="ops/refused", exact=True).first.click()
    expect(page.locator(".log")).to_contain_text("error: cannot lower onnx.Foo")
    page.get_by_role("link", name="as plain text").click()
    expect(page.locator("body")).to_contain_text("error: cannot lower onnx.Foo")


def test_the_overview_ranks_causes_and_dates_open_regressions(visit):
    cpu = visit("index.html").locator("section").first
    assert texts(cpu, ".cause code") == [
        "wrong values from Foo",
        "cannot lower onnx.Foo",
        f"@{MARKUP}",
        "iree-compile crashed with SIGSEGV",
        "cannot lower onnx.Bar",
    ]
    (saturday,) = texts(cpu, ".changes li:has-text('saturday')")
    assert "passed → compile crash (SIGSEGV) 3 days, since 3.14.0rc20260303" in saturday
    # One of the new regressions had errors on the two nights before.
    commits = f"https://github.com/iree-org/iree/compare/3{'f' * 39}...6{'f' * 39}"
    expect(cpu.locator(f".verdict a[href='{commits}']")).to_be_visible()


def test_special_series_say_what_they_are(visit):
    notices = " ".join(texts(visit("index.html"), ".notice:visible, .verdict .muted"))
    assert all(
        words in notices
        for words in ("Incomplete run", "Compile-only series", "Stale: last run 5 days")
    )
    assert "days ago" not in notices
    later = visit("index.html", now=NOW + timedelta(days=3))
    assert "Stale: the last run was 3 days ago." in texts(later, ".notice:visible")


def test_the_overview_is_whole_and_loaded_before_plotly_arrives(visit, served):
    page, held = visit("runs.html", base=served), []
    page.route("**/plotly-*.js", lambda route: held.append(route))
    with page.expect_request("**/plotly-*.js"):
        page.goto(f"{served}/index.html", wait_until="load")
        page.locator(".chart").first.scroll_into_view_if_needed()
    expect(page.locator(".sentence").first).to_be_visible()
    held[0].continue_()
    assert drawn(page.locator(".chart").first)["failed"][-1] == 6


def test_runs_lead_to_funnel_times_and_lists(visit):
    page = visit("runs.html")
    rows = page.get_by_role("region", name="Runs of cpu").locator("tbody tr")
    expect(rows).to_have_count(6)
    assert texts(rows.first, "td")[:8] == [
        "2026-03-06",
        "3.14.0",
        "6fffffffff",
        f"{MARKUP} {MARKUP}",
        "3",
        "6",
        "1",
        "1",
    ]
    rows.first.get_by_role("link").first.click()
    assert texts(page, ".funnel tr") == ["judged9", "imported9", "compiled4", "ran4", "correct3"]
    assert texts(page, "tr:has(th:text-is('compile')) td") == ["3", "8 s", "2.67 s", "1 s"]
    assert texts(page, ".columns summary") == ["1 entered", "4 dropped", "4 entered", "1 dropped"]
    page.get_by_role("link", name="Previous run").click()
    assert texts(page, ".columns > div:last-child li") == ["zoo/late", "zoo/retired"]


def test_compare_keeps_its_choice_in_the_url_and_crosses_configurations(visit):
    page = visit("compare.html")
    expect(page.locator(".sentence")).to_have_text(
        "4 regressions, 1 fix; 1 other regression still open."
    )
    page.get_by_label("From").select_option("cpu-0")
    page.get_by_label("Kind of change").select_option("removed")
    assert page.url.endswith("?a=cpu-0&b=cpu-5&kind=removed")
    page.reload()
    assert texts(page, "#changes .case") == ["zoo/retired"]

    page = visit("compare.html?a=cpu-5&b=rocm.compile-only-5")
    assert texts(page, "[data-kind=regressed] .case") == ["ops/mended"]
    assert "First only: -O0 generic. Second only: --rocm gfx942." in "".join(texts(page, ".notice"))
    page.get_by_role("button", name="Swap").click()
    page.locator("[data-kind=fixed] .case").click()
    expect(page.locator("h1")).to_have_text("ops/mended")


def test_compare_says_when_a_run_is_unknown(visit):
    assert "no run pruned" in texts(visit("compare.html?a=pruned&b=cpu-5"), ".notice")[0]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("q=REFUSED+foo", ["ops/refused", "ops/refused_too"]),
        ("status=skipped", ["zoo/net-int8"]),
        ("status=error", ["ops/refused", "zoo/net"]),
        ("status=regressed&cause=crash", ["ops/saturday"]),
        ("stage=verify&status=failed", ["ops/wrong"]),
        ("source=zoo&operator=Add", ["zoo/late", "zoo/net"]),
        ("config=rocm.compile-only&status=failed", ["ops/mended"]),
        ("operator=Unheard", []),
    ],
)
def test_case_filters_come_from_the_url(visit, query, expected):
    assert texts(visit(f"cases.html?{query}"), "#cases .case") == expected


def test_cases_filter_and_sort_by_keyboard(visit):
    page = visit("cases.html")
    assert texts(page, "#cases thead th") == ["Case", "abandoned", "cpu", "rocm.compile-only"]
    page.get_by_label("Search").press_sequentially("ops/")
    page.get_by_role("button", name="cpu", exact=True).press("Enter")
    expect(page.get_by_role("button", name="cpu", exact=True)).to_be_focused()
    page.keyboard.press("Enter")
    assert page.url.endswith("?q=ops%2F&sort=-config%3Acpu")
    page.reload()
    assert texts(page, "#cases .case")[:3] == ["ops/steady", "ops/mended", "ops/hopeless"]
    strip = page.locator("tr:has-text('ops/wrong') .strip")
    assert strip.get_attribute("aria-label").endswith("passed, passed, passed, unchecked, failed")
    page.get_by_role("button", name="Clear filters").press("Space")
    expect(page.locator("#shown")).to_have_text("11 of 11 cases")


def test_the_csv_holds_what_is_filtered_and_no_formula(visit):
    page = visit("cases.html?config=cpu&status=regressed&stage=compile")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        hostile, *others = csv.DictReader(file)
    assert [row["case"] for row in others] == ["ops/refused", "ops/refused_too", "ops/saturday"]
    assert hostile["case"] == "'" + HOSTILE_CASE.replace(";=", ";'=")
    assert hostile["signature"] == f"'@{MARKUP}"


def test_a_case_shows_its_range_figures_commands_and_charts(visit, served):
    page = visit(
        "cases/ops~wrong.html", base=served, permissions=["clipboard-read", "clipboard-write"]
    )
    assert texts(page, ".verdict .facts > span")[:2] == [
        "Last good 3.14.0rc20260303",
        "First bad 3.14.0rc20260306",
    ]
    assert texts(page, ".timeline .status") == ["wrong answer", "error (download)", "passed"]
    expect(page.locator("main")).to_contain_text("75% of elements match")
    assert texts(page, "table td") == ["[1, 0]", "2.5", "2.0"]
    page.get_by_role("button", name="Copy: With Zoo Runner").click()
    expect(page.get_by_role("button", name="Copy: With Zoo Runner")).to_have_text("Copied")
    assert (
        page.evaluate("navigator.clipboard.readText()")
        == "zoo-runner -s s -m ops/wrong --iree 3.14.0rc20260306 --no-record"
    )
    lines = [drawn(chart)[""] for chart in page.locator(".chart").all()]
    assert lines == [[1, 1], [9000, 9100, 9200], [1e-7, 1e-7]]


def test_an_error_does_not_pass_for_a_verdict(visit):
    page = visit("cases/zoo~net.html")
    assert texts(page, ".sentence") == ["passed with IREE 3.14.0rc20260305, checked 2026-03-05"]
    assert "Since then: error (download), HTTP 503" in texts(page, ".notice")[0]


def test_causes_rank_by_cases_blocked(visit):
    page = visit("causes.html")
    top = page.locator("#cpu ~ .causes li").first
    assert texts(top, "summary") == ["3 cannot lower onnx.Foo 2 regressed compile diagnostic"]
    assert texts(top, ".seen") == ["first seen 3.14.0rc20260301, last 3.14.0rc20260306"]
    assert texts(page, ".ranked li") == [
        "cannot lower onnx.Bar first seen 3.14.0rc20260301, last 3.14.0rc20260305"
    ]
    top.locator("summary").click()
    top.get_by_role("link", name="ops/hopeless").click()
    page.get_by_role("link", name="cannot lower onnx.Foo").click()
    expect(page.locator("#cases .case")).to_have_text(
        ["ops/hopeless", "ops/refused", "ops/refused_too"]
    )


def test_operators_say_where_and_since_when(visit):
    page = visit("operators.html")

    def on_cpu(operator):
        return texts(page, f"tr:has(a:text-is('{operator}')) td")[1]

    assert on_cpu("Add") == "1 of 1 pass since 3.14.0rc20260301 or before"
    assert on_cpu("Bar") == "1 of 1 pass since 3.14.0rc20260306"
    assert on_cpu("Foo") == "0 of 3 pass 2 regressed"
    page.get_by_label("Find an operator").fill("ad")
    assert texts(page, "tbody th:visible") == ["Add"]
    page.get_by_role("link", name="Add").click()
    assert texts(page.get_by_role("region", name="Models that use it"), ".case") == [
        "zoo/late",
        "zoo/net",
    ]


def test_trends_have_no_false_dip_mark_the_suite_and_open_a_run(visit):
    page = visit("trends.html")
    status, rate, stage = page.locator(".chart[data-series=cpu]").all()
    lines = drawn(status)
    assert (lines["passed"], lines["failed"]) == ([8, 8, 7, 7, 7, 4], [2, 2, 3, 3, 3, 6])
    assert status.evaluate("box => [box.data.at(-1).x, box.data.at(-1).text]") == [
        [4],
        ["1 added, 1 removed"],
    ]
    assert drawn(rate)["ops"] == [71.4, 71.4, 57.1, 57.1, 57.1, 28.6]
    assert texts(rate, ".legendtext")[0] == HOSTILE_CASE.partition("/")[0]
    assert drawn(stage)["verify"] == [0, 0, 0, 0, 0, 1]
    status.locator(".scatterlayer .trace").first.locator(".point").nth(2).click(force=True)
    expect(page).to_have_url(re.compile(r"/runs/cpu-2\.html$"))


def test_hostile_text_stays_text(visit):
    page = visit("cases.html?q=onerror")
    page.locator("#cases .case").click()
    assert page.url.endswith(case_url(HOSTILE_CASE))
    expect(page.locator("h1")).to_have_text(HOSTILE_CASE)
    expect(page.locator(".log")).to_have_text(f"{MARKUP}\ufffd")
    page.locator(".chips a").click()
    expect(page.locator("h1")).to_contain_text(MARKUP)
    assert HOSTILE_CASE in texts(visit("compare.html"), ".case")
