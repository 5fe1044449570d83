"""The rows that each run adds to the site's lists. The index keeps them, so each is made once."""

from dataclasses import dataclass, field
from typing import Any

from report.history.checkpoints import Checkpoints
from report.history.index import Index
from report.site.feed import has_news
from report.site.script_data import Replay, run_row
from report.site.trends import Point, point_of
from report.views.series import RunView, Series
from zoo_checker.results import TextId


@dataclass
class RunLists:
    """Of one series, the oldest run first."""

    rows: list[dict[str, Any]] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    replay: Replay = field(default_factory=Replay)
    # Whether the run belongs in the feed.
    has_news: list[bool] = field(default_factory=list)
    # Those that the run's page links to, if the site has them.
    logs: list[tuple[TextId, ...]] = field(default_factory=list)

    def add(self, run: RunView) -> None:
        self.rows.append(run_row(run))
        self.points.append(point_of(run))
        self.replay.add(run)
        self.has_news.append(has_news(run))
        changes = run.diff.changes
        results = (one for c in changes if c.after for one in (c.after, *c.after.attempts))
        logs = [*(change.log for change in changes), *(result.log for result in results)]
        self.logs.append(tuple(dict.fromkeys(filter(None, logs))))


def run_lists(series: Series, index: Index | None) -> RunLists:
    saved = (
        Checkpoints(index, "lists", series.name, series.chain) if index and series.chain else None
    )
    done, found = saved.latest() if saved else (0, None)
    lists: RunLists = found or RunLists()
    for run in series.runs[done:]:
        lists.add(run)
    if saved and done < len(series.runs):
        saved.save(lists)
        saved.keep_only([len(series.runs)])
    return lists
