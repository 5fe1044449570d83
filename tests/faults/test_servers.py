"""Mirrors that stall, truncate, refuse and send the wrong bytes."""

import hashlib
from threading import Event

from tests.support.cli import verdict, wait_until
from tests.support.models import passing_files, tar_bytes
from tests.support.servers import commit, mirror, pointer_to
from zoo_checker.errors import NotChecked
from zoo_checker.lfs import Pointer
from zoo_checker.results import Reason
from zoo_checker.sources.case import RemoteArchive
from zoo_checker.sources.download import Downloader

PASSING_TROUBLE = ["cut", 429, 503, "ignore-range"]
ARCHIVES = {f"validated/{n}.tar.gz": tar_bytes(passing_files(f"{n}/")) for n in range(4)}


def zoo(cli, *mirrors):
    commit(cli.folder / "zoo", {path: pointer_to(content) for path, content in ARCHIVES.items()})
    return ["--zoo", cli.folder / "zoo", *(f"--mirror={server.url}" for server in mirrors)]


def test_any_run_of_faults_gives_the_right_bytes_or_none(tmp_path, dice):
    content, endings = dice.randbytes(50_000), set()
    pointer = Pointer(hashlib.sha256(content).hexdigest(), len(content))
    downloader = Downloader(Event(), first_pause=0, stall_seconds=0.1)
    for number in range(40):
        one, other = (dice.choices([*PASSING_TROUBLE, "stall", "wrong", 404], k=5) for _ in "12")
        file = tmp_path / str(number)
        with mirror({"m": content}, one) as first, mirror({"m": content}, other) as second:
            try:
                downloader.download(RemoteArchive("m", pointer, (first.url, second.url)), file)
            except NotChecked as error:
                assert (error.reason, file.exists()) == (Reason.DOWNLOAD, False)
                endings.add("none")
        # What the faults left behind must not spoil a sound mirror.
        with mirror({"m": content}) as sound:
            if file.exists():
                endings.add("right")
            else:
                Downloader(Event()).download(RemoteArchive("m", pointer, (sound.url,)), file)
        assert file.read_bytes() == content, (one, other)
    assert endings == {"none", "right"}


def test_a_bad_night_for_the_mirror_is_no_regression(cli, dice):
    with mirror(ARCHIVES, dice.choices(PASSING_TROUBLE, k=3)) as server:
        assert cli(*zoo(cli, server)).summary == "Total:4 Skipped:0 Passed:4 Failed:0"
    with mirror(ARCHIVES, ["wrong", "wrong", 404]) as server:
        finished = cli(*zoo(cli, server))
    verdicts = sorted(map(verdict, finished.results.values()))
    assert (finished.status, verdicts) == (0, [*3 * ["error:fetch:download"], "passed:verify"])
    assert "unchecked: 3" in finished.out


def test_a_stalled_download_does_not_hold_up_the_end_of_the_run(cli):
    with mirror(ARCHIVES, ["stall"] * 4) as server:
        process = cli.start(*zoo(cli, server), "--max-time", "8s")
        wait_until(lambda: server.requests)
        finished = cli.finish(process)
        assert not server.stalls_ended
    assert (finished.status, finished.run["complete"]) == (2, False)
    assert set(map(verdict, finished.results.values())) == {"error:interrupted"}
