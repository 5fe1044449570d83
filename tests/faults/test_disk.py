"""A disk that really is full: a small tmpfs, in a mount namespace that only the runner sees."""

import shutil
import subprocess

import pytest

from report.history.store import History
from tests.support.cli import verdict
from tests.support.models import X, passing_files, tar_bytes, unary, write_case, write_passing_case
from tests.support.site_files import broken_links, contents
from tests.support.stand_ins import stand_in_toolchain

UNSHARE = ["unshare", "--map-root-user", "--mount"]
# Moves the folder onto the small disk, with $2 pages to spare, and back afterwards.
ON_A_SMALL_DISK = """
folder=$1 spare=$2; shift 2
mv "$folder" "$folder.aside" && mkdir "$folder" && mount -t tmpfs -o size=16m small "$folder" &&
  cp -a "$folder.aside/." "$folder" && rm -r "$folder.aside" || exit 99
head -c $((spare * 4096)) /dev/zero > "$folder/.spare"
cat /dev/zero > "$folder/.filler" 2> /dev/null; rm "$folder/.spare"
"$@"; status=$?
rm "$folder/.filler"; cp -a "$folder" "$folder.aside"; umount "$folder"
rmdir "$folder"; mv "$folder.aside" "$folder"; exit $status
"""

pytestmark = pytest.mark.skipif(
    not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"], check=False).returncode != 0,
    reason="mount namespaces are not allowed here",
)


@pytest.fixture
def first_night(cli):
    write_passing_case(cli.folder / "m" / "sound")
    write_case(cli.folder / "m" / "wrong", unary(), ([X], [X]))
    write_case(cli.folder / "m" / "generated", unary())
    (cli.folder / "m" / "packed.tar.gz").write_bytes(tar_bytes(passing_files()))
    return {case: verdict(result) for case, result in cli("-s", "m").results.items()}


def with_little_room(cli, folder, pages, *arguments):
    under = [*UNSHARE, "sh", "-c", ON_A_SMALL_DISK, "sh", folder, str(pages)]
    return cli.finish(cli.start("-s", "m", *arguments, under=under))


def test_a_full_work_folder_is_never_irees_fault(cli, first_night, dice):
    errors = 0
    for pages in [0, *dice.sample(range(1, 20), 3), dice.randrange(20, 60)]:
        shutil.rmtree(cli.workdir / "failures", ignore_errors=True)
        finished = with_little_room(cli, cli.workdir, pages)
        assert finished.status in (0, 2), (pages, finished.out)
        if finished.run is None:
            assert "No space left" in finished.err
            continue
        for case, result in finished.results.items():
            is_ours = result["reason"] == "disk"
            assert is_ours or verdict(result) == first_night[case], (pages, result)
            assert not result["flaky"]
            errors += is_ours
    assert errors


@pytest.mark.parametrize("ending", ["false", "true", "kill -BUS $$"])
def test_a_tool_need_not_say_that_the_disk_is_full(cli, ending):
    write_passing_case(cli.folder / "m" / "big", "big")
    fault = f"cat /dev/zero > spill 2> /dev/null; {ending}"
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"big": fault})
    cli.workdir.mkdir(parents=True)
    finished = with_little_room(cli, cli.workdir, 1000, "--iree", tools)
    assert verdict(finished.results["big"]) == "error:compile:disk"


def test_a_run_that_a_full_history_cannot_take_is_kept_elsewhere(cli, first_night):
    earlier = contents(cli.history)
    finished = with_little_room(cli, cli.history, 0)
    assert (finished.status, contents(cli.history)) == (2, earlier)
    (rescued,) = cli.workdir.glob("runs/*/history")
    assert str(rescued) in finished.err
    shutil.copytree(rescued, cli.history, dirs_exist_ok=True)
    history = History(cli.history)
    assert (len(history.files()), history.problems) == (2, {})


def test_a_site_with_no_room_stays_as_it_was(cli, first_night, dice):
    earlier = contents(cli.site)
    finished = with_little_room(cli, cli.site, dice.randrange(15))
    assert (finished.status, len(finished.results)) == (2, 4)
    assert "cannot write the site" in finished.err
    assert contents(cli.site) == earlier
    assert not broken_links(cli.site)
