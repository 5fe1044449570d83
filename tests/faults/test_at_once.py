"""Eight runs at once, on one history, one site and one work folder that starts empty."""

import json
import time

from tests.support.cli import verdict
from tests.support.models import X, passing_files, tar_bytes, unary, write_case
from tests.support.servers import commit, mirror, pointer_to
from tests.support.site_files import broken_links
from tests.support.stand_ins import stand_in_toolchain

ARCHIVE = {"validated/net.tar.gz": tar_bytes(passing_files())}
VERDICTS = {
    "m/wrong": "failed:verify:mismatch",
    "ops/test_add": "passed:verify",
    "zoo/net": "passed:verify",
}


def test_all_eight_are_recorded(cli, dice):
    commit(cli.folder / "zoo", {path: pointer_to(content) for path, content in ARCHIVE.items()})
    write_case(cli.folder / "m" / "wrong", unary(), ([X], [X]))
    processes = []
    with mirror(ARCHIVE) as server:
        sources = ["-s", "zoo", "-s", "ops", "-s", "m", "--zoo", (cli.folder / "zoo").as_uri()]
        sources += ["--iree", stand_in_toolchain(cli.folder / "iree")]
        for _ in range(8):
            extra = dice.choice([[], ["-k"], ["-f"], ["--benchmark"], ["--name", "other"]])
            names = ",".join(VERDICTS)
            processes.append(cli.start(*sources, "--mirror", server.url, "-m", names, *extra))
            time.sleep(dice.uniform(0, 0.3))
        finished = list(map(cli.finish, processes))

    assert [(one.status, one.summary) for one in finished] == 8 * [
        (1, "Total:3 Skipped:0 Passed:2 Failed:1")
    ], [one.err for one in finished]
    runs = [json.loads(path.read_text()) for path in cli.run_files()]
    assert [{r["case"]: verdict(r) for r in run["results"]} for run in runs] == 8 * [VERDICTS]
    assert {page.stem for page in cli.site.glob("runs/*")} == {run["id"] for run in runs}
    assert not broken_links(cli.site)
    assert not list(cli.workdir.glob("runs/*"))
