import json

import pytest

from report.errors import ReportError
from report.history.comparison import against_predecessors, find_run
from report.history.onnx_mlir import import_history
from report.history.pruning import Policy, prune
from report.history.store import History
from tests.support.histories import PASS, history_of, night


def entry(commit, date, passed=(), failed=(), skipped=()):
    lists = {"passed": passed, "failed": failed, "skipped": skipped, "total": [*passed, *failed]}
    about = {"_mesg": "Lower <Conv>", "author": "Test Suite", "commit": commit, "date": date}
    return about | {key: {"_models": v, "entered": [], "dropped": []} for key, v in lists.items()}


FIRST = entry("a" * 40, "2025-01-02T03:04:05Z", ["mnist-8", "vgg"], skipped=["mnist-1"])
UNDATED = entry("", "", ["mnist-8", "vgg"])
SECOND = entry("b" * 40, "2025-01-01T00:00:00Z", ["vgg"], ["mnist-8"])


def bring_in(folder, *newest_first, series="onnx-mlir"):
    (file := folder / "modelzoo.json").write_text(json.dumps(newest_first))
    return import_history(file, History(folder / "history"), series)


def test_each_entry_comes_in_once_and_in_the_files_order(tmp_path):
    assert bring_in(tmp_path, UNDATED, UNDATED, FIRST) == (3, 3)
    assert bring_in(tmp_path, UNDATED, UNDATED, FIRST) == (0, 3)
    assert bring_in(tmp_path, SECOND, UNDATED, UNDATED) == (1, 3)
    history = History(tmp_path / "history")
    comparison = against_predecessors(history, find_run(history, None, None))
    assert comparison.run.toolchain.commit == "b" * 40
    assert [(c.case, c.kind) for c in comparison.diff.changes] == [("zoo/mnist-8", "regressed")]
    assert [result.verified for result in comparison.run.results] == [None, None]
    assert prune(history, Policy(newest=2, period=None), dry_run=False).runs
    assert bring_in(tmp_path, SECOND, UNDATED, UNDATED, FIRST) == (0, 4)


def test_the_site_does_not_lay_it_at_irees_door(cli):
    (cli.folder / "old.json").write_text(json.dumps([SECOND, FIRST]), encoding="utf-8-sig")
    assert "Imported 2 runs" in cli("import-history", "old.json").out
    assert cli("report").status == 0
    page = (cli.site / "cases" / "zoo~mnist-8.html").read_text()
    assert f"github.com/onnx/onnx-mlir/compare/{'a' * 40}...{'b' * 40}" in page
    assert not any(word in page for word in ("with IREE", "iree-org", "zoo-runner -", "None"))


def test_a_bad_file_or_a_series_of_irees_leaves_history_as_it_was(tmp_path):
    with pytest.raises(ReportError, match="'soon' is not in ISO 8601"):
        bring_in(tmp_path, entry("c", "soon"), FIRST)
    with pytest.raises(ReportError, match="missing required field `passed`"):
        bring_in(tmp_path, {"commit": "c"})
    assert not (tmp_path / "history").exists()
    history_of(tmp_path / "history", night(0, {"a": PASS}))
    with pytest.raises(ReportError, match="holds runs of IREE"):
        bring_in(tmp_path, FIRST, series="cpu")
