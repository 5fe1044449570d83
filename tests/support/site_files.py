"""Looks at a rendered site without a browser."""

from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.links, self.ids = [], set()
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        self.links += [found[name] for name in ("href", "src") if name in found]
        self.ids.add(found.get("id"))


def broken_links(site):
    paths = [*site.glob("*.html"), *site.glob("[!.]*/*.html"), site / "feed.xml"]
    pages = {path: Page(path) for path in paths}
    broken = []
    for path, page in pages.items():
        for link in page.links:
            parts = urlsplit(link)
            target = (path.parent / unquote(parts.path)).resolve() if parts.path else path
            if parts.scheme:
                sound = link.startswith(
                    ("https://github.com/iree-org/iree/", "https://example.org/")
                )
            else:
                sound = target.is_file() and (
                    not parts.fragment or parts.fragment in pages[target].ids
                )
            broken += [] if sound else [(path.name, link)]
    return broken


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
