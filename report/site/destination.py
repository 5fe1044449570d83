"""The names that the site takes in its folder. Light, so that a check can ask before it starts."""

from pathlib import Path

from report.errors import ReportError
from report.site.publish import FRONT_PAGE, MANIFEST, refuse_foreign_front_page

SECTIONS = ("runs", "compare", "cases", "causes", "operators", "trends", "performance")
_FOLDERS = ("assets", "badges", "cases", "data", "logs", "operators", "runs")
FEED = "feed.xml"


def check_destination(folder: Path, alias: str | None) -> None:
    """Raises now what rendering would raise later."""
    if alias in (*(f"{section}.html" for section in SECTIONS), *_FOLDERS, FEED, MANIFEST):
        raise ReportError(f"-H {alias}: the site uses that name itself")
    if alias != FRONT_PAGE:
        refuse_foreign_front_page(folder)
