"""Real runs in format 1, with their configuration. Every later version must open them whole.

Never change the files in tests/frozen/: a new format gets a folder of its own.
"""

import hashlib
import json
import shutil

import pytest

from report.history.formats import encode_run
from report.history.store import History
from tests.support.cli import ROOT, verdict
from tests.support.site_files import broken_links, contents

FROZEN = ROOT / "tests" / "frozen" / "format-1"
REGRESSED = "ops/test_dequantizelinear_uint16"


@pytest.fixture
def cli(cli):
    shutil.copytree(FROZEN, cli.folder, dirs_exist_ok=True)
    return cli


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_the_files_are_as_they_were_written():
    digest = hashlib.sha256(b"".join(data for _, data in sorted(contents(FROZEN).items())))
    assert digest.hexdigest()[:16] == "f5270f3f0a5ae470"


def test_nothing_in_them_is_lost_in_reading():
    history = History(FROZEN / "history")
    files = history.files()
    assert (len(files), history.problems) == (4, {})
    for stored, run in zip(files, history.load(files), strict=True):
        assert holds(json.loads(b"".join(encode_run(run))), json.loads(stored.path.read_bytes()))
        assert all(history.text(name) for result in run.results for name in result.texts)


def test_they_give_the_same_news_and_a_whole_site(cli):
    assert cli("diff", "3.10.0", "3.14.0", "--name", "cpu", "--json", "diff.json").status == 0
    found = json.loads((cli.folder / "diff.json").read_text())
    assert found["regressed"] == found["open"] == found["dropped"]["passed"] == [REGRESSED]
    assert found["unchecked"] == ["ops/test_abs", "ops/test_exp"]
    assert cli("report").status == 0
    assert "1 regression since IREE 3.10.0" in (cli.site / "index.html").read_text()
    assert len(list(cli.site.glob("runs/*"))) == 4
    assert not broken_links(cli.site)


@pytest.mark.pinned
def test_a_new_run_of_the_configuration_goes_on_from_them(cli, shared_workdir):
    names = "test_add,test_rel[u],test_attention_4d,test_det_2d"
    finished = cli("--config", "cpu.toml", "-w", shared_workdir, "-m", names)
    assert finished.run["config"]["name"] == "cpu"
    assert "changed: " not in finished.out
    assert f"still open: 1\n  {REGRESSED}" in finished.out
    results = finished.results
    assert verdict(results["test_relu"]) == "skipped:listed"
    assert results["test_attention_4d"]["expected"]["reason"] == "no lowering yet"
    assert results["test_det_2d"]["issue"] == "https://example.org/issues/1"
    assert results["test_add"]["timeout"] == 120
    assert "latency_seconds" in results["test_add"]
    assert contents(FROZEN / "history").items() <= contents(cli.history).items()


@pytest.mark.pinned
def test_cases_that_no_correction_touches_keep_their_digests(cli, shared_workdir):
    (path,) = FROZEN.glob("history/cpu.compile-only/*.json")
    old = {r["case"]: r.get("digest") for r in json.loads(path.read_text())["results"]}
    finished = cli("-s", "ops", "-m", "test_add", "-C", "-w", shared_workdir)
    assert finished.results["test_add"]["digest"] == old["ops/test_add"]
