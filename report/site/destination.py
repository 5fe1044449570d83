"""The names that the site takes in its folder. Light, so that a check can ask before it starts."""

from pathlib import Path

from report.errors import ReportError
from report.site.publish import FRONT_PAGE, MANIFEST, is_foreign, refuse_foreign_front_page

SECTIONS = ("runs", "compare", "cases", "causes", "operators", "trends")
# Users were free to take these names before the site had such a page.
_YIELDING_SECTIONS = ("performance",)
_FOLDERS = ("assets", "badges", "cases", "data", "logs", "operators", "runs")
FEED = "feed.xml"


def check_destination(folder: Path, alias: str | None) -> None:
    """Raises now what rendering would raise later."""
    if alias in (*(f"{section}.html" for section in SECTIONS), *_FOLDERS, FEED, MANIFEST):
        raise ReportError(f"-H {alias}: the site uses that name itself")
    if alias != FRONT_PAGE:
        refuse_foreign_front_page(folder)


def section_pages(folder: Path, alias: str | None) -> dict[str, str]:
    """Returns the file of each section of the site's menu."""
    pages = {section: f"{section}.html" for section in (*SECTIONS, *_YIELDING_SECTIONS)}
    for section in _YIELDING_SECTIONS:
        while pages[section] == alias or is_foreign(folder, pages[section]):
            pages[section] = f"zoo-{pages[section]}"
    return pages
