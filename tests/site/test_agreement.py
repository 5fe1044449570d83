"""The terminal, the pages, the badge, the feed and the Markdown, held against each other.

The counts are also worked out here from the runs, so that the views cannot all be wrong alike.
"""

import json
import re
from collections import Counter
from xml.etree import ElementTree

from msgspec.structs import replace

from report.history.formats import encode_run
from tests.support.generated import generated_series
from tests.support.histories import TEXTS, history_of
from tests.support.pages import texts
from zoo_checker.results import Expectation, Stage, Status

ATOM = "{http://www.w3.org/2005/Atom}"
FORETOLD = Expectation(status=Status.FAILED, stages=(Stage.COMPILE,))


def untidy_runs(name, dice):
    """With reruns of one build, and expectations."""
    runs = generated_series(name, dice)[: dice.randint(4, 7)]
    for n, run in enumerate(runs):
        results = [replace(r, expected=FORETOLD) if r.case[-1] == "7" else r for r in run.results]
        toolchain = runs[n - 1].toolchain if n and dice.random() < 0.4 else run.toolchain
        runs[n] = replace(run, results=results, toolchain=toolchain)
    return runs


def counted_by_hand(results):
    def name(result):
        if result.flaky or result.status == "error":
            return "flaky" if result.flaky else "unchecked"
        return (
            "compiled" if (result.status, result.stage) == ("passed", "compile") else result.status
        )

    return Counter(str(name(result)) for result in results)


def standing_by_hand(runs):
    latest = {}
    for run in runs:
        (source,) = run.sources
        gone = [c for c, (_, o) in latest.items() if o == source.origin and c not in source.listing]
        latest = {case: entry for case, entry in latest.items() if case not in gone}
        latest |= {
            r.case: (r, source.origin) for r in run.results if r.status != "error" and not r.flaky
        }
    return counted_by_hand(result for result, _ in latest.values())


def numbers(words):
    """Reads texts such as "3 compiled, not run"."""
    found = (re.fullmatch(r"(\d+) (\w+)(, not run)?", text) for text in words)
    return +Counter({match[2]: int(match[1]) for match in found if match})


def asked(cli, *command):
    finished = cli(*command, "--json", "answer.json")
    assert finished.status == 0
    answer = json.loads((cli.folder / "answer.json").read_text())
    return finished.out, {part["name"]: part for part in answer.get("configurations", ())} or answer


def test_every_view_of_a_random_history_says_the_same(cli, visit, dice):
    all_runs = {name: untidy_runs(name, dice) for name in ("one", "two")}
    for name, (*earlier, last) in all_runs.items():
        history_of(cli.history, *earlier)
        (cli.folder / "run.json").write_bytes(b"".join(encode_run(last, TEXTS.__getitem__)))
        cli("merge", "run.json", "--markdown", f"{name}.md")
    page = visit("index.html", base=cli.site.as_uri())

    def at(path):
        page.goto(f"{cli.site.as_uri()}/{path}")
        return page

    for name, runs in all_runs.items():
        hold_the_overview_together(cli, at, name, runs)
        hold_the_runs_together(cli, at, name, runs)
        hold_the_causes_and_a_case_together(cli, at, name, runs)


def hold_the_overview_together(cli, at, name, runs):
    printed, answer = asked(cli, "status", "--name", name)
    status, standing = answer[name], standing_by_hand(runs)
    counts = +Counter(status["counts"])
    assert counts == standing + Counter({k: len(status[k]) for k in ("flaky", "unchecked")})
    lines = re.findall(r"^  (?:With this build: |(?=\d+ passed))(.*)", printed, re.M)
    assert numbers("; ".join(lines).split("; ")) == counts

    section = at("index.html").locator(f"section:has(h2#{name})")
    assert texts(section, ".sentence") == [status["sentence"]]
    assert f"  {status['sentence']}\n" in printed
    assert numbers(texts(section, ".verdict a.status")) == counts
    titles = {"New regressions": "regressed", "Fixes": "fixed", "Broken expectations": "broken"}
    for title, key in titles.items():
        size = len(status[key])
        assert (f"{title} {size}" in texts(section, "h3")) == bool(size)
        assert (f"  {title}: {size}\n" in printed) == bool(size)

    for kind, count in standing.items():
        rows = texts(at(f"cases.html?config={name}&status={kind}"), "#cases .case")
        assert len(rows) == count, kind
    assert texts(at(f"cases.html?config={name}&status=regressed"), "#cases .case") == status["open"]
    for key, kind in (("flaky", "flaky"), ("unchecked", "error")):
        assert {*status[key]} <= {*texts(at(f"cases.html?config={name}&status={kind}"), ".case")}

    badge = json.loads((cli.site / "badges" / f"{name}.json").read_text())["message"]
    judged = standing["passed"] + standing["failed"]
    assert badge.startswith(f"{standing['passed']}/{judged} passed")
    regressions = re.search(r"(\d+) regression", badge)
    # Those that are expected leave the open ones.
    unexpected = {*status["open"], *(case for case in status["regressed"] if case[-1] != "7")}
    assert (int(regressions[1]) if regressions else 0) == len(unexpected)
    assert (f"{len(status['broken'])} broken" in badge) == bool(status["broken"])

    page = at("trends.html")
    chart, rate = (page.locator(f"figure:has([data-series={name}])").nth(n) for n in (0, 1))
    for figure in (chart, rate):
        figure.get_by_text("Values").click()
        figure.locator("tbody tr").first.wait_for()
    newest = zip(
        texts(chart, "tbody tr:first-child .number"), texts(chart, "thead .number"), strict=True
    )
    assert numbers(map(" ".join, newest)) == standing
    assert (
        texts(rate, "tbody tr:first-child .number")[0]
        == f"{round(100 * standing['passed'] / judged, 1):g}%"
    )

    page = at(f"compare.html?b={runs[-1].id}")
    assert page.get_by_label("From").input_value() == status["from"]
    between = asked(cli, "diff", status["from"], status["to"])[1]
    for kind in ("regressed", "fixed", "changed", "suite-changed", "new", "removed", "flaky"):
        assert sorted(texts(page, f"[data-kind={kind}] .case")) == between[kind]
    # The overview also keeps an alarm that came within the build, and no error after a verdict.
    errors = {result.case for result in runs[-1].results if result.status == "error"}
    apart = {*status["regressed"], *status["worse"], *errors}
    assert {*between["regressed"]} <= {*status["regressed"]}
    for kind in ("fixed", "flaky", "unchecked", "new", "removed"):
        assert {*between[kind]} - apart == {*status[kind]} - apart


def hold_the_runs_together(cli, at, name, runs):
    printed, answer = asked(cli, "runs", "--name", name)
    listed = at("runs.html").get_by_role("region", name=f"Runs of {name}").locator("tbody tr")
    rows = listed.evaluate_all(
        "rows => rows.map(r => [...r.querySelectorAll('[data-label]')]"
        ".map(c => `${c.textContent} ${c.dataset.label.replace('errors', 'unchecked')}`))"
    )
    moves = [texts(row, ".moves .status") for row in listed.all()]
    feed = ElementTree.parse(cli.site / "feed.xml").findall(f"{ATOM}entry")
    titles = {e.find(f"{ATOM}link").get("href"): e.findtext(f"{ATOM}title") for e in feed}

    views = zip(
        runs[::-1], answer[name]["runs"], printed.splitlines()[1:], rows, moves, strict=True
    )
    for age, (run, data, line, row, moved) in enumerate(views):
        own, page = counted_by_hand(run.results), at(f"runs/{run.id}.html")
        assert (
            own == +Counter(data["counts"]) == numbers(row) == numbers(texts(page, "#own .status"))
        )
        assert own == numbers(re.split(r"  +", line)[3].split("; "))
        standing = standing_by_hand(runs[: len(runs) - age])
        assert standing == +Counter(data["standing"])
        after = zip(
            texts(page, "#standing td:last-child"),
            texts(page, "#standing [scope=row]"),
            strict=True,
        )
        assert standing == numbers(map(" ".join, after))
        if run is runs[0]:
            continue

        printed_diff, changes = asked(cli, "diff", runs[-age - 2].id, run.id)
        news = +Counter(
            {key: len(changes[key]) for key in ("regressed", "worse", "fixed", "broken")}
        )
        assert news == numbers(moved) == +Counter({key: data[key] for key in news})
        headline, tail = texts(page, ".sentence")[0].split(" since the previous run")
        assert f"\n{headline} since then{tail}\n" in printed_diff
        title = titles.get(f"runs/{run.id}.html")
        assert title or not news.keys() - {"broken"}
        assert not title or (
            title.startswith(f"{name}: {headline} with") and f"{title}.".endswith(tail)
        )
        if age == 0:
            hold_the_markdown_to((cli.folder / f"{name}.md").read_text(), headline, tail, own)


def hold_the_markdown_to(text, headline, tail, own):
    assert re.search(rf"\*\*{re.escape(headline)}\*\* since `[^`]+`{re.escape(tail)}\n", text)
    _, passed, compiled, *failed, flaky, skipped, errors = map(int, text.split("|")[-10:-1])
    names = ("passed", "compiled", "failed", "flaky", "skipped", "unchecked")
    assert [own[n] for n in names] == [passed, compiled, sum(failed), flaky, skipped, errors]


def hold_the_causes_and_a_case_together(cli, at, name, runs):
    printed, answer = asked(cli, "causes", "--name", name)
    causes = answer[name]["causes"]
    blocked = [case for cause in causes for case in cause["cases"]]
    failing = texts(at(f"cases.html?config={name}&status=failed"), ".case")
    assert sorted(blocked) == sorted({*failing, *asked(cli, "status")[1][name]["open"]})
    ranked = [f"{len(cause['cases'])} {cause['signature']}" for cause in causes]
    assert [
        " ".join(m) for m in re.findall(r"^ +(\d+)  (.*?)(?: \(\d+ r.*)?$", printed, re.M)
    ] == ranked
    items = at("causes.html").locator(f"#{name} ~ .causes").first.locator("> li")
    assert [" ".join(texts(item, "summary :is(b, code)")) for item in items.all()] == ranked
    marked = [texts(item, "li:has(.tag.bad) .case") for item in items.all()]
    assert marked == [cause["regressed"] for cause in causes]
    link = items.first.get_by_role("link", name="Its rows in Cases").get_attribute("href")
    assert texts(at(link), "#cases .case") == causes[0]["cases"]

    for case in [cause["cases"][0] for cause in causes[:3]]:
        printed, answer = asked(cli, "show", case, "--name", name)
        shown = answer[name]
        section = at(f"cases/{case.replace('/', '~')}.html").locator(f"section:has(h2#{name})")
        assert texts(section, ".sentence .status") == [shown["outcome"]]
        assert texts(section, ".timeline .status") == [one["outcome"] for one in shown["timeline"]]
        assert texts(section, ".verdict .notice") == shown["cautions"]
        assert texts(section, ".copyable code")[0] == shown["repeat"]
        assert all(
            words in printed for words in (shown["outcome"], shown["repeat"], *shown["cautions"])
        )
