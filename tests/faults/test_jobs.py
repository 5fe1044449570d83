"""A state machine over the jobs of a team, in the order in which they record their runs.

Where test_alarms.py varies a case's conditions, this varies how runs reach history: in shards,
resumed, from another clone, for builds of one day, and with prunes between.
"""

import tempfile
from dataclasses import dataclass
from datetime import timedelta
from itertools import count, pairwise
from pathlib import Path
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from msgspec.structs import replace

from report.history.comparison import beside_its_build
from report.history.pruning import Policy, prune
from report.history.store import History
from tests.support.histories import CRASH, ERROR, PASS, START, history_of, night
from tests.support.recording import write_run
from zoo_app.merge import merge
from zoo_app.options import OutputOptions
from zoo_checker.results import Reason, Shard, Toolchain

CASE = "s/a"
INTERRUPTED = replace(ERROR, reason=Reason.INTERRUPTED)
WAYS = st.sampled_from(
    ["whole", "whole", "other_case", "cut_short", "resumed", "late_shard", "shard_again", "pulled"]
)


@dataclass
class Build:
    toolchain: Toolchain
    is_sound: bool
    has_verdict: bool = False
    has_fired: bool = False


class Jobs(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        self.history = self.folder / "history"
        self.builds, self.clock, self.day = [], count(), 0

    def teardown(self):
        self.scratch.cleanup()

    @rule(is_sound=st.booleans(), days=st.integers(0, 1), way=WAYS)
    def new_build(self, is_sound, days, way):
        self._build(is_sound, days)
        self.check(0, way)

    @rule(is_sound=st.booleans())
    def missed_night(self, is_sound):
        """On a day of its own, since nothing could order it among the builds of one day."""
        self._build(is_sound, 1)
        self.day += 1

    @precondition(lambda self: self.builds)
    @rule(age=st.sampled_from([0, 0, 1, 2]), way=WAYS)
    def check(self, age, way):
        build = self.builds[max(0, len(self.builds) - 1 - age)]
        getattr(self, f"_{way}")(build, PASS if build.is_sound else CRASH)

    @precondition(lambda self: self.history.exists())
    @rule(newest=st.integers(1, 3))
    def prune(self, newest):
        prune(History(self.history), Policy(newest, None), dry_run=False)

    @invariant()
    def the_regression_is_open_and_nothing_else(self):
        history = History(self.history)
        entry = history.standing(history.series().get("cpu", [])).get(CASE)
        assert bool(entry and entry.regressed) == bool(self._regressed())

    def _whole(self, build, result):
        self._record(build, self._run(build, {"a": result, "b": PASS}))

    def _other_case(self, build, _):
        self._record(build, self._run(build, {"b": PASS}))

    def _cut_short(self, build, _):
        self._record(build, self._run(build, {"a": INTERRUPTED, "b": PASS}))

    def _resumed(self, build, result):
        first = self._run(build, {"a": result, "b": INTERRUPTED})
        self._record(build, first)
        whole = self._run(build, {"a": result, "b": PASS}, started=first.started)
        self._record(build, replace(whole, supersedes=(first.id,)))

    def _late_shard(self, build, result):
        other = self._shard(build, 2, {"b": PASS})
        self._record(build, other)
        self._record(build, self._shard(build, 1, {"a": result}), other)

    def _shard_again(self, build, result):
        other = self._shard(build, 2, {"b": PASS})
        for attempt in (result, ERROR):
            self._record(build, self._shard(build, 1, {"a": attempt}), other)

    def _pulled(self, build, result):
        """From a clone that knew no other run, so that its job had nothing to fire for.

        By the time that a failure is repeated there, the clone has caught up.
        """
        if not build.is_sound and (build.has_verdict or self._regressed()):
            self._whole(build, result)
            return
        run = self._run(build, {"a": result, "b": PASS})
        history_of(self.history, beside_its_build(History(self.folder / "clone"), run))
        build.has_verdict = True

    def _build(self, is_sound, days):
        self.day += days
        date = START + timedelta(days=self.day)
        toolchain = Toolchain(version="3", fingerprint=str(len(self.builds)), date=date)
        self.builds.append(Build(toolchain, is_sound))

    def _run(self, build, results, **fields):
        fields |= {"toolchain": build.toolchain, "retries": 1}
        return night(100 + next(self.clock), results, listing="ab", **fields)

    def _shard(self, build, index, results):
        return self._run(build, results, shard=Shard(index=index, count=2, cases=(CASE, "s/b")))

    def _record(self, build, *runs):
        files = [self.folder / f"{number}.json" for number in range(len(runs))]
        for file, run in zip(files, runs, strict=True):
            write_run(file, run)
        options = OutputOptions(history=self.history, site=self.folder / "site")
        with patch("report.site.render.render_site"):
            (decision,) = merge(files, options).decisions
        has_verdict = any(r.case == CASE and r.is_verdict for run in runs for r in run.results)
        is_second_verdict = has_verdict and build.has_verdict
        build.has_verdict |= has_verdict

        failing = self._regressed()
        if "regressed" in (decision.why or ""):
            judged = [one.is_sound for one in self.builds if one.has_verdict]
            assert (True, False) in pairwise(judged), "a false alarm"
            for one in failing:
                one.has_fired = True
        if has_verdict and build in failing and (is_second_verdict or failing[1:]):
            assert any(one.has_fired for one in failing), "a confirmed regression never fired"

    def _regressed(self):
        """Returns the builds that have failed since the last one that passed."""
        judged = [build for build in self.builds if build.has_verdict]
        passes = [position for position, build in enumerate(judged) if build.is_sound]
        return judged[passes[-1] + 1 :] if passes else []


TestJobs = Jobs.TestCase
TestJobs.settings = settings(settings.get_profile("ours"), stateful_step_count=8)
