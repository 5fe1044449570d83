"""Reads pages in the browser."""

from playwright.sync_api import expect

expect.set_options(timeout=60_000)


def texts(scope, selector):
    return [" ".join(text.split()) for text in scope.locator(selector).all_text_contents()]


def drawn(chart):
    chart.scroll_into_view_if_needed()
    chart.locator(".scatterlayer .trace").first.wait_for(state="attached")
    return dict(chart.evaluate("box => box.data.map(t => [t.name, t.y])"))
