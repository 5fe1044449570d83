import pytest
from axe_playwright_python.sync_playwright import Axe

PAGES = [
    "index.html",
    "runs.html",
    "runs/cpu-5.html",
    "compare.html",
    "cases.html",
    "cases/ops~wrong.html",
    "causes.html",
    "operators.html",
    "operators/add~~*.html",
    "trends.html",
    "performance.html",
]


@pytest.mark.parametrize("pattern", PAGES)
def test_a_page_fits_its_window_and_axe_finds_nothing_serious(visit, site, served, pattern):
    (path,) = site.glob(pattern)
    page = visit(path.relative_to(site), base=served)
    page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    for chart in page.locator(".chart").all()[:1]:
        chart.scroll_into_view_if_needed()
        chart.locator(".main-svg").first.wait_for()

    for scheme, width in (("light", 1280), ("dark", 390)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        serious = [
            (scheme, violation["id"], violation["nodes"][0]["html"])
            for violation in Axe().run(page).response["violations"]
            if violation["impact"] in ("serious", "critical")
        ]
        assert not serious


def test_the_keyboard_reaches_a_log_from_the_overview(visit):
    page = visit("index.html")
    page.keyboard.press("Tab")
    assert page.locator(":focus").text_content() == "Skip to content"
    page.keyboard.press("Enter")
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.locator(":focus").text_content() == "ops/wrong":
            break
    page.keyboard.press("Enter")
    assert "wrong values from Foo" in page.locator(".log").text_content()
