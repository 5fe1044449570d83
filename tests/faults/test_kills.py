"""`kill -9` at random moments of check, merge and report."""

import multiprocessing
import shutil
import signal

import pytest

from report.history.store import History
from report.site.render import render_site
from tests.support.cli import marked, wait_until
from tests.support.models import X, unary, write_case, write_passing_case
from tests.support.site_files import broken_links, contents
from tests.support.stand_ins import COMPILE, stand_in_toolchain
from tests.support.victim import run_until
from zoo_checker.results import text_id

# For each seed.
KILLS = {"check": 8, "merge": 8, "report": 8}
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.support.victim"])


@pytest.fixture(scope="module")
def commands(module_cli):
    """History is one run ahead of the site, so that each command has pages to change."""
    folder = module_cli.folder
    write_passing_case(folder / "m" / "sound")
    write_passing_case(folder / "m" / "breaks", "breaks")
    # Each compilation leaves a grandchild, which would stay for ever unless it is killed.
    faults = {"main": f"sleep 600 & {COMPILE}", "breaks": 'sleep 600 & echo "error: $$"; false'}
    tools = stand_in_toolchain(folder / "iree", compile_faults=faults)
    check = ["-s", folder / "m", "-w", module_cli.workdir]
    module_cli(*check)
    shutil.copytree(module_cli.site, folder / "old site")
    write_case(folder / "m" / "new", unary("NoSuchOperator"), ([X], [X]))
    module_cli(*check)
    shards = [folder / f"{index}.json" for index in (1, 2)]
    for index, file in enumerate(shards, start=1):
        module_cli(*check, "--iree", tools, "--shard", f"{index}/2", "--json", file)
    return {"check": [*check, "--iree", tools], "merge": ["merge", *shards], "report": ["report"]}


def play(moment, arguments, cli, start):
    for name, original in (("history", start.history), ("public", start.folder / "old site")):
        shutil.rmtree(cli.folder / name, ignore_errors=True)
        shutil.copytree(original, cli.folder / name)
    victim = FORKS.Process(target=run_until, args=(moment, arguments, cli.folder, str(cli.folder)))
    victim.start()
    victim.join()
    return victim.exitcode


def whole_runs(folder):
    history = History(folder)
    runs = list(history.load(history.files()))
    assert not history.problems
    for run in runs:
        assert run.complete
        assert [result.case for result in run.results] == sorted(run.sources[0].listing)
        for name in (name for result in run.results for name in result.texts):
            assert text_id(history.text(name)) == name
    return len(runs)


@pytest.mark.parametrize("command", KILLS)
def test_a_kill_leaves_whole_runs_a_whole_site_and_no_child(
    cli, module_cli, commands, command, dice
):
    assert play(None, commands[command], cli, module_cli) in (0, 1)
    moments = range(int((cli.folder / "moments.txt").read_text()))
    recorded, old_site = whole_runs(cli.history), contents(module_cli.folder / "old site")
    old_pages = {path.name for path in old_site}
    earlier = contents(module_cli.history)

    endings = []
    for moment in dice.sample(moments, KILLS[command]):
        print("killed at", moment)
        endings.append(play(moment, commands[command], cli, module_cli))
        wait_until(lambda: not marked(str(cli.folder)), seconds=20)
        assert whole_runs(cli.history) in (2, recorded)
        assert earlier.items() <= contents(cli.history).items()
        assert not [link for link in broken_links(cli.site) if link[0] in old_pages]
        assert all((cli.site / path).exists() for path in old_site if path.suffix == ".html")
        assert all(p.read_text().endswith("</html>") for p in cli.site.glob("[!.]*/*.html"))
        assert (cli.site / "index.html").read_text().endswith("</html>")

        # Whatever was left lying around, the next rendering is a clean one's.
        for site in (cli.site, cli.folder / "clean"):
            render_site(History(cli.history), site)
        assert contents(cli.site) == contents(cli.folder / "clean")

    # The number of moments varies a little, so the last ones may not come.
    assert endings.count(-signal.SIGKILL) >= KILLS[command] - 2
    assert play(None, commands[command], cli, module_cli) in (0, 1)
    assert whole_runs(cli.history) == recorded
