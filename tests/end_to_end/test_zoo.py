"""The zoo from a git repository and a mirror on this machine."""

import signal
import socket

import psutil
import pytest

from tests.support.cli import alive, verdict, wait_until
from tests.support.models import passing_files, tar_bytes
from tests.support.servers import commit, mirror, pointer_to

NAMES = ("wanted", "unwanted", "lost", "mnist-1", "net-int8")
ARCHIVES = {f"validated/x/{name}.tar.gz": tar_bytes(passing_files(f"{name}/")) for name in NAMES}


def test_only_what_is_selected_is_downloaded_and_kept_on_request(cli):
    files = {path: pointer_to(content) for path, content in ARCHIVES.items()}
    revision = commit(
        cli.folder / "zoo", {**files, "validated/real.tar.gz": tar_bytes(passing_files())}
    )
    served = {path: content for path, content in ARCHIVES.items() if "lost" not in path}
    with mirror(served) as server:
        zoo = [
            "--zoo",
            (cli.folder / "zoo").as_uri(),
            "--mirror",
            server.url.replace("//", "//me:secret@"),
        ]
        first = cli(*zoo, "-m", "wanted,real,los*,*-1,*int8")
        assert {case: verdict(result) for case, result in first.results.items()} == {
            "wanted": "passed:verify",
            "real": "passed:verify",
            "lost": "error:fetch:download",
            "mnist-1": "skipped:deprecated",
            "net-int8": "skipped:int8",
        }
        assert (first.status, first.run["sources"][0]["revision"]) == (0, revision)
        assert "secret" not in f"{first.run}{first.out}{first.err}"
        assert {path.rpartition("/")[2] for path, _ in server.requests} == {
            "lost.tar.gz",
            "wanted.tar.gz",
        }
        assert not list(cli.workdir.glob("downloads/*.tar.gz"))

        named = cli(*zoo, "-m", "mnist-1 lost", "-k", "--no-record")
        assert named.status == 2
        assert "zoo/lost was asked for by name" in named.out
    offline = cli(*zoo, "-m", "mnist-1")
    assert (offline.status, verdict(offline.results["mnist-1"])) == (0, "passed:verify")


def test_exclusions_can_be_overridden_but_not_a_skip_file(cli):
    commit(cli.folder / "zoo", ARCHIVES)
    (cli.folder / "skip.txt").write_text("lost")
    with mirror({}) as server:
        zoo = [
            "--zoo",
            "zoo",
            "--mirror",
            server.url,
            "-m",
            "*-1,*int8,los*",
            "--skip-file",
            "skip.txt",
        ]
        finished = cli(*zoo, "--override-exclusions")
    assert {case: verdict(result) for case, result in finished.results.items()} == {
        "mnist-1": "passed:verify",
        "net-int8": "passed:verify",
        "lost": "skipped:listed",
    }


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_an_interrupted_clone_leaves_no_git_behind(cli, number, status):
    with mirror({}, ["stall"]) as server:
        process = cli.start("--zoo", f"{server.url}/models", "--mirror", server.url)
        wait_until(lambda: server.requests)
        children = psutil.Process(process.pid).children(recursive=True)
        names = [child.name() for child in children]
        process.send_signal(number)
        assert cli.finish(process).status == status
        assert any(name.startswith("git") for name in names)
        wait_until(lambda: not alive(children), seconds=10)


def test_with_no_zoo_in_reach_the_message_offers_ways_on(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/models"
        finished = cli("--zoo", url, "--mirror", url)
    assert (finished.status, finished.run) == (2, None)
    assert all(
        words in finished.err for words in (f"cannot clone {url}", "-s smoke", "--zoo", "--mirror")
    )
