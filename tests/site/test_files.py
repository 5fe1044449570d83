"""The site as files: links, determinism, and care for the folder that it is written to."""

import errno
import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from report.errors import ReportError
from report.history.store import History
from report.site.render import render_site
from report.site.urls import slug
from tests.support.cli import Cli
from tests.support.histories import CRASH, DIAGNOSTIC, OTHER_DIAGNOSTIC, PASS, history_of, night
from tests.support.sample_site import HOSTILE_CASE, MARKUP
from tests.support.site_files import broken_links, contents
from zoo_checker.results import Target

ATOM = "{http://www.w3.org/2005/Atom}"


def test_every_link_and_anchor_leads_somewhere(site):
    assert len(list(site.rglob("*.html"))) > 30
    assert not broken_links(site)


def test_plotly_is_there_once(site):
    assert sum(b"* plotly.js v" in content for content in contents(site).values()) == 1


def test_the_same_history_gives_the_same_bytes(site, tmp_path):
    history = site.parents[1] / "history"
    assert (
        Cli(tmp_path)(
            "report", "-q", history, env={"PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo"}
        ).status
        == 0
    )
    assert contents(tmp_path / "public") == contents(site)


def test_the_feed_has_regressions_and_fixes_as_text(site):
    newest, older = ElementTree.parse(site / "feed.xml").findall(f"{ATOM}entry")
    assert newest.findtext(f"{ATOM}title").startswith("cpu: 4 regressions, 1 fix with IREE")
    assert newest.find(f"{ATOM}link").get("href") == "runs/cpu-5.html"
    assert HOSTILE_CASE in "".join(newest.itertext())
    assert MARKUP in "".join(newest.itertext())
    assert "ops/saturday" in "".join(older.itertext())


@pytest.mark.parametrize(
    ("series", "message"),
    [
        ("cpu", "4/10 passed, 5 regressions, 1 unchecked"),
        ("rocm.compile-only", "1/2 compiled, not run, incomplete"),
    ],
)
def test_badges(site, series, message):
    endpoint = json.loads((site / "badges" / f"{series}.json").read_text())
    assert (endpoint["schemaVersion"], endpoint["message"]) == (1, message)
    assert message in ElementTree.parse(site / "badges" / f"{series}.svg").getroot().itertext()


@given(
    st.lists(
        st.text("aA/~.-_ é\0") | st.text(min_size=1).map(lambda text: text * 200),
        min_size=2,
        unique=True,
    )
)
def test_every_name_gets_a_safe_file_name_of_its_own(names):
    slugs = [slug(name) for name in names]
    assert len({name.lower() for name in slugs}) == len(names)
    assert all(s.isascii() and "/" not in s and s[0] != "." and len(s) < 200 for s in slugs)


def test_an_empty_history_gives_a_whole_site(tmp_path):
    assert "No runs yet" in render_site(History(tmp_path), tmp_path / "site").read_text()
    assert not broken_links(tmp_path / "site")


def test_a_history_without_its_logs_has_no_links_to_them(tmp_path):
    history = history_of(tmp_path / "h", night(0, {"a": PASS}), night(1, {"a": CRASH}))
    for log in history.folder.rglob("*.txt"):
        log.unlink()
    assert not broken_links(render_site(history, tmp_path / "site").parent)


def front_page(tmp_path, *runs):
    return render_site(history_of(tmp_path / "h", *runs), tmp_path / "site").read_text()


def test_a_rerun_of_one_case_does_not_bury_the_nights_news(tmp_path):
    runs = [night(0, {"a": PASS, "b": PASS}), night(1, {"a": CRASH, "b": PASS})]
    page = front_page(tmp_path, *runs, night(2, {"b": PASS}, build=1, listing="ab"))
    assert "1 regression since the build of 2026-03-01." in page


def test_a_partly_checked_build_and_other_flags_are_pointed_out(tmp_path):
    first = night(0, {"a": PASS, "b": PASS}, target=Target(backend="cpu", compile_flags=("-O0",)))
    second = night(
        1, {"b": PASS}, listing="ab", target=replace(first.target, compile_flags=("-O3",))
    )
    page = front_page(tmp_path, first, second)
    assert "This build has a verdict on 1 of 2 cases" in page
    assert "Flags, target or libraries changed: now -O3; before -O0" in page


@pytest.fixture
def published(tmp_path):
    """A rendered site, and a history that would change it."""
    render_site(history_of(tmp_path / "old", night(0, {"old": CRASH})), tmp_path / "site")
    return tmp_path / "site", history_of(tmp_path / "new", night(1, {"new": PASS}))


def test_stale_files_go_and_other_peoples_stay(published, tmp_path):
    site, history = published
    theirs = [site / "CNAME", site / "cases" / "notes.html", tmp_path / "outside"]
    for path in theirs:
        path.write_text("mine")
    with (site / "site-files.txt").open("a") as manifest:
        manifest.write(f"../outside\n{tmp_path}/outside\n")
    render_site(history, site)
    assert sorted(path.name for path in (site / "cases").iterdir()) == ["notes.html", "s~new.html"]
    assert [path.read_text() for path in theirs] == ["mine"] * 3


@pytest.mark.parametrize("name", ["index.html", "runs.html"])
def test_a_file_of_someone_elses_is_not_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(ReportError, match=f"{name}, which Zoo Runner did not write"):
        render_site(History(tmp_path / "none"), tmp_path)
    assert contents(tmp_path) == {Path(name): b"mine"}


def test_a_full_disk_leaves_the_old_site(published, monkeypatch):
    site, history = published
    before, really_open = contents(site), Path.open

    def fill_up(path, mode="r", *others, **named):
        if (path.parent.name, mode) == ("cases", "wb"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return really_open(path, mode, *others, **named)

    monkeypatch.setattr(Path, "open", fill_up)
    with pytest.raises(ReportError, match="No space left"):
        render_site(history, site)
    assert contents(site) == before


def test_no_link_is_broken_at_any_moment_of_an_update(tmp_path, monkeypatch):
    history = history_of(tmp_path / "h", night(0, {"a": PASS}))
    site = render_site(history, tmp_path / "site").parent
    history = history_of(history.folder, night(1, {"a": CRASH, "b": PASS}))
    old_pages = {path.name for path in site.rglob("*.html")}
    move, seen = Path.replace, []

    def move_and_look(source, target):
        move(source, target)
        seen.append([link for link in broken_links(site) if link[0] in old_pages])

    monkeypatch.setattr(Path, "replace", move_and_look)
    render_site(history, site)
    assert len(seen) > 10
    assert not any(seen)


@pytest.mark.parametrize(
    ("second_case", "expected"),
    [
        (PASS, r"2 of 2 pass since \S+0302\s*$"),
        (CRASH, r"1 of 2 pass some since \S+0301 or before"),
    ],
)
def test_an_operator_is_supported_since_its_last_case_was_mended(tmp_path, second_case, expected):
    def run(number, second):
        results = {"ops/a": PASS, "ops/b": second}
        return night(number, {c: replace(r, operators=("Add",)) for c, r in results.items()})

    front_page(tmp_path, run(0, CRASH), run(1, second_case))
    cell = (tmp_path / "site" / "operators.html").read_text().split("<td>")[1].split("</td>")[0]
    assert re.search(expected, " ".join(re.sub("<[^>]*>", "", cell).split()))


def test_among_open_regressions_the_youngest_leads(tmp_path):
    old, young = DIAGNOSTIC, OTHER_DIAGNOSTIC
    nights = [(PASS, PASS), (old, PASS), (old, young), (old, young)]
    page = front_page(
        tmp_path, *(night(n, {"a": a, "b": a, "c": c}) for n, (a, c) in enumerate(nights))
    )
    assert page.index(young.signature) < page.index(old.signature)
