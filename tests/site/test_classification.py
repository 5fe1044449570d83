"""The Compare page and report/analysis/diff.py, on every pair of runs in generated histories."""

import itertools
import random
from collections import Counter

from report.analysis.changes import Kind
from report.analysis.diff import diff
from report.analysis.standing import standing_after
from report.site.render import render_site
from report.wording import outcome
from tests.support.generated import generated_series
from tests.support.histories import history_of

CLASSIFY_ALL = """() => {
  const runs = zooData.runs.flatMap((config, series) =>
    config.runs.map(({ id }, position) => ({ id, series, position })));
  return Object.fromEntries(runs.flatMap((first) => runs.map((second) => [
    `${first.id} ${second.id}`,
    zoo.classify(zooData.standings, first, second).map(({ id, kind, worse, before, after }) =>
      [id, kind, Boolean(worse), before?.words ?? "absent", after?.words ?? "absent"].join("|")),
  ])));
}"""


def test_the_page_classifies_as_the_diff_does(visit, tmp_path):
    all_series = [generated_series(f"series{seed}", random.Random(seed)) for seed in range(3)]
    history = history_of(tmp_path / "history", *itertools.chain(*all_series))
    site = render_site(history, tmp_path / "site").parent
    in_browser = visit("compare.html", base=site.as_uri()).evaluate(CLASSIFY_ALL)

    standings = [
        (run, standing_after(runs[: n + 1])) for runs in all_series for n, run in enumerate(runs)
    ]
    seen = Counter()
    for (first, before), (second, after) in itertools.product(standings, repeat=2):
        found, rows = diff(before, after, second), in_browser[f"{first.id} {second.id}"]
        changes = found.changes
        for kind, cases in (("skipped", found.skipped), ("unskipped", found.unskipped)):
            assert [row.partition("|")[0] for row in rows if f"|{kind}|" in row] == cases
        assert [row for row in rows if "skipped|false|" not in row] == [
            f"{c.case}|{c.kind}|{str(c.worse).lower()}|{outcome(c.before)}|{outcome(c.after)}"
            for c in changes
        ]
        seen.update("worse" if change.worse else change.kind for change in changes)
    assert seen.keys() == {*Kind, "worse"}
