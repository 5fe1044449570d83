"""The index changes no answer and no byte of the site, whatever happens to history or to it."""

import os
import random
import re
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from msgspec.structs import replace

from report.analysis.changes import outline
from report.analysis.ordering import last_insertion
from report.exports.diff_json import encode_diff
from report.history import index, standings, store
from report.history.comparison import against_predecessors
from report.history.pruning import Policy, prune
from report.history.store import History
from report.site import render, tracks
from report.site.render import render_site
from report.views import details, folding
from tests.support.generated import generated_series
from tests.support.histories import CRASH, DIAGNOSTIC, HOST, PASS, history_of, night
from tests.support.site_files import broken_links, contents
from zoo_checker.results import Target


@pytest.fixture
def answers(tmp_path, monkeypatch):
    """Holds the updated site and diffs to fresh ones that are made without an index."""
    folder, site = tmp_path / "history", tmp_path / "site"
    monkeypatch.setattr(standings, "_EVERY", 3)
    monkeypatch.setattr(store, "INDEX_FROM_BYTES", 0)

    def said(site):
        history = History(folder)
        newest = [run for runs in history.series().values() for run in history.load(runs[-2:])]
        diffs = [encode_diff(against_predecessors(history, run)) for run in newest]
        render_site(history, site)
        return diffs, history.problems, contents(site)

    def compare():
        with monkeypatch.context() as patch:
            patch.setattr(store, "INDEX_FROM_BYTES", 1 << 60)
            shutil.rmtree(tmp_path / "fresh", ignore_errors=True)
            fresh = said(tmp_path / "fresh")
        assert said(site) == fresh

    return compare


def test_runs_in_any_order_and_a_prune(tmp_path, answers, monkeypatch, dice):
    monkeypatch.setattr(render, "_RUNS_LISTED", 2)
    runs = [run for name in "ab" for run in generated_series(name, dice)[:7]]
    # Mostly in order, with some backfilled.
    runs.sort(key=lambda run: run.order[0].day + dice.choice([0, 0, 0, 3]))
    for hour, run in enumerate(runs):
        started = runs[0].started + timedelta(days=30, hours=hour)
        history = history_of(tmp_path / "history", replace(run, started=started))
        answers()
    prune(history, Policy(newest=2, period=None), dry_run=False)
    answers()
    states = [name for name in history.index.names("") if " " not in name]
    # For each series the newest, and that after its last insertion.
    series = [[stored.header for stored in runs] for runs in history.series().values()]
    inserted = sum(last_insertion(headers) > 0 for headers in series)
    counts = [sum(name.startswith(kind) for name in states) for kind in ("site", "lists")]
    assert counts == [2 + inserted, 2]
    assert sum(" run " in name for name in history.index.names("site")) == len(history.files())


def test_a_run_that_is_removed_after_a_late_one_leaves_nothing_behind(tmp_path, answers):
    late = replace(night(1, {"a": PASS}), started=night(9, {}).started)
    history = history_of(tmp_path / "history", *(night(n, {"a": PASS}) for n in (0, 2, 3, 4)), late)
    answers()
    history.path_of(night(3, {})).unlink()
    answers()
    assert len(history.files()) == sum(" run " in name for name in history.index.names("site"))


def test_a_page_follows_what_other_cases_and_runs_do_to_it(tmp_path, answers):
    def case(result, operator, **fields):
        return replace(result, operators=(operator,), **{"module_bytes": 9000, **fields})

    rejected = case(DIAGNOSTIC, "Foo", rejected="Foo")
    for number, results, fields in [
        (0, {"a": rejected, "b": case(PASS, "Bar"), "c": case(PASS, "Baz")}, {}),
        (1, {"b": case(PASS, "Bar", module_bytes=90_000)}, {}),
        (2, {"d": case(PASS, "Foo")}, {}),
        (3, {"d": case(PASS, "Foo")}, {"target": Target(backend="rocm")}),
        (4, {"a": replace(rejected, log=CRASH.log)}, {}),
        (5, {"d": case(PASS, "Baz")}, {"listing": "abd"}),
        (6, {"d": case(PASS, "Foo")}, {"listing": "abd"}),
    ]:
        history_of(
            tmp_path / "history", night(number, results, host=HOST, **{"listing": "abcd", **fields})
        )
        answers()


def test_the_performance_page_gives_way_to_a_name_that_the_user_has_taken(tmp_path, answers):
    history, site = history_of(tmp_path / "history", night(0, {"a": PASS})), tmp_path / "site"
    answers()
    render_site(history, site, alias="performance.html")
    assert (site / "performance.html").read_bytes() == (site / "index.html").read_bytes()
    assert "<h1>Performance</h1>" in (site / "zoo-performance.html").read_text()
    assert '"../zoo-performance.html"' in (site / "cases" / "s~a.html").read_text()
    answers()

    own = tmp_path / "own" / "performance.html"
    own.parent.mkdir()
    own.write_text("mine")
    render_site(history, own.parent)
    assert own.read_text() == "mine"
    assert not broken_links(own.parent)


def test_damage_to_the_index_the_site_or_history(tmp_path, answers, monkeypatch, dice):
    history = history_of(tmp_path / "history", *generated_series("a", dice)[:5])
    answers()
    file = tmp_path / "history" / ".index" / "index.sqlite"
    sound = file.read_bytes()
    flipped = bytearray(sound)
    for position in dice.sample(range(100, len(sound)), 30):
        flipped[position] ^= 1
    for content in (flipped, sound[: len(sound) // 2], b"no database" * 20, b""):
        file.write_bytes(content)
        answers()
    assert History(history.folder).files()[0].digest
    assert index.Index(history.folder).names("site")

    edited, removed = dice.sample(sorted((tmp_path / "site" / "cases").iterdir()), 2)
    edited.write_bytes(edited.read_bytes().swapcase())
    removed.unlink()
    for log in history.text_files()[::2]:
        log.unlink()
    answers()

    run_file = tmp_path / "history" / "a" / "a-1.json"
    sound, times = run_file.read_bytes(), run_file.stat()
    for content in (sound.replace(b'"passed"', b'"pissed"'), sound.replace(b"Foo", b"Fop"), sound):
        run_file.write_bytes(content)
        os.utime(run_file, ns=(times.st_atime_ns, times.st_mtime_ns))
        answers()

    monkeypatch.setattr(index, "code_version", lambda: "a later Zoo Runner")
    monkeypatch.setattr(tracks, "STRIP_LENGTH", 1)
    monkeypatch.setattr("report.views.case_page._LOG_HEAD", 5)
    monkeypatch.setattr("report.views.case_page._LOG_TAIL", 5)
    answers()


@pytest.mark.parametrize("lost", ["site-% case %", "site-% run %", "lists-%"])
@pytest.mark.parametrize("with_a_new_run", [False, True])
def test_an_item_that_is_lost_or_stale_is_made_again(tmp_path, answers, lost, with_a_new_run):
    runs = generated_series("a", random.Random(0))[:5]
    history_of(tmp_path / "history", *runs[:2])
    answers()
    with closing(sqlite3.connect(tmp_path / "history" / ".index" / "index.sqlite")) as database:
        stale = database.execute("SELECT * FROM items WHERE name LIKE ?", (lost,)).fetchall()
        history_of(tmp_path / "history", *runs[2:4])
        answers()
        with database:
            assert database.execute("DELETE FROM items WHERE name LIKE ?", (lost,)).rowcount
            database.executemany("INSERT INTO items VALUES (?, ?, ?)", stale)
    shutil.rmtree(tmp_path / "site")
    history_of(tmp_path / "history", *runs[4:] * with_a_new_run)
    answers()


@pytest.mark.parametrize("is_writable", [True, False])
def test_tracks_that_do_not_fit_in_memory(tmp_path, answers, monkeypatch, is_writable):
    monkeypatch.setattr(details, "MOST_TRACKS_IN_MEMORY", 2)
    if not is_writable:
        monkeypatch.setattr(index.Index, "put_all", lambda *_: None)
    runs = generated_series("a", random.Random(1))
    for some in (runs[:4], runs[4:5]):
        history_of(tmp_path / "history", *some)
        answers()


def test_every_run_is_listed_on_some_page(tmp_path, monkeypatch):
    monkeypatch.setattr(render, "_RUNS_LISTED", 3)
    history = history_of(tmp_path / "history", *(night(n, {"a": PASS}) for n in range(8)))
    site = render_site(history, tmp_path / "site").parent

    def linked(page):
        return re.findall(r'href="(?:\.\./)?runs/cpu[-~]([\w~]+)\.html', (site / page).read_text())

    assert linked("runs.html") == ["7", "6", "5", "runs~4", "runs~1"]
    assert linked("runs/cpu~runs~4.html") == ["5", "4", "3"]
    assert linked("runs/cpu~runs~1.html") == ["2", "1", "0"]
    assert not broken_links(site)


def test_runs_that_are_recorded_at_once(tmp_path, answers):
    def record(run):
        render_site(history_of(tmp_path / "history", run), tmp_path / "site")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(record, generated_series("a", random.Random(0))[:4]))
    before = contents(tmp_path / "site")
    answers()
    assert contents(tmp_path / "site") == before


def test_one_case_reads_one_run_and_writes_few_pages(tmp_path, answers, monkeypatch):
    cases = dict.fromkeys("abcdef", replace(PASS, module_bytes=9000))
    history_of(tmp_path / "history", *(night(n, cases, host=HOST) for n in range(6)))
    answers()
    # As in a fresh checkout with a cached index.
    shutil.copytree(tmp_path / "history", tmp_path / "moved")
    shutil.rmtree(tmp_path / "history")
    (tmp_path / "moved").rename(tmp_path / "history")
    history = history_of(tmp_path / "history", night(6, {"a": CRASH}, listing=cases))

    pages = [*(tmp_path / "site").glob("cases/*"), *(tmp_path / "site").glob("runs/*")]
    before, read, really_read = {p: p.stat().st_ino for p in pages}, set(), store.read_run
    monkeypatch.setattr(
        store, "read_run", lambda path, kind: read.add(path.stem) or really_read(path, kind)
    )
    assert against_predecessors(history, history.files()[-1].read()).diff.alarms == ["s/a"]
    render_site(history, tmp_path / "site")
    assert read == {"cpu-6"}
    assert {p.name for p in pages if p.stat().st_ino != before[p]} == {"s~a.html", "cpu-5.html"}


@pytest.mark.parametrize("most_tracks", [2, 100])
def test_an_older_build_that_is_used_again_reads_only_the_later_runs(
    tmp_path, answers, monkeypatch, most_tracks
):
    monkeypatch.setattr(details, "MOST_TRACKS_IN_MEMORY", most_tracks)
    cases = dict.fromkeys("abcdef", replace(PASS, module_bytes=9000))
    nights = [night(n, cases | {"b": CRASH if n % 2 else PASS}, host=HOST) for n in range(12)]
    first_use = night(8, {"a": CRASH}, build=4, listing=cases)
    history_of(tmp_path / "history", *nights[:8], first_use)
    answers()

    really_read = store.read_run
    # Of the runs before the new one, at most the build's last is read.
    for number, expected in [(9, {5, 6, 7, 9}), (12, {5, 6, 7, 9, 10, 11, 12})]:
        history_of(tmp_path / "history", *nights[10:] * (number == 12))
        answers()
        run, read = night(number, {"c": CRASH}, build=4, listing=cases), set()
        history = history_of(tmp_path / "history", run)
        with monkeypatch.context() as patch:
            patch.setattr(store, "read_run", lambda *a, r=read: r.add(a[0].stem) or really_read(*a))
            against_predecessors(history, run)
            render_site(history, tmp_path / "site")
        assert read == {f"cpu-{n}" for n in expected}
        answers()


def test_what_was_in_memory_before_leaves_no_trace_in_a_page():
    assert [repr(outline(replace(PASS, timeout=t)).timeout) for t in (61, 61.0)] == ["61", "61.0"]


def test_an_item_can_name_nothing_but_records(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    held = index.Index(tmp_path)
    held.put("item", [Call()])
    assert held.get("item") is None
    assert not (tmp_path / "made").exists()


def test_an_index_that_cannot_be_written_is_done_without(tmp_path, answers):
    history_of(tmp_path / "history", night(0, {"a": PASS}), night(1, {"a": CRASH}))
    (tmp_path / "history" / ".index").write_text("in the way")
    answers()


def test_a_chart_keeps_its_first_and_newest_points_however_long_history_is():
    track = tracks.Track()
    for run in range(3650):
        track.add(run, replace(PASS, module_bytes=1000 + run))
    runs, _ = track.line("module_bytes")
    assert (runs[0], runs[-100:]) == (0, list(range(3550, 3650)))
    assert len(runs) <= 200


def test_each_figure_has_a_line_of_its_own_without_gaps_or_inner_repeats():
    track = tracks.Track()
    assert track.lines() == {}
    for run, latency in enumerate((0.12345, None, 0.12345, 0.12345, 5)):
        figures = {"module_bytes": 5, "dispatches": 12345, "latency_seconds": latency}
        track.add(run, replace(PASS, **dict.fromkeys(tracks.CHARTED) | figures))
    assert track.lines() == {
        "module_bytes": ([0, 4], [5, 5]),
        "latency_seconds": ([0, 3, 4], [0.123, 0.123, 5]),
        "dispatches": ([0, 4], [12345, 12345]),
    }


def test_what_one_case_takes_from_the_index_does_not_grow_with_history(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "INDEX_FROM_BYTES", 0)
    monkeypatch.setattr(render, "_RUNS_LISTED", 2)
    really_get, counts = index.Index.get, []
    for nights in (41, 61):
        folder, got = tmp_path / str(nights), []
        runs = [night(n, dict.fromkeys("abc", PASS)) for n in range(nights)]
        render_site(history_of(folder / "history", *runs), folder / "site")
        history = history_of(folder / "history", night(nights, {"a": CRASH}, listing="abc"))
        with monkeypatch.context() as patch:
            patch.setattr(
                index.Index, "get", lambda *a, got=got: got.append(a[1]) or really_get(*a)
            )
            render_site(history, folder / "site")
        assert [name.rpartition(" ")[2] for name in got if " case " in name] == ["s/a"]
        counts.append(len(got))
    assert counts[0] == counts[1]


def test_a_long_fold_is_announced(tmp_path, monkeypatch, caplog):
    def said_after(*numbers):
        caplog.clear()
        history = history_of(tmp_path / "history", *(night(n, {"a": PASS}) for n in numbers))
        monkeypatch.setattr(folding, "_QUIETLY_READ_BYTES", 2 * history.files()[0].size)
        with caplog.at_level("INFO", "report"):
            render_site(history, tmp_path / "site")
        return caplog.messages

    monkeypatch.setattr(store, "INDEX_FROM_BYTES", 0)
    assert said_after(1, 2, 3) == ["Reading 3 runs of cpu, to update the index"]
    assert said_after(4) == []
    assert said_after(0) == ["Reading 5 runs of cpu, to update the index"]
