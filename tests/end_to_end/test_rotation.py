"""--rotate, and --iree recorded: what a check takes from history."""

import json
import shutil
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from report.analysis.diff import Diff
from report.analysis.gate import FailOn, gate
from report.history import store
from report.site.render import render_site
from tests.support.histories import ERROR, PASS, SKIP, START, history_of, night
from tests.support.models import write_passing_case
from tests.support.stand_ins import REAL, stand_in_toolchain
from zoo_app.from_history import with_its_turn, with_recorded_build
from zoo_checker.errors import SetupError
from zoo_checker.execution.request import Request
from zoo_checker.results import UNFINISHED, Selection, Source
from zoo_checker.sources.rotation import Rotation
from zoo_checker.toolchain.identify import identify

NAMES = [f"c{number}" for number in range(6)]


@pytest.fixture
def check(cli):
    for name in NAMES:
        write_passing_case(cli.folder / "m" / name, name)

    def check(day, *arguments, broken=()):
        faults = dict.fromkeys(broken, "kill -SEGV $$")
        version = f"3.15.0rc2027010{day} @ {str(day) * 40}"
        stand_in_toolchain(cli.folder / "iree", version=version, compile_faults=faults)
        return cli("-s", "m", "--iree", "iree", "--rotate", 3, *arguments)

    return check


def test_turns_reach_every_case_and_always_the_regressed(cli, check):
    # A case that can never be checked must not keep its place at the head of the queue.
    (cli.folder / "m" / "c0" / "model.onnx").write_bytes(b"damaged")
    first = check(1)
    assert (first.status, first.run["complete"], len(first.results)) == (0, True, 2)
    assert 'Not checked yet</th><td class="number">4' in (cli.site / "index.html").read_text()
    turns = [first.results.keys(), check(2).results.keys(), check(3).results.keys()]
    assert sorted(name for turn in turns for name in turn) == NAMES
    assert "5 of 6 cases have a verdict" in (cli.site / "index.html").read_text()

    broken = max(turns[0])
    fourth = check(4, broken=[broken])
    assert (fourth.status, fourth.results.keys()) == (1, turns[0])
    assert check(5, broken=[broken]).results.keys() == {broken, *turns[1]}
    assert check(5, "-p", "-m", "c1 c2 c3").out.count("\n") == 3


def test_shards_agree_whatever_history_they_see(cli, check):
    def shard(index, *more):
        check(2, "--shard", f"{index}/2", "--json", f"{index}.json", *more)
        return {
            r["case"] for r in json.loads((cli.folder / f"{index}.json").read_text())["results"]
        }

    check(1)
    one, two = shard(1), shard(2, "-q", "no history")
    assert (len(one), len(two), one & two) == (1, 1, set())
    shutil.copytree(cli.history, cli.folder / "copy")
    assert cli("merge", "1.json", "2.json", "-q", "copy").summary.startswith("Total:2 ")

    lost = cli("merge", "1.json")
    assert (lost.status, lost.run["complete"]) == (2, False)
    assert shard(1) == one
    shard(2)
    assert cli("merge", "1.json", "2.json").run["complete"]


def test_a_turn_goes_by_the_clock_and_reads_no_run_that_the_index_has(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "INDEX_FROM_BYTES", 0)
    unreached = replace(ERROR, reason=next(iter(UNFINISHED)))
    runs = [
        night(3, {"backfilled": PASS}, build=0),
        night(1, dict.fromkeys(("backfilled", "error", "skipped", "unreached"), PASS)),
        night(2, {"backfilled": PASS, "error": ERROR, "skipped": SKIP, "unreached": unreached}),
    ]
    render_site(history_of(tmp_path / "history", *runs), tmp_path / "site")

    monkeypatch.setattr(store, "read_run", None)
    request = Request(workdir=tmp_path / "work", rotation=Rotation(3))
    setup = SimpleNamespace(series=runs[0].config, toolchain=runs[0].toolchain)
    turn = with_its_turn(request, setup, store.History(tmp_path / "history")).rotation
    days = {case: (started - START).days for case, started in turn.last_checked.items()}
    assert days == {"s/backfilled": 3, "s/error": 2, "s/skipped": 1, "s/unreached": 1}


def test_one_error_is_no_broken_source_in_a_turn():
    def status(results):
        sources = [Source(prefix="s", origin=name, listing=(f"s/{name}",)) for name in results]
        run = night(1, results, sources=sources, selection=Selection(rotate=30))
        return gate(run, Diff(), FailOn.REGRESSION).status

    assert (status({"a": PASS, "b": ERROR}), status({"a": ERROR, "b": ERROR})) == (0, 2)


def test_the_recorded_build_is_the_newest_of_the_series(tmp_path):
    def chosen(*toolchains):
        runs = [night(n, {"a": PASS}, toolchain=one) for n, one in enumerate(toolchains)]
        history = history_of(tmp_path / str(len(list(tmp_path.iterdir()))), *runs)
        return with_recorded_build(
            Request(workdir=tmp_path / "work", iree="recorded"), history
        ).iree

    old, new = (night(day, {}).toolchain for day in (1, 2))
    released = [replace(one, release=one.build) for one in (new, old)]
    assert chosen() is None
    assert chosen(identify(REAL, None)) is None
    assert chosen(*released) == new.build
    with pytest.raises(SetupError, match="used a local build"):
        chosen(new)
