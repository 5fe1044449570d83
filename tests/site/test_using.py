"""Compare, search, charts and tables, as people use them at a desk and on a phone."""

import csv
import io

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from report.analysis.build_comparison import BuildComparison, ComparedCase, Side
from report.exports.tables import as_csv
from report.site.build_comparison import as_page
from report.site.render import render_site
from tests.support.histories import COMPILED, FLAKY, HOST, PASS, SKIP, WRONG, history_of, night
from tests.support.pages import drawn, texts
from zoo_checker.results import Cost, Difference, Effect, Method, Target

FORMULAS = ['a;"=1+1', "=1", " +2", "b;-c", "plain;text"]
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """Two releases, the second with reruns, and a configuration that only compiles."""

    def run(number, build, results, **fields):
        made = night(number, results, build=build, listing=whole, host=HOST, **fields)
        return replace(made, toolchain=replace(made.toolchain, version=f"3.1{build}.0"))

    small, large = (replace(PASS, module_bytes=size) for size in (9000, 90_000))
    whole = {"big": small, "wrong": replace(WRONG, operators=("Add",)), "off": PASS, "odd": PASS}
    whole |= {f"f{n}": replace(WRONG, signature=text) for n, text in enumerate(FORMULAS)}
    runs = [
        run(0, 0, whole),
        run(1, 1, whole | {"big": large, "off": SKIP}),
        *(run(number, 1, {"odd": FLAKY}) for number in (2, 3, 4)),
        run(4, 1, {"big": COMPILED, "wrong": COMPILED}, name="cpu.compile-only"),
    ]
    folder = tmp_path_factory.mktemp("using")
    return render_site(history_of(folder / "history", *runs), folder / "site").parent.as_uri()


def test_compare_starts_from_the_previous_build_and_leaves_nothing_out(visit, base):
    page = visit("compare.html", base=base)
    assert page.url.endswith("?a=cpu-0&b=cpu-4")
    assert texts(page, ".sentence") == ["No regressions, 1 figure worse."]
    assert texts(page, "[data-kind=steps] li") == [
        "s/bigmodule size 9 kB → 90 kB 10×with IREE 3.14.0rc20260302 (2fffffffff)"
    ]
    assert texts(page, "[data-kind=skipped] .case") == ["s/off"]
    assert "Run cpu-4 is partial: earlier runs speak for 8 cases." in texts(page, ".notice")
    labels = texts(page, "[name=a] option")
    assert labels[1].startswith("cpu · 3.11.0, 2026-03-02 · partial, 1 case · ran 2026-03-04 03:00")
    assert labels[3].startswith("cpu · 3.11.0, 2026-03-02 · 9 cases · ran 2026-03-02 03:00")


def test_back_returns_to_the_previous_comparison(visit, base):
    page = visit("compare.html?a=cpu-0&b=cpu-1", base=base)
    page.get_by_role("button", name="Swap").click()
    expect(page.locator(".notice").first).to_contain_text("The order is reversed")
    page.get_by_label("To").select_option("cpu-2")
    expect(page.locator(".notice").first).to_have_text("Both runs are of one build.")
    for first, second in (("cpu-1", "cpu-0"), ("cpu-0", "cpu-1")):
        page.go_back()
        expect(page.get_by_label("To")).to_have_value(second)
        expect(page.get_by_label("From")).to_have_value(first)
    assert texts(page, ".sentence") == ["No regressions, 1 figure worse."]


@pytest.mark.parametrize(
    ("query", "unshared"),
    [
        ("a=cpu-1&b=cpu.compile-only-4", "Only in the first 7"),
        ("a=cpu.compile-only-4&b=cpu-1", "Judged only in the second 6"),
    ],
)
def test_what_was_only_compiled_is_neither_fix_nor_regression(visit, base, query, unshared):
    page = visit(f"compare.html?{query}", base=base)
    assert texts(page, ".sentence") == ["No regressions."]
    assert texts(page, "[data-kind=suite-changed] .case") == ["s/wrong"]
    assert unshared in texts(page, "#changes h2")


def test_cases_are_found_by_result_operator_and_flakiness(visit, base):
    page = visit("cases.html?status=flaky", base=base)
    assert texts(page, "#cases tbody :is(.case, .tag)") == ["s/odd", "flaky since"]
    page.get_by_label("Status").select_option("")
    for words, count in (("wrong answer", 6), ("onnx.Add", 1), ("nothing like it", 0)):
        page.get_by_label("Search").fill(words)
        expect(page.locator("#cases .case")).to_have_count(count)
        assert page.get_by_text("No case fits").is_visible() == (count == 0)


def test_the_csv_has_the_filtered_cells_and_defuses_as_the_command_line_does(visit, base):
    page = visit("cases.html?status=failed", base=base)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    rows = list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert {(row["config"], row["status"]) for row in rows} == {("cpu", "failed")}
    (ours,) = csv.reader(io.StringIO(as_csv([FORMULAS])))
    assert [row["signature"] for row in rows[:-1]] == ours
    assert ours == ["a;'\"=1+1", "'=1", "' +2", "b;'-c", "plain;text"]


def test_a_chart_has_a_table_and_keeps_release_numbers(visit, base):
    page = visit("cases/s~big.html", base=base)
    drawn(page.locator(".chart").first)
    assert texts(page, ".xtick") == ["3.10.0", "3.11.0"]
    page.get_by_text("Values").press("Enter")
    expect(page.locator("figure td.number")).to_have_text(["90,000 B", "9,000 B"])


def test_on_a_phone_a_swipe_on_a_chart_scrolls(visit, base):
    page = visit("trends.html", base=base, **PHONE)
    chart = page.locator(".chart").first
    drawn(chart)
    box, before = chart.bounding_box(), page.evaluate("scrollY")
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] - 60
    touch = page.context.new_cdp_session(page)
    points = [{"x": x, "y": y - 15 * step} for step in range(10)]
    for kind, point in zip(["touchStart", *["touchMove"] * 9], points, strict=True):
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function(f"scrollY > {before} + 50")


def test_on_a_phone_runs_are_whole_and_operators_keep_their_names(visit):
    page = visit("runs.html", **PHONE)
    assert page.locator(".scroll").evaluate_all(
        "all => all.every(b => b.scrollWidth <= b.clientWidth)"
    )
    page = visit("operators.html", **PHONE)
    assert page.locator(".scroll").evaluate("box => (box.scrollLeft = 999, box.scrollLeft)") > 100
    expect(page.get_by_role("link", name="Add", exact=True)).to_be_in_viewport(ratio=1)


def test_a_served_site_knows_its_own_address_for_the_badge(visit, served):
    markdown = texts(visit("index.html", base=served), "[data-lacks-address] code")[0]
    assert markdown == f"[![IREE cpu]({served}/badges/cpu.svg)]({served}/index.html#cpu)"


def test_the_performance_page_plots_the_means_and_lists_the_movers(cli, visit):
    def suite(seconds, dispatches):
        measured = replace(PASS, module_bytes=10_000, dispatches=4, latency_seconds=1)
        return {
            "a": replace(measured, latency_seconds=seconds, dispatches=dispatches),
            "b": measured,
        }

    nights = [suite(1, 4), suite(1, 4), suite(1, 4), suite(4, 1)]
    history_of(cli.history, *(night(n, results, host=HOST) for n, results in enumerate(nights)))
    cli("report")
    page = visit("performance.html", base=cli.site.as_uri())
    page.locator("[data-trend=exact] .trace").first.wait_for()
    plotted = page.evaluate("document.querySelector('[data-trend=exact]').data")
    assert {line["name"]: line["y"] for line in plotted}["dispatches"] == [1, 1, 1, 0.5]
    row = page.get_by_role("row", name="latency").first
    assert row.inner_text().split() == ["latency", "2", "2×", "2×"]
    movers = [" ".join(text.split()[:2]) for text in page.locator(".changes li").all_inner_texts()]
    assert movers == ["s/a latency", "s/a dispatches"]


def test_the_page_of_a_comparison_stands_alone_and_plots_each_ratio(tmp_path, visit):
    def timed(case, ratio, change):
        found = Difference(
            base=1,
            new=ratio,
            ratio=ratio,
            low=ratio - 0.1,
            high=ratio + 0.1,
            change=change,
            method=Method.SHARED_CORE,
            costs=(Cost("<img src=x onerror=alert(1)>", 1, 2),),
        )
        return ComparedCase(*[replace(PASS, case=case)] * 2, {"latency_seconds": found})

    side = Side(night(0, {}).toolchain, Target(backend="llvm-cpu"), None, ("<script>",))
    cases = [timed("s/slower", 2, Effect.WORSE), timed("s/faster", 0.5, Effect.BETTER)]
    (tmp_path / "found.html").write_bytes(as_page(BuildComparison(side, side, cases)))
    page = visit("found.html", base=tmp_path.as_uri())
    assert "<img src=x onerror=alert(1)> 1 s -> 2 s" in page.inner_text("body")
    slower, faster = (
        page.get_by_role("row", name=name).locator("circle").bounding_box()["x"]
        for name in ("s/slower", "s/faster")
    )
    assert slower > faster + 50
