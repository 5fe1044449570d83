"""Made-up runs, recorded as real ones are."""

import json

from report.history.formats import encode_run
from tests.support.histories import TEXTS


def write_run(path, run):
    path.write_bytes(b"".join(encode_run(run, TEXTS.__getitem__)))


def record(cli, run, *flags):
    """As a finished check is: placed, recorded, judged and rendered."""
    write_run(cli.folder / "run.json", run)
    return cli("merge", "run.json", *flags)


def badge_of(cli):
    badge = json.loads((cli.site / "badges" / "cpu.json").read_text())
    return badge["message"], {"b42318": "red", "1a7f37": "green"}.get(badge["color"], "grey")
