import pytest
from playwright.sync_api import sync_playwright

from report.site.render import render_site
from tests.support.browser import find_chromium
from tests.support.cli import needs
from tests.support.histories import history_of
from tests.support.sample_site import NOW, sample_runs
from tests.support.servers import web_server


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    history = history_of(folder / "history", *sample_runs())
    return render_site(history, folder / "sub path" / "site").parent


@pytest.fixture(scope="session")
def served(site):
    """The site's address under a sub-path, as on GitHub Pages."""
    with web_server(site.parents[1]) as address:
        yield f"{address}/sub%20path/site"


@pytest.fixture(scope="session")
def browser():
    path = find_chromium()
    needs(path, "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def visit(browser, site):
    """Opens a page. The test fails on a console error, a failed request or one to another host."""
    contexts, problems = [], []

    def visit(path, base=None, now=NOW, **options):
        base = base or site.as_uri()
        contexts.append(browser.new_context(**options))
        contexts[-1].set_default_timeout(60_000)
        page = contexts[-1].new_page()

        def allow_only_the_site(route):
            if route.request.url.startswith(f"{base}/"):
                route.continue_()
            else:
                problems.append(f"request for {route.request.url}")
                route.abort()

        page.route("**", allow_only_the_site)
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("dialog", lambda dialog: (problems.append("a script ran"), dialog.dismiss()))
        page.clock.set_system_time(now)
        page.goto(f"{base}/{path}")
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not problems
