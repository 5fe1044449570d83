"""The benchmarks' ratios hold only if the programs that take turns never run together."""

import itertools
import subprocess

from benchmarks import turns
from tests.support.cli import marked, wait_until


def test_programs_and_their_children_run_only_in_their_own_turns(tmp_path, monkeypatch):
    monkeypatch.setattr(turns, "_TURN_SECONDS", 0.05)
    log = tmp_path / "log"

    def contender(name, lines):
        loop = f"for _ in $(seq {lines}); do printf {name} >> log; /bin/true; done"
        argv = ["env", f"MARK={tmp_path}", "sh", "-c", f"({loop}) & wait"]
        return turns.Contender(name, lambda: subprocess.Popen(argv, cwd=tmp_path), lambda _: None)

    quick, slow = contender("q", 100), contender("s", 1000)
    turns.race([quick, slow], laps=1)

    assert len(slow.laps) == 1 < len(quick.laps)
    assert log.read_text().count("s") == 1000
    # Side by side, they would alternate every few letters.
    assert len(list(itertools.groupby(log.read_text()))) <= 2 * (slow.laps[0] / 0.05 + 2)
    wait_until(lambda: not marked(str(tmp_path)))
